"""Deciding from a sample of the pairs how texts are to be read, and reading them so."""

import dataclasses
import logging
import operator
import re
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from shaped_tf.common import storage
from shaped_tf.data import repeated_titles
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.dropped import Dropped
from shaped_tf.data.spool import Pair, Spool, chunks
from shaped_tf.records.record import BadRecord, Record
from shaped_tf.text.reading import boilerplate, capitals, language, markup, ranking, subject
from shaped_tf.text.reading.reader import FILE, Lines, Reader, Reading

NO_STORY = "source that holds only its title or boilerplate"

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


def decide(pairs: Sequence[Pair], options: PrepareOptions, unwrap: bool) -> Reading:
    """Learns how to read texts like those of `pairs`, as far as the options leave that open."""
    reading = Reading(
        strip_html=_strips_html(pairs, options),
        strip_pages=options.strip_html is None,
        unwrap=unwrap,
        lead_sentences=options.lead_sentences or 0,
        style_field=options.style_field,
    )
    reader = Reader(reading)
    lines, headlines, _ = _without_titles(pairs, reader, unwrap)
    if unwrap and options.vocabulary_from:
        # That model may tell a style by a phrase that would pass for boilerplate here.
        reading = dataclasses.replace(reading, boilerplate=_boilerplate_of(options.vocabulary_from))
    elif unwrap:
        styles = [pair.style for pair in pairs]
        phrases = boilerplate.learn(_strings(reader.story(lines)), headlines, styles)
        reading = dataclasses.replace(reading, boilerplate=tuple(phrases))
    texts = _strings(Reader(reading).blocks(lines))
    enough = np.searchsorted(np.cumsum(list(map(len, texts))), _CASE_CHARACTERS) + 1
    reading = dataclasses.replace(
        reading,
        forms=capitals.learn(texts[:enough]),
        language=language.learn(texts[:_LANGUAGE_TEXTS]),
        subject=subject.learn(texts[:_LANGUAGE_TEXTS]),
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


def _boilerplate_of(model_dir: str) -> tuple[str, ...]:
    has_reading = storage.exists(storage.join(model_dir, FILE))
    return Reading.read(model_dir).boilerplate if has_reading else ()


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


def reread(raw: Spool, reading: Reading, into: Spool, dropped: Dropped) -> int:
    """Adds to a spool the pairs of another as the model reads them, and counts repeated titles."""
    reader, is_valid = Reader(reading), raw.index().valid
    splits = ("valid" if flag else "train" for flag in is_valid)
    repeated = 0
    for chunk in chunks(raw.select(np.ones_like(is_valid))):
        lines, titles, has_title = _without_titles(chunk, reader, reading.unwrap)
        repeated += sum(has_title)
        read = _strings(reader.read_lines(lines)["passage"]), titles
        had_words = (lines.texts != "").numpy() | has_title
        for pair, source, target, had_any, split in zip(
            chunk, *read, had_words, splits, strict=False
        ):
            where = pair.where.decode()
            if source and target:
                into.add(Record(source, target, where=where), pair.style, split)
            elif target and had_any:
                dropped.add(where, NO_STORY, target)
            else:
                dropped.add_bad(BadRecord(where, f"empty {'target' if source else 'source'}"))
    return repeated


def _without_titles(
    pairs: Sequence[Pair], reader: Reader, cuts: bool
) -> tuple[Lines, list[str], list[bool]]:
    """Gives the sources' lines and the clean titles, and tells which sources lost their title."""
    lines = reader.lines(tf.constant([pair.source for pair in pairs], tf.string))
    titles = _strings(reader.headline(tf.constant([pair.target for pair in pairs], tf.string)))
    texts = _strings(lines.texts)
    shorter = list(map(repeated_titles.cut, texts, titles)) if cuts else texts
    had_title = list(map(operator.ne, texts, shorter))
    return lines._replace(texts=tf.constant(shorter, tf.string)), titles, had_title


def _strings(tensor: tf.Tensor) -> list[str]:
    return [string.decode() for string in tensor.numpy()]
