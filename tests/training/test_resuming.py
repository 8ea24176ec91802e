"""What a run takes from the model that it goes on from, and which weights it keeps."""

import json
import shutil

import numpy as np
import pytest

from shaped_tf import ShapedError, api, results
from shaped_tf.common import storage
from shaped_tf.data import pipeline
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models.card import ModelCard, read_stored
from shaped_tf.training import checkpoints
from shaped_tf.training.validation import Validator, is_better


@pytest.fixture
def asked(monkeypatch, release):
    """Gives the model's and the training's options that a call of `train` comes to."""
    run_task = "shaped_tf.training.cluster.roles.run_task"
    monkeypatch.setattr(run_task, lambda *given: {"asked": given[2:4]})
    return lambda model_dir, **options: api.train(release / "data", model_dir, **options)["asked"]


def test_resuming_needs_no_flag_retyped(asked, release):
    model, training = asked(release / "paper", max_steps=999)
    assert (model["depth"], model["shared_units"], model["copy"]) == (2, 6, False)
    assert (training.preset, training.optimizer, training.batch_size) == ("paper", "adagrad", 16)
    assert (training.max_steps, training.epochs, training.threads) == (999, None, 0)
    assert asked(release / "paper", max_steps=999, preset="paper") == (model, training)
    assert asked(release / "paper", batch_size=4)[1].batch_size == 4
    assert asked(release / "t5")[1].pretrained == "random_t5"


def test_a_run_keeps_its_limits_until_another_is_given(asked, model_dir):
    assert asked(model_dir)[1].max_steps == 400
    training = asked(model_dir, epochs=9)[1]
    assert (training.max_steps, training.epochs) == (None, 9)


def test_a_warm_start_takes_the_architecture_and_not_the_run(asked, release, tmp_path):
    model, training = asked(tmp_path / "new", warm_start=release / "paper")
    assert (model["depth"], model["shared_units"]) == (2, 6)
    assert (training.batch_size, training.learning_rate, training.max_steps) == (128, 0.01, None)


def test_a_card_keeps_every_key_and_names_its_damage(release, tmp_path):
    stored = json.loads((release / "added/model.json").read_text()) | {"owner": "The desk"}
    card = ModelCard.from_dict(stored, "model.json")
    assert (card.config.styles[-1], card.data.styles["wire"]) == ("gazette", 109)
    added = {"grounded": True, "caution": 0, "min_confidence": None, "candidates": 4}
    added |= {"suggestions": 1, "include": [], "exclude": [], "style_strength": 1}
    config = stored["config"] | {"length_input": False, "style_adapters": False, "borrowing": {}}
    config |= {"classifier_input": "private", "cases": {}, "checkpoint": None, "rank": 0}
    migrated = {"decoding": stored["decoding"] | added, "config": config, "format_version": 3}
    migrated["training"] = stored["training"] | {"min_support": 0}
    assert card.to_dict() == stored | migrated
    del stored["config"]["styles"]
    storage.write_json(tmp_path / "model.json", stored)
    with pytest.raises(ShapedError, match=r"model\.json is damaged.*styles"):
        ModelCard.read(tmp_path)


WHOLE = {"loss": 2.0, "rougeL": 30.0}


@pytest.mark.parametrize(
    ("figures", "best", "better"),
    [
        ({"loss": 3.0, "rougeL": 31.0}, WHOLE, True),
        ({"loss": 1.0, "rougeL": 29.0}, WHOLE, False),
        ({"loss": 3.0, "rougeL": 31.0, "rouge_share": 0.5}, WHOLE, False),
        ({"loss": 1.0, "rougeL": 29.0, "rouge_share": 0.5}, WHOLE, True),
        (WHOLE, {"loss": 3.0, "rougeL": 31.0, "rouge_share": 0.5}, True),
        ({"loss": 1.0}, WHOLE, True),
    ],
)
def test_rouge_decides_only_between_whole_scores(figures, best, better):
    assert is_better(figures, best, "rougeL") == better


def test_a_rouge_that_the_deadline_cut_short_is_marked(release, monkeypatch):
    data = PreparedData.open(release / "data")
    validator = Validator(data, data.known_words(), ModelCard.read(release / "gru"), 8)
    records = list(pipeline.records(data, "valid"))
    for count, share in ((8, None), (2, 0.25)):
        pairs = [(record, record.target) for record in records[:count]]
        monkeypatch.setattr(validator, "write", lambda *_, pairs=pairs: pairs)
        figures = validator.run(0).overall
        assert (figures["rougeL"], figures.get("rouge_share")) == (100, share)


@pytest.mark.system
def test_a_warm_start_obeys_its_epochs_and_keeps_its_start_unless_beaten(release, tmp_path, caplog):
    start = shutil.copytree(release / "gru", tmp_path / "start")
    penalties = {"broadsheet": 1.2, "tabloid": 0.7, "wire": 1.1}
    storage.write_json(start / "model.json", read_stored(start) | {"length_penalties": penalties})
    # The data's own folder, with a file of the user's, is free to hold the model.
    folder = shutil.copytree(release / "data", tmp_path / "model")
    (folder / "notes.txt").write_text("own")
    ruinous = {"learning_rate": 1.0, "batch_size": 100, "valid_pairs": 16, "threads": 1}
    summary = api.train(folder, folder, warm_start=start, epochs=2, **ruinous)
    assert summary.keys() == results.TrainSummary.__required_keys__
    assert (summary["last_step"], summary["epochs"], summary["best_step"]) == (6, 2, 0)
    assert summary["validation"]["rougeL"] > 80
    assert "did not beat the starting weights" in caplog.text
    kept, started = (storage.read_arrays(path / "weights.npz") for path in (folder, start))
    np.testing.assert_equal(kept, started)
    assert ModelCard.read(folder).length_penalties == penalties
    assert (folder / "notes.txt").read_text() == "own"


@pytest.mark.system
def test_a_run_that_was_killed_before_it_stored_its_best_weights_stores_them(release, tmp_path):
    folder = shutil.copytree(release / "paper", tmp_path / "model")
    expected = storage.read_arrays(folder / "weights.npz")
    (folder / "weights.npz").unlink()
    storage.write_json(
        folder / "model.json", read_stored(folder) | {"step": None, "validation": None}
    )
    assert api.train(release / "data", folder, max_steps=150)["best_step"] == 150
    np.testing.assert_equal(storage.read_arrays(folder / "weights.npz"), expected)


@pytest.mark.system
def test_kept_weights_are_scored_again_on_other_validation_pairs(
    model_dir, tmp_path, write_jsonl, gazette
):
    folder = shutil.copytree(model_dir, tmp_path / "model")
    restyled = [record | {"style": "wire"} for record in gazette(200, 0)]
    path = write_jsonl(tmp_path / "new.jsonl", restyled)
    api.prepare(path, tmp_path / "data", vocabulary_from=folder)
    old_loss = ModelCard.read(folder).validation["loss"]
    summary = api.train(tmp_path / "data", folder, max_steps=420, schedule="constant")
    # The new pairs are harder, so these weights would never have beaten the old figure.
    assert summary["validation"]["loss"] > old_loss
    assert summary["best_step"] == checkpoints.latest(str(folder)).state.best_step == 420
