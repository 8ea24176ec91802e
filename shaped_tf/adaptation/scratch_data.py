"""Preparing pairs in a scratch folder, in the subwords of a trained model."""

import dataclasses
import os
from collections.abc import Sequence

from shaped_tf.common import storage
from shaped_tf.data import pipeline, prepared, samples, steps
from shaped_tf.data.config import PrepareOptions
from shaped_tf.models import directory
from shaped_tf.models.card import ModelCard
from shaped_tf.records.record import Record
from shaped_tf.text.reading.reader import Reading


def prepare(
    model_dir: str,
    scratch: str,
    train: Sequence[Record],
    valid: Sequence[Record],
    options: PrepareOptions,
) -> prepared.PreparedData:
    """Writes a data directory under `scratch`. With no `valid`, `options` splits some off."""
    return _prepare(model_dir, scratch, train, valid, options, directory.read_reading(model_dir))


def in_subwords_of(
    model_dir: str, scratch: str, data: prepared.PreparedData
) -> prepared.PreparedData:
    """Gives the pairs of `data`, read and split as they are, in a model's subwords."""
    if data.vocabulary.fingerprint == ModelCard.read(model_dir).vocabulary:
        return data
    train, valid = (list(pipeline.records(data, split)) for split in ("train", "valid"))
    own, theirs = data.reading(), directory.read_reading(model_dir)
    # A small archive has seen few words, and may be too small to know its own language by.
    reading = dataclasses.replace(
        own, forms={**theirs.forms, **own.forms}, language=own.language or theirs.language
    )
    options = PrepareOptions(valid_share=0, keep_duplicates=True)
    already_read = Reading(forms=reading.forms)
    made = _prepare(model_dir, scratch, train, valid, options, already_read, learns_cases=True)
    reading.write(made.directory)
    stats = made.stats | {"reading": reading.summary()}
    storage.write_json(storage.join(made.directory, prepared.STATS), stats)
    return dataclasses.replace(made, stats=stats)


def _prepare(
    model_dir: str,
    scratch: str,
    train: Sequence[Record],
    valid: Sequence[Record],
    options: PrepareOptions,
    reading: Reading,
    learns_cases: bool = False,
) -> prepared.PreparedData:
    card = ModelCard.read(model_dir)
    cases = {style: card.config.cases.get(style, "") for style in card.config.styles}
    train_path, valid_path, data_dir = (
        os.path.join(scratch, name) for name in ("train.jsonl", "valid.jsonl", "data")
    )
    storage.write_bytes(train_path, samples.to_jsonl(train))
    storage.write_bytes(valid_path, samples.to_jsonl(valid))
    steps.prepare(
        [train_path],
        data_dir,
        [valid_path] if valid else [],
        options,
        limits={"source": card.config.max_source_length, "target": card.config.max_target_length},
        subwords=prepared.read_vocabulary(model_dir, card.vocabulary),
        warn=False,
        reading=reading,
        known_cases=None if learns_cases else cases,
    )
    return prepared.PreparedData.open(data_dir)
