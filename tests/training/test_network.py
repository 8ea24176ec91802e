"""Clusters whose tasks are on hosts of their own, 10 ms apart, and know only their TF_CONFIG."""

import contextlib
import json
import os
import re
import time

import numpy as np
import pytest

from shaped_tf import api
from shaped_tf.common.errors import RetryableError
from shaped_tf.training import checkpoints

pytestmark = pytest.mark.system
FLAGS = {
    **{"preset": "tiny", "valid_pairs": 0, "threads": 1, "batch_size": 8, "checkpoint_steps": 2},
    **{"optimizer": "adagrad", "learning_rate": 0.02, "schedule": "constant", "warmup_steps": 0},
    **{"max_steps": 100_000, "peer_timeout": 20},
}


@pytest.fixture
def cluster(network, process, data_dir, tmp_path):
    """Gives a function that starts one task of a cluster, and whose result knows its `host`."""
    cores = sorted(os.sched_getaffinity(0))
    with contextlib.ExitStack() as stack:

        def start(sizes, job, index=0, **changes):
            hosts = iter(network.hosts)
            jobs = {name: [f"{next(hosts)}:2222" for _ in range(n)] for name, n in sizes.items()}
            host = jobs[job][index].partition(":")[0]
            config = json.dumps({"cluster": jobs, "task": {"type": job, "index": index}})
            flags = FLAGS | {"data_dir": data_dir, "model_dir": tmp_path / "model"} | changes
            within = network.on(host)
            if job == "worker":  # A small pod: one core each.
                within += ["taskset", "--cpu-list", str(cores[index % len(cores)])]
            task = process("train", {"TF_CONFIG": config}, within, **flags)
            task.host = host
            return stack.enter_context(task)

        yield start


def cut_briefly(network, task, seconds):
    network.cut = {task.host}
    time.sleep(seconds)
    network.cut = set()
    assert network.dropped


def assert_gives_up_on(task, peer):
    assert task.wait(120) == RetryableError.exit_status
    (message,) = re.findall(r"^error: .*", task.log, re.MULTILINE)
    assert f"Lost contact with {peer} (10.77.0." in message
    assert "Traceback" not in task.log


def test_synchronous_workers(cluster, network, advances, checkpoint_steps, data_dir, tmp_path):
    model_dir = tmp_path / "model"

    def start(**changes):
        return [cluster({"worker": 2}, "worker", index, **changes) for index in range(2)]

    chief, worker = start()
    advances(chief, model_dir, 2)
    cut_briefly(network, worker, 7)  # With TCP's back-off, too long for TensorFlow's own heartbeat.
    advances(chief, model_dir, 4)
    network.cut = {worker.host}
    assert_gives_up_on(chief, "worker 1")
    assert_gives_up_on(worker, "worker 0")
    network.cut = set()

    chief, worker = start()
    advances(chief, model_dir, 2)
    worker.kill()
    assert_gives_up_on(chief, "worker 1")

    saved = checkpoint_steps(model_dir)[-1]
    summaries = [task.summary() for task in start(max_steps=saved + 2)]
    assert [(s["first_step"], s["last_step"]) for s in summaries] == [(saved, saved + 2)] * 2
    api.train(data_dir, tmp_path / "alone", **FLAGS | {"max_steps": saved + 2})
    found, expected = (checkpoints.latest(str(tmp_path / name)) for name in ("model", "alone"))
    assert found.state.pairs_in_epoch == expected.state.pairs_in_epoch
    for name, array in expected.arrays.items():
        np.testing.assert_allclose(found.arrays[name], array, rtol=1e-3, atol=1e-4, err_msg=name)


def test_a_parameter_server(cluster, network, advances, checkpoint_steps, tmp_path):
    model_dir = tmp_path / "model"

    def start(job, index=0, **changes):
        return cluster({"chief": 1, "worker": 2, "ps": 1}, job, index, **changes)

    server, workers, chief = start("ps"), [start("worker", i) for i in range(2)], start("chief")
    advances(chief, model_dir, 2)
    cut_briefly(network, server, 4)
    advances(chief, model_dir, 4)
    workers[1].kill()
    advances(chief, model_dir, 4)
    workers[1] = start("worker", 1)
    chief.says("task:1 is back")

    # A host that vanishes resets no connection, so TensorFlow would wait for its step for ever.
    network.cut = {workers[0].host}
    assert_gives_up_on(chief, "worker 0")
    network.cut = set()

    saved = checkpoint_steps(model_dir)[-1]
    summary = start("chief", max_steps=saved + 4).summary()
    assert (summary["first_step"], summary["last_step"]) == (saved, saved + 4)
    assert summary["updates"] == saved + 4
    assert [task.wait(60) for task in (server, *workers)] == [0] * 3
