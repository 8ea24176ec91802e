"""What a release stored still opens, writes the same, and trains on."""

import json
import pathlib
import shutil

import keras
import numpy as np
import pytest

from shaped_tf import api, pitman_yor
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models import directory
from shaped_tf.models.card import read_stored
from shaped_tf.training import checkpoints

RELEASE = pathlib.Path(__file__).parent / "released/0.1.0"
STORED = json.loads((RELEASE / "results.json").read_text())


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(RELEASE / name, tmp_path / name)


def test_the_data_directory_gives_back_every_pair():
    data = PreparedData.open(RELEASE / "data")
    records = [record for split in ("train", "valid") for record in pipeline.records(data, split)]
    lines = (RELEASE / "train.jsonl").read_text().splitlines()
    expected = [tuple(json.loads(line).values()) for line in lines]
    assert sorted((r.source, r.target, r.style) for r in records) == sorted(expected)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("gru", "export") else [pytest.mark.system])
        for name in STORED["models"]
    ],
)
def test_a_model_writes_its_stored_headlines_and_scores(name):
    model, expected = api.load(RELEASE / name), STORED["models"][name]
    # These are barely trained, and write names and labels that grounding would correct.
    options = {} if name in ("gru", "export", "paper") else {"grounded": False}
    results = model.generate(STORED["leads"], expected["styles"], **options)
    assert [result.headline for result in results] == expected["headline"]
    assert [result.score for result in results] == pytest.approx(expected["score"], abs=1e-3)
    for result, probs in zip(results, expected["style_probs"], strict=True):
        assert result.style_probs == pytest.approx(probs, abs=1e-4)
    scores = model.score(STORED["leads"], STORED["targets"], expected["styles"])
    assert scores == pytest.approx(expected["target_log_prob"], rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("gru", "data"),
        pytest.param("paper", "data", marks=pytest.mark.system),
        pytest.param("t5", "t5_data", marks=pytest.mark.system),
    ],
)
def test_a_checkpoint_resumes_with_its_weights_and_its_optimizer(name, data, copy):
    folder = copy(name)
    before = checkpoints.latest(str(folder))
    flags = {"max_steps": before.state.step + 1, "learning_rate": 0.0, "valid_pairs": 0}
    summary = api.train(RELEASE / data, folder, threads=1, **flags)
    assert (summary["first_step"], summary["updates"]) == (before.state.step, flags["max_steps"])

    # At a rate of 0 the weights stay, and the optimizer's state moves by one gradient.
    after = checkpoints.latest(str(folder)).arrays
    assert after.keys() == before.arrays.keys()
    for key, array in before.arrays.items():
        if key.startswith(("velocity/", "accumulator/")):
            assert (after[key] >= 0.97 * array).all(), key
        elif not key.startswith(("momentum/", "average/")):
            np.testing.assert_array_equal(after[key], array, key)


@pytest.mark.system
def test_a_model_with_an_added_style_trains_on(copy):
    folder = copy("added")
    card = read_stored(folder)
    flags = {"learning_rate": 0.0, "valid_pairs": 0}
    assert api.train(RELEASE / "data", folder, max_steps=1, threads=1, **flags)["last_step"] == 1
    assert read_stored(folder)["added"] == card["added"]
    with np.load(folder / "weights.npz") as found, np.load(RELEASE / "added/weights.npz") as stored:
        np.testing.assert_equal(dict(found), dict(stored))


def test_the_keras_file_holds_its_model_directorys_weights():
    loaded = keras.saving.load_model(RELEASE / "added.keras")
    with np.load(RELEASE / "added/weights.npz") as stored:
        np.testing.assert_equal({w.path: w.numpy() for w in loaded.weights}, dict(stored))


@pytest.mark.system
def test_the_experiment_is_reported_again_and_resumes(copy):
    def run():
        return api.experiment(folder, RELEASE / "data", RELEASE / "test.jsonl", **flags)["systems"]

    folder, flags = copy("experiment"), STORED["experiment"]
    stored = json.loads((folder / "results.json").read_text())["systems"]
    trials = {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()}
    reported = run()
    assert {path: path.stat().st_mtime_ns for path in (folder / "trials").iterdir()} == trials
    (folder / "trials/SP-0.json").unlink()
    for systems in (reported, run()):
        assert systems.keys() == stored.keys()
        for name, system in systems.items():
            for figure in ("rougeL", "loss"):
                expected = stored[name]["seen"][figure]
                assert system["seen"][figure] == pytest.approx(expected, abs=1e-2)


@pytest.mark.system
def test_distilled_parts_are_kept(copy):
    counts = api.distill(RELEASE / "gru", RELEASE / "test.jsonl", copy("distilled"))
    assert counts == {"leads": 12, "parts": 1, "parts_kept": 1}


def test_the_adaptors_give_their_stored_probabilities_and_learn_on(tmp_path):
    path = shutil.copy(RELEASE / "adaptors.json", tmp_path)
    adaptors = pitman_yor.load(path)
    for style, expected in STORED["adaptors"].items():
        found = {word: adaptors[style].probability(word) for word in expected}
        assert found == pytest.approx(expected, rel=1e-9)
    adaptors["wire"].seat("unseen", np.random.default_rng(0))
    pitman_yor.save(path, adaptors)
    learned = pitman_yor.load(path)["tabloid"].probability("unseen")
    assert learned > 10 * STORED["adaptors"]["tabloid"]["unseen"]
