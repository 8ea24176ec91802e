"""`update`: trains a copy of a model a little further, and keeps it only if it is no worse."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import logging
import os
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from shaped_tf.adaptation import comparison, replay, scratch_data
from shaped_tf.adaptation.config import MOST_MINUTES, UpdateOptions
from shaped_tf.adaptation.pairs import Lessons
from shaped_tf.common import destination, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.prepared import PreparedData
from shaped_tf.inference import loading
from shaped_tf.inference.headliner import Headliner
from shaped_tf.inference.missing_wording import wording_of
from shaped_tf.judging import calibration
from shaped_tf.models import directory, exemplars
from shaped_tf.models.card import CARD, MODEL_DIRECTORY, ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.pretrained import ready
from shaped_tf.records.readers import read_records
from shaped_tf.records.record import Record
from shaped_tf.text.wording_edits import Edits
from shaped_tf.training.cluster import roles
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.origin import learn_wording

T = TypeVar("T")
_SHARED_RATE = 0.003
_MOST_VERDICTS = 500
_INHERITED = (
    *("preset", "pretrained", "optimizer", "min_support", "precision"),
    *("batch_size", "accumulation"),
)
logger = logging.getLogger(__name__)


class _Pace(NamedTuple):
    """How far an update moves a kind of model. `own_rate` is for the styles' own weights."""

    rate: float
    own_rate: float
    own_dropout: float
    least_steps: int
    most_steps: int


_USUAL = _Pace(0.0003, 0.02, 0.2, 150, 500)
_LOW_RANK = _Pace(0.001, 0.006, 0.0, 10, 200)
"""A large model, which learns in few steps and takes long over each."""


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
    with _old_pairs(data_dir, model_dir, card) as data:
        digest = hashlib.sha256(json.dumps(data.manifest, sort_keys=True).encode()).hexdigest()
        earlier = card.updated or {}
        outdated = earlier.get("outdated", []) if earlier.get("data") == digest else []
        if not (data := data.with_styles(old.styles)).pairs("train"):
            raise ShapedError(f"{data_dir} has no pairs in the styles of {model_dir}.")
        planned = replay.plan(old, data, lessons, outdated, options)
        edits = wording_edits(model_dir, data, outdated)
    if not any(planned.held_out.values()):
        raise ShapedError(f"{data_dir} has no validation pairs to compare the two models on.")

    with tempfile.TemporaryDirectory() as scratch:
        trained = _learn(model_dir, planned, scratch, options, started)
        directory.write_wording(trained, wording_of(trained), edits)
        texts = [record.source for record in (*lessons.pairs, *lessons.corrections)]
        directory.read_reading(model_dir).having_learned(texts).write(trained)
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
            if lessons.accepted and lessons.rejected:
                _recalibrate(folder, old, lessons)
            if not compared.worse:
                replayed = {"data": digest, "outdated": sorted({*outdated, *planned.changed})}
                dataclasses.replace(ModelCard.read(folder), updated=summary | replayed).write(
                    folder
                )
    if compared.worse:
        logger.warning("Kept the old weights: %s.", "; ".join(compared.worse))
    else:
        logger.info("Kept the new weights.")
    return {**summary, "minutes": round((time.monotonic() - started) / 60, 2)}


def _recalibrate(folder: str, old: Headliner, lessons: Lessons) -> None:
    """Moves a model's confidence towards what editors made of the old model's headlines."""
    judged = [*lessons.accepted, *lessons.rejected]
    was_accepted = np.arange(len(judged)) < len(lessons.accepted)
    chosen = np.random.default_rng(0).permutation(len(judged))[:_MOST_VERDICTS]
    records = [judged[place] for place in chosen]
    verdicts = old.check(
        *([getattr(r, name) for r in records] for name in ("text", "target", "style"))
    )
    shift = calibration.from_verdicts([v.confidence for v in verdicts], was_accepted[chosen])
    logger.info("Editors' verdicts move the log-odds of the confidence by %+.2f.", shift)
    shifted = round((old.model_card.calibration or 0.0) + shift, 3)
    dataclasses.replace(ModelCard.read(folder), calibration=shifted).write(folder)


@contextlib.contextmanager
def _old_pairs(data_dir: str, model_dir: str, card: ModelCard) -> Iterator[PreparedData]:
    """Opens `data_dir` or, with none, the pairs that come with the ready model."""
    if data_dir:
        with PreparedData.held(data_dir) as data:
            yield data
        return
    own, theirs = card.config, ModelCard.read(ready.DIRECTORY).config
    if own.checkpoint != theirs.checkpoint or not {*theirs.styles} <= {*own.styles}:
        raise ShapedError(f"Give --data_dir, the prepared data that {model_dir} was trained on.")
    train, valid = (list(read_records(ready.pairs(split))) for split in ("train", "valid"))
    with tempfile.TemporaryDirectory() as scratch:
        yield scratch_data.prepare(model_dir, scratch, train, valid, PrepareOptions())


def wording_edits(model_dir: str, data: PreparedData, outdated: Collection[str]) -> Edits:
    """Finds what its user changed in a model's wording.

    If the directory cannot tell, the wording is compared with what training learns from `data`.

    Args:
        outdated: The styles whose template is no longer that of `data`.
    """
    if (edits := directory.read_wording_edits(model_dir)) is not None:
        return edits
    pairs = {style: count for style, count in data.style_pairs("train").items() if count}
    edits = Edits.between(learn_wording(data), wording_of(model_dir))
    if not pairs.items() <= ModelCard.read(model_dir).data.styles.items():
        edits = Edits(added=edits.added)  # What the model lacks of other data, nobody removed.
    return edits.within(pairs.keys() - outdated)


def _learn(
    model_dir: str, planned: replay.Plan, scratch: str, options: UpdateOptions, started: float
) -> str:
    """Gives the folder of the model that has learned the planned pairs."""
    card, folder = ModelCard.read(model_dir), model_dir
    pace = _LOW_RANK if card.config.rank else _USUAL
    common = TrainOptions(
        min_support=0.0,
        max_minutes=options.max_minutes or MOST_MINUTES,
        warmup_steps=10,
        averaging=0.95,
        valid_pairs=0,  # The held-out pairs only judge the result, and never choose it.
        checkpoint_steps=2**31,
        seed=options.seed,
    ).replace(**{name: card.training.get(name) for name in _INHERITED})
    given = {"max_steps": options.max_steps, "learning_rate": options.learning_rate}
    if planned.templated:
        # Only these styles' own weights move, so they can move far and the others stay as they are.
        own = {"tune": "private", "learning_rate": pace.own_rate, "weight_decay": 0.0}
        own = own if card.config.private_units else {"learning_rate": _SHARED_RATE}
        own |= {"max_steps": pace.least_steps, "batch_size": 32, "accumulation": 1}
        training = common.replace(**own).replace(**given)
        stage = os.path.join(scratch, "templates")
        flags = {"classifier_gradient": "own", "dropout": pace.own_dropout}
        folder = _train(folder, stage, planned.templated, training, flags, started)
        if storage.exists(stored := storage.join(model_dir, exemplars.FILE)):
            storage.write_bytes(os.path.join(folder, exemplars.FILE), storage.read_bytes(stored))
    if planned.mixed:
        epoch = len(planned.mixed) // (common.batch_size * common.accumulation)
        steps = int(np.clip(epoch, pace.least_steps, pace.most_steps))
        training = common.replace(max_steps=steps, learning_rate=pace.rate).replace(**given)
        folder = _train(
            folder, os.path.join(scratch, "mixed"), planned.mixed, training, {}, started
        )
    _carried_over(card, planned.changed).write(folder)
    return folder


def _train(
    model_dir: str,
    scratch: str,
    pairs: list[Record],
    training: TrainOptions,
    flags: Mapping[str, Any],
    started: float,
) -> str:
    storage.makedirs(scratch)
    preparing = PrepareOptions(keep_duplicates=True, valid_share=0, seed=training.seed)
    data = scratch_data.prepare(model_dir, scratch, pairs, [], preparing)
    folder, config = os.path.join(scratch, "model"), ModelCard.read(model_dir).config
    flags = ModelConfig.pick({**config.to_dict(), **flags})
    training = training.replace(warm_start=model_dir)
    summary = roles.run_task(data.directory, folder, flags, training, started)
    if summary["stopped_by"].startswith("SIG"):
        raise KeyboardInterrupt
    dataclasses.replace(ModelCard.read(folder), config=config).write(folder)
    return folder


def _carried_over(card: ModelCard, changed: Collection[str]) -> ModelCard:
    """Keeps what was fitted on all the old data, apart from what was fitted to an old template."""

    def kept(by_style: Mapping[str, T] | None) -> dict[str, T]:
        return {style: value for style, value in (by_style or {}).items() if style not in changed}

    return dataclasses.replace(
        card,
        config=dataclasses.replace(card.config, borrowing=kept(card.config.borrowing)),
        length_penalties=kept(card.length_penalties),
        step=None,
        validation=None,
        validation_set=None,
    )


def _copy_model(source: str, folder: str) -> None:
    """Copies all but the checkpoints."""
    for name in (CARD, *MODEL_DIRECTORY.names):
        path = storage.join(source, name)
        if storage.exists(path) and not storage.isdir(path) and not name.startswith("."):
            storage.write_bytes(storage.join(folder, name), storage.read_bytes(path))
