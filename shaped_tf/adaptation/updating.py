"""`update`: trains a copy of a model a little further, and keeps it only if it is no worse."""

import dataclasses
import functools
import hashlib
import json
import logging
import os
import tempfile
import time
from typing import Any

import numpy as np

from shaped_tf.adaptation import comparison, scratch_data, syllabus
from shaped_tf.adaptation.config import UpdateOptions
from shaped_tf.adaptation.pairs import Lessons
from shaped_tf.common import destination, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data.prepared import PreparedData
from shaped_tf.inference import loading
from shaped_tf.models.card import CARD, MODEL_DIRECTORY, ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.preparation.config import PrepareOptions
from shaped_tf.training.cluster import roles
from shaped_tf.training.config import TrainOptions

_RATE, _TEMPLATE_RATE = 0.0005, 0.003
_LEAST_STEPS, _MOST_STEPS = 150, 500
logger = logging.getLogger(__name__)


def update(
    model_dir: str,
    data_dir: str,
    output_dir: str,
    lessons: Lessons,
    options: UpdateOptions,
    started: float,
) -> dict[str, Any]:
    """Writes `output_dir`, and sums up the comparison."""
    check_empty = functools.partial(destination.check_whole, output_dir, "output_dir")
    check_empty()
    old = loading.load(model_dir)
    card = old.model_card
    with PreparedData.held(data_dir) as data:
        digest = hashlib.sha256(json.dumps(data.manifest, sort_keys=True).encode()).hexdigest()
        earlier = card.updated or {}
        outdated = earlier.get("outdated", []) if earlier.get("data") == digest else []
        if not (data := data.with_styles(old.styles)).pairs("train"):
            raise ShapedError(f"{data_dir} has no pairs in the styles of {model_dir}.")
        planned = syllabus.plan(old, data, lessons, outdated, options)
    if not any(planned.held_out.values()):
        raise ShapedError(f"{data_dir} has no validation pairs to compare the two models on.")

    with tempfile.TemporaryDirectory() as scratch:
        trained = _train(model_dir, card, planned, scratch, options, started)
        compared = comparison.compare(old, loading.load(trained), planned.held_out)
        logger.info("%s", compared.table())
        summary = {
            "kept": "old" if compared.worse else "new",
            "worse": compared.worse,
            "pairs": len(lessons.pairs),
            "corrections": len(lessons.corrections),
            "new_templates": planned.changed,
            "comparison": compared.rows,
        }
        with destination.whole_folder(output_dir, MODEL_DIRECTORY, check_empty) as folder:
            _copy_model(model_dir if compared.worse else trained, folder)
            if not compared.worse:
                replay = {"data": digest, "outdated": sorted({*outdated, *planned.changed})}
                dataclasses.replace(ModelCard.read(folder), updated=summary | replay).write(folder)
    if compared.worse:
        logger.warning("Kept the old weights: %s.", "; ".join(compared.worse))
    else:
        logger.info("Kept the new weights.")
    return {**summary, "minutes": round((time.monotonic() - started) / 60, 2)}


def _train(
    model_dir: str,
    card: ModelCard,
    planned: syllabus.Syllabus,
    scratch: str,
    options: UpdateOptions,
    started: float,
) -> str:
    """Gives the folder of the model that has learned the syllabus."""
    preparing = PrepareOptions(keep_duplicates=True, valid_share=0, seed=options.seed)
    data = scratch_data.prepare(model_dir, scratch, planned.train, [], preparing)
    inherited = ("preset", "pretrained", "optimizer", "batch_size", "min_support", "precision")
    training = TrainOptions(min_support=0.0).replace(**{n: card.training.get(n) for n in inherited})
    rate = _TEMPLATE_RATE if planned.changed else _RATE
    epoch = len(planned.train) // training.batch_size
    steps = options.max_steps or int(np.clip(epoch, _LEAST_STEPS, _MOST_STEPS))
    training = training.replace(
        warm_start=model_dir,
        max_steps=steps,
        max_minutes=options.max_minutes,
        learning_rate=rate if options.learning_rate is None else options.learning_rate,
        warmup_steps=10,
        averaging=0.95,
        valid_pairs=0,  # The held-out pairs only judge the result, and never choose it.
        checkpoint_steps=steps,
        seed=options.seed,
    )
    folder, flags = os.path.join(scratch, "model"), ModelConfig.pick(card.config.to_dict())
    if roles.run_task(data.directory, folder, flags, training, started)["stopped_by"][:3] == "SIG":
        raise KeyboardInterrupt
    # The old card's settings were fitted on all the data, apart from those of a new template.
    fitted = {
        name: {s: v for s, v in (getattr(card, name) or {}).items() if s not in planned.changed}
        for name in ("length_penalties", "style_emphasis")
    }
    unknown = dict.fromkeys(("step", "validation", "validation_set"))
    borrowing = {s: case for s, case in card.config.borrowing.items() if s not in planned.changed}
    card = dataclasses.replace(card, config=dataclasses.replace(card.config, borrowing=borrowing))
    dataclasses.replace(card, **fitted, **unknown).write(folder)  # type: ignore[arg-type]
    return folder


def _copy_model(source: str, folder: str) -> None:
    """Copies all but the checkpoints."""
    for name in (CARD, *MODEL_DIRECTORY.names):
        path = storage.join(source, name)
        if storage.exists(path) and not storage.isdir(path) and not name.startswith("."):
            storage.write_bytes(storage.join(folder, name), storage.read_bytes(path))
