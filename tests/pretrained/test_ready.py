"""The ready model. All but the last tests put a tiny one, made by the same recipe, in its place."""

import json
import logging
import pathlib
import runpy
import shutil

import numpy as np
import pytest

import shaped_tf
from shaped_tf import api, synthetic
from shaped_tf.common.errors import ShapedError
from shaped_tf.models import building, directory
from shaped_tf.models.card import ModelCard
from shaped_tf.pretrained import ready
from shaped_tf.pretrained.checkpoint import Checkpoint
from tests import t5_reference

SHIPPED = pathlib.Path(ready.DIRECTORY)
STYLES = ("broadsheet", "press", "short", "tabloid", "wire")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, root):
    folder = tmp_path_factory.mktemp("tiny_ready")
    checkpoint = t5_reference.write_checkpoint(tmp_path_factory.mktemp("t5"), flan=True)
    synthetic.write(folder / "train.jsonl", 200, seed=0)
    synthetic.write(folder / "valid.jsonl", 12, seed=1)
    files = folder / "train.jsonl", folder / "data", folder / "valid.jsonl"
    api.prepare(*files, pretrained=checkpoint)
    sizes = {"private_units": 4, "attention_units": 8, "classifier_units": 8, "rank": 2}
    run = {"max_steps": 4, "batch_size": 8, "valid_pairs": 0, "threads": 1, "precision": "float32"}
    api.train(folder / "data", folder / "model", max_target_length=24, **sizes, **run)
    pack = runpy.run_path(root / "pipelines/ready/pack.py")["pack"]
    pack(folder / "model", folder / "model", folder, folder / "r")
    return folder / "r"


@pytest.fixture
def stand_in(tiny, monkeypatch):
    monkeypatch.setattr(ready, "DIRECTORY", str(tiny))
    return tiny


def test_only_what_was_trained_is_stored_and_merging_it_changes_no_score(tiny, records):
    with np.load(tiny / "weights.npz") as stored:
        assert not [name for name in stored if name.startswith("shared/") and "kernel" in name]
        assert "embedding/pieces/embeddings" not in stored
        assert all(stored[name].any() for name in stored if name.endswith("/up"))
        assert stored["style_bias/table"].any()
    model, twin = directory.load(tiny).model, directory.load(tiny).model
    batch = {"source": [[60, 66, 72, 18]], "target": [[66, 72, 18]], "style": [1]}
    batch = {name: np.array(values) for name, values in batch.items()}
    before = model(batch)["token_log_probs"]
    kernel = next(weight for weight in model.frozen_weights()[::-1] if weight.name == "kernel")
    frozen = kernel.numpy()
    building.merge(model)
    assert (kernel.numpy() != frozen).any()
    np.testing.assert_allclose(model(batch)["token_log_probs"], before, atol=1e-4)
    np.testing.assert_array_equal(twin(batch)["token_log_probs"], before)


def test_changed_frozen_weights_are_refused(tiny, tmp_path):
    pinned = ModelCard.read(tiny).config.checkpoint
    folder = shutil.copytree(pinned["name"], tmp_path / "t5")
    Checkpoint.pinned(str(folder), pinned["sha256"])
    content = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(ShapedError, match="checksum differs"):
        Checkpoint.pinned(str(folder), pinned["sha256"])


def test_with_no_network_one_message_says_what_to_fetch(monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError("No route.")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    pinned = ModelCard.read(SHIPPED).config.checkpoint
    with pytest.raises(ShapedError, match=r"hf download google/flan-t5-base .* --revision 7bcac"):
        Checkpoint.pinned(**pinned)


def test_load_needs_no_model(stand_in):
    assert shaped_tf.load().model_card == ModelCard.read(stand_in)


def test_predict_needs_no_model(stand_in, run, lead, tmp_path):
    (tmp_path / "leads.txt").write_text(f"{lead}\n")
    status, out, _ = run("predict", input=tmp_path / "leads.txt", output_format="jsonl")
    assert status == 0
    assert tuple(json.loads(out)["style_probs"]) == ModelCard.read(stand_in).config.styles


@pytest.fixture(scope="module")
def archive(root, tmp_path_factory):
    """Two offices' releases, prepared with no options."""
    folder = tmp_path_factory.mktemp("archive")
    lines = (root / "corpora/teaching/press_releases.jsonl").read_text().splitlines()[:80]
    with open(folder / "pairs.jsonl", "w") as file:
        for number, row in enumerate(map(json.loads, lines)):
            pair = {"source": row["text"], "target": row["press"], "style": "ab"[number % 2]}
            print(json.dumps(pair), file=file)
    api.prepare(folder / "pairs.jsonl", folder / "data", valid_share=0.1)
    return folder / "data"


@pytest.mark.system
def test_an_archive_starts_from_it_unasked_and_resumes(stand_in, archive, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "shaped_tf"):
        summary = api.train(archive, tmp_path, max_steps=2)
    card = ModelCard.read(tmp_path)
    assert card.config.styles == ("a", "b")
    assert card.config.checkpoint == ModelCard.read(stand_in).config.checkpoint
    assert card.config.cases == {"a": "title", "b": "title"}
    assert summary["verdict"]["styles"]["a"].keys() == {"pairs", "model", "start", "lead"}
    titles = [sample["title"] for sample in summary["verdict"]["samples"]]
    assert len(titles) == 5
    assert all(word[0].isupper() for t in titles for word in t.split() if word[7:].isalpha())
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["step-000000002.npz"]
    for said in ("starts from the ready model, because", "ready model, untrained", "Next:"):
        assert said in caplog.text
    again = api.train(archive, tmp_path, max_steps=3)
    assert (again["first_step"], again["last_step"]) == (2, 3)
    assert again["verdict"]["styles"]["a"]["start"] == summary["verdict"]["styles"]["a"]["start"]


@pytest.mark.system
def test_a_style_is_added_to_it_and_the_result_updated(stand_in, gazette, write_jsonl, tmp_path):
    pairs = write_jsonl(tmp_path / "gazette.jsonl", gazette(40, 0))
    api.add_style(None, pairs, "gazette", tmp_path / "more", max_steps=2)
    old, new = (np.load(folder / "weights.npz") for folder in (stand_in, tmp_path / "more"))
    np.testing.assert_array_equal(new["style_bias/table"][:-1], old["style_bias/table"])
    summary = api.update(tmp_path / "more", None, tmp_path / "updated", pairs, max_steps=2)
    assert {row["held_out"] for row in summary["comparison"]} == {"old", "new", "both"}
    assert ModelCard.read(tmp_path / "updated").config.styles[-1] == "gazette"


def test_another_model_needs_its_data_for_an_update(model_dir, corpus, tmp_path):
    with pytest.raises(ShapedError, match="Give --data_dir"):
        api.update(model_dir, None, tmp_path / "updated", corpus / "test.jsonl")


def test_the_shipped_one_is_whole_and_small():
    directory.require(SHIPPED, *directory.PARTS, "exemplars.npz", "train.jsonl", "NOTICE.txt")
    assert ModelCard.read(SHIPPED).config.styles == STYLES
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 25e6


@pytest.mark.system
def test_the_shipped_one_titles_a_paragraph_in_each_style():
    """This one downloads the frozen checkpoint."""
    text = (
        "The city council of Portland voted 7-2 on Tuesday to close the Alder Street bridge for "
        "repairs next summer, after engineers found cracks in two of its piers."
    )
    results = api.load().generate([text] * len(STYLES), list(STYLES))
    headlines = dict(zip(STYLES, (result.headline for result in results), strict=True))
    assert all("bridge" in headline.lower() for headline in headlines.values())
    assert "Bridge" in headlines["press"]
    assert len(headlines["short"]) < len(headlines["wire"])
    assert len({headline.lower() for headline in headlines.values()}) >= 3
