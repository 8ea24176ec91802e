"""A house's rules are stored once, and hold wherever a headline is written."""

import json
import re
import shutil

import pytest
import tensorflow as tf

from shaped_tf import ShapedError, api
from shaped_tf.decoding import house_rules
from shaped_tf.decoding.house_rules import StyleRules
from shaped_tf.models.card import ModelCard

STYLES = ("broadsheet", "tabloid", "wire")
RULES = {
    "*": {"exclude": ["flog"], "inflections": True},
    "Wire": {"max_chars": 34, "case": "title", "exclude": "mln"},
    "broadsheet": {"prefix": "Report:", "include": ["Friday"], "case": "sentence"},
}


@pytest.fixture
def rules_file(tmp_path):
    (path := tmp_path / "rules.json").write_text(json.dumps(RULES), encoding="utf-8-sig")
    return path


def assert_kept(by_style):
    assert not re.search("(?i)flog", " ".join(by_style.values()))
    assert by_style["tabloid"].startswith("SHOCK")
    assert by_style["wire"].startswith("Zanfenvik Sells")
    assert len(by_style["wire"]) <= 34
    assert "mln" not in by_style["wire"].lower()
    assert re.match("Report: .*Friday", by_style["broadsheet"])


def test_each_style_keeps_its_own_rules(unfiltered, rules_file, lead):
    model = unfiltered.with_rules(rules_file)
    results = model.generate([lead] * 3, STYLES, min_confidence=0)
    assert_kept({style: result.headline for style, result in zip(STYLES, results, strict=True)})
    inferred = model.generate(lead + " Locals are furious.", min_confidence=0).headline
    assert inferred.startswith("SHOCK")
    assert "flog" not in inferred


def test_a_request_adds_to_the_rules_and_cannot_lift_them(unfiltered, rules_file, lead):
    def write(style, **options):
        return model.generate(lead, style, min_confidence=0, **options).headline

    model = unfiltered.with_rules(rules_file)
    assert 0 < len(write("wire", max_chars=200)) <= 34
    assert 0 < len(write("wire", max_chars=20)) <= 20
    for prefix in ("Kinbar", "Report: Kinbar"):
        assert write("broadsheet", prefix=prefix).startswith("Report: Kinbar")


def test_check_says_which_rules_a_headline_breaks(headliner, rules_file, lead):
    drafts = [
        ("wire", "Zanfenvik Sells Museum"),
        ("wire", "Zanfenvik flogged its museum for $42 mln"),
        ("broadsheet", "Zanfenvik Sells Museum"),
    ]
    styles, headlines = zip(*drafts, strict=True)
    verdicts = headliner.with_rules(rules_file).check([lead] * 3, headlines, styles)
    assert [verdict.unmet for verdict in verdicts] == [
        [],
        ["over 34 characters", "not in title case", "has banned: flogged", "has banned: mln"],
        ["does not start with: Report:", "not in sentence case", "lacks: Friday"],
    ]


@pytest.mark.parametrize(
    ("word", "banned", "spared"),
    [
        ("slam", ["slams", "slammed", "slamming"], ["slum"]),
        ("blasted", ["blast", "blasts", "blasting"], []),
        ("deny", ["denies", "denied", "denying"], ["den"]),
        ("hope", ["hopes", "hoped", "hoping"], ["hop", "hopping"]),
        ("take down", ["took down", "taken down", "takes down"], ["take"]),
    ],
)
def test_inflections_are_banned_only_if_asked(word, banned, spared):
    assert StyleRules(exclude=[word]).banned == [word]
    found = set(StyleRules(exclude=[word], inflections=True).banned)
    assert found >= {word, *banned}
    assert not found & {*spared}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"gazette": {}}', "no style 'gazette', only broadsheet"),
        ('{"wire": {"limit": 60}}', "style 'wire': Unknown option 'limit'"),
        ('{"wire": {"max_chars": "60"}}', "max_chars must be of type int"),
        ('{"wire": {"case": "upper"}}', "learned, sentence, title"),
        ('{"wire": {"include": 7}}', "list of strings"),
        ('{"max_chars": 60}', "no style 'max_chars'"),
        ('{"wire": 60}', "must look like"),
        ('{"wire": {"prefix": "Breaking news:", "max_chars": 9}}', "does not fit"),
        (
            '{"*": {"exclude": ["live"]}, "wire": {"include": ["Live"]}}',
            "both asked for and banned",
        ),
        ('{\n"wire": {"max_chars": 60,}}', "line 2"),
    ],
)
def test_a_mistaken_file_is_named_with_its_cause(content, cause, tmp_path):
    (path := tmp_path / "rules.json").write_text(content)
    with pytest.raises(ShapedError, match=f"rules.json.*{cause}"):
        house_rules.read(path, STYLES)


def test_an_old_export_refuses_rules_that_it_cannot_keep(release, tmp_path, lead):
    (path := tmp_path / "rules.json").write_text('{"*": {"max_chars": 30}}')
    with pytest.raises(ShapedError, match="too old for rules"):
        api.load(release / "export").with_rules(path).generate(lead)


@pytest.mark.system
def test_rules_stay_with_the_model_and_hold_in_every_signature(
    model_dir, data_dir, rules_file, gazette, records, write_jsonl, tmp_path, lead
):
    trained = shutil.copytree(model_dir, tmp_path / "trained")
    api.train(data_dir, trained, rules=rules_file)
    stored = house_rules.read(rules_file, STYLES)
    pairs = write_jsonl(tmp_path / "new.jsonl", records[:40])
    api.update(trained, data_dir, tmp_path / "updated", pairs, max_steps=2)
    pairs = write_jsonl(tmp_path / "gazette.jsonl", list(gazette(40, 3)))
    api.add_style(tmp_path / "updated", pairs, "gazette", tmp_path / "added", max_steps=2)
    card = ModelCard.read(tmp_path / "added")
    assert card.rules == stored
    assert "flogs" in house_rules.of_style(card.rules, "gazette").banned

    loaded = tf.saved_model.load(api.export(tmp_path / "added", tmp_path / "x", min_confidence=0))
    text, style, blank = tf.constant([lead] * 3), tf.constant(STYLES), tf.constant([""] * 3)
    zeros = tf.zeros([3], tf.int32)
    limited = {"style": style, "max_chars": zeros, "prefix": blank}
    lists = {"include": blank, "exclude": blank, "suggestions": zeros}
    calls = {
        "styled": {"style": style},
        "blend": {"style_weights": tf.eye(3, 4)},
        "constrained": limited,
        "suggest": limited | lists | {"style_strength": -tf.ones([3])},
    }
    for name, inputs in calls.items():
        found = loaded.signatures[name](text=text, **inputs)["headline"].numpy()
        assert_kept({own: h.decode() for own, h in zip(STYLES, found, strict=True)})
