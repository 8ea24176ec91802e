"""What is decided about GPUs, on a machine that only has their device files."""

import logging
import types

import pytest
import tensorflow as tf

from shaped_tf.common import devices
from shaped_tf.layers.gru import cudnn
from shaped_tf.training.cluster import launcher
from shaped_tf.training.config import with_defaults


@pytest.fixture
def four_gpus(tmp_path, monkeypatch):
    for name in ("nvidia0", "nvidia1", "nvidia2", "nvidia3", "nvidiactl"):
        (tmp_path / name).touch()
    monkeypatch.setattr(devices, "_DEVICE_FILES", f"{tmp_path}/nvidia[0-9]*")
    monkeypatch.delenv(devices.VISIBLE, raising=False)


@pytest.mark.parametrize(
    ("visible", "expected"),
    [(None, ["0,1", "2,3"]), (None, ["0", "1", "2"]), ("3,1", ["3", "1", "3"])],
)
@pytest.mark.usefixtures("four_gpus")
def test_local_workers_get_their_own_gpus_and_servers_none(monkeypatch, visible, expected):
    if visible:
        monkeypatch.setenv(devices.VISIBLE, visible)
    jobs = {"worker": ["host:1"] * len(expected), "ps": ["host:2"]}
    given = [launcher._environment(jobs, "worker", index) for index in range(len(expected))]
    assert [environment[devices.VISIBLE] for environment in given] == expected
    assert launcher._environment(jobs, "ps", 0)[devices.VISIBLE] == ""


@pytest.mark.parametrize(("visible", "warns"), [("0", True), ("", False), ("-1", False)])
@pytest.mark.usefixtures("four_gpus")
def test_a_gpu_that_tensorflow_cannot_use_is_reported(monkeypatch, caplog, visible, warns):
    monkeypatch.setenv(devices.VISIBLE, visible)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: [])
    with caplog.at_level(logging.INFO, "shaped_tf"):
        devices.report()
    assert "Devices: the CPU" in caplog.text
    assert ("pip install '.[gpu]'" in caplog.text) == warns


@pytest.mark.parametrize(("chief", "workers"), [(["a GPU"], "CPU"), ([], "GPU")])
def test_the_workers_devices_decide_on_cudnn(monkeypatch, chief, workers):
    extended = types.SimpleNamespace(worker_devices=[f"/device:{workers}:0"])
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: chief)
    monkeypatch.setattr(tf.distribute, "has_strategy", lambda: True)
    monkeypatch.setattr(
        tf.distribute, "get_strategy", lambda: types.SimpleNamespace(extended=extended)
    )
    assert cudnn.preferred() == (workers == "GPU")


@pytest.mark.parametrize(("flags", "expected"), [("avx512_bf16", "mixed_bfloat16"), ("avx2", None)])
def test_a_t5_trains_in_bfloat16_where_the_cpu_has_it(monkeypatch, tmp_path, flags, expected):
    (tmp_path / "cpuinfo").write_text(f"flags : sse {flags}\n")
    monkeypatch.setattr(devices, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setenv(devices.VISIBLE, "")
    assert with_defaults({"pretrained": "t5"}).get("precision") == expected
    assert with_defaults({"pretrained": "t5", "precision": "float32"})["precision"] == "float32"
    assert "precision" not in with_defaults({})
