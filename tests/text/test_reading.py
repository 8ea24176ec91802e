"""Markup, sentences, capitals, languages and the choice of sentences, each by itself."""

import html
import random

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from shaped_tf import synthetic
from shaped_tf.common.errors import ShapedError
from shaped_tf.text.reading import capitals, language, ranking, strings
from shaped_tf.text.reading.reader import FILE, MAX_BYTES, Reader, Reading

STORY = "The ferry to Norpel stops on Friday."
SOURCES = [record["source"] for record in synthetic.records(300)]


def each(function, *texts):
    return [value.decode() for value in function(tf.constant(texts)).numpy()]


def read(reading, *texts):
    return {
        name: x.numpy().tolist() for name, x in Reader(reading).read(tf.constant(texts)).items()
    }


@pytest.mark.parametrize(
    "marked",
    [
        f'[caption id="a_7" width="64"]<img src="b.jpg" /> At dawn.[/caption]\n\n{STORY}',
        f'[vc_row][vc_col width="1/2"][vc_text]{STORY}[/vc_text][/vc_col][/vc_row]',
        f"[row][box]{STORY}[/box][/row][gallery][contact-form-7 id=3]",
        f"[embed]https://example.org/v[/embed][dropcap]T[/dropcap]{STORY[1:]}",
        f"<!-- wp:image --><figure><figcaption>A <b>boat</b>.</figcaption></figure><p>{STORY}</p>",
        f'<div class="wp-caption left"><p>A boat.</p></div><div class="has-caption">{STORY}',
        f"<P CLASS='photo__credit'>Jo Kinbar</P><SCRIPT\nasync>a < b</SCRIPT ><p>{STORY}",
        f'<script src="a.js"/><a title="1 > 0" href=x>{STORY}</a><style>p {{}}',
        "The fer&shy;ry to Nor\u00adpel&nbsp;stops on Fri&amp;#100;a&#x79;&#46;",
    ],
)
def test_only_the_story_is_left(marked):
    assert strings.strip_html(marked) == STORY


@pytest.mark.parametrize(
    "text", ["It was rite [sic], [the mayor] said [1].", "a[i] <= b[j] &c; R&D"]
)
def test_brackets_that_are_text_stay(text):
    assert strings.strip_html(text) == text


@settings(max_examples=30)
@given(
    st.characters(categories=["Lu", "Nd", "Sc", "So"], min_codepoint=0xA1) | st.sampled_from("<&")
)
def test_an_entity_gives_its_character(character):
    plain = strings.strip_html(f"a {character} b&amp;")
    for entity in (f"&#{ord(character)};", f"&#X{ord(character):X};", html.escape(character)):
        assert strings.strip_html(f"a {entity} b&amp;") == plain


def test_entities_that_browsers_forgive():
    assert strings.strip_html("It&#146;s &#55357; &#9999999;") == "It\u2019s \ufffd \ufffd"


@pytest.mark.parametrize(
    "first",
    [
        "The pier will cost approx. 60 million.",
        "It opens on Mar. 3 and shuts on Sept. 9 at 5 p.m. Friday.",
        "A fire at 4 Oak Ave. Monday hurt Sgt. J. R. Kinbar.",
        "Prace na ul. Długiej potrwają do godz. 18.",
        "She left for the U.S.",
    ],
)
def test_an_abbreviation_ends_no_sentence(first):
    assert strings.lead(f"{first} The rest follows.", 1) == first


def test_a_page_is_stripped_even_if_the_training_texts_were_plain():
    mention = "An attacker can send <script> tags &amp; more."
    found = read(Reading(strip_pages=True), f"<p>{STORY}</p>", mention)
    assert found["passage"] == [STORY.encode(), mention.encode()]


def test_what_had_no_chance_to_be_read_counts_as_cut():
    texts = (STORY, f"{STORY} It rains.", f"<p>{STORY}</p><!--{'x' * MAX_BYTES}-->")
    found = read(Reading(strip_html=True, lead_sentences=1), *texts)
    assert found["passage"] == [STORY.encode()] * 3
    assert found["cut"] == [False, True, True]


def test_capitals_get_the_case_of_the_training_texts():
    known = [
        "We saw a new ferry, and a new pier for the NHS, from New York.",
        "Then Mr. McKay took an iPhone to New York, as is new.",
    ]
    recase = capitals.Recaser(capitals.learn(known * 2))
    wanted = "The new pier for Mr. McKay's iPhone is from New York. We saw Zanfen, NHS and A380."
    untouched = ("The NHS and the BBC saw a new pier.", "NHS", "")
    assert each(recase, wanted.upper(), *untouched) == [wanted, *untouched]
    assert capitals.learn([text.upper() for text in known]) == {}


def test_another_script_or_language_is_unfamiliar():
    reading = Reading(language=language.learn(SOURCES))
    foreign = (
        "Rada miasta zamknęła główny most, gdy inżynierowie znaleźli pęknięcia.",
        "Городской совет закрыл главный мост после проверки.",
        "北川市议会周二决定明年修建一座新的图书馆。",
    )
    own = [record["source"] for record in synthetic.records(50, seed=7)]
    assert read(reading, *foreign, "", *own)["unfamiliar"] == [True] * 3 + [False] * 51
    assert language.learn(SOURCES[:20]) is None


def test_english_on_another_subject_is_not_another_language():
    english = (
        "Whisk the yolks with sugar until pale, then fold in the sifted flour.",
        "Quantum computers could break widely used encryption within a decade, physicists warn.",
        "A buffer overflow in the JPEG parser allows remote attackers to execute arbitrary code.",
    )
    german = "Die Polizei sucht in Hamburg nach einem Mann, der gestern eine Bank überfallen hat."
    reading = Reading(language=language.learn(SOURCES))
    assert read(reading, *english, german)["unfamiliar"] == [False] * 3 + [True]

    polish = [f"Rada miasta zamknęła most na {days} dni, gdy pękł." for days in range(100)]
    assert read(Reading(language=language.learn(polish)), *english)["unfamiliar"] == [True] * 3


def article(rng, place):
    """Gives a story whose key sentence is at `place`, that sentence and its headline."""
    word = lambda: "".join(rng.choices("abcdefghiklmnoprstu", k=6))  # noqa: E731
    topic = [word() for _ in range(4)]
    key = f"Officials {' '.join(topic)} {word()}."
    others = [f"People {word()} {word()} {rng.choice(topic)} {word()} {word()}." for _ in range(12)]
    return " ".join([*others[:place], key, *others[place:]]), key, " ".join(topic)


def test_the_key_sentence_comes_first_wherever_it_stands():
    rng = random.Random(0)
    pairs = [article(rng, rng.randrange(12))[::2] for _ in range(200)]
    rank = ranking.Ranker(ranking.learn(pairs))
    stories = [article(rng, place) for place in (0, 3, 12)]
    passages = each(rank, *(text for text, _, _ in stories), STORY, "")
    for (text, key, _), passage in zip(stories, passages, strict=False):
        assert passage.startswith(key)
        assert passage.count(".") == ranking.KEPT
        assert each(rank, text) == [passage]
    assert passages[-2:] == [STORY, ""]


def test_a_reading_is_stored_whole_and_its_damage_is_named(tmp_path):
    with pytest.raises(ShapedError, match=r"reading\.json"):
        Reading.read(tmp_path)
    reading = Reading(
        strip_html=True,
        ranking=ranking.Ranking({"ferry": 2.0}, [0.5] * ranking.FEATURES),
        forms={"nhs": "NHS"},
        language=language.learn(SOURCES),
    )
    reading.write(tmp_path)
    assert Reading.read(tmp_path) == reading
    stored = (tmp_path / FILE).read_text()
    for damaged in (stored.replace('"forms"', '"x"'), stored.replace("0.5,", "", 1)):
        (tmp_path / FILE).write_text(damaged)
        with pytest.raises(ShapedError, match=r"reading\.json is damaged"):
            Reading.read(tmp_path)
