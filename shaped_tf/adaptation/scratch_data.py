"""Preparing pairs that are in memory, as a trained model reads them."""

import os
from collections.abc import Sequence

from shaped_tf.common import storage
from shaped_tf.data import prepared
from shaped_tf.models import directory
from shaped_tf.models.card import ModelCard
from shaped_tf.preparation import samples, steps
from shaped_tf.preparation.config import PrepareOptions
from shaped_tf.records.record import Record


def prepare(
    model_dir: str,
    scratch: str,
    train: Sequence[Record],
    valid: Sequence[Record],
    options: PrepareOptions,
) -> prepared.PreparedData:
    """Writes a data directory under `scratch`. With no `valid`, `options` splits some off."""
    card = ModelCard.read(model_dir)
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
        reading=directory.read_reading(model_dir),
        known_cases={style: card.config.cases.get(style, "") for style in card.config.styles},
    )
    return prepared.PreparedData.open(data_dir)
