"""No value of the controls, alone or together, can fail its batch or go unmet in silence."""

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from shaped_tf.serving.signatures import Signatures
from shaped_tf.text.phrases import Words

LEAD = "The city of Norpel will sell its museum for $42 million, mayor Kinbar said on Friday."
LONG = "a phrase that is far longer than the limit"
PLAIN = {"text": LEAD, "style": "wire", "prefix": "", "include": "", "exclude": ""}
PLAIN |= {"max_chars": 0, "suggestions": 0, "style_strength": -1.0}

known_phrases = st.sampled_from(
    [LONG, "museum", "Kinbar", "Norway", "sell", "$42 million", "x" * 70, "北京", "!", "Zoë's"]
)
phrases = (
    known_phrases | st.sampled_from(["", " ", "-", "\u200b", "word " * 60]) | st.text(max_size=6)
)
lists = st.lists(phrases, max_size=3)
limits = st.sampled_from([0, 1, 2, 6, 10, 30, 60])
raw = st.binary(max_size=6)
rows = st.fixed_dictionaries(
    {},
    optional={
        "text": st.sampled_from(["", "N/A", "北京 " * 99]) | raw,
        "style": st.sampled_from(["", "absent", "wire=1,tabloid=2", "wire=0"]) | raw,
        "prefix": phrases | raw,
        "include": lists.map(",".join) | raw,
        "exclude": lists.map("\n".join) | raw,
        "max_chars": limits | st.sampled_from([-(2**31), 2**31 - 1]),
        "suggestions": st.sampled_from([-1, 1, 2, 2**31 - 1]),
        "style_strength": st.floats(width=32),
    },
)
searches = st.sampled_from(
    [{}, {"beam_size": 1}, {"sample": True}, {"n_best": 3}, {"suggestions": 2}]
)
options = st.fixed_dictionaries(
    {},
    optional={
        "prefix": phrases,
        "include": st.lists(known_phrases, max_size=3, unique=True),
        "exclude": lists,
        "max_chars": limits,
        "max_length": st.sampled_from([1, 2, 8]),
        "no_repeat_ngram": st.just(1),
        "style_strength": st.sampled_from([0, 5]),
        "grounded": st.just(False),
        "whole_words": st.just(False),
        "attention": st.just(True),
    },
)


def has(headline, phrase):
    wanted = Words.with_marks(tf.constant([[phrase]]))
    return not Words.with_marks(tf.constant([[headline]])).lack(wanted)


@pytest.fixture(scope="module")
def suggest(unfiltered):
    """Gives each row's headline and `unmet`, by the code that an export's signature runs."""
    signatures = Signatures(unfiltered._functions, unfiltered.model_card, unfiltered.options)

    def suggest(rows):
        inputs = {name: tf.constant([(PLAIN | row)[name] for row in rows]) for name in PLAIN}
        found = signatures.suggest(**inputs)
        pairs = zip(found["headline"].numpy(), found["unmet"].numpy(), strict=True)
        return [(best.decode(), [s.decode() for s in unmet if s]) for best, unmet in pairs]

    return suggest


@settings(max_examples=20)
@given(st.lists(rows, min_size=1, max_size=2), st.booleans())
@example([{"include": LONG, "max_chars": 10}], False)
@example([{"include": LONG, "max_chars": 10}], True)
def test_no_row_can_fail_its_batch_or_change_another(suggest, rows, has_neighbour):
    found = suggest(rows + [{}] * has_neighbour)
    for row, (headline, _) in zip(rows, found, strict=False):
        assert row.get("max_chars", 0) <= 0 or len(headline) <= row["max_chars"]
    if has_neighbour:
        assert found[-1] == suggest([{}])[0]


@settings(max_examples=20)
@given(options, searches)
@example({"include": [LONG], "max_chars": 10}, {})
def test_every_phrase_is_met_or_listed_as_unmet(unfiltered, options, search):
    result = unfiltered.generate(LEAD, "wire", **options, **search)
    assert len(result.headline) <= (options.get("max_chars") or len(result.headline))
    for phrase in options.get("include", []):
        assert has(result.headline, phrase) != (phrase in result.unmet)
