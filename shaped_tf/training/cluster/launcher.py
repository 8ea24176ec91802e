"""`--local_workers`: a real cluster of processes on this machine."""

import contextlib
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from typing import IO, Any

from shaped_tf.common import devices, runtime
from shaped_tf.common.errors import RetryableError, ShapedError
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.signals import caught_signals

_LAUNCHED = "SHAPED_TF_LAUNCHED"
logger = logging.getLogger(__name__)


def exit_with_launcher() -> None:
    """Makes a launched task exit when its launcher does, even one that was killed outright."""

    def wait() -> None:
        os.read(0, 1)  # The launcher holds the other end of this pipe, and never writes to it.
        os._exit(1)

    if os.environ.get(_LAUNCHED):
        threading.Thread(target=wait, daemon=True).start()


def loopback_cluster(sizes: Mapping[str, int]) -> dict[str, list[str]]:
    """Gives each task of each job a free port."""
    with contextlib.ExitStack() as stack:

        def address() -> str:
            holder = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            return f"127.0.0.1:{holder.getsockname()[1]}"

        return {job: [address() for _ in range(size)] for job, size in sizes.items()}


def launch(
    data_dir: str, model_dir: str, model_options: Mapping[str, Any], options: TrainOptions
) -> dict[str, Any]:
    """Runs `train` as every task of a new cluster, and returns the chief's summary."""
    sizes = {"worker": options.local_workers}
    if options.strategy == "parameter_server":
        sizes = {"chief": 1, **sizes, "ps": options.local_ps}
    jobs = loopback_cluster(sizes)
    threads = options.threads or max(runtime.concurrent_batches() // options.local_workers, 1)
    values = {"data_dir": data_dir, "model_dir": model_dir, **model_options, **options.to_dict()}
    values |= {"local_workers": 0, "threads": threads}
    command = [sys.executable, "-m", "shaped_tf.train"]
    command += [f"--{name}={value}" for name, value in values.items() if value is not None]

    with contextlib.ExitStack() as stack:
        signals = stack.enter_context(caught_signals())
        summary = stack.enter_context(tempfile.TemporaryFile())
        tasks: dict[str, subprocess.Popen[bytes]] = {}
        logs: dict[str, IO[bytes]] = {}
        for job, addresses in jobs.items():
            for index, address in enumerate(addresses):
                name, is_chief = f"{job} {index}", not tasks
                if not is_chief:
                    logs[name] = stack.enter_context(tempfile.TemporaryFile())
                task = subprocess.Popen(
                    command,
                    env=_environment(jobs, job, index),
                    stdin=subprocess.PIPE,
                    stdout=summary if is_chief else subprocess.DEVNULL,
                    stderr=logs.get(name),
                    start_new_session=True,  # Ctrl-C must not kill the servers before the save.
                )
                tasks[name] = stack.enter_context(task)
                stack.callback(task.kill)
                logger.info("Started %s on %s as process %d.", name, address, task.pid)
        status = _supervise(tasks, logs, signals)
        summary.seek(0)
        if lines := summary.read().splitlines():
            return json.loads(lines[-1])
        if signals:
            raise KeyboardInterrupt
        failure = ShapedError if 0 <= status < 128 else RetryableError
        raise failure(f"The chief stopped with status {status}, so the cluster has too.")


def _environment(jobs: Mapping[str, list[str]], job: str, index: int) -> dict[str, str]:
    """Gives a task its place in the cluster, and a worker its own GPUs."""
    config = {"cluster": jobs, "task": {"type": job, "index": index}}
    environment = {**os.environ, "TF_CONFIG": json.dumps(config), _LAUNCHED: "1"}
    if devices.allowed_gpus():
        own = devices.share_of_gpus(index, len(jobs[job])) if job == "worker" else []
        environment[devices.VISIBLE] = ",".join(own)
    return environment


def _supervise(
    tasks: Mapping[str, subprocess.Popen[bytes]], logs: dict[str, IO[bytes]], signals: list[str]
) -> int:
    """Waits for the chief, passing stop signals to it and reporting other tasks that fail."""
    chief = next(iter(tasks.values()))
    forwarded = False
    while (status := chief.poll()) is None:
        if signals and not forwarded:
            chief.send_signal(signal.Signals[signals[0]])
            forwarded = True
        for name in [name for name in logs if tasks[name].poll() and not signals]:
            log = logs.pop(name)
            log.seek(0)
            lines = log.read().decode(errors="replace").splitlines()
            said = next((line for line in lines if line.startswith("error: ")), "")
            logger.warning("%s stopped with status %d. %s", name, tasks[name].returncode, said)
        time.sleep(0.1)
    return status
