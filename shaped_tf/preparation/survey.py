"""Deciding from a sample of the pairs how texts are to be read, and reading them so."""

import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from shaped_tf.preparation.config import PrepareOptions
from shaped_tf.preparation.dropped import Dropped
from shaped_tf.preparation.spool import Pair, Spool, chunks
from shaped_tf.reading import capitals, language, markup, ranking
from shaped_tf.reading.reader import Reader, Reading
from shaped_tf.records.record import BadRecord, Record

_SAMPLE_PAIRS = 20_000
_SAMPLE_BYTES = 12_000_000
_CASE_CHARACTERS = 4_000_000
_LANGUAGE_TEXTS = 2000
_NOTABLE_SHARE = 0.02
_LONG_WORDS = 150
_LONG_SHARE = 0.3
_BYTES_A_WORD = 6  # For scripts without spaces.
_MARKUP = re.compile(markup.SIGN.encode(), re.IGNORECASE)
logger = logging.getLogger(__name__)


def sample(spool: Spool, among: np.ndarray, seed: int) -> list[Pair]:
    """Draws some of the pairs at which `among` is true, in a random order."""
    size = min(_SAMPLE_PAIRS, max(_SAMPLE_BYTES * len(among) // max(spool.size, 1), 1))
    rng, wanted = np.random.default_rng(seed), np.zeros_like(among)
    wanted[rng.permutation(np.flatnonzero(among))[:size]] = True
    pairs = list(spool.select(wanted))
    return [pairs[place] for place in rng.permutation(len(pairs))]


def decide(pairs: Sequence[Pair], options: PrepareOptions) -> Reading:
    """Learns how to read texts like those of `pairs`, as far as the options leave that open."""
    reading = Reading(
        strip_html=_strips_html(pairs, options),
        strip_pages=options.strip_html is None,
        lead_sentences=options.lead_sentences or 0,
    )
    sources, targets = _tensors(pairs)
    reader = Reader(reading)
    texts, headlines = _strings(reader.blocks(sources)[0]), _strings(reader.headline(targets))
    enough = np.searchsorted(np.cumsum(list(map(len, texts))), _CASE_CHARACTERS) + 1
    reading = dataclasses.replace(
        reading,
        forms=capitals.learn(texts[:enough]),
        language=language.learn(texts[:_LANGUAGE_TEXTS]),
    )
    long = np.mean([_words(text) > _LONG_WORDS for text in texts])
    if options.lead_sentences is None and long >= _LONG_SHARE:
        logger.info(
            "%.0f%% of the texts have over %d words, so the model will choose which sentences to "
            "read. --lead_sentences=0 reads the opening instead.",
            *(100 * long, _LONG_WORDS),
        )
        usable = [pair for pair in zip(texts, headlines, strict=True) if pair[0]]
        reading = dataclasses.replace(reading, ranking=ranking.learn(usable))
    return reading


def _strips_html(pairs: Sequence[Pair], options: PrepareOptions) -> bool:
    if options.strip_html is not None:
        return options.strip_html
    share = np.mean([bool(_MARKUP.search(pair.source + pair.target)) for pair in pairs])
    if share >= _NOTABLE_SHARE:
        logger.info(
            "%.0f%% of the pairs hold HTML or shortcodes, so the model will take markup out of "
            "every text. --nostrip_html keeps it.",
            100 * share,
        )
    return bool(share >= _NOTABLE_SHARE)


def _words(text: str) -> float:
    spaces = text.count(" ")
    return spaces if 20 * spaces > len(text) else len(text.encode()) / _BYTES_A_WORD


def changes(reading: Reading, pairs: Sequence[Pair]) -> bool:
    """Tells whether a reading changes enough texts like those of `pairs` to be worth a pass."""
    in_capitals = np.mean(capitals.are_capitals(_tensors(pairs)[0])) if reading.forms else 0
    return any(reading.summary().values()) or bool(in_capitals >= _NOTABLE_SHARE)


def reread(raw: Spool, reading: Reading, into: Spool, dropped: Dropped) -> Iterator[Pair]:
    """Adds to a spool the pairs of another as the model reads them, and yields each."""
    reader, is_valid = Reader(reading), raw.index().valid
    splits = ("valid" if flag else "train" for flag in is_valid)
    for chunk in chunks(raw.select(np.ones_like(is_valid))):
        sources, targets = _tensors(chunk)
        read = _strings(reader.read(sources)["passage"]), _strings(reader.headline(targets))
        for pair, source, target, split in zip(chunk, *read, splits, strict=False):
            where = pair.where.decode()
            if source and target:
                yield into.add(Record(source, target, where=where), pair.style, split)
            else:
                dropped.add_bad(BadRecord(where, f"empty {'target' if source else 'source'}"))


def _tensors(pairs: Sequence[Pair]) -> tuple[tf.Tensor, tf.Tensor]:
    sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
    return tf.constant(sources, tf.string), tf.constant(targets, tf.string)


def _strings(tensor: tf.Tensor) -> list[str]:
    return [string.decode() for string in tensor.numpy()]
