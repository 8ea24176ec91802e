import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

from shaped_tf import ShapedError, api, results
from shaped_tf.adaptation import recognition, weight_copying
from shaped_tf.evaluation.rouge import rouge
from shaped_tf.inference.stepper import ModelStepper
from shaped_tf.models import directory
from shaped_tf.models.card import ModelCard
from shaped_tf.models.exemplars import Exemplars
from shaped_tf.models.prediction import Routes
from shaped_tf.models.shaped import Shaped


@pytest.fixture(scope="module")
def added(tmp_path_factory, model_dir, records, write_jsonl, contents, gazette):
    folder, before = tmp_path_factory.mktemp("added"), contents(model_dir)
    path = write_jsonl(folder / "pairs.jsonl", [*records[:30], *gazette(150, 5)])
    options = {"max_steps": 150, "learning_rate": 0.04, "dropout": 0}
    summary = api.add_style(model_dir, path, "Gazette", folder / "model", **options)
    assert summary["pairs"] == 150
    assert summary.keys() == results.AddedStyle.__required_keys__
    assert contents(model_dir) == before
    return folder / "model"


@pytest.mark.system
def test_the_new_style_is_learned_and_the_old_ones_stay(added, headliner, records, gazette):
    model, new = api.load(added), list(gazette(40, 6))
    assert model.styles == (*headliner.styles, "Gazette")

    def score(style):
        written = [r.headline for r in model.generate([r["source"] for r in new], style)]
        return rouge(written, [r["target"] for r in new], cased=True)[:, 2].mean()

    # The CPU's rounding decides which tiny model is learned, and moves these by 20 points.
    assert min(score("gazette"), score(None)) > max(map(score, headliner.styles)) + 15
    leads = [r["source"] for r in records[:40] + new[:10]]
    for style in headliner.styles:
        before, after = (m.generate(leads, style) for m in (headliner, model))
        assert [r.headline for r in after] == [r.headline for r in before]
        assert [r.score for r in after] == pytest.approx([r.score for r in before], abs=1e-4)
    before, after = (m.generate(leads[:40]) for m in (headliner, model))
    assert [r.headline for r in after] == [r.headline for r in before]


@pytest.mark.system
def test_the_result_trains_further_on_some_of_its_styles(
    added, records, tmp_path, write_jsonl, gazette
):
    model = shutil.copytree(added, tmp_path / "model")
    wire = [record for record in records if record["style"] == "wire"]
    path = write_jsonl(tmp_path / "more.jsonl", [*gazette(40, 7), *wire])
    api.prepare(path, tmp_path / "data", vocabulary_from=model, valid_share=0.2)
    flags = {"preset": "tiny", "max_steps": 2, "learning_rate": 1e-4, "calibrate": False}
    summary = api.train(tmp_path / "data", model, **flags)
    assert summary["validation"]["rougeL"] > 70
    assert summary["validation"]["style_accuracy"] > 0.6
    assert ModelCard.read(model).config.styles[-1] == "Gazette"


@pytest.mark.parametrize("classifier_input", ["private", "shared"])
def test_styles_added_one_after_another_keep_every_earlier_distribution(
    classifier_input, sizes, random_model, make_batch
):
    model = random_model(classifier_input=classifier_input)
    batch, rng, features = make_batch(), np.random.default_rng(1), model.classifier.feature_width
    sizes = {**sizes, "classifier_input": classifier_input}

    def scores(model, style):
        outputs = model({**batch, "style": tf.fill([3], style)})
        return outputs["token_log_probs"].numpy(), tf.nn.softmax(outputs["style_logits"]).numpy()

    for name in ("d", "e"):
        count = len(model.config.styles)
        single = weight_copying.single_style(model, count - 1, name)
        np.testing.assert_allclose(scores(single, 0)[0], scores(model, count - 1)[0], atol=1e-5)
        single.freeze_shared()
        for weight in single.trainable_variables:
            weight.assign(rng.normal(0, 0.3, weight.shape))
        styles = (*model.config.styles, name)
        grown = Shaped({**sizes, "styles": styles, "added_styles": len(styles) - 3})
        weights = weight_copying.grown(model, single, rng.normal(size=features), 0.5)
        directory.assign(directory.named_weights(grown), weights, "")
        for style in range(count):
            (before, old_probs), (after, probs) = scores(model, style), scores(grown, style)
            np.testing.assert_allclose(after, before, atol=1e-5)
            np.testing.assert_allclose(probs[:, :-1] / (1 - probs[:, -1:]), old_probs, atol=1e-5)
        np.testing.assert_allclose(scores(grown, count)[0], scores(single, 0)[0], atol=1e-5)
        model = grown

    mixture = tf.constant([[0.5, 0, 0, 0.2, 0.3], [0, 0, 0, 1, 0], [0, 1, 0, 0, 0]])
    encoded, target = model.encode(batch["source"]), batch["target"][:, :1]
    forced = model.force(encoded, Routes.weighted(mixture), target)["token_log_probs"]
    stepper, first = ModelStepper(model, encoded, mixture), tf.fill([3, 1], 12)
    distribution, _ = stepper.step_for(tf.range(3), 1)(first, 0 * first, stepper.start(1))
    stepped = tf.gather(
        distribution.token_probs(target[..., None] // 6)[:, 0, 0], target % 6, batch_dims=1
    )
    np.testing.assert_allclose(np.log(stepped), forced, atol=1e-4)


@pytest.mark.parametrize(("distance", "recalls"), [(0.3, (0, 0.3)), (3, (0.95, 1))])
def test_the_classifier_takes_little_from_the_old_styles(distance, recalls):
    rng = np.random.default_rng(0)
    old, fresh = rng.normal(size=(2, 2000, 8))
    odds = recognition.fit(Exemplars(old, None), rng.normal(distance, size=(200, 8)), 0.01)
    assert np.mean(1 / (1 + np.exp(-fresh @ odds.weights - odds.bias))) < 0.013
    assert recalls[0] <= odds.recall <= recalls[1]


@pytest.mark.parametrize(
    ("style", "count", "options", "message"),
    [
        ("Wire ", 30, {}, "'Wire' already exists"),
        ("gazette", 5, {}, "Too few pairs.* 5 distinct.*at least 20"),
        (" ", 30, {}, "needs a name"),
        ("gazette", 30, {"start_from": "x"}, "Cannot start from 'x'"),
    ],
)
def test_mistakes(style, count, options, message, release, tmp_path, write_jsonl, gazette):
    model_dir = release / "gru"
    path = write_jsonl(tmp_path / "pairs.jsonl", 2 * list(gazette(count, 0)))
    with pytest.raises(ShapedError, match=message):
        api.add_style(model_dir, path, style, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_unclear_input_and_a_used_directory_are_refused(
    release, corpus, tmp_path, write_jsonl, gazette
):
    model_dir = release / "gru"
    with pytest.raises(ShapedError, match=r"several styles \(broadsheet, tabloid, wire\)"):
        api.add_style(model_dir, corpus / "test.jsonl", "gazette", tmp_path / "out")
    path = write_jsonl(tmp_path / "pairs.jsonl", gazette(30, 0))
    with pytest.raises(ShapedError, match="Choose a new --output_dir"):
        api.add_style(model_dir, path, "gazette", model_dir)
    assert "added" not in json.loads((model_dir / "model.json").read_text())
