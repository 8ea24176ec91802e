"""Real clusters of processes on loopback, with real faults."""

import contextlib
import json
import re
import signal
import socket
import subprocess

import numpy as np
import psutil
import pytest

from shaped_tf import ShapedError, api
from shaped_tf.common.errors import RetryableError
from shaped_tf.training import checkpoints
from shaped_tf.training.cluster import loopback
from shaped_tf.training.cluster.launcher import loopback_cluster
from shaped_tf.training.cluster.tf_config import Cluster

QUICK = {"preset": "tiny", "valid_pairs": 0, "threads": 1, "checkpoint_steps": 5, "peer_timeout": 8}


@pytest.fixture(scope="session")
def cluster(process):
    @contextlib.contextmanager
    def cluster(sizes, command="train", **flags):
        """Yields a function that starts one task of a cluster, as a scheduler would."""
        jobs = loopback_cluster(sizes)
        with contextlib.ExitStack() as stack:

            def start(job, index=0, **changes):
                config = json.dumps({"cluster": jobs, "task": {"type": job, "index": index}})
                return stack.enter_context(
                    process(command, {"TF_CONFIG": config}, **flags | changes)
                )

            yield start

    return cluster


@pytest.mark.system
def test_replicas_equal_one_process_at_the_same_global_batch(
    records, tmp_path, process, write_jsonl
):
    # One shard. Batches of 4, 4 and 1 leave replicas without a style, and one without any pair.
    api.prepare(write_jsonl(tmp_path / "a.jsonl", records[:9]), tmp_path / "data", valid_share=0)
    flags = QUICK | {"data_dir": tmp_path / "data", "max_steps": 7, "batch_size": 4}
    flags |= {"dropout": 0.0, "clip_norm": 1.0, "optimizer": "adagrad", "learning_rate": 0.1}
    api.train(model_dir=tmp_path / "one", **flags)
    with process("train", model_dir=tmp_path / "mirrored", strategy="mirrored", **flags) as run:
        run.summary()
    assert api.train(model_dir=tmp_path / "workers", local_workers=2, **flags)["last_step"] == 7
    expected = checkpoints.latest(str(tmp_path / "one"))
    for name in ("mirrored", "workers"):
        found = checkpoints.latest(str(tmp_path / name))
        assert found.state == expected.state
        assert len(list((tmp_path / name / "logs").iterdir())) == 1
        for key, array in expected.arrays.items():
            np.testing.assert_allclose(found.arrays[key], array, atol=1e-5, err_msg=f"{name} {key}")
    assert np.abs(expected.arrays["output/hidden/bias"]).max() > 1e-3  # It started at 0.


def test_a_parameter_server_takes_every_step(release, tmp_path):
    flags = QUICK | {"strategy": "parameter_server", "local_workers": 1, "max_steps": 5}
    summary = api.train(release / "data", tmp_path, **flags | {"peer_timeout": 60})
    assert (summary["last_step"], summary["updates"]) == (5, 5)
    assert np.abs(checkpoints.latest(str(tmp_path)).arrays["output/hidden/bias"]).max() > 1e-3


@pytest.mark.system
def test_a_workers_two_devices_share_its_batch_and_update_once(release, tmp_path, cluster):
    flags = QUICK | {"data_dir": release / "data", "max_steps": 3, "peer_timeout": 60}
    flags |= {"optimizer": "adagrad", "learning_rate": 0.1, "checkpoint_steps": 1}
    sizes = {"chief": 1, "worker": 1, "ps": 1}
    with cluster(sizes, "tests.two_devices", model_dir=tmp_path / "two", **flags) as start:
        chief, *_ = map(start, sizes)
        assert chief.summary()["updates"] == 3
    api.train(model_dir=tmp_path / "one", **flags)
    found, expected = (checkpoints.latest(str(tmp_path / name)) for name in ("two", "one"))
    for key, array in expected.arrays.items():
        np.testing.assert_allclose(found.arrays[key], array, rtol=1e-4, atol=1e-5, err_msg=key)


@pytest.mark.system
def test_a_failed_step_is_taken_again_but_not_for_ever(release, tmp_path, cluster, monkeypatch):
    flags = QUICK | {"data_dir": release / "data", "model_dir": tmp_path, "peer_timeout": 60}
    with cluster({"chief": 1, "worker": 1, "ps": 1}, "tests.failing_steps", **flags) as start:
        start("worker"), start("ps")
        monkeypatch.setenv("FAILURES", "1000")
        chief = start("chief", max_steps=6)
        assert chief.wait(300) == RetryableError.exit_status
        assert "error: Lost contact with the cluster: ABORTED: Step 7 was aborted." in chief.log

        monkeypatch.setenv("FAILURES", "2")
        chief = start("chief", max_steps=6)
        assert chief.summary()["updates"] >= 6  # A cancelled step may have made its update too.
        assert "A step failed (AbortedError), and is taken again." in chief.log


@pytest.mark.system
def test_a_server_that_dies_during_a_save_is_named(release, tmp_path, cluster):
    flags = QUICK | {"data_dir": release / "data", "model_dir": tmp_path, "peer_timeout": 60}
    with cluster({"chief": 1, "worker": 1, "ps": 1}, "tests.slow_saving", **flags) as start:
        chief, _, server = start("chief", max_steps=6), start("worker"), start("ps")
        chief.says("Saving")
        server.kill()
        assert chief.wait(120) == RetryableError.exit_status
        assert "error: Lost contact with ps 0" in chief.log
        assert "Traceback" not in chief.log


@pytest.mark.system
def test_a_dead_synchronous_worker_ends_the_run_and_a_restart_resumes(
    data_dir, tmp_path, process, checkpoint_steps, cluster, advances
):
    flags = QUICK | {"data_dir": data_dir, "model_dir": tmp_path, "max_steps": 100_000}
    with cluster({"worker": 2}, **flags) as start:
        chief, worker = start("worker"), start("worker", 1)
        advances(chief, tmp_path)
        worker.kill()
        assert chief.wait(120) == RetryableError.exit_status
        assert re.search(r"error: Lost contact with worker 1 \(127", chief.log)
        assert "Traceback" not in chief.log
    saved = checkpoint_steps(tmp_path)[-1]

    with process("train", local_workers=2, **flags) as run:
        advances(run, tmp_path)
        tasks = psutil.Process(run.pid).children()
        sockets = subprocess.run(["ss", "-ltn"], capture_output=True, text=True, check=True).stdout
        ports = re.findall(r"Started worker . on 127.0.0.1:(\d+)", run.log)
        run.send_signal(signal.SIGINT)
        summary = run.summary(128 + signal.SIGINT)
    assert (summary["first_step"], summary["last_step"]) == (saved, checkpoint_steps(tmp_path)[-1])
    assert [task.is_running() for task in tasks] == [False, False]
    assert [sockets.count(f":{port} ") for port in ports] == [2, 2]  # TensorFlow, and its guard.

    # A checkpoint of one strategy resumes under another. This worker hangs instead of dying.
    with process("train", local_workers=1, strategy="parameter_server", **flags) as run:
        advances(run, tmp_path)
        assert f"Resuming at step {summary['last_step']}" in run.log
        tasks = psutil.Process(run.pid).children()
        psutil.Process(int(run.says(r"Started ps 0 .* process (\d+)")[1])).suspend()
        assert run.wait(120) == RetryableError.exit_status
        assert "error: Lost contact with ps 0" in run.log
    assert not any(task.is_running() for task in tasks)
    last = checkpoint_steps(tmp_path)[-1]
    assert api.train(**flags | {"max_steps": last + 1})["first_step"] == last


@pytest.mark.system
def test_asynchronous_training_outlives_a_worker_and_resumes_after_a_server_dies(
    data_dir, corpus, tmp_path, checkpoint_steps, cluster, advances
):
    model_dir = tmp_path / "model"
    flags = QUICK | {"data_dir": data_dir, "model_dir": model_dir, "max_steps": 100_000}
    with cluster({"chief": 1, "worker": 2, "ps": 2}, **flags) as start:
        servers, workers = ([start(job, i) for i in range(2)] for job in ("ps", "worker"))
        chief = start("chief")
        advances(chief, model_dir)
        workers[1].kill()
        advances(chief, model_dir, 15)

        # With worker 0 gone, only the returning worker 1 can take steps.
        workers[1] = start("worker", 1)
        chief.says("task:1 is back")
        workers[0].kill()
        advances(chief, model_dir, 15)
        workers[0] = start("worker", 0)
        chief.says("task:0 is back")

        servers[1].kill()
        assert chief.wait(120) == RetryableError.exit_status
        assert "error: Lost contact with ps 1" in chief.log
        assert "Traceback" not in chief.log
        saved = checkpoint_steps(model_dir)[-1]

        servers[1] = start("ps", 1)
        summary = start("chief", checkpoint_steps=100, max_steps=saved + 200).summary()
        assert (summary["first_step"], summary["last_step"]) == (saved, saved + 200)
        assert summary["updates"] == summary["last_step"]  # None was lost to a race.
        assert [task.wait(60) for task in servers + workers] == [0] * 4
    export = api.export(model_dir, tmp_path / "export")
    assert api.evaluate(export, corpus / "test.jsonl", style_leads=0)["rougeL"] > 90


@pytest.mark.system
@pytest.mark.parametrize("has_ipv6", [True, False])
def test_a_loopback_tasks_port_is_never_open_to_the_network(network, process, tmp_path, has_ipv6):
    here, elsewhere, *_ = network.hosts
    if not has_ipv6:
        subprocess.run([*network.on(here), "ip", "-6", "address", "flush", "dev", "lo"], check=True)
    jobs = {"chief": ["127.0.0.1:7000"], "worker": ["127.0.0.1:7001"], "ps": ["127.0.0.1:7002"]}
    config = json.dumps({"cluster": jobs, "task": {"type": "ps", "index": 0}})
    with contextlib.ExitStack() as stack:

        def probe(source, target):
            address = f"{target}:7002"
            return stack.enter_context(
                process("tests.probing", None, network.on(source), address=address)
            )

        outside = [probe(elsewhere, here), probe(here, here)]
        for prober in outside:
            prober.says("Probing")
        folders = {"data_dir": tmp_path, "model_dir": tmp_path}
        task = process("train", {"TF_CONFIG": config}, network.on(here), **folders)
        stack.enter_context(task)
        for target in ("127.0.0.1", "::1") if has_ipv6 else ("127.0.0.1",):
            inside = probe(here, target)
            task.until(lambda log=inside: log.log.count("Connected") > 200, "loopback to connect")
        assert [prober.log for prober in outside] == ["Probing.\n"] * 2


def test_a_loopback_port_that_cannot_be_guarded_is_refused(monkeypatch):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"localhost:{taken.getsockname()[1]}"
        with pytest.raises(ShapedError, match="already in use"):
            loopback.confine(address)
    monkeypatch.setattr("sys.platform", "darwin")
    with pytest.raises(ShapedError, match="Only Linux"):
        loopback.confine(address)


def test_tasks_die_with_a_killed_launcher(data_dir, tmp_path, wait_for, process):
    with process("train", data_dir=data_dir, model_dir=tmp_path, local_workers=2, **QUICK) as run:
        run.says("Started worker 1")
        tasks = psutil.Process(run.pid).children()
    assert len(tasks) == 2

    def gone(task):
        try:
            return task.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(gone, tasks)), "the tasks to exit", 60)


@pytest.mark.parametrize(
    ("jobs", "task", "strategy", "message"),
    [
        ({"worker": ["a"]}, "worker", "auto", "TF_CONFIG is not valid"),
        ({"worker": ["a:1"]}, "ps", "auto", "names this task ps 0"),
        ({"worker": ["a:1"], "evaluator": ["b:1"]}, "worker", "auto", "a job 'evaluator'"),
        ({"worker": ["a:1"], "ps": ["b:1"]}, "ps", "auto", "needs a chief"),
        ({"worker": ["a:1"]}, "worker", "parameter_server", "describes a multi_worker cluster"),
    ],
)
def test_a_bad_tf_config_is_explained(monkeypatch, jobs, task, strategy, message):
    config = {"cluster": jobs, "task": {"type": task, "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    with pytest.raises(ShapedError, match=message):
        Cluster.from_environment().choose_strategy(strategy)
