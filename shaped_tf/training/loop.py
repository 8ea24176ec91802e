"""The training loop, which is the same under every strategy."""

import math
import time
from collections.abc import Iterator

from shaped_tf.data.pipeline import Batch
from shaped_tf.training import length_penalty
from shaped_tf.training.checkpoints import RunState
from shaped_tf.training.cluster.runners import Figures, Runner
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.learner import Learner
from shaped_tf.training.saver import ModelSaver, diverged
from shaped_tf.training.schedule import Budget
from shaped_tf.training.signals import SIGNALS

_REASONS = ("max_steps", "max_minutes", "early_stopping", *(s.name for s in SIGNALS))
_MAX_SKIPPED_STEPS = 30


class Loop:
    """Steps until a limit, early stopping or a signal. `keeper` is None except on the chief."""

    def __init__(
        self,
        learner: Learner,
        runner: Runner,
        keeper: ModelSaver | None,
        budget: Budget,
        state: RunState,
        options: TrainOptions,
    ) -> None:
        self._learner, self._runner, self._saver = learner, runner, keeper
        self._budget, self._state, self._options = budget, state, options
        self._waiting = self._stepping = 0.0

    @property
    def input_wait_share(self) -> float:
        """The share of the steps' time, the first left out, that went on waiting for a batch."""
        return self._waiting / self._stepping if self._stepping else 0.0

    def run(self, batches: Iterator[Batch], signals: list[str]) -> str:
        """Trains, and says why it stopped."""
        state, options = self._state, self._options
        first_step = state.step
        if self._saver:
            self._saver.start(self._learner, state, self._budget.deadline)
        while True:
            rate, reason = self._decide(signals)
            if reason:
                break
            self._learner.optimizer.learning_rate = rate
            asked, batch, given = time.monotonic(), next(batches), time.monotonic()
            finished = self._runner.submit(batch)
            if state.step > first_step:
                self._waiting += given - asked
                self._stepping += time.monotonic() - asked
            state.step += 1
            self._budget.start()
            validate = state.step % options.valid_steps == 0
            save = validate or state.step % options.checkpoint_steps == 0
            if save:
                finished += self._runner.drain()
            self._check(finished)
            if self._saver:
                progress, pairs = self._budget.progress(state.step), batch["style"].shape[0]
                self._saver.reporter.stepped(state.step, progress, rate, pairs, finished)
            if save and not self._budget.limit_reached(state.step):
                self._save(validate, self._budget.time_share())

        self._check(self._runner.drain())
        interrupted = reason.startswith("SIG")
        if state.step > first_step or (state.step and not interrupted):
            self._save(not interrupted, self._budget.time_share() if interrupted else 0.0)
        if self._saver and state.step and not interrupted:
            self._saver.finish(self._budget.deadline)
        # Workers leave only once the chief has saved: their going would break its connections.
        self._runner.agree([0.0])
        return reason

    def _decide(self, signals: list[str]) -> tuple[float, str]:
        """Gives the chief's learning rate, and any process's reason to stop."""
        state, patience = self._state, self._options.patience
        rate, reason = 0.0, ""
        if self._saver:
            rate = self._budget.learning_rate(state.step)
            reason = self._budget.limit_reached(state.step)
            if patience and state.stale_validations >= patience:
                reason = reason or "early_stopping"
        reason = reason or "".join(signals[:1])
        rate, *votes = self._runner.agree([rate, *(float(reason == r) for r in _REASONS)])
        return rate, next((r for r, vote in zip(_REASONS, votes, strict=True) if vote), "")

    def _check(self, finished: list[Figures]) -> None:
        step = self._state.step
        if not all(math.isfinite(figures["loss"]) for figures in finished):
            raise diverged("The loss", step)
        if step % 10 == 0 and self._learner.optimizer.skipped.numpy() >= _MAX_SKIPPED_STEPS:
            raise diverged("The gradient", step)

    def _save(self, validate: bool, time_spent: float) -> None:
        if self._saver:
            started = time.monotonic()
            self._state.time_spent = time_spent
            self._saver.save(
                self._learner, self._state, self._budget.deadline if validate else None
            )
            if validate:
                passes = 1.2 + length_penalty.ROUNDS * self._options.calibrate
                self._budget.reserve(passes * (time.monotonic() - started))
