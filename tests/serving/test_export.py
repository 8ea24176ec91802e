import os
import shutil

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import empty_pb2, unknown_fields

from shaped_tf import ShapedError, api

NAN = float("nan")


@pytest.fixture
def calls(lead, written):
    """The inputs of each signature, with the rows that could trip it."""
    texts = [
        lead,
        "",
        "word " * 200_000,
        "caf\xe9 \xff\xfe opens",
        lead,
        lead,
    ]  # Row 3 is not UTF-8.
    styles = ["Wire ", "wire", "", "\xff", "gazette", "tabloid"]
    weights = [[0, 0, 2], [1, 1, 1], [NAN, 1, 0], [-1, float("inf"), 0], [0, 0, 0], [3e38, 1e38, 0]]
    prefixes = ["In", "x", "\xff", "many words " * 9000, "", ""]
    headlines = [written["wire"], "", texts[2], "\xff", "x", "y"]
    return {
        "serving_default": {"text": texts},
        "styled": {"text": texts, "style": styles},
        "constrained": {
            "text": texts,
            "style": styles,
            "max_chars": [25, 1, 2**31 - 1, 0, -5, 1],
            "prefix": prefixes,
        },
        "blend": {"text": texts, "style_weights": weights},
        "classify": {"text": texts},
        "score": {"text": texts, "headline": headlines, "style": styles},
        "alternatives": {"text": texts, "style": styles},
        "suggest": {
            "text": texts,
            "style": styles,
            "max_chars": [0, 1, 2**31 - 1, 0, -5, 1],
            "prefix": ["", *prefixes[1:]],
            "include": ["Friday", "x", "\xff,,", "many,words," * 9000, "", "long"],
            "exclude": ["", "x", "word", "\xff\n", "a," * 9000, ""],
            "suggestions": [2, 5, -1, 1, 2**31 - 1, 0],
            "style_strength": [1.0, NAN, -1, float("inf"), 0, 2],
        },
        "check": {"text": texts, "headline": headlines, "style": styles},
    }


@pytest.fixture(scope="session")
def int8_export(tmp_path_factory, model_dir, made_once):
    """One version folder, which was written after an existing version 7."""

    def make(folder):
        scratch = tmp_path_factory.mktemp("scratch")
        (scratch / "base/7").mkdir(parents=True)
        (scratch / "base/.partial-version-0123abcd/variables").mkdir(parents=True)  # A killed one.
        path = api.export(model_dir, scratch / "base", weights="int8", beam_size=2)
        assert sorted(os.listdir(scratch / "base")) == ["7", "8"]
        shutil.move(path, folder)

    return made_once("int8", make)


@pytest.mark.system
def test_every_signature_runs_standalone_and_equals_predict(
    export_dir, headliner, tmp_path, lead, run_standalone, calls
):
    leads, styles = (
        [t.encode("latin-1").decode(errors="ignore") for t in x] for x in calls["styled"].values()
    )
    blends = [{"wire": 1}, None, "tabloid", None, None, {"broadsheet": 3, "tabloid": 1}]
    expected = {
        "serving_default": headliner.generate(leads),
        "styled": headliner.generate(leads, styles, n_best=4, attention=True),
        "blend": headliner.generate(leads, blends),
    }
    for outputs in run_standalone(export_dir / "1", tmp_path, calls):
        assert all(len(v) == len(leads) for named in outputs.values() for v in named.values())
        for name, results in expected.items():
            assert outputs[name]["headline"] == [result.headline for result in results]
            np.testing.assert_allclose(
                outputs[name]["score"], [r.score for r in results], atol=1e-4
            )
        first = expected["styled"][0]
        assert outputs["styled"]["style_used"] == ["wire", "wire", "", "", "", "tabloid"]
        constrained = outputs["constrained"]["headline"]
        assert (
            constrained[0] == headliner.generate(lead, "wire", max_chars=25, prefix="In").headline
        )
        assert (constrained[3] + outputs["constrained"]["draft"][3]).startswith("many words many")
        assert [constrained[i] for i in (1, 4, 5)] == ["", expected["styled"][4].headline, ""]
        included = headliner.generate(lead, "wire", include=["Friday"], suggestions=2)
        assert outputs["suggest"]["headline"][0] == included.headline
        classified = {key: values[0] for key, values in outputs["classify"].items()}
        probs = dict(zip(classified["style_names"], classified["style_probs"], strict=True))
        assert probs == pytest.approx(first.style_probs, abs=1e-5)
        assert outputs["score"]["log_prob"][0] == pytest.approx(first.log_prob, abs=1e-3)
        assert outputs["score"]["score"][0] == pytest.approx(first.score, abs=1e-3)
        assert np.isfinite(outputs["score"]["log_prob"]).all()
        given = [headline for headline in outputs["alternatives"]["headlines"][0] if headline]
        assert given == [each.headline for each in first.alternatives]
        assert all(outputs["alternatives"]["drafts"][0])
        steps, length = np.shape(first.attention.weights)
        attention = np.array(outputs["alternatives"]["attention"])[0, 0, :steps, :length]
        np.testing.assert_allclose(attention, first.attention.weights, atol=1e-4)


@pytest.mark.system
def test_int8_runs_standalone(int8_export, tmp_path, written, run_standalone, calls):
    short = {
        name: {k: v[:2] for k, v in calls[name].items()} for name in ("styled", "alternatives")
    }
    for outputs in run_standalone(int8_export, tmp_path, short):
        assert outputs["styled"]["headline"][0] == written["wire"]
        assert np.shape(outputs["alternatives"]["headlines"]) == (2, 2)


@pytest.mark.system
def test_each_weight_is_stored_once(export_dir, int8_export, headliner):
    def stored(export):
        reader = tf.train.load_checkpoint(str(export / "variables/variables"))
        arrays = map(reader.get_tensor, reader.get_variable_to_shape_map())
        return sum(array.nbytes for array in arrays if not isinstance(array, bytes))

    assert stored(export_dir / "1") == 4 * headliner.card["parameters"]
    assert stored(int8_export) < 0.35 * stored(export_dir / "1")


@pytest.mark.parametrize("weights", ["float32", pytest.param("int8", marks=pytest.mark.system)])
def test_only_operations_that_the_stock_server_links_are_used(
    weights, request, unlinked_operations
):
    if weights == "int8":
        export = request.getfixturevalue("int8_export")
    else:
        export = request.getfixturevalue("export_dir") / "1"
    assert unlinked_operations(export) == set()


def test_warmup_requests_are_prediction_logs_for_every_signature(export_dir, calls):
    def fields(message, number):
        parsed = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
        return [field.data for field in parsed if field.field_number == number]

    found = {}
    for log in tf.data.TFRecordDataset(
        str(export_dir / "1/assets.extra/tf_serving_warmup_requests")
    ):
        (request,) = fields(fields(log.numpy(), 6)[0], 1)
        inputs = {fields(entry, 1)[0].decode(): fields(entry, 2)[0] for entry in fields(request, 2)}
        found[fields(fields(request, 1)[0], 3)[0].decode()] = set(inputs)
        assert tf.io.parse_tensor(inputs["text"], tf.string).shape == [2]
    assert found == {name: set(inputs) for name, inputs in calls.items()}


@pytest.mark.system
def test_an_export_opens_like_its_model_directory(export_dir, headliner, lead):
    exported = api.load(export_dir)
    for options in ({}, {"beam_size": 2, "attention": True}, {"sample": True, "temperature": 2}):
        assert (
            exported.generate(lead, **options).headline
            == headliner.generate(lead, **options).headline
        )
    assert exported.card["styles"] == ["broadsheet", "tabloid", "wire"]
    for key in ("data", "validation", "decoding", "length_penalties"):
        assert exported.card[key] == headliner.card[key]


def test_a_damaged_or_newer_export_is_explained(export_dir, tmp_path):
    export = shutil.copytree(export_dir / "1", tmp_path / "1")
    (export / "saved_model.pb").write_bytes(b"nonsense")
    with pytest.raises(ShapedError, match="is damaged"):
        api.load(tmp_path)
    (export / "assets.extra/model_card.json").write_text('{"format_version": 99}')
    with pytest.raises(ShapedError, match="format version 99"):
        api.load(tmp_path)
