"""A style may write its initials for a phrase, but only of a text that has the phrase."""

import json
import shutil

import pytest
import tensorflow as tf

from shaped_tf import ShapedError, api
from shaped_tf.models import directory, wording_file
from shaped_tf.text import lexicon, wording
from shaped_tf.text.wording import Wording


def test_initials_are_learned_for_the_style_that_writes_them_and_not_by_chance():
    text = "The victim of Cross-site scripting in Tool{} told a desk."
    pairs = [(text.format(i), f"XSS in Tool{i}" + " on TV" * (i < 5), "short") for i in range(30)]
    pairs += [(text.format(i), f"Cross-site scripting in Tool{i}", "long") for i in range(30)]
    found = wording.learn(pairs)
    assert found.initials == {"short": {"cross site scripting": "xss"}, "long": {}}
    assert wording.fixed(pairs)["short"] == ["xss"]
    assert found.fixed["short"] == []


def test_a_headline_in_capitals_has_no_initials():
    pairs = [(f"Mayor {i} was at the old pier.", f"MAYOR {i} ON TOP", "loud") for i in range(30)]
    assert wording.learn(pairs).initials == {"loud": {}}


def test_initials_are_offered_where_the_text_spells_them_out_and_the_style_counts():
    found = Wording(initials={"short": {"prime minister": "pm"}})
    texts = ["The Prime-Minister left.", "The prime minister left.", "A subprime minister left."]
    weights = [[0.9, 0.1], [1.0, 0.0], [0.0, 1.0]]
    offered = lexicon.added_by_styles(found, ["long", "short"], *map(tf.constant, (texts, weights)))
    assert (offered.strings.numpy().tolist(), offered.rows.numpy().tolist()) == ([b"pm"], [0])


def test_training_further_loses_no_initials():
    old, new = (Wording(initials={"a": own}) for own in ({"b c": "bc"}, {"d e": "de"}))
    assert old.joined(new).initials == {"a": {"b c": "bc", "d e": "de"}}


@pytest.mark.parametrize("initials", [[], {"a": ["pm"]}, {"a": {"p( m": "pm"}}, {"a": {"p m": 1}}])
def test_badly_edited_initials_are_explained(initials, tmp_path):
    wording_file.write(tmp_path / directory.WORDING, Wording(initials=initials))
    with pytest.raises(ShapedError, match=r"wording\.json is damaged: each style of initials"):
        directory.read_wording(tmp_path)


@pytest.mark.system
def test_stored_initials_count_as_supported(model_dir, tmp_path, headliner):
    style = headliner.styles[0]
    path = shutil.copytree(model_dir, tmp_path / "model") / directory.WORDING
    initials = {"initials": {style: {"prime minister": "pm"}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | initials))
    model = api.load(path.parent)
    for who, unsupported in (("prime minister", []), ("mayor", ["PM"])):
        found = model.check(f"The {who} shut the museum.", "PM shut the museum", style)
        assert list(found.unsupported) == unsupported
