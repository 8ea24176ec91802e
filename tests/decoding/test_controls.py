"""An editor's controls: limits, suggestions, and phrases to include and exclude."""

import itertools
import json
import re

import numpy as np
import pytest
import tensorflow as tf

from shaped_tf import ShapedError, api
from shaped_tf.common.options import phrases as listed
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.decoding.style_strength import strengthened
from shaped_tf.layers.length_input import LengthInput
from shaped_tf.models import directory
from shaped_tf.models.prediction import Routes
from shaped_tf.models.stepwise import Stepwise
from shaped_tf.text import english, phrases, tokens, values
from shaped_tf.text.phrases import Words

SEARCHES = pytest.mark.parametrize(
    "search", [{}, {"beam_size": 1}, {"sample": True}], ids=["beam", "greedy", "sample"]
)


def has(headline, phrase):
    return bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", headline, re.IGNORECASE))


def words(headline):
    return set(re.findall(r"\w+", headline.lower()))


@pytest.fixture(scope="module")
def headliner(unfiltered):
    """Controls hold for every headline, however doubtful."""
    return unfiltered


@pytest.fixture(scope="module")
def leads(records):
    return [r["source"] for r in records[:12]], [r["style"] for r in records[:12]]


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("Smith's plan", "SMITH", True),
        ("Smithson plans", "smith", False),
        ("A well-known cure", "well known", True),
        ("Known as well", "well known", False),
        ("C is faster", "C++", False),
        ("(C++) is faster", "c++", True),
        ("Costs 1,200 a year", "200", False),
        ("ÉCOLE shuts", "école", True),
        ("北川市议会", "议会", True),
    ],
)
def test_a_phrase_is_whole_words_in_any_case(text, phrase, found):
    wanted = Words.with_marks(tf.constant([[phrase]]))
    lacking = Words.with_marks(tf.constant([[text]])).lack(wanted)
    assert bool(lacking) != found


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("slams, $1,000,prime  minister,", ["slams", "$1,000", "prime minister"]),
        ("Paris, Texas\n7,x\n", ["Paris, Texas", "7,x"]),
        ("a,,2", ["a", "2"]),
    ],
)
def test_python_and_the_graph_part_a_list_alike(written, expected):
    assert list(listed(written)) == expected
    assert [s.decode() for s in phrases.listed(tf.constant([written])).strings.numpy()] == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"include": list("abcdefghi")}, "8 phrases"),
        ({"include": [3]}, "list of strings"),
        ({"suggestions": 6}, "at most 5"),
        ({"suggestions": 2, "n_best": 2}, "not both"),
    ],
)
def test_a_mistaken_control_is_refused(options, cause):
    with pytest.raises(ShapedError, match=cause):
        DecodeOptions(**options)


def test_a_huge_phrase_does_not_pad_a_long_list():
    words = Words.of_phrases(tf.constant(["a b " * 5000, "Well-known"]))
    assert words.hashes.shape == (2, 17)
    whole = Words.with_marks(tf.constant(["a b " * 50, "well known"]))
    assert words.key().numpy().tolist() == whole.key().numpy().tolist()


def test_a_training_budget_always_holds_its_headline():
    layer = LengthInput(60, 4, 4)
    layer.characters.assign(characters := np.arange(60) // tokens.FORMS)
    source, target = np.random.default_rng(0).integers(0, 60, [2, 400, 7], np.int32)
    budget = layer.training_budget(tf.constant(source), tf.constant(target)).numpy()
    slack = (budget - (characters[target].sum(axis=1) - 1))[budget > 0]
    assert 0.4 < len(slack) / 400 < 0.6
    assert (slack.min(), slack.max()) == (0, 12)


def test_search_and_training_tell_the_model_of_the_same_room(model_dir):
    model = directory.load(model_dir).model
    source, target = tf.constant(np.random.default_rng(0).integers(50, 400, [2, 2, 6]) * 6, "int32")
    encoded, routes, limits = model.encode(source), Routes.known(tf.range(2)), tf.constant([25, 0])
    planned, free = (
        model.force(encoded, routes, target, max_chars=given)["token_log_probs"].numpy()
        for given in (limits, None)
    )
    assert np.abs(planned[0] - free[0]).max() > 0.01
    np.testing.assert_allclose(planned[1], free[1], atol=1e-5)

    stepwise, one = Stepwise(model, encoded, routes), tf.constant(1)
    step, state = stepwise.step_for(tf.range(2), one)[0], stepwise.start(one, limits)
    last = tf.fill([2, 1], tokens.START * tokens.FORMS)
    for expected, token in zip(planned.T, tf.transpose(target), strict=True):
        distribution, state = step(last, state)
        probs = distribution.token_probs((last := token[:, None])[..., None] // tokens.FORMS)
        np.testing.assert_allclose(np.log(probs[:, 0, 0, 0] + 1e-30), expected, atol=2e-3)


@SEARCHES
def test_what_the_natural_headline_meets_changes_nothing(headliner, lead, search):
    natural = headliner.generate(lead, "wire", **search).headline
    asked = {"max_chars": len(natural), "exclude": ["scandal"]}
    assert headliner.generate(lead, "wire", **asked, **search).headline == natural


@pytest.mark.parametrize("limit", [20, 28, 36])
def test_a_limit_is_met_whole_and_in_order_of_score(headliner, leads, limit):
    for text, style, result in zip(
        *leads, headliner.generate(*leads, max_chars=limit, n_best=3, attention=True), strict=True
    ):
        scores = [each.score for each in result.alternatives]
        assert scores == sorted(scores, reverse=True)
        as_searched = "".join(result.attention.headline_tokens).strip()  # Before its case was set.
        assert as_searched.lower() == result.headline.lower()
        assert result.log_prob == pytest.approx(headliner.score(text, as_searched, style), abs=0.01)
        for each in result.alternatives:
            assert 0 < len(each.headline) <= limit
            assert each.headline.split()[-1].lower() not in (*english.LINKS, "-", "will")


def test_suggestions_differ_and_start_with_the_usual_headline(headliner, leads):
    # Each style has one template, so only a blend is sure to have several ways to say it.
    texts, styles = leads[0] * 2, [*leads[1], *[dict.fromkeys(headliner.styles, 1)] * len(leads[0])]
    results = headliner.generate(texts, styles, suggestions=3)
    assert [r.headline for r in results] == [r.headline for r in headliner.generate(texts, styles)]
    blended = results[len(leads[0]) :]
    assert sum(len(result.alternatives) > 1 for result in blended) >= len(blended) / 2
    for result in results:
        scores = [each.score for each in result.alternatives]
        assert scores == sorted(scores, reverse=True)
        confidences = [each.confidence for each in result.alternatives]
        assert confidences == sorted(confidences, reverse=True)
        for a, b in itertools.combinations([words(x.headline) for x in result.alternatives], 2):
            assert len(a & b) < 0.7 * max(len(a), len(b))


@pytest.mark.parametrize("prefix", ["Report:", "Today,", "Update;"])
def test_no_mark_follows_a_prefix_that_ends_on_one(prefix, headliner, leads):
    for result in headliner.generate(*leads, prefix=prefix, n_best=3):
        assert all(re.match(f"(?i){prefix}(?![,;:.!?])", x.headline) for x in result.alternatives)


@SEARCHES
@pytest.mark.parametrize("include", [["Friday"], ["kinbar", "$42 million"], ["Åland, Finland"]])
def test_a_required_phrase_appears(headliner, lead, search, include):
    for result in headliner.generate([lead] * 3, headliner.styles, include=include, **search):
        assert all(has(result.headline, phrase) for phrase in include), result.headline
        assert result.unmet == []


def test_a_name_that_the_text_lacks_is_a_label_and_is_unsupported(headliner, lead):
    result = headliner.generate(lead, "wire", include=["Norway"])
    assert result.headline.startswith("Norway: ")
    assert "Norway" in result.unsupported


@SEARCHES
@pytest.mark.parametrize("banned", ["MUSEUM", "zanfenvik", "sells museum", "mayor", "as"])
def test_a_banned_phrase_never_appears(headliner, lead, written, search, banned):
    assert any(has(headline, banned) for headline in written.values())
    for result in headliner.generate([lead] * 3, headliner.styles, exclude=[banned], **search):
        assert result.headline
        assert not has(result.headline, banned), result.headline


def test_what_cannot_be_met_is_named_and_the_rest_is_met(headliner, lead):
    long = "a phrase that is far longer than the limit"
    asked = {"include": [long, "museum", "Kinbar"], "exclude": ["Kinbar"], "max_chars": 30}
    result = headliner.generate(lead, "wire", **asked)
    assert result.unmet == [long, "Kinbar"]
    assert has(result.headline, "museum")
    assert len(result.headline) <= 30
    result = headliner.generate(lead, "wire", prefix="Museum news:", exclude="museum")
    assert result.unmet == ["Museum news:"]
    assert not has(result.headline, "museum")


@SEARCHES
@pytest.mark.parametrize("grounded", [True, False])
def test_a_prefix_ends_on_a_whole_word(headliner, lead, search, grounded):
    # Each is the beginning of what the model would write unasked.
    prefixes = ["Zanfen", "Zanfenvik sell", "Zanfenvik sells museum for $4"]
    results = headliner.generate([lead] * 3, "wire", prefix=prefixes, grounded=grounded, **search)
    for prefix, result in zip(prefixes, results, strict=True):
        assert re.match(rf"{re.escape(prefix)}(?!\w)", result.headline), result.headline
        assert not result.unmet


def test_a_prefix_that_ends_in_a_mark_runs_on(headliner, lead, written):
    prefix = written["wire"].partition("42")[0]
    assert headliner.generate(lead, "wire", prefix=prefix).headline == written["wire"]


@pytest.mark.parametrize(
    ("prefix", "headline", "is_kept"),
    [
        ("Wyden", "Wyden's plan", True),
        ("Wyden", "Wyden-backed", True),
        ("Wyden", "Wydens", False),
        ("Caf", "Café", False),
        ("Up 3", "Up 3, at last", True),
        ("Up 3", "Up 3.5", False),
        ("北京", "北京市", True),
    ],
)
def test_what_may_follow_a_prefix(prefix, headline, is_kept):
    written, opening = (Words.with_marks(tf.constant([[text]])) for text in (headline, prefix))
    assert bool(written.start_with(opening)) == is_kept


def test_a_phrase_that_only_just_fits_is_the_headline(headliner, lead):
    assert headliner.generate(lead, include=["Old Town"], max_chars=8).headline == "Old Town"


def test_strength_sways_forms_and_fillers_but_not_what_is_said():
    def lean(strength):
        # Two telling pieces, a filler and an unlikely one, each in two forms.
        own = tf.constant([[[[0.2, 0.2], [0.1, 0.1], [0.195, 0.195], [0.005, 0.005]]]])
        rivals = tf.constant([[[[0.35, 0.05], [0.2, 0.2], [0.0999, 0.0999], [1e-4, 1e-4]]]])
        is_telling = tf.reshape(tf.range(4) < 2, [1, 1, 4, 1])
        swayed = strengthened(own, rivals, tf.constant([strength - 1.0]), is_telling)
        return np.log(swayed / own)[0, 0]

    assert not lean(1).any()
    capital, (shunned, _), (filler, _), (unlikely, _) = lean(2)
    assert capital[1] - capital[0] == pytest.approx(np.log(7), abs=1e-4)
    assert filler - shunned == pytest.approx(np.log(0.195 / 0.0999), abs=1e-4)
    assert unlikely == pytest.approx(shunned, abs=1e-6)


def test_strength_leaves_the_mixture_and_the_reported_scores_alone(headliner, leads):
    texts, styles = leads
    mixed, pressed = (headliner.generate(texts, style_strength=s) for s in (1, 5))
    assert [r.headline for r in mixed] == [r.headline for r in pressed]
    pressed = headliner.generate(texts, styles, style_strength=3)
    expected = headliner.score(texts, [r.headline for r in pressed], styles)
    assert [r.log_prob for r in pressed] == pytest.approx(expected, abs=0.01)


def test_a_quotation_closes_as_it_opened():
    cases = {
        "Mayor 'sold it\" on Friday": "Mayor 'sold it' on Friday",
        "\"Sold', says mayor": '"Sold", says mayor',
        '"The workers\' union" strikes': '"The workers\' union" strikes',
    }
    assert [s.decode() for s in values.paired_quotes(list(cases)).numpy()] == list(cases.values())


def test_the_command_takes_lists_with_commas(
    run, model_dir, tmp_path, lead, headliner, monkeypatch
):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: headliner)
    (path := tmp_path / "leads.txt").write_text(lead)
    flags = {"include": "Friday,museum", "exclude": "mayor, mln", "suggestions": 2}
    status, out, _ = run("predict", model=model_dir, input=path, output_format="jsonl", **flags)
    assert status == 0
    for each in json.loads(out)["alternatives"]:
        assert words(each["headline"]) & {"friday", "museum", "mayor", "mln"} == {
            "friday",
            "museum",
        }


def test_an_export_of_an_earlier_release_says_what_it_cannot_do(release, lead):
    with pytest.raises(ShapedError, match="Export its model again"):
        api.load(release / "export").generate(lead, exclude=["mayor"])


@pytest.mark.system
def test_an_export_keeps_a_houses_bans_and_each_rows_own_controls(model_dir, tmp_path, lead):
    path = api.export(model_dir, tmp_path, exclude=["museum", "Paris, Texas"], min_confidence=0)
    signatures = (loaded := tf.saved_model.load(path)).signatures
    plain = {"text": lead, "style": "wire", "prefix": "", "include": "", "exclude": ""}
    plain |= {"max_chars": 0, "suggestions": 0, "style_strength": -1.0}
    changes = [
        {},
        {"exclude": "mayor,Zanfenvik"},
        {"include": "museum"},
        {"include": "Friday", "suggestions": 3, "max_chars": 40},
        {"style": "tabloid=1, wire=0,absent=4"},
        {"style": "wire=1e999,=", "suggestions": 99, "max_chars": -1, "include": b"\xff,\n" * 99},
    ]

    def suggest(rows):
        inputs = {name: tf.constant([(plain | row)[name] for row in rows]) for name in plain}
        found = signatures["suggest"](**inputs)
        return [
            [[s.decode() for s in found[name][i].numpy() if s] for name in ("headlines", "unmet")]
            for i in range(len(rows))
        ]

    together = suggest(changes)
    assert together == [suggest([row])[0] for row in changes]
    assert not any(has(h, "museum") for headlines, _ in together for h in headlines)
    assert not words(together[1][0][0]) & {"mayor", "zanfenvik"}
    assert together[2] == [together[0][0], ["museum"]]
    assert all(has(h, "Friday") and len(h) <= 40 for h in together[3][0])
    assert together[4] == suggest([{"style": "tabloid"}])[0]
    styled = signatures["styled"](text=tf.constant([lead]), style=tf.constant(["wire"]))
    assert styled["headline"][0].numpy().decode() == together[0][0][0]
    written = api.load(path).generate(lead, "wire", exclude=["mayor", "Zanfenvik"])
    assert [written.headline] == together[1][0]
    del loaded


def test_a_prefix_of_too_many_tokens_is_cut_and_named(headliner, lead):
    prefix = "the city will sell its museum"
    result = headliner.generate(lead, "wire", prefix=prefix, max_length=3)
    assert (result.headline.lower(), result.unmet) == ("the city will", [prefix])
