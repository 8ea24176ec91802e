"""What its user gave a model outlasts training further and exporting again."""

import json
import shutil

import pytest

from shaped_tf import ShapedError, api
from shaped_tf.adaptation import updating
from shaped_tf.data.prepared import PreparedData
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.inference import versions
from shaped_tf.models import directory
from shaped_tf.serving.exporting import choose_settings
from shaped_tf.text.wording import Wording
from shaped_tf.text.wording_edits import Edits, Entry


def edit_wording(folder):
    """Edits the file as a user would, and gives those edits."""
    stored = json.loads((path := folder / "wording.json").read_text())
    stored["ordinary"].remove("museum")
    stored["fixed"]["tabloid"].remove("shock")
    stored["fixed"]["wire"].append("update")
    path.write_text(json.dumps(stored))
    return Edits(
        added=frozenset([Entry("fixed", "wire", ("update",))]),
        removed=frozenset(
            [Entry("ordinary", "", ("museum",)), Entry("fixed", "tabloid", ("shock",))]
        ),
    )


def test_edits_outlast_a_time_when_training_agrees_with_them(tmp_path):
    learned = Wording(["bill", "dog"], {"a": ["shock"]}, True, [("a", "y")], {"a": {"p m": "pm"}})
    edited = Wording(["cat", "dog"], {"a": ["live"]}, False, [("a", "e")], {"a": {"p m": "prm"}})
    edits = Edits.between(learned, edited)
    for relearned in (edited, learned):
        directory.write_wording(tmp_path, relearned, edits)
        assert directory.read_wording(tmp_path) == edited
        edits = directory.read_wording_edits(tmp_path)
    directory.write_wording(tmp_path, Wording(["bill", "elk"], {"a": ["shock", "fury"]}), edits)
    wording = directory.read_wording(tmp_path)
    assert (wording.ordinary, wording.fixed) == (["cat", "elk"], {"a": ["fury", "live"]})


def test_edits_to_a_model_that_has_no_record_of_them_are_found_from_its_data(
    release, data_dir, tmp_path
):
    format_2 = release.parent / "format-2"
    folder = shutil.copytree(format_2 / "gru", tmp_path / "model")
    data = PreparedData.open(format_2 / "data")
    assert directory.read_wording_edits(folder) is None
    assert updating.wording_edits(folder, data, outdated=[]) == Edits()
    edits = edit_wording(folder)
    assert updating.wording_edits(folder, data, outdated=[]) == edits
    assert not updating.wording_edits(folder, data, outdated=["wire"]).added
    of_other_data = updating.wording_edits(folder, PreparedData.open(data_dir), outdated=[])
    assert of_other_data.added >= edits.added
    assert not of_other_data.removed


@pytest.mark.system
def test_edits_outlast_an_update_a_warm_start_and_an_added_style(
    model_dir, data_dir, corpus, tmp_path, gazette, write_jsonl
):
    edits = edit_wording(shutil.copytree(model_dir, tmp_path / "0"))
    still = {"max_steps": 1, "learning_rate": 1e-9}
    summary = api.update(tmp_path / "0", data_dir, tmp_path / "1", corpus / "test.jsonl", **still)
    assert summary["kept"] == "new"
    api.train(data_dir, tmp_path / "2", warm_start=tmp_path / "1", valid_pairs=0, **still)
    pairs = write_jsonl(tmp_path / "gazette.jsonl", gazette(30, 0))
    api.add_style(tmp_path / "2", pairs, "gazette", tmp_path / "3", max_steps=1)
    for name in "123":
        wording = directory.read_wording(tmp_path / name)
        assert "update" in wording.fixed["wire"]
        assert "shock" not in wording.fixed["tabloid"]
        assert "museum" not in wording.ordinary
        assert directory.read_wording_edits(tmp_path / name) == edits


def test_a_new_version_keeps_the_last_ones_bans_unless_given_others(release, tmp_path):
    def bans(**given):
        return choose_settings(DecodeOptions(), given, tmp_path / "base").exclude

    assert bans() == ()
    card = json.loads((release / "gru/model.json").read_text())
    for version, exclude in (("9", ["slams"]), ("10", ["shock", "Paris, Texas"])):
        path = tmp_path.joinpath("base", version, *versions.CARD)
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(card | {"decoding": {"exclude": exclude}}))
        (tmp_path / "base" / version / versions.GRAPH).touch()
    assert bans() == bans(max_chars=40) == ("shock", "Paris, Texas")
    assert bans(exclude="fury") == ("fury",)
    assert bans(exclude="") == ()
    path.write_text("{")
    with pytest.raises(ShapedError, match=r"model_card\.json.*--exclude"):
        bans()
    assert bans(exclude="") == ()
