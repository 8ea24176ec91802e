"""`predict` loads only the functions of an export that it calls."""

import shutil

import pytest
import tensorflow as tf

from shaped_tf import api
from shaped_tf.common.errors import ShapedError
from shaped_tf.inference import loading, versions
from tests.test_released_files import RELEASE, STORED


def test_it_gives_the_stored_results_and_loads_each_function_once(monkeypatch):
    load, loaded = tf.saved_model.load, []

    def noting(*args, **options):
        root = load(*args, **options)
        loaded.extend(name for name, part in vars(root.inference).items() if callable(part))
        return root

    monkeypatch.setattr(tf.saved_model, "load", noting)
    model, expected = (
        loading.load_piecemeal(versions.find_export(RELEASE / "export")),
        STORED["models"]["export"],
    )
    results = model.generate(STORED["leads"], expected["styles"], batch_size=1)
    assert [result.headline for result in results] == expected["headline"]
    scores = model.score(STORED["leads"], STORED["targets"], expected["styles"])
    assert scores == pytest.approx(expected["target_log_prob"], rel=1e-4, abs=1e-3)
    assert [name for name in loaded if not name.startswith("_")] == ["search", "score"]


@pytest.mark.parametrize("file", ["saved_model.pb", "variables.data-*", "variables.index"])
def test_damage_is_explained(file, tmp_path):
    (path,) = shutil.copytree(RELEASE / "export", tmp_path / "export").rglob(file)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(ShapedError, match="is damaged"):
        list(api.predict(tmp_path / "export", RELEASE / "test.jsonl"))


def test_an_export_has_no_other_precision_to_give():
    with pytest.raises(ShapedError, match="precision was chosen when it was made"):
        api.load(RELEASE / "export", "mixed_bfloat16")
    with pytest.raises(ShapedError, match="must be float32 or mixed_bfloat16, not 'half'"):
        api.load(RELEASE / "gru", "half")
