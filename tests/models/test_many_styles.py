"""A model of many styles, whose classifier reads the shared encoder."""

import dataclasses

import pytest

from shaped_tf import ShapedError, api
from shaped_tf.data.prepared import PreparedData
from shaped_tf.models.card import ModelCard
from shaped_tf.models.config import FEW_STYLES
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.origin import Origin


def with_brands(data_dir, count):
    data = PreparedData.open(data_dir)
    return data.with_styles([*data.styles, *(f"brand {i}" for i in range(len(data.styles), count))])


@pytest.mark.parametrize(
    ("styles", "preset", "flags", "expected"),
    [
        (FEW_STYLES, "small", {}, "private"),
        (FEW_STYLES + 1, "small", {}, "shared"),
        (FEW_STYLES + 1, "tiny", {}, "shared"),
        (FEW_STYLES + 1, "paper", {}, "private"),
        (FEW_STYLES + 1, "small", {"classifier_input": "private"}, "private"),
    ],
)
def test_what_a_new_classifier_reads(styles, preset, flags, expected, data_dir, tmp_path):
    data, options = with_brands(data_dir, styles), TrainOptions(preset=preset)
    origin = Origin.find(data, str(tmp_path), flags, options)
    assert origin.config.classifier_input == expected


def test_a_stored_model_keeps_its_classifier(data_dir, model_dir, tmp_path):
    data, card = with_brands(data_dir, FEW_STYLES + 1), ModelCard.read(model_dir)
    config = dataclasses.replace(card.config, styles=data.styles)
    dataclasses.replace(card, config=config).write(tmp_path)
    flags = config.pick(config.to_dict())
    del flags["classifier_input"]
    options, new_dir = TrainOptions(warm_start=str(tmp_path)), str(tmp_path / "new")
    assert Origin.find(data, new_dir, flags, options).config.classifier_input == "private"
    with pytest.raises(ShapedError, match="has classifier_input=private, but this run asks"):
        Origin.find(data, new_dir, flags | {"classifier_input": "shared"}, options)


@pytest.mark.system
def test_it_learns_each_style_and_tells_them_apart(data_dir, records, lead, tmp_path):
    flags = {"preset": "tiny", "max_steps": 200, "valid_pairs": 0, "classifier_input": "shared"}
    api.train(data_dir, tmp_path / "model", **flags)
    leads = [record["source"] for record in records[:40]]
    model = api.load(tmp_path / "model")
    assert all(r.headline.startswith("SHOCK as") for r in model.generate(leads, "tabloid"))
    assert not any(r.headline.startswith("SHOCK as") for r in model.generate(leads, "wire"))
    assert model.classify(lead + " Locals are furious.")["tabloid"] > 0.8
