"""The chief's duties: checkpoints, validation and keeping the best weights."""

import dataclasses
import logging
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from shaped_tf.common import lock, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.data.selection import Selection
from shaped_tf.models import building, directory, exemplars
from shaped_tf.models.card import MODEL_DIRECTORY, WEIGHTS, ModelCard
from shaped_tf.pretrained import ready
from shaped_tf.records.record import Record
from shaped_tf.text import casing
from shaped_tf.training import checkpoints, length_penalty, verdict
from shaped_tf.training.checkpoints import RunState
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.learner import Learner
from shaped_tf.training.origin import Origin
from shaped_tf.training.reporting import Reporter
from shaped_tf.training.validation import Validation, Validator, Written, is_better

logger = logging.getLogger(__name__)


class ModelSaver:
    """The only writer of a model directory.

    It writes a card before anything else, and a checkpoint before the weights that it picks. So
    wherever a run is killed, the directory is known to be a model's, and the run can resume.

    Attributes:
        verdict: What `verdict.make` says of the kept weights, once a validated run has finished.
    """

    def __init__(
        self,
        model_dir: str,
        origin: Origin,
        card: ModelCard,
        options: TrainOptions,
        reporter: Reporter,
        check_lock: lock.Check,
        selection: Selection | None = None,
    ) -> None:
        self._model_dir, self._card, self._options = model_dir, card, options
        self._check_lock, self._origin = check_lock, origin
        data, words, wording = origin.data, origin.known_words(), origin.wording
        self.reporter = reporter
        pairs = min(options.valid_pairs, data.pairs("valid"))
        self._validator = None
        if pairs:
            self._validator = Validator(data, words, self._card, pairs, wording, selection)
        self.verdict: dict[str, Any] | None = None
        self._best_written: Written = []
        self._validator_has_best = False
        reading = data.reading().keeping_wrapping() if options.preset == "paper" else data.reading()
        if not MODEL_DIRECTORY.is_at(model_dir):
            card.write(model_dir)
        checkpoints.open_directory(model_dir)
        directory.write_vocabulary(model_dir, data.vocabulary, words)
        directory.write_wording(model_dir, wording, origin.wording_edits)
        reading.write(model_dir)
        card.write(model_dir)  # Only now has a directory of an earlier format all of today's parts.

    def start(self, learner: Learner, state: RunState, deadline: float) -> None:
        """Makes the weights that the run starts with, or has kept so far, the ones to beat."""
        card, validator = self._card, self._validator
        if not self._origin.checkpoint:
            if self._origin.stored and validator:
                self.save(learner, state, deadline)
                self._update_card(at_start=verdict.scores(self._best_written))
            return
        if card.step is not None and card.step >= state.best_step:
            # The checkpoint may be older than the kept weights, if a newer one was damaged.
            state.best, state.best_step = dict(card.validation or {}), card.step
        elif state.best_step == state.step:  # The run was killed before it stored these.
            self._keep(learner.weights_to_keep(learner.snapshot()), state)
        if validator and state.best and self._card.validation_set not in (None, validator.digest):
            directory.read_weights(validator.model, self._model_dir)
            validation = self._validate(validator, state.best_step, deadline)
            self.reporter.validated(state.best_step, validation, True)
            state.best, state.stale_validations = validation.overall, 0
            self._update_card(validation=state.best, validation_set=validator.digest)

    def save(self, learner: Learner, state: RunState, validate_by: float | None = None) -> None:
        """Writes a checkpoint. Given a deadline in `validate_by`, it validates first."""
        self._origin.data.check_unchanged()
        snapshot = learner.snapshot()
        if not all(np.isfinite(array).all() for array in snapshot.values()):
            raise diverged("A weight", state.step)
        weights = learner.weights_to_keep(snapshot)
        if self._validator is None:
            state.best = {}
        keep = not state.best
        is_new = state.validated_step != state.step or not state.step
        if self._validator and validate_by is not None and is_new:
            keep = self._compete(self._validator, weights, state, validate_by)
        self._check_lock()
        if keep:
            state.best_step = state.step
        checkpoints.save(self._model_dir, state, snapshot, self._options.keep_checkpoints)
        if keep:
            self._keep(weights, state)

    def finish(self, deadline: float) -> None:
        """Stores the kept weights' exemplars, length penalties and calibration."""
        validator, card, data = self._validator, self._card, self._origin.data
        model = validator.model if validator else building.build(card.config)
        if not self._validator_has_best:
            directory.read_weights(model, self._model_dir)
        if card.step == 0:
            logger.warning("Training did not beat the starting weights, so they are the model's.")
        drawn = storage.exists(storage.join(self._model_dir, exemplars.FILE))
        if model.classifier is not None and not drawn:
            sample = exemplars.Exemplars.draw(model, data)
            data.check_unchanged()
            sample.write(self._model_dir)
        if self._options.preset == ready.PRESET:  # Each is three times the size of the model.
            checkpoints.keep_only_newest(self._model_dir)
        if validator is None:
            return
        # Validation writes with no length penalties.
        written = self._best_written or validator.write(card.config.styles, {}, deadline)
        if card.length_penalties is None and self._options.calibrate:
            found, written = length_penalty.calibrate(
                written, lambda penalties: validator.write(penalties.keys(), penalties, deadline)
            )
            self._update_card(length_penalties=found)
        if written:
            self._update_card(calibration=validator.calibration(written))
            self.verdict = verdict.make(self._with_own_case(written), card.at_start or {})

    def _with_own_case(self, written: Written) -> Written:
        """Gives back the Title Case that a pretrained vocabulary's titles are stored without."""
        if not self._origin.data.vocabulary.cased:
            return written
        titled = casing.title_case(tf.constant([record.target for record, _ in written])).numpy()
        has_it = {style for style, case in self._card.config.cases.items() if case == casing.TITLE}
        return [
            (Record(r.source, title.decode(), r.style) if r.style in has_it else r, headline)
            for (r, headline), title in zip(written, titled, strict=True)
        ]

    def _keep(self, weights: storage.Arrays, state: RunState) -> None:
        """Makes `weights` the model's. Unless they are untouched, it drops what fitted the old."""
        storage.write_arrays(storage.join(self._model_dir, WEIGHTS), weights)
        if state.step:
            storage.remove(storage.join(self._model_dir, exemplars.FILE))
        self._update_card(
            step=state.step,
            validation=state.best,
            validation_set=self._validator.digest if self._validator and state.best else None,
            length_penalties=None if state.step else self._card.length_penalties,
        )

    def _update_card(self, **changes: Mapping[str, float] | float | str | None) -> None:
        self._card = dataclasses.replace(self._card, **changes)  # type: ignore[arg-type]
        self._card.write(self._model_dir)

    def _compete(
        self, validator: Validator, weights: storage.Arrays, state: RunState, deadline: float
    ) -> bool:
        """Validates `weights`, and tells whether they are the best so far."""
        validator.load(weights)
        validation = self._validate(validator, state.step, deadline)
        better = is_better(validation.overall, state.best, self._options.best_metric)
        self._validator_has_best = better
        state.validated_step = state.step
        state.stale_validations = 0 if better else state.stale_validations + 1
        if better:
            state.best, self._best_written = validation.overall, validation.written
        self.reporter.validated(state.step, validation, better)
        return better

    def _validate(self, validator: Validator, step: int, deadline: float) -> Validation:
        validation = validator.run(deadline)
        if not math.isfinite(validation.overall["loss"]):
            raise diverged("The validation loss", step)
        return validation


def diverged(what: str, step: int) -> ShapedError:
    """Makes the error for a run that has met a NaN or an infinity."""
    return ShapedError(
        f"{what} is not finite at step {step}, so training has stopped. The last checkpoint is "
        "untouched: run again with a lower --learning_rate to resume from it."
    )
