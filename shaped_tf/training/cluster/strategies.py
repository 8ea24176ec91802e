"""Making each `tf.distribute` strategy, and the runner that goes with it."""

import contextlib
from collections.abc import Callable, Iterator

import tensorflow as tf

from shaped_tf.common.errors import ShapedError
from shaped_tf.models.shaped import Shaped
from shaped_tf.training.cluster import runners
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.cluster.watchdog import Watchdog

_PERMANENT = (
    tf.errors.DataLossError,
    tf.errors.PermissionDeniedError,
    tf.errors.UnauthenticatedError,
    tf.errors.UnimplementedError,
)
"""The failures that no restart mends. A peer that has restarted can cause nearly any other."""


def make_strategy(name: str) -> tf.distribute.Strategy:
    """Makes a strategy. Those of a cluster must be made before TensorFlow has run anything."""
    if name == "multi_worker":
        return tf.distribute.MultiWorkerMirroredStrategy()
    if name == "parameter_server":
        resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        return tf.distribute.ParameterServerStrategy(resolver)
    gpus = tf.config.list_physical_devices("GPU")
    if len(gpus) > 1 or (gpus and name == "mirrored"):
        return tf.distribute.MirroredStrategy()
    if name == "mirrored":  # With no GPU, two halves of the CPU stand in, for trying things out.
        with contextlib.suppress(RuntimeError):  # Too late once TensorFlow has started.
            halves = [tf.config.LogicalDeviceConfiguration()] * 2
            tf.config.set_logical_device_configuration(
                tf.config.list_physical_devices("CPU")[0], halves
            )
        return tf.distribute.MirroredStrategy(tf.config.list_logical_devices("CPU"))
    return tf.distribute.get_strategy()


def make_runner(
    strategy: tf.distribute.Strategy,
    model: Shaped,
    cluster: Cluster,
    on_step: Callable[[], None] = lambda: None,
) -> runners.Runner:
    """Makes the runner for a model that was built under `strategy`."""
    if isinstance(strategy, tf.distribute.ParameterServerStrategy):
        return runners.Asynchronous(strategy, model, len(cluster.jobs["worker"]), on_step)
    return runners.Synchronous(strategy, model)


@contextlib.contextmanager
def failures_explained(cluster: Cluster, peers: Watchdog) -> Iterator[None]:
    """Turns TensorFlow's reports of a lost peer, or of too little memory, into one message."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise ShapedError("Out of memory. Lower --batch_size, and raise --accumulation.") from error
    except tf.errors.OpError as error:
        if not cluster.jobs:
            raise
        reason = error.message.strip().partition("\n")[0]
        if isinstance(error, _PERMANENT):
            raise ShapedError(reason) from error
        raise peers.explain(reason) from error
