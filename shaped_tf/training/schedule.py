"""How far a run has got, and the learning rate that follows from it."""

import math
import time
from collections.abc import Callable

from shaped_tf.pretrained import ready
from shaped_tf.training.config import TrainOptions

_MIN_STEPS = 300
_READY_EPOCHS, _MOST_READY_STEPS = 2, 600
_FIRST_RESERVE_SECONDS = 40.0
_EXIT_SECONDS = 3.0


def _step_limit(options: TrainOptions, pairs: int) -> int | None:
    steps_per_epoch = math.ceil(pairs / (options.batch_size * options.accumulation))
    given = [options.max_steps, options.epochs and options.epochs * steps_per_epoch]
    if any(given) or options.max_minutes:
        return min(filter(None, given), default=None)
    if options.preset == ready.PRESET:
        return min(_READY_EPOCHS * steps_per_epoch, _MOST_READY_STEPS)
    steps = (3 if options.pretrained else 10) * steps_per_epoch
    # New weights need the steps however few the pairs. Trained ones would only overfit.
    return steps if options.warm_start else max(steps, _MIN_STEPS)


class Budget:
    """A run's limits in steps and in wall time. Progress is the larger share of the two.

    Args:
        pairs: The number of training pairs, which turns epochs into steps.
        started: The clock's reading when the command started.
        time_spent: The share of `max_minutes` that an interrupted run had used.
    """

    def __init__(
        self,
        options: TrainOptions,
        pairs: int,
        started: float,
        time_spent: float = 0.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._options, self._clock, self._spent = options, clock, time_spent
        self.max_steps = _step_limit(options, pairs)
        seconds = math.inf
        if options.max_minutes:
            seconds = 60 * options.max_minutes * max(1 - time_spent, 1e-6)
        self.deadline = started + seconds - min(_EXIT_SECONDS, seconds / 10)
        self._most_reserved = seconds / 4
        self.reserve(_FIRST_RESERVE_SECONDS * (3 if options.pretrained else 1))
        self.first_step_at: float | None = None

    def reserve(self, seconds: float) -> None:
        """Sets aside time for the validation, checkpoint and calibration that end the run."""
        self._reserve = min(seconds, self._most_reserved)

    def start(self) -> None:
        """Marks the end of the first step, from which the time left is shared out."""
        if self.first_step_at is None:
            self.first_step_at = self._clock()

    def time_share(self) -> float:
        """Gives the share of the training time that has gone."""
        if self.first_step_at is None:
            return self._spent
        available = self.deadline - self._reserve - self.first_step_at
        share = (self._clock() - self.first_step_at) / available if available > 0 else 1.0
        return self._spent + (1 - self._spent) * min(share, 1.0) if share < 1 else 1.0

    def progress(self, step: int) -> float:
        """Gives the share of the run that is done after `step` steps."""
        return min(max(step / self.max_steps if self.max_steps else 0.0, self.time_share()), 1.0)

    def limit_reached(self, step: int) -> str:
        """Names the limit that has been reached, if one has."""
        if self.max_steps and step >= self.max_steps:
            return "max_steps"
        return "max_minutes" if self.time_share() >= 1 else ""

    def learning_rate(self, step: int) -> float:
        """Gives the rate for the step that follows `step` finished ones."""
        options, progress = self._options, self.progress(step)
        warmup = min(max((step + 1) / max(options.warmup_steps, 1), 10 * progress), 1.0)
        decay = {
            "constant": 1.0,
            "linear": 1 - progress,
            "cosine": (1 + math.cos(math.pi * progress)) / 2,
        }
        return options.learning_rate * warmup * decay[options.schedule]
