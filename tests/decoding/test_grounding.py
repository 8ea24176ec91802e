"""Values are copied whole or left out, and nothing is invented, whatever the weights are."""

import re
import shutil

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shaped_tf import api, synthetic
from shaped_tf.common import storage
from shaped_tf.data.prepared import PreparedData
from shaped_tf.decoding.loops import loop
from shaped_tf.decoding.rules import grounding
from shaped_tf.decoding.rules.base import BARRED, Choices
from shaped_tf.decoding.token_table import TokenTable
from shaped_tf.models import directory
from shaped_tf.text import english, lexicon, tokens, values, wording
from shaped_tf.text.tokenizer import Tokenizer

NAME = st.text("abcdelmnorstuz", min_size=3, max_size=7)
FIGURES = st.sampled_from(["0", "1", "2", "00", "11", "42"])
VALUES = {
    "amounts": st.builds(
        "{}{}{}".format,
        st.sampled_from("$£€"),
        st.sampled_from(["1", "2", "111", "42"]),
        st.lists(st.sampled_from([",000", ",111"]), min_size=1, max_size=3).map("".join),
    ),
    "scaled amounts": st.builds("${} billion".format, st.integers(2, 999)),
    "decimals": st.builds("{}.{}%".format, FIGURES, FIGURES),
    "versions": st.lists(FIGURES, min_size=3, max_size=5).map(".".join),
    "dates": st.builds("20{}-0{}-1{}".format, st.integers(10, 30), *[st.integers(1, 9)] * 2),
    "addresses": st.one_of(
        st.builds("https://{}.example.org/{}?id=7".format, NAME, NAME),
        st.builds("{}@example.org".format, NAME),
        st.builds("{}.example.org".format, NAME),
    ),
    "hashtags": st.builds(lambda a, b: f"#{a.title()}{b.title()}", NAME, NAME),
    "names": st.builds(
        lambda a, letter, b: (a + letter + b).title(), NAME, st.sampled_from("íñłżễø"), NAME
    ),
    "joined characters": st.sampled_from(["👩\u200d🔬", "🇳🇴", "☀\ufe0f", "می\u200cکنم"]),
    "fractions": st.builds("{}{}".format, st.integers(1, 99), st.sampled_from("½¾⁶₂")),
}
FRAMES = (
    "The city of {0} will sell its museum for $42 million, mayor Kinbar said on Friday.",
    "The city of Norpel will close its bridge for {0}, mayor Kinbar said on Monday.",
    "{0}, the mayor of Tamvik, said on Friday that the city will open its school.",
)
SEARCHES = ({"n_best": 4}, {"beam_size": 1}, {"sample": True, "temperature": 1.5, "n_best": 3})


def all_headlines(model, leads, **options):
    """Gives each lead with every headline that any style and search has for it."""
    texts, styles = zip(*((lead, style) for lead in leads for style in model.styles), strict=True)
    found = [
        (text, alternative.headline)
        for search in options.pop("searches", SEARCHES)
        for text, result in zip(
            texts, model.generate(texts, styles, min_confidence=0, **search, **options), strict=True
        )
        for alternative in result.alternatives
    ]
    # A limit may leave no room for a word, and one drawn hypothesis may meet a dead end.
    assert sum(bool(headline) for _, headline in found) >= (0.5 if options else 0.9) * len(found)
    return found


def words(text):
    text = re.sub(r"(\d) ?(?:million|mln|mn|m)\b", r"\1m", text.casefold())
    text = re.sub(r"(\d) ?(?:billion|bln|bn|b)\b", r"\1b", text)
    return [re.sub(r"^[(\['\"<=>]+|('s)?[.,:;!?)\]'\"]*$", "", word) for word in text.split()]


def assert_values_whole(text, headline):
    """Whatever is not a plain run of ASCII letters must be a whole word of the text."""
    own = {*words(text), *("v" + word for word in words(text))}
    for word in words(headline):
        assert re.fullmatch(r"[a-z'-]*|\W", word, re.ASCII) or word in own, (text, headline)


@pytest.fixture(scope="module")
def stored_t5(release):
    """A format 1 directory with random weights, which would write anything."""
    return api.load(release / "t5")


@pytest.mark.parametrize("kind", VALUES)
@settings(max_examples=4)
@given(data=st.data())
def test_a_value_is_whole_or_absent(kind, data, headliner):
    value = data.draw(VALUES[kind])
    for text, headline in all_headlines(headliner, [frame.format(value) for frame in FRAMES]):
        assert_values_whole(text, headline)


@pytest.mark.parametrize("kind", VALUES)
@settings(max_examples=2)
@given(data=st.data())
def test_a_stored_t5_keeps_values_whole_too(kind, data, stored_t5):
    lead = FRAMES[1].format(data.draw(VALUES[kind]))
    for text, headline in all_headlines(stored_t5, [lead], searches=SEARCHES[:1]):
        assert_values_whole(text, headline)


@pytest.mark.parametrize("amount", ["$1,000,000,000", "€111,111,111", "$2.50"])
def test_an_amount_that_breaks_without_the_rule_is_whole_with_it(amount, headliner):
    lead = FRAMES[1].format(amount)
    headline = headliner.generate(lead, "wire", min_confidence=0).headline
    assert "Norpel" in headline
    assert_values_whole(lead, headline)
    with pytest.raises(AssertionError):
        assert_values_whole(lead, headliner.generate(lead, "wire", grounded=False).headline)


def test_a_name_is_copied_with_letters_that_training_never_saw(headliner):
    towns = ["Norpél", "Zanfénvik", "Tamvíkros", "Halgørdel", "Wenlomñar", "Rosdélmar"]
    leads = [FRAMES[0].format(town) for town in towns]
    for town, result in zip(towns, headliner.generate(leads, "wire"), strict=True):
        assert result.headline.startswith(f"{town} sells museum"), result


@pytest.fixture(scope="module")
def may_write(release):
    """Tells whether grounding lets a headline be written for a text, in tokens and byte by byte."""
    vocabulary = PreparedData.open(release / "data").vocabulary
    known = wording.Wording(ordinary=["city-run", "org"])
    spelling, tokenizer = grounding.Spelling(TokenTable(vocabulary), known), Tokenizer(vocabulary)

    @tf.function(input_signature=[tf.TensorSpec([1], tf.string), tf.TensorSpec([None], tf.int32)])
    def worst_cost(text, ids):
        nothing, lane, no = tf.constant([""]), tf.constant([0]), tf.constant([[[False]]])
        offered = lexicon.of_texts(text, values.Units.split(nothing), nothing)
        source = tokenizer.tokenize(text).to_tensor()[:1, :1]
        rule = grounding.Grounding(
            spelling, offered, lane, source, tf.constant(True), tf.constant(0.0)
        )

        def choices(token):
            unlikely = tf.constant([[[-1.0]]])
            return Choices(0, lane, token[None, None, None], unlikely, unlikely, no[0, 0], no)

        def step(place, state, worst):
            review = rule.costs(state, choices(ids[place]))
            state = rule.advance(state, choices(ids[place]), review.notes)
            return place + 1, state, tf.minimum(worst, tf.reduce_min(review.costs))

        start = tf.constant(0), rule.start(tf.constant([1, 1, 1])), tf.constant(0.0)
        _, state, worst = loop(lambda now: now[0] < tf.size(ids), lambda now: step(*now), start)
        return worst + tf.reduce_min(rule.ending_cost(state, None))

    def may_write(text, headline):
        spelled = headline if isinstance(headline, bytes) else headline.encode()
        pieces = [
            vocabulary.mark_piece if b == 32 else vocabulary.byte_pieces[b] for b in b" " + spelled
        ]
        spellings = [np.array(pieces, np.int32) * tokens.FORMS]
        if isinstance(headline, str):
            spellings.append(tokenizer.tokenize([headline]).values)
        (answer,) = {bool(worst_cost([text], ids) > BARRED / 2) for ids in spellings}
        return answer

    return may_write


@pytest.mark.parametrize(
    ("text", "allowed", "barred"),
    [
        ("It sold for 10½.", ["for 10½"], [b"for\xe310\xc2\xbd", "for = 10½", "for 10"]),
        (
            "Write to desk@example.org.",
            ["city-run", "desk@example.org"],
            ["org", "org-run", "non-org"],
        ),
        ("Fans say #SavePier now.", ["#SavePier"], ["#savepier", "#Save", "SavePier"]),
        ("It cost $42 million, or 2.5%.", ["$42m", "($42 million),", "2.5%"], ["$42", "5%", "$4m"]),
        (
            "Kinbar met two of us on 3 May.",
            ["2", "May 3", "Kinbar's", "KINBAR"],
            ["3", "three", "Kinbars"],
        ),
        (
            'She said "we will not sell it" today.',
            ["'not sell it'", '"we will," she says'],
            ["'will sell'", "'not sell", "sell'", "'today'"],
        ),
        ("The players left Łódź.", ["players'", "Łódź"], ["Łód", "ódź", "Lodz"]),
        ("A cat sat.", ["Cat: sat", "cat naps"], ["naps: cat", "cat Naps"]),
    ],
)
def test_what_a_text_lets_a_headline_write(text, allowed, barred, may_write):
    assert [h for h in allowed if not may_write(text, h)] == []
    assert [h for h in barred if may_write(text, h)] == []


BOUNDS = ["<= 3.1", "< 3.1", ">= 3.1", "3.1"]


@pytest.mark.parametrize(
    ("phrase", "true"),
    [
        ("up to, and including, 3.1", ["<= 3.1", "3.1"]),
        ("in 2.0 through 3.1", ["<= 3.1", "3.1"]),
        ("in version 3.1 and older, with Shop before 4.0", ["<= 3.1", "3.1"]),
        ("in v3.1 or newer", [">= 3.1", "3.1"]),
        ("from 3.1 before 3.4", [">= 3.1", "3.1"]),
        ("prior to version 3.1", ["< 3.1"]),
        ("up to but not including 3.1", ["< 3.1"]),
        ("badly. This is fixed in release 3.1", ["< 3.1"]),
        ("in < 3.1", ["< 3.1"]),
        ("only in 3.1", ["3.1"]),
    ],
)
def test_a_version_keeps_its_bound(phrase, true, may_write, headliner):
    text = f"Acme Forms leaks data {phrase}."
    assert [bound for bound in BOUNDS if may_write(text, f"Acme {bound}")] == true
    verdicts = headliner.check([text] * len(BOUNDS), [f"Acme {bound} leaks" for bound in BOUNDS])
    assert [bound for bound, v in zip(BOUNDS, verdicts, strict=True) if not v.unsupported] == true


def test_only_an_attackers_role_takes_a_plus(may_write):
    text = "Users with contributor-level access and above can trick an administrator."
    assert may_write(text, "(Contributor+)")
    assert not may_write(text, "(Administrator+)")


@settings(max_examples=5)
@given(st.lists(st.sampled_from(["the", "city", "will", "sell", "its", "museum"]), min_size=4))
def test_no_name_number_or_quotation_is_invented(headliner, some):
    lead = f"The mayor said today that {' '.join(some[:20])}."
    house = {w for record in synthetic.records(400) for w in words(record["target"])}
    names = {
        w for record in synthetic.records(400) for w in record["source"].split() if w.istitle()
    }
    allowed = {*words(lead), *english.FUNCTION, *house - {*words(" ".join(names))}}
    for _, headline in all_headlines(headliner, [lead]):
        assert not re.search(r"\d|(^| )['\"]", headline)
        capitalised = [word for word in headline.split() if word[0].isupper()]
        assert set(words(" ".join(capitalised))) <= allowed, headline


def test_fixed_wording_stays(headliner, lead, written):
    for style, headline in written.items():
        result = headliner.generate(lead, style)
        assert result.headline == headline


@settings(max_examples=8)
@example(value="aaa@example.org", limit={"max_chars": 15})
@given(
    value=st.one_of(*VALUES.values()),
    limit=st.one_of(
        st.builds(dict, max_length=st.integers(4, 9)), st.builds(dict, max_chars=st.integers(7, 30))
    ),
)
def test_a_limit_splits_nothing(headliner, value, limit):
    leads = [frame.format(value) for frame in FRAMES]
    known = {w for record in synthetic.records(400) for w in words(record["target"])}
    for text, headline in all_headlines(headliner, leads, searches=SEARCHES[:2], **limit):
        assert_values_whole(text, headline)
        assert set(words(headline)) <= {"", *words(text), *known, *english.FUNCTION}, headline
        assert len(headline) <= limit.get("max_chars", 999)


@pytest.mark.parametrize("max_chars", range(14, 34, 3))
def test_a_limit_leaves_no_dangling_end(max_chars, headliner, lead):
    for style in headliner.styles:
        headline = headliner.generate(lead, style, max_chars=max_chars, min_confidence=0).headline
        assert headline
        assert not re.search(r"(^| (a|as|for|the)|[,-])$", headline), headline


def test_a_script_without_spaces_gets_a_headline_within_a_limit(headliner):
    lead = "北川市议会周二决定，明年修建一座新的图书馆。"  # noqa: RUF001
    for _, headline in all_headlines(headliner, [lead], searches=SEARCHES[:1], max_chars=12):
        assert len(headline) <= 12
        assert "\ufffd" not in headline
    assert headliner.generate(lead, "wire", max_chars=12, min_confidence=0).headline


def test_soft_hyphens_change_nothing(headliner, lead):
    hyphenated = lead.replace("museum", "mu\u00adse\u00adum").replace("Zanfen", "Zan\u00adfen")
    assert headliner.generate(hyphenated, "wire") == headliner.generate(lead, "wire")


@pytest.mark.parametrize("text", ["n/a", "--", "Continue reading...", "\u200b", "TBD", "(none)"])
def test_a_text_with_no_content_gets_no_headline(text, headliner):
    result = headliner.generate(text, "tabloid")
    assert (result.headline, result.confidence) == ("", 0)


@pytest.mark.system
def test_a_directory_of_format_1_has_its_wording_found(model_dir, tmp_path, lead, written):
    stored = shutil.copytree(model_dir, tmp_path / "model")
    (stored / directory.WORDING).unlink()
    card = storage.read_json(stored / "model.json")
    storage.write_json(stored / "model.json", card | {"format_version": 1})
    model = api.load(stored)
    assert {style: model.generate(lead, style).headline for style in written} == written


def test_wording_tells_a_styles_formula_from_a_claim():
    pairs = [
        (
            f"A flaw in Tool{i} lets users read files.",
            f"Tool{i} Read Vulnerability" + " in Windows" * (i % 10 == 0),
            "desk",
        )
        for i in range(60)
    ]
    pairs += [
        (f"A flaw in Tool{i} lets users write logs.", f"Tool{i} Remote Vulnerability", "desk")
        for i in range(60)
    ]
    found = wording.learn(pairs)
    assert found.fixed["desk"] == ["vulnerability"]
    assert "read" in found.ordinary
    assert "windows" not in found.ordinary


def test_fixed_wording_names_nothing():
    pairs = [
        (f"A flaw in Tool{i} leaks files.", f"ShopKit Tool{i} plugin Advisory", "a")
        for i in range(60)
    ]
    pairs += [(f"A plugin for ShopKit, Tool{i}, leaks.", f"Tool{i} leak", "b") for i in range(60)]
    assert wording.fixed(pairs)["a"] == ["advisory", "plugin", "shopkit"]
    assert wording.learn(pairs).fixed["a"] == ["advisory"]
    pairs = [(f"Today Senator Vik{i} spoke.", f"Sen. Vik{i} speaks", "a") for i in range(60)]
    pairs += [(f"Today Sen. Vik{i} spoke.", f"Vik{i}", "b") for i in range(60)]
    assert "sen" in wording.learn(pairs).fixed["a"]


def test_a_kind_of_product_that_goes_with_a_habitual_name_is_a_habit_too():
    def pair(number, kind, flaw):
        return f"A {flaw} in Tool{number} leaks files.", f"ShopKit Tool{number} {kind} leaks", "a"

    pairs = [pair(i, "plugin", "flaw") for i in range(90)]
    pairs += [pair(i, "theme", "stylesheet") for i in range(35)]
    pairs += [(f"A plugin for ShopKit, Tool{i}, leaks.", f"Tool{i} leak", "b") for i in range(60)]
    assert wording.fixed(pairs)["a"] == ["shopkit"]
    assert wording.habits(pairs) == {"a": ["plugin", "shopkit"], "b": []}
    pairs += [(f"A router, Box{i}, leaks files.", f"Box{i} leaks", "a") for i in range(35)]
    assert wording.fixed(pairs)["a"] == []
    assert wording.habits(pairs) == {"a": ["plugin", "shopkit"], "b": []}
