"""`prepare` chooses a model for the data, and `train` takes it unless told otherwise."""

import json

import pytest

from shaped_tf import synthetic
from shaped_tf.data import model_choice
from shaped_tf.data.config import PrepareOptions
from shaped_tf.data.spool import Pair
from shaped_tf.models.card import ModelCard
from shaped_tf.pretrained import ready
from shaped_tf.training import inheritance


@pytest.fixture(scope="module")
def prose(root):
    lines = (root / "corpora/teaching/press_releases.jsonl").read_text().splitlines()[:200]
    return [(row["text"], row["press"]) for row in map(json.loads, lines)]


def chosen(pairs, count=None, preset=None, **options):
    blank = Pair(*[0] * len(Pair._fields))
    sample = [blank._replace(source=s.encode(), target=t.encode()) for s, t in pairs]
    choice = model_choice.choose(sample, count or len(pairs), PrepareOptions(**options), preset)
    return choice["options"], choice["reason"]


def test_english_prose_gets_the_ready_model_until_it_is_a_large_corpus(prose):
    options, reason = chosen(prose)
    assert options == {"preset": "ready"}
    assert "200 are too few" in reason
    assert chosen(prose, 226_000)[0] == {"preset": "small"}


def test_an_offices_own_name_in_every_title_is_no_template(prose):
    name = "Senator Ida Marie Brumley"
    signed = [(f"{name} said this. {text}", f"{name}: {title}") for text, title in prose]
    assert chosen(signed)[0] == {"preset": "ready"}


def test_templates_and_other_languages_get_a_gru():
    templated = [(r["source"], r["target"]) for r in synthetic.records(200, seed=0)]
    spanish = [("El pleno aprobó el lunes la reforma del puente viejo.", "Aprobada la reforma")]
    for pairs, cause in ((templated, "template"), (spanish, "English")):
        options, reason = chosen(pairs)
        assert options == {"preset": "small"}
        assert cause in reason


def test_what_prepare_was_told_is_obeyed(prose):
    assert chosen(prose, preset="paper")[0] == {"preset": "small"}
    assert chosen(prose, vocab_size=500)[0] == {"preset": "small"}
    assert chosen(prose, pretrained="a/t5")[0] == {"pretrained": "a/t5"}


@pytest.mark.parametrize(
    ("stored", "given", "expected"),
    [
        ({"preset": "ready"}, {"max_minutes": 5}, {"preset": "ready", "rank": 8}),
        ({"preset": "ready"}, {"preset": "tiny"}, {"preset": "tiny", "rank": None}),
        ({"preset": "ready"}, {"shared_units": 8}, {"preset": None, "rank": None}),
        ({"preset": "small"}, {"preset": "ready"}, {"preset": "ready", "rank": 8}),
        ({"pretrained": "a/t5"}, {}, {"pretrained": "a/t5", "rank": 8}),
        ({"pretrained": "a/t5"}, {"tune": "upper"}, {"pretrained": "a/t5", "rank": None}),
        ({"pretrained": "a/t5"}, {"pretrained": "b/t5"}, {"pretrained": "b/t5"}),
    ],
)
def test_train_takes_the_choice_unless_it_is_given_another(stored, given, expected, tmp_path):
    (tmp_path / "stats.json").write_text(json.dumps({"model": {"options": stored, "reason": ""}}))
    values = inheritance.complete(given, str(tmp_path), str(tmp_path / "model"))
    assert {name: values.get(name) for name in expected} == expected
    if values.get("preset") == "ready":
        assert values["pretrained"] == ModelCard.read(ready.DIRECTORY).config.checkpoint["name"]
