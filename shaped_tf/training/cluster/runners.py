"""Running `train_step` under each strategy."""

import concurrent.futures
import logging
import time
from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np
import tensorflow as tf

from shaped_tf.data.pipeline import BATCH_SPEC, Batch
from shaped_tf.models import objective
from shaped_tf.models.shaped import Shaped

Figures = dict[str, float]
logger = logging.getLogger(__name__)
_MAX_FAILURES_IN_A_ROW = 10
_SECONDS_AFTER_A_FAILURE = 0.5


class Runner(Protocol):
    """What the loop needs of a strategy."""

    def agree(self, values: list[float]) -> list[float]:
        """Sums values over the processes that run the loop."""

    def submit(self, batch: Batch) -> list[Figures]:
        """Starts a step on a global batch. Returns the figures of the steps that have finished."""

    def drain(self) -> list[Figures]:
        """Waits for the steps under way, and returns their figures."""


def _figures(values: Iterable[float]) -> Figures:
    return dict(zip(objective.METRICS, map(float, values), strict=True))


def _step_function(strategy: tf.distribute.Strategy, model: Shaped) -> Callable[[Batch], tf.Tensor]:
    """Makes one update from a batch, of which each replica takes its own rows."""

    @tf.autograph.experimental.do_not_convert
    def replica_step(batch: Batch) -> tf.Tensor:
        index = tf.distribute.get_replica_context().replica_id_in_sync_group
        means = model.train_step(objective.share_of(batch, index, strategy.num_replicas_in_sync))
        return tf.stack([means[name] for name in objective.METRICS])

    def step(batch: Batch) -> tf.Tensor:
        return strategy.reduce("SUM", strategy.run(replica_step, (batch,)), axis=None)

    return tf.function(step, [BATCH_SPEC], autograph=False)


class Synchronous:
    """One device, MirroredStrategy or MultiWorkerMirroredStrategy.

    Every process reads the same global batch, and each replica takes its own rows of it. So no
    replica runs out of data before another, whatever the shards.
    """

    def __init__(self, strategy: tf.distribute.Strategy, model: Shaped) -> None:
        replicas = strategy.num_replicas_in_sync
        default = strategy is tf.distribute.get_strategy()
        self._local = 1 if default else len(strategy.extended.worker_devices)
        self._alone = self._local == replicas

        def summed(values: tf.Tensor) -> tf.Tensor:
            return strategy.reduce("SUM", strategy.run(tf.identity, (values,)), axis=None)

        self._step = _step_function(strategy, model)
        self._sum = tf.function(summed, autograph=False)

    def agree(self, values: list[float]) -> list[float]:
        if self._alone:
            return values
        return (self._sum(np.array(values, np.float64)).numpy() / self._local).tolist()

    def submit(self, batch: Batch) -> list[Figures]:
        return [_figures(self._step(batch).numpy())]

    def drain(self) -> list[Figures]:
        return []


class Asynchronous:
    """ParameterServerStrategy: each worker applies its own batch's update, waiting for no other.

    The chief reads the data and sends each batch with its step. A batch is tiny beside the
    weights, and one that a dying worker held goes to another. A worker's GPUs share its batch.

    Args:
        on_step: Is called when steps have finished.
    """

    def __init__(
        self,
        strategy: tf.distribute.Strategy,
        model: Shaped,
        workers: int,
        on_step: Callable[[], None] = lambda: None,
    ) -> None:
        tf.get_logger().setLevel(logging.INFO)
        tf.get_logger().addFilter(_brief_coordinator_log)
        self._coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
        self._step, self._on_step = _step_function(strategy, model), on_step
        self._capacity = workers + 1
        self._waiters = concurrent.futures.ThreadPoolExecutor(self._capacity)
        self._pending: dict[concurrent.futures.Future[np.ndarray], Batch] = {}
        self._failures_in_a_row = 0

    def agree(self, values: list[float]) -> list[float]:
        return values

    def submit(self, batch: Batch) -> list[Figures]:
        self._start(batch)
        return self._collect(leave=self._capacity - 1)

    def drain(self) -> list[Figures]:
        return self._collect(leave=0)

    def _start(self, batch: Batch) -> None:
        try:
            result = self._coordinator.schedule(self._step, args=(batch,))
        except tf.errors.OpError as error:  # An earlier step failed, which cancels all the others.
            self._start_again(batch, error)
        else:
            self._pending[self._waiters.submit(result.fetch)] = batch

    def _start_again(self, batch: Batch, error: tf.errors.OpError) -> None:
        """A worker's going or coming can fail another's step, and the coordinator then gives up."""
        if not isinstance(error, tf.errors.CancelledError):
            self._failures_in_a_row += 1
            if self._failures_in_a_row == _MAX_FAILURES_IN_A_ROW:
                raise error
            if self._failures_in_a_row == 1:
                logger.warning("A step failed (%s), and is taken again.", type(error).__name__)
            time.sleep(_SECONDS_AFTER_A_FAILURE)
        self._start(batch)

    def _collect(self, leave: int) -> list[Figures]:
        """Waits until at most `leave` steps are under way."""
        finished = []
        while len(self._pending) > leave:
            # Not `coordinator.join()`, which can hang while a worker is down.
            step = next(concurrent.futures.as_completed(self._pending))
            batch = self._pending.pop(step)
            try:
                finished.append(_figures(step.result()))
            except tf.errors.OpError as error:
                self._start_again(batch, error)
            else:
                self._failures_in_a_row = 0
                self._on_step()
        return finished


def _brief_coordinator_log(record: logging.LogRecord) -> bool:
    """Reports a worker's going and coming in a line each, in place of the coordinator's retries."""
    message = str(record.msg)
    if message.startswith("Worker %s failed") and record.args:
        logger.warning("%s is down. Training goes on without it.", next(iter(record.args)))
    elif message.startswith("Worker %s has been recovered") and record.args:
        logger.info("%s is back.", next(iter(record.args)))
    return record.levelno > logging.INFO and record.module != "cluster_coordinator"
