"""Turning the user's records into a prepared data directory."""

import collections
import contextlib
import functools
import logging
import math
import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from shaped_tf.common import destination, lock, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data import (
    cases,
    defaults,
    model_choice,
    near_duplicates,
    prepared,
    repeated_titles,
    samples,
    splitting,
    survey,
    tokenizing,
    word_counts,
)
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.dropped import Dropped
from shaped_tf.data.filtering import Screen
from shaped_tf.data.spool import Spool
from shaped_tf.data.statistics import SplitStatistics
from shaped_tf.records.record import MAX_RECORD_CHARACTERS
from shaped_tf.text import casing, spelling, vocabulary
from shaped_tf.text.reading.reader import Reading
from shaped_tf.text.reading.titles import SentenceCaser

SMALL_STYLE = 200
"""A style with fewer training pairs gets a warning."""
_SMALL_READY_STYLE = 20
"""The same, where training starts from the ready model."""

_MAX_SHARDS = 256
_LISTED_PHRASES = 20
logger = logging.getLogger(__name__)


def prepare(
    train: list[str],
    data_dir: storage.PathLike,
    valid: list[str],
    options: PrepareOptions,
    limits: Mapping[str, int],
    subwords: vocabulary.Vocabulary | None = None,
    warn: bool = True,
    reading: Reading | None = None,
    known_cases: Mapping[str, str] | None = None,
    preset: str | None = None,
    unwrap: bool = True,
) -> dict[str, Any]:
    """Writes `data_dir` and returns its statistics.

    Args:
        limits: The most tokens of a "source" and of a "target", to report what would be cut.
        subwords: The vocabulary, if it is not to be learned.
        warn: Whether to point out small styles, leaks and the like.
        reading: How texts are read, if that is not to be learned.
        known_cases: The styles whose case is not to be learned, each with it or with "".
        preset: The GRU preset that the user has named, if any.
        unwrap: Whether a reading that is learned takes off a story's wrapping. Paper's never does.
    """
    check = functools.partial(_replaced_files, data_dir, options.overwrite)
    check()
    listed = word_counts.read(options)
    with contextlib.ExitStack() as stack:
        stack.enter_context(storage.explained(f"keep working files in {tempfile.gettempdir()}"))
        spool = Spool(stack.enter_context(tempfile.TemporaryFile()), MAX_RECORD_CHARACTERS)
        # Excel takes a file for UTF-8 only if it has the byte order mark.
        listing = stack.enter_context(
            tempfile.TemporaryFile("w+", encoding="utf-8-sig", errors="replace", newline="")
        )
        dropped = Dropped(listing, options.max_bad_share)
        screen = Screen(options, dropped)
        for split, paths in (("train", train), ("valid", valid)):
            for usable in screen.read(paths, split):
                spool.add(*usable)
        dropped.check()
        _check_any(spool, dropped, train)
        sample = survey.sample(spool, ~spool.index().valid, options.seed)
        if options.rewrites:
            reading = reading or Reading(style_field=options.style_field)
        if preset == "paper":
            unwrap, known_cases = False, dict.fromkeys(screen.styles, "")
        reading, repeated = reading or survey.decide(sample, options, unwrap), 0
        if not options.rewrites or spool.has_long():
            raw, spool = spool, Spool(stack.enter_context(tempfile.TemporaryFile()))
            repeated = survey.reread(raw, reading, spool, dropped)
            dropped.check()
            _check_any(spool, dropped, train)
            sample = survey.sample(spool, ~spool.index().valid, options.seed)
        splits = _split(spool, dropped, options, bool(valid or options.valid_months))
        if reading.unwrap:
            splits = _without_near_duplicates(splits, spool, dropped, options)
        if not subwords:
            segments = tokenizing.count_segments(spool.select(splits.train))
            tables = word_counts.table_counts(segments, options.vocabulary_discount, listed)
            size = options.vocab_size or defaults.vocab_size(segments)
            subwords = _learn(tables, int(splits.train.sum()), size)

        stats: dict[str, Any] = {
            "vocab_size": subwords.size,
            "records": dropped.read,
            "dropped": dict(dropped.reasons.most_common()),
            "duplicates": splits.duplicates,
            "leaks": splits.leaks,
            "near_duplicates": splits.near_duplicates,
            "repeated_titles": repeated,
            "boilerplate": list(reading.boilerplate[:_LISTED_PHRASES]),
            "limits": dict(limits),
            "reading": reading.summary(),
            "tests": {
                name: dict(sorted(collections.Counter(r.style for r in sample.records).items()))
                for name, sample in sorted(screen.tests.items())
            },
        }
        directory = stack.enter_context(destination.whole_folder(data_dir, prepared.KIND, check))
        manifest = _write_pairs(
            directory, spool, splits, screen.styles, subwords, stats, options, reading, known_cases
        )
        stats["defaults"] = {
            "whole_words": defaults.whole_words(sample),
            **defaults.lengths(stats["train"], reading.ranking is not None),
        }
        stats["model"] = model_choice.choose(sample, stats["train"]["pairs"], options, preset)
        reading.write(directory)
        for name, test in screen.tests.items():
            records = map(repeated_titles.without, test.records) if reading.unwrap else test.records
            storage.write_bytes(storage.join(directory, name), samples.to_jsonl(records))
        listing.seek(0)
        with storage.open_file(storage.join(directory, prepared.DROPPED), "wb") as file:
            while block := listing.buffer.read(2**20):
                file.write(block)
        storage.write_json(storage.join(directory, prepared.STATS), stats)
        storage.write_json(storage.join(directory, prepared.MANIFEST), manifest)
    if warn:
        _warn(stats, screen, options)
    return stats


def _replaced_files(data_dir: storage.PathLike, overwrite: bool) -> list[str]:
    """Lists the files that `prepare` would replace, and refuses if it may not."""
    names = destination.check_whole(data_dir, "data_dir", prepared.KIND.own_names(data_dir))
    if names and not overwrite:
        raise ShapedError(f"{data_dir} is already prepared. Pass --overwrite to replace it.")
    with lock.replacing(data_dir, prepared.MANIFEST):
        return names


def _check_any(spool: Spool, dropped: Dropped, train: list[str]) -> None:
    if spool.index().valid.all():
        files = train[0] + (f" and {len(train) - 1} more" if train[1:] else "")
        reasons = "".join(f" Dropped, {reason}: {n:,}." for reason, n in dropped.reasons.items())
        raise ShapedError(f"{files}: no record to train on.{reasons}")


def _split(
    spool: Spool, dropped: Dropped, options: PrepareOptions, valid_given: bool
) -> splitting.Splits:
    splits = splitting.split(spool.index(), options, valid_given)
    for reason, rows in splits.dropped.items():
        for pair in spool.select(rows) if rows.any() else ():
            dropped.add(pair.where.decode(), reason, pair.target.decode())
    return splits


def _without_near_duplicates(
    splits: splitting.Splits, spool: Spool, dropped: Dropped, options: PrepareOptions
) -> splitting.Splits:
    is_near = np.zeros_like(splits.valid)
    valid = list(spool.select(splits.valid))
    is_near[splits.valid] = near_duplicates.find(valid, spool.select(splits.train))
    splits = splits._replace(near_duplicates=int(is_near.sum()))
    if options.keep_duplicates or not is_near.any():
        return splits
    for pair in spool.select(is_near):
        dropped.add(pair.where.decode(), near_duplicates.REASON, pair.target.decode())
    return splits._replace(valid=splits.valid & ~is_near)


def _learn(segments: Mapping[str, int], pairs: int, size: int) -> vocabulary.Vocabulary:
    logger.info("Learning subwords from %s pairs.", f"{pairs:,}")
    learned = vocabulary.learn(segments, size)
    if learned.size < size:
        logger.info("The corpus gives %d of the %d subwords asked.", learned.size, size)
    return learned


def _write_pairs(
    directory: str,
    spool: Spool,
    splits: splitting.Splits,
    spellings: list[str],
    subwords: vocabulary.Vocabulary,
    stats: dict[str, Any],
    options: PrepareOptions,
    reading: Reading,
    known_cases: Mapping[str, str] | None,
) -> dict[str, Any]:
    """Writes the vocabulary and the shards, and returns the manifest.

    It adds to `stats` what depends on the vocabulary: the styles' cases, and each split.
    """
    storage.write_bytes(storage.join(directory, prepared.VOCABULARY), subwords.proto)
    trained = sorted(np.unique(spool.index().style[splits.train]), key=spellings.__getitem__)
    styles = [spellings[style] for style in trained]
    encoder = tokenizing.Encoder(subwords, {int(style): i for i, style in enumerate(trained)})
    sample = survey.sample(spool, splits.train, options.seed)
    found = {} if options.rewrites else cases.learn(sample, spellings, subwords.cased)
    found |= known_cases or {}
    stats["cases"] = {style: found[style] for style in styles if found.get(style)}
    titled = {n for n, style in enumerate(spellings) if found.get(style) == casing.TITLE}
    manifest: dict[str, Any] = {
        "format_version": prepared.FORMAT_VERSION,
        "vocabulary": subwords.fingerprint,
        "styles": styles,
        "splits": {},
    }
    for split, rows in (("train", splits.train), ("valid", splits.valid)):
        count = min(max(math.ceil(rows.sum() / options.pairs_per_shard), 1), _MAX_SHARDS)
        names = [f"{split}-{i:05d}-of-{count:05d}.tfrecord" for i in range(count)]
        paths = [storage.join(directory, name) for name in names]
        figures = SplitStatistics(subwords, styles)
        pairs = spool.select(rows)
        if subwords.cased and titled:
            pairs = cases.in_sentence_case(pairs, titled, SentenceCaser(subwords, reading))
        tokenizing.deal(encoder.examples(pairs, figures), paths, options.seed)
        stats[split] = figures.to_dict(stats["limits"])
        sizes = [storage.size(path) for path in paths]
        shards = dict(zip(names, sizes, strict=True))
        manifest["splits"][split] = {"pairs": figures.pairs, "shards": shards}
        if split == "train":
            words = spelling.learn(figures.target_spellings(), subwords.starts_segment)
            arrays = {"token_counts": figures.target_tokens, "words": words}
            storage.write_arrays(storage.join(directory, prepared.HEADLINES), arrays)
    return manifest


def _warn(stats: dict[str, Any], screen: Screen, options: PrepareOptions) -> None:
    is_ready = stats["model"]["options"].get("preset") == "ready"
    least = _SMALL_READY_STYLE if is_ready else SMALL_STYLE
    if small := [f"{s} ({n})" for s, n in stats["train"]["styles"].items() if n < least]:
        logger.warning(
            "Too few training pairs to learn a style from (under %d): %s.",
            *(least, ", ".join(small)),
        )
    for names in screen.lookalikes():
        logger.warning("These are separate styles, but look like one: %s.", ", ".join(names))
    if unseen := screen.unseen_styles():
        logger.warning("Styles that were named but have no pairs: %s.", ", ".join(unseen))
    if stats["leaks"]:
        logger.warning(
            "Validation pairs whose source is also in training: %d. They were %s.",
            *(stats["leaks"], "kept" if options.keep_duplicates else "dropped"),
        )
