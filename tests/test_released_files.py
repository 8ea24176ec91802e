"""What a release stored still opens, writes the same, and trains on."""

import json
import pathlib
import shutil

import keras
import numpy as np
import pytest

from shaped_tf import ShapedError, api, pitman_yor
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models import directory
from shaped_tf.models.card import ModelCard, read_stored
from shaped_tf.training import checkpoints

RELEASE = pathlib.Path(__file__).parent / "released/0.1.0"
STORED = json.loads((RELEASE / "results.json").read_text())
FORMAT_2 = RELEASE.parent / "format-2"
STORED_2 = json.loads((FORMAT_2 / "results.json").read_text())


@pytest.fixture
def copy(tmp_path):
    return lambda name, release=RELEASE: shutil.copytree(release / name, tmp_path / name)


@pytest.mark.parametrize("release", [RELEASE, FORMAT_2], ids=["1", "2"])
def test_the_data_directory_gives_back_every_pair(release):
    data = PreparedData.open(release / "data")
    assert data.reading().strip_html == (release == FORMAT_2)
    records = [record for split in ("train", "valid") for record in pipeline.records(data, split)]
    lines = (release / "train.jsonl").read_text().splitlines()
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
    # These are barely trained, and write names and labels that grounding would correct.
    options = {} if name in ("gru", "export", "paper") else {"grounded": False}
    assert_writes_as_stored(api.load(RELEASE / name), STORED, name, **options)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == "added" else [pytest.mark.system])
        for name in STORED_2["models"]
    ],
)
def test_a_model_of_format_2_writes_its_stored_headlines_and_scores(name, tmp_path):
    folder = FORMAT_2 / name
    if name == "export":
        shutil.unpack_archive(FORMAT_2 / "export.tar.xz", folder := tmp_path, filter="data")
    # A directory is searched by today's rules, whose costs may choose another headline.
    assert_writes_as_stored(api.load(folder), STORED_2, name, share=1 if name == "export" else 0.5)


def assert_writes_as_stored(model, stored, name, share=1, **options):
    expected = stored["models"][name]
    scores = model.score(stored["leads"], stored["targets"], expected["styles"])
    assert scores == pytest.approx(expected["target_log_prob"], rel=1e-4, abs=1e-3)
    # A release's search was one beam, and gave every headline.
    options |= {"candidates": 1, "min_confidence": 0}
    results = model.generate(stored["leads"], expected["styles"], **options)
    for result, probs in zip(results, expected["style_probs"], strict=True):
        assert result.style_probs == pytest.approx(probs, abs=1e-4)
    assert [bool(result.headline) for result in results] == list(map(bool, expected["headline"]))
    rows = zip(results, expected["headline"], expected["score"], strict=True)
    same = [
        (result.score, score) for result, headline, score in rows if result.headline == headline
    ]
    assert len(same) >= share * len(results)
    assert [ours for ours, _ in same] == pytest.approx([theirs for _, theirs in same], abs=1e-3)


@pytest.mark.parametrize("name", ["gru", "t5", "added", "updated"])
def test_a_card_of_format_2_keeps_all_that_it_stored(name):
    stored, card = read_stored(FORMAT_2 / name), ModelCard.read(FORMAT_2 / name).to_dict()
    assert stored["decoding"].pop("min_confidence") == 0  # It was the default, which has changed.
    assert card["decoding"]["min_confidence"] is None
    for key in stored.keys() - {"format_version"}:
        if isinstance(stored[key], dict):
            assert card[key].items() >= stored[key].items()
        else:
            assert card[key] == stored[key]


@pytest.mark.parametrize(
    "parts", [*([part] for part in directory.PARTS), ["wording.json", "reading.json"]], ids=str
)
def test_a_missing_part_is_a_refusal_that_names_it(parts, copy, tmp_path):
    folder = copy("added", FORMAT_2)
    for part in parts:
        (folder / part).unlink()
    with pytest.raises(ShapedError, match=f"lacks {' and '.join(parts)}\\."):
        api.load(folder)
    with pytest.raises(ShapedError, match=parts[0]):
        api.export(folder, tmp_path / "export")
    assert not (tmp_path / "export").exists()


def test_a_data_directory_that_lost_its_reading_is_refused(copy):
    folder = copy("data", FORMAT_2)
    (folder / "reading.json").unlink()
    with pytest.raises(ShapedError, match=r"reading\.json"):
        PreparedData.open(folder).reading()


@pytest.mark.parametrize(
    ("release", "name", "data"),
    [
        (RELEASE, "gru", "data"),
        pytest.param(RELEASE, "paper", "data", marks=pytest.mark.system),
        pytest.param(RELEASE, "t5", "t5_data", marks=pytest.mark.system),
        pytest.param(FORMAT_2, "gru", "data", marks=pytest.mark.system),
        pytest.param(FORMAT_2, "t5", "t5_data", marks=pytest.mark.system),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_checkpoint_resumes_with_its_weights_and_its_optimizer(release, name, data, copy):
    folder = copy(name, release)
    before = checkpoints.latest(str(folder))
    flags = {"max_steps": before.state.step + 1, "learning_rate": 0.0, "valid_pairs": 0}
    summary = api.train(release / data, folder, threads=1, **flags)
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
    card = ModelCard.read(folder)
    flags = {"learning_rate": 0.0, "valid_pairs": 0}
    assert api.train(RELEASE / "data", folder, max_steps=1, threads=1, **flags)["last_step"] == 1
    assert ModelCard.read(folder).added == card.added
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
