"""This process's role: launcher, chief, synchronous worker, or a cluster's server."""

import os
import time
import uuid
from collections.abc import Mapping
from typing import Any

from shaped_tf.common import devices, runtime, storage
from shaped_tf.training.cluster import launcher, loopback, watchdog
from shaped_tf.training.cluster.tf_config import Cluster
from shaped_tf.training.config import TrainOptions

_FINISHED = ".finished"


def run_task(
    data_dir: str,
    model_dir: str,
    model_options: Mapping[str, Any],
    options: TrainOptions,
    started: float,
) -> dict[str, Any]:
    """Does this process's part of a run, and returns the run's summary."""
    if options.local_workers:
        return launcher.launch(data_dir, model_dir, model_options, options)
    launcher.exit_with_launcher()
    cluster = Cluster.from_environment()
    asynchronous = cluster.choose_strategy(options.strategy) == "parameter_server"
    if asynchronous:
        # Lets the chief notice a dead worker, and take it back, instead of waiting for it.
        os.environ.setdefault("GRPC_FAIL_FAST", "use_caller")
        # With the single thread that one core gets, a worker never finishes its first step.
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(max(runtime.cores(), 4)))
        if not cluster.is_chief:
            return _serve(cluster, model_dir)
    runtime.start_tensorflow()
    from shaped_tf.training.run import run

    needed = cluster.addresses("ps") if asynchronous else cluster.addresses()
    needed.pop(cluster.name, None)
    starters = cluster.addresses("worker") if asynchronous else {}
    with watchdog.Watchdog(
        needed, starters, options.peer_timeout, options.startup_timeout
    ) as peers:
        summary = run(data_dir, model_dir, model_options, options, cluster, peers, started)
    if asynchronous and not summary["stopped_by"].startswith("SIG"):
        storage.write_json(storage.join(model_dir, _FINISHED), {**summary, "run": uuid.uuid4().hex})
    return summary


def _serve(cluster: Cluster, model_dir: str) -> dict[str, Any]:
    """Runs whatever the chief sends, across its restarts, until it reports a finished run."""
    runtime.start_tensorflow()
    import tensorflow as tf

    def last_finished() -> dict[str, Any]:
        path = storage.join(model_dir, _FINISHED)
        return storage.read_json(path) if storage.exists(path) else {}

    devices.report()
    earlier = last_finished()
    loopback.confine(cluster.addresses()[cluster.name])
    tf.distribute.Server(cluster.jobs, cluster.job, cluster.index, protocol="grpc")
    while (summary := last_finished()) in (earlier, {}):
        time.sleep(1)
    return {name: value for name, value in summary.items() if name != "run"}
