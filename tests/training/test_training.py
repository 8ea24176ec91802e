"""Training on one machine, and surviving what goes wrong there."""

import json
import resource
import shutil
import signal
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from shaped_tf import ShapedError, api
from shaped_tf.common import lock, scratch, storage
from shaped_tf.training import checkpoints

QUICK = {"preset": "tiny", "valid_pairs": 0, "threads": 1}


@pytest.fixture
def trained(model_dir, tmp_path):
    """A copy of the finished run, with checkpoints at steps 200, 250 and 400."""
    return shutil.copytree(model_dir, tmp_path / "model")


def arrays_in(files):
    return {path: content for path, content in files.items() if path.suffix == ".npz"}


def test_tensorboard_and_the_card_hold_the_figures(model_dir):
    events = EventAccumulator(str(model_dir / "logs")).Reload()
    assert set(events.Tags()["tensors"]) >= {
        *("train/sequence_loss", "train/style_loss", "train/learning_rate", "valid/samples"),
        *("valid/style_accuracy", "valid_rougeL/wire", "valid_loss/tabloid"),
    }
    assert [event.step for event in events.Tensors("valid/loss")] == [200, 400]
    card = json.loads((model_dir / "model.json").read_text())
    assert card["validation"]["rougeL"] > 90
    assert set(card["length_penalties"]) == {"broadsheet", "tabloid", "wire"}


@pytest.mark.system
def test_killed_and_stopped_runs_end_with_the_weights_of_an_unbroken_one(
    corpus, data_dir, tmp_path, process, checkpoint_steps
):
    data_dir = shutil.copytree(data_dir, tmp_path / "data")
    flags = QUICK | {"data_dir": data_dir, "max_steps": 100, "checkpoint_steps": 10, "dropout": 0.2}
    flags |= {"threads": 2, "batch_size": 48}  # 100 steps cross into a third epoch.
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    with process("train", model_dir=broken, **flags) as run:
        run.until(lambda: max(checkpoint_steps(broken), default=0) >= 20, "two checkpoints")
        run.send_signal(signal.SIGSTOP)
        with pytest.raises(ShapedError, match=f"in use by another training run .process {run.pid}"):
            api.train(model_dir=broken, **flags)
        with pytest.raises(ShapedError, match="being read by a training run"):
            api.prepare(corpus / "test.jsonl", data_dir, overwrite=True)
    killed_at = checkpoint_steps(broken)[-1]
    with process("train", model_dir=broken, **flags) as run:
        run.until(lambda: checkpoint_steps(broken)[-1] > killed_at + 20, "more checkpoints")
        run.terminate()
        stopped = run.summary(128 + signal.SIGTERM)
    assert (stopped["first_step"], stopped["last_step"]) == (
        killed_at,
        checkpoint_steps(broken)[-1],
    )
    # Fresh processes, because one that has run other graphs may round differently.
    with process("train", data_dir=data_dir, model_dir=broken, threads=2) as run:
        assert run.summary()["first_step"] == stopped["last_step"] < 100
    with process("train", model_dir=whole, **flags) as run:
        run.summary()
    found, expected = (checkpoints.latest(str(folder)) for folder in (broken, whole))
    assert found.state == expected.state
    np.testing.assert_equal(found.arrays, expected.arrays)
    assert checkpoint_steps(broken)[-1] == 100
    assert len(checkpoint_steps(broken)) == 3


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:9999] + b"?!" + b[10001:], lambda b: b""]
)
def test_a_damaged_checkpoint_falls_back_with_a_warning(trained, damage, caplog):
    *older, newest = sorted((trained / "checkpoints").iterdir())
    newest.write_bytes(damage(newest.read_bytes()))
    assert checkpoints.latest(str(trained)).state.step == 250
    assert f"{newest.name} is damaged" in caplog.text
    for path in older:
        path.write_bytes(b"")
    with pytest.raises(ShapedError, match="Every checkpoint"):
        checkpoints.latest(str(trained))


@pytest.mark.system
def test_a_full_disk_keeps_the_last_good_checkpoint(data_dir, trained, process, contents):
    before = arrays_in(contents(trained))
    with process("train", data_dir=data_dir, model_dir=trained, max_steps=402, **QUICK) as run:
        # The kernel now fails any write past 100 kB, part of the way through, as a full disk does.
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        assert run.wait(300) == 1
        assert "error: Cannot write" in run.log
        assert "Traceback" not in run.log
    assert arrays_in(contents(trained)) == before
    assert not list(trained.rglob(f"{scratch.PARTIAL}*"))


@pytest.mark.system
def test_a_nan_stops_training_and_spoils_nothing(data_dir, trained, contents):
    before = arrays_in(contents(trained))
    with pytest.raises(ShapedError, match="not finite at step 40"):
        api.train(data_dir, trained, **QUICK, max_steps=500, learning_rate=1e30)
    assert arrays_in(contents(trained)) == before


@pytest.mark.system
def test_early_stopping_keeps_the_best_and_patience_survives_a_restart(data_dir, trained):
    best = (trained / "weights.npz").read_bytes()
    ruinous = QUICK | {
        "learning_rate": 0.3,
        "schedule": "constant",
        "patience": 3,
        "valid_steps": 2,
    }
    ruinous |= {"valid_pairs": 8, "averaging": 0.0}
    assert api.train(data_dir, trained, max_steps=404, **ruinous)["stopped_by"] == "max_steps"
    summary = api.train(data_dir, trained, max_steps=999, **ruinous)
    assert (summary["stopped_by"], summary["last_step"], summary["best_step"]) == (
        "early_stopping",
        406,
        400,
    )
    assert (trained / "weights.npz").read_bytes() == best


@pytest.mark.system
def test_warm_start_on_new_data_with_a_time_limit_and_a_url(corpus, model_dir, tmp_path):
    api.prepare(corpus / "test.jsonl", tmp_path / "data", vocabulary_from=model_dir)
    storage.makedirs("ram://data")
    for path in (tmp_path / "data").iterdir():
        storage.write_bytes(f"ram://data/{path.name}", path.read_bytes())
    options = QUICK | {"max_minutes": 0.001, "learning_rate": 0.0, "accumulation": 2}
    summary = api.train("ram://data", "ram://model", warm_start=model_dir, **options)
    assert (summary["first_step"], summary["last_step"], summary["stopped_by"]) == (
        0,
        1,
        "max_minutes",
    )
    found, expected = (storage.read_arrays(f"{d}/weights.npz") for d in ("ram://model", model_dir))
    np.testing.assert_equal(found, expected)


def test_a_run_that_does_not_fit_its_directory_is_refused(corpus, data_dir, trained, tmp_path):
    api.prepare(corpus / "test.jsonl", tmp_path / "other")
    with pytest.raises(ShapedError, match="another vocabulary"):
        api.train(tmp_path / "other", trained, **QUICK)
    with pytest.raises(ShapedError, match=r"embedding_width=64.*--preset=tiny"):
        api.train(data_dir, trained, preset="small")
    with pytest.raises(ShapedError, match="not trained with --optimizer=adagrad"):
        api.train(data_dir, trained, optimizer="adagrad", **QUICK)
    shutil.rmtree(trained / "checkpoints")
    with pytest.raises(ShapedError, match="no checkpoint to resume from"):
        api.train(data_dir, trained, **QUICK)


def test_a_lease_guards_a_directory_on_an_object_store():
    path = f"ram://leased/{lock.NAME}"
    with (
        lock.hold("ram://leased"),
        pytest.raises(ShapedError, match="in use"),
        lock.hold("ram://leased"),
    ):
        pass
    storage.write_json(path, {"token": "dead", "owner": "a dead run", "expires": time.time() - 1})
    with lock.hold("ram://leased") as check:
        check()
        storage.write_json(path, {"token": "rival", "owner": "a rival", "expires": 0})
        with pytest.raises(ShapedError, match="a rival"):
            check()
