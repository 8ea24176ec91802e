"""Making each `tf.distribute` strategy, and the runner that goes with it."""

import contextlib
import re
from collections.abc import Callable, Iterator

import tensorflow as tf
from tensorflow.python.eager import context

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
_CAUSE = re.compile(
    r"^(?: *\(0\) )?((?!Graph execution error|Detected at node|<stack|\d+ root error)\S.*)",
    re.MULTILINE,
)
"""The first line of TensorFlow's error that is more than a heading or a traceback."""
_HEARTBEAT_MARGIN = 5
"""A beat is sent at half of the timeout, and TCP may take twice a cut's length to recover."""


def outlast_cuts(cluster: Cluster, peer_timeout: float) -> None:
    """Leaves it to the watchdog to give up on a synchronous worker. Call it before `make_strategy`.

    The strategy's own heartbeat would end the run after 10 s, and it has no setting for that.
    """
    leader = "chief" if "chief" in cluster.jobs else "worker"
    context.context().configure_coordination_service(
        service_type="standalone",
        service_leader=f"/job:{leader}/replica:0/task:0",
        heartbeat_timeout_in_ms=round(1000 * _HEARTBEAT_MARGIN * peer_timeout),
    )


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
        reason = next(iter(_CAUSE.findall(error.message)), type(error).__name__)
        if isinstance(error, _PERMANENT):
            raise ShapedError(reason) from error
        raise peers.explain(reason) from error
