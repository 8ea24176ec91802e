"""No command replaces what it did not make, and none leaves a mess behind."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from shaped_tf import ShapedError, api, pitman_yor, synthetic
from shaped_tf.common import destination, scratch, storage
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import KIND, PreparedData
from shaped_tf.models.card import MODEL_DIRECTORY
from shaped_tf.training import stream
from shaped_tf.training.checkpoints import RunState

OWN = '{"format_version": 1, "note": "the user\'s own"}\n'
COMMANDS = {
    "prepare": "prepare --train={release}/test.jsonl --data_dir={out}",
    "overwrite": "prepare --train={release}/test.jsonl --data_dir={out} --overwrite",
    "train": "train --data_dir={release}/data --model_dir={out}",
    "add_style": "add_style --model_dir={release}/gru --input={pairs} --style=x --output_dir={out}",
    "experiment": "experiment --data_dir={release}/data --test={release}/test.jsonl "
    "--output_dir={out}",
    "segment": "segment --input={verbs} --compare_dir={out}",
    "demo": "demo --output_dir={out}",
}
IN_THE_WAY = {
    "prepare": ["x.tfrecord", "manifest.json"],
    "overwrite": ["x.tfrecord", "train-00000-of-00001.tfrecord", "manifest.json", "stats.json"],
    "train": ["model.json", "weights.npz", "vocabulary.model", "checkpoints/step-1.npz", ".lock"],
    "add_style": ["model.json", "notes.txt"],
    "experiment": ["experiment.json", "results.json", "report.html", "figures/4a.svg"],
    "segment": ["discounts.json", "discounts.svg"],
    "demo": ["synthetic_train.jsonl", "data/x.tfrecord"],
}


@pytest.mark.parametrize(
    ("command", "name"), [(command, name) for command in COMMANDS for name in IN_THE_WAY[command]]
)
def test_a_users_file_stops_the_command(
    command, name, tmp_path, release, run, contents, write_jsonl, gazette
):
    out, verbs = tmp_path / "out", tmp_path / "verbs.csv"
    verbs.write_text("word,lemma,tag\nwalked,walk,VBD\n")
    pairs = write_jsonl(tmp_path / "pairs.jsonl", gazette(30, 0))
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text(OWN)
    line = COMMANDS[command].format(release=release, out=out, pairs=pairs, verbs=verbs)
    status, _, err = run(*line.split())
    message = err.splitlines()[-1]
    assert status == 1
    assert any(part in message for part in name.split("/"))
    assert "--overwrite" not in message
    assert contents(out) == {out / name: OWN.encode()}


def test_the_demo_keeps_out_of_the_users_prepared_data(tmp_path, run, contents, write_jsonl):
    pairs = [{"source": f"Lead {i}", "target": f"Title {i}", "style": "own"} for i in range(9)]
    api.prepare(write_jsonl(tmp_path / "own.jsonl", pairs), tmp_path / "data")
    before = contents(tmp_path)
    assert "Choose a new --output_dir" in run("demo", output_dir=tmp_path)[2]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("kind", ["adaptors", "synthetic"])
def test_a_single_file_replaces_only_its_own_kind(kind, tmp_path):
    def write(count):
        if kind == "synthetic":
            return synthetic.write(path, count)
        return pitman_yor.save(path, {count: pitman_yor.Adaptor(pitman_yor.Spelling(), 0.5)})

    path = tmp_path / "file.json"
    path.touch()
    write(50)
    first = path.read_text()
    write(60)
    assert path.read_text() != first
    for own in (OWN, first + OWN):
        path.write_text(own)
        with pytest.raises(ShapedError, match="was not written by shaped_tf"):
            write(70)
        assert path.read_text() == own


@pytest.mark.parametrize("other_data", [False, True])
def test_weights_without_checkpoints_are_not_trained_over(other_data, release, tmp_path, contents):
    model, data = shutil.copytree(release / "gru", tmp_path / "model"), release / "data"
    if other_data:
        api.prepare(release / "test.jsonl", data := tmp_path / "data")
    for path in (model / "checkpoints").iterdir():
        path.unlink()
    before = contents(model)
    with pytest.raises(ShapedError, match=r"no checkpoint to resume from.*--warm_start"):
        api.train(data, model)
    assert {path: content for path, content in contents(model).items() if path in before} == before


def test_every_file_that_training_replaces_is_guarded(model_dir):
    written = {path.name for path in model_dir.iterdir()} - {"logs", ".lock"}
    assert written <= set(MODEL_DIRECTORY.own_names(model_dir))


def test_data_that_is_being_read_is_not_replaced(release, tmp_path, contents):
    folder = shutil.copytree(release / "data", tmp_path / "data")
    before = contents(folder)
    with PreparedData.held(folder), PreparedData.held(folder):
        with pytest.raises(ShapedError, match="being read by a training run"):
            api.prepare(release / "test.jsonl", folder, overwrite=True)
        assert contents(folder) == before
    assert api.prepare(release / "test.jsonl", folder, overwrite=True)["records"] == 12


@pytest.mark.parametrize("replaced", [False, True])
def test_the_stream_stops_if_its_data_is_removed_or_replaced_anyway(replaced, release, tmp_path):
    folder = shutil.copytree(release / "data", tmp_path / "data")
    batches = stream.batches(
        PreparedData.open(folder), pipeline.BatchShape(300, 96, 40), 0, RunState()
    )
    next(batches)
    shutil.rmtree(folder)
    if replaced:  # With shards of the same names.
        api.prepare(release / "train.jsonl", folder, pairs_per_shard=200)
    with pytest.raises(ShapedError, match="changed while it was being read"):
        next(batches)


def test_a_mount_point_is_filled_in_place(release, tmp_path, monkeypatch):
    volume = tmp_path / "volume"
    (volume / "lost+found").mkdir(parents=True)
    (volume / ".keep").write_text("own")
    replace = os.replace

    def within_the_volume(old, new):
        assert volume in type(volume)(old).parents, "a rename would have to cross disks"
        replace(old, new)

    monkeypatch.setattr(os, "replace", within_the_volume)
    api.prepare(release / "train.jsonl", volume, pairs_per_shard=200)
    api.prepare(release / "test.jsonl", volume, overwrite=True)
    assert PreparedData.open(volume).stats["records"] == 12
    assert [path.name for path in volume.glob("train-*")] == ["train-00000-of-00001.tfrecord"]
    assert (volume / ".keep").read_text() == "own"
    assert (volume / "lost+found").is_dir()


def test_a_swap_that_is_cut_short_anywhere_can_be_run_again(release, tmp_path, monkeypatch):
    def swap(folder):
        def check():
            return destination.check_whole(folder, "data_dir", KIND.own_names(folder))

        with destination.whole_folder(folder, KIND, check) as new:
            shutil.copytree(release / "t5_data", new, dirs_exist_ok=True)

    def cut_after(count, operation, done):
        def cut(*paths):
            if next(done) == count:
                raise KeyboardInterrupt
            operation(*paths)

        return cut

    names = sorted(os.listdir(release / "t5_data"))
    for count in range(len(os.listdir(release / "data")) + len(names)):
        folder, done = shutil.copytree(release / "data", tmp_path / str(count)), itertools.count()
        with monkeypatch.context() as patch:
            for name in ("remove", "rename"):
                patch.setattr(storage, name, cut_after(count, getattr(storage, name), done))
            with pytest.raises(KeyboardInterrupt):
                swap(folder)
        swap(folder)
        assert sorted(os.listdir(folder)) == names


def test_a_killed_runs_scratch_is_cleared_and_a_live_ones_is_not(tmp_path):
    code = (
        "import sys; from shaped_tf.common import storage\n"
        "with storage.scratch_directory(sys.argv[1]) as folder:\n"
        "    storage.write_bytes(folder + '/half', b'x'); print(flush=True); input()"
    )
    (tmp_path / ".partial-notes").write_text("own")
    command = [sys.executable, "-c", code, tmp_path / "version"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        storage.write_bytes(tmp_path / "a", b"")
        assert len(list(tmp_path.glob(".partial-version-*/half"))) == 1
        writer.send_signal(signal.SIGKILL)
    with storage.scratch_directory(tmp_path / "version"):
        pass
    assert sorted(os.listdir(tmp_path)) == [".partial-notes", "a"]


def test_without_locks_scratch_is_cleared_after_a_day(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError("No locks available")

    monkeypatch.setattr(scratch.fcntl, "flock", no_locks)
    for name, hours in ((".partial-a-0123abcd", 25), (".partial-b-0123abcd", 23)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - 3600 * hours,) * 2)
    storage.write_arrays(tmp_path / "c", {"x": np.zeros(1)})
    assert sorted(os.listdir(tmp_path)) == [".partial-b-0123abcd", "c"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["predict", "--version"])
@pytest.mark.system
def test_a_full_disk_under_standard_output_gets_one_message(command, release):
    flags = [f"--model={release}/export", f"--input={release}/test.jsonl"] * (command == "predict")
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "shaped_tf", command, *flags],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
        )
    # That is all of standard error, so TensorFlow's start-up has added nothing either.
    message = "error: Cannot write to standard output: No space left on device.\n"
    assert (done.returncode, done.stderr) == (1, message)
