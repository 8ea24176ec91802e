"""Values are copied whole or left out, and nothing is invented, whatever the weights are."""

import re
import shutil

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shaped_tf import api, synthetic
from shaped_tf.common import storage
from shaped_tf.data.prepared import PreparedData
from shaped_tf.decoding import grounding, lexicon
from shaped_tf.decoding.tables import Tables
from shaped_tf.models import directory
from shaped_tf.text import bounds, english, tokens, values, wording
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
    return [
        (text, alternative.headline)
        for search in options.pop("searches", SEARCHES)
        for text, result in zip(
            texts, model.generate(texts, styles, **search, **options), strict=True
        )
        for alternative in result.alternatives
    ]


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
    assert_values_whole(lead, headliner.generate(lead, "wire").headline)
    with pytest.raises(AssertionError):
        assert_values_whole(lead, headliner.generate(lead, "wire", grounded=False).headline)


def test_a_name_is_copied_with_letters_that_training_never_saw(headliner):
    towns = ["Norpél", "Zanfénvik", "Tamvíkros", "Halgørdel", "Wenlomñar", "Rosdélmar"]
    results = headliner.generate([FRAMES[0].format(town) for town in towns], "wire")
    # Which names so small a model loses depends on the CPU that trained it, but it must doubt them.
    lost = [
        result
        for town, result in zip(towns, results, strict=True)
        if result.headline != f"{town} sells museum for $42 mln - mayor"
    ]
    assert len(lost) <= len(towns) // 2, lost
    assert all(result.confidence < 0.5 for result in lost), lost


def spell(spelled, text, release):
    """Writes bytes after a space, and gives each one's cost and the last `Progress`."""
    vocabulary = PreparedData.open(release / "data").vocabulary
    text, nothing = tf.constant([text]), values.Units.split(tf.constant([""]))
    rule = grounding.Grounding.of(
        Tables.of(vocabulary, wording.Wording()),
        lexicon.of_texts(text, nothing),
        Tokenizer(vocabulary).tokenize(text).to_tensor(),
        enforced=tf.constant(True),
        caution=tf.constant(1.0),
    )
    progress, costs = rule.start(1), []
    for byte in b" " + spelled:
        piece = vocabulary.mark_piece if byte == ord(" ") else vocabulary.byte_pieces[byte]
        token = tf.constant([[piece * tokens.FORMS]], tf.int32)
        review = rule.review(progress, token[..., None], tf.constant([[[-1.0]]]))
        review = tf.nest.map_structure(lambda values: values[..., 0], review)
        progress = rule.advance(progress, review, token, tf.constant([[False]]))
        costs.append(float(review.cost[0, 0]))
    return costs, progress


@pytest.mark.parametrize(
    ("spelled", "allowed"),
    [(b"for 10\xc2\xbd", True), (b"for\xe310\xc2\xbd", False), (b"for = 10\xc2\xbd", False)],
)
def test_half_a_character_and_a_doubtful_lone_sign_are_barred(spelled, allowed, release):
    costs, _ = spell(spelled, "It sold for 10½.", release)
    assert (min(costs) > grounding.BARRED / 2) == allowed


@pytest.mark.parametrize(
    ("word", "is_whole"),
    [(b"org", False), (b"org-run", False), (b"non-org", False), (b"city-run", True)],
)
def test_a_part_of_an_address_is_no_word_even_with_a_hyphen(word, is_whole, release):
    _, progress = spell(word, "Write to desk@example.org today.", release)
    assert bool(progress.whole) == is_whole


@settings(max_examples=5)
@given(st.lists(st.sampled_from(["the", "city", "will", "sell", "its", "museum"]), min_size=4))
def test_no_name_number_or_quotation_is_invented(headliner, some):
    lead = f"The mayor said that {' '.join(some[:20])}."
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
        headline = headliner.generate(lead, style, max_chars=max_chars).headline
        assert not re.search(r"(^| (a|as|for|the)|[,-])$", headline), headline


def test_a_script_without_spaces_gets_a_headline_within_a_limit(headliner):
    lead = "北川市议会周二决定，明年修建一座新的图书馆。"  # noqa: RUF001
    for _, headline in all_headlines(headliner, [lead], searches=SEARCHES[:1], max_chars=12):
        assert len(headline) <= 12
        assert "\ufffd" not in headline
    assert headliner.generate(lead, "wire", max_chars=12).headline


def test_a_bound_does_not_take_in_the_version_with_the_fix():
    texts = tf.constant(["Acme prior to version 3.2 leaks.", "Acme up to 3.2 leaks, before 4 too."])
    found = bounds.corrected(tf.constant([["Acme <= 3.2"]] * 2), texts)
    assert found.numpy().tolist() == [[b"Acme < 3.2"], [b"Acme <= 3.2"]]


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
