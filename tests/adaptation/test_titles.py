"""Styles from titles alone, and styles that borrow the mixture's words."""

import itertools
import re

import numpy as np
import pytest

from shaped_tf import ShapedError, api
from shaped_tf.adaptation import borrowing, noising, pairs
from shaped_tf.inference.headliner import UNJUDGED
from shaped_tf.records.record import Fields, Record
from shaped_tf.text import wording

SOUNDS = itertools.product("bdfglmnprst", "aeiou", "bd")
PROSE = [
    " ".join(f"{a}{b}ing" for b in ("end", "all", "ort")).title() for a in map("".join, SOUNDS)
]


@pytest.mark.parametrize(
    ("name", "start", "newline"),
    [("t.txt", "", "\n"), ("t.txt", "\ufeff", "\r\n\r\n"), ("t.csv", "Headline\n", "\n")],
)
def test_a_list_of_titles_is_read(tmp_path, name, start, newline):
    titles = PROSE[:30] + ['Yes, "no", maybe'] * (name == "t.txt")
    (tmp_path / name).write_bytes((start + newline.join(titles)).encode())
    found = pairs.read(tmp_path / name, Fields(), "desk")
    assert [(r.source, r.target) for r in found] == [("", title) for title in titles]


def test_texts_under_an_unknown_name_are_not_passed_over(tmp_path, write_jsonl, lead):
    path = write_jsonl(tmp_path / "t.jsonl", [{"title": title, "blurb": lead} for title in PROSE])
    with pytest.raises(ShapedError, match=r"line 1: no source column, but 'blurb' holds a text"):
        pairs.read(path, Fields(), "desk")


def test_a_made_up_text_has_the_titles_names_and_not_its_form():
    titles = [f"Tool{i} < 1.{i} - Stored Flaw" for i in range(30)]
    noiser = noising.Noiser(titles, ["stored", "flaw"], 0)
    made = noiser.pairs([Record(target=title) for title in titles], 90)
    assert len({record.source for record in made}) == 90
    for record in made:
        assert {*record.target.split()[:3:2]} <= {*record.source.rstrip(".").split()}
        assert not {"<", "-", "Stored"} & {*record.source.split()}
        assert re.search(r"(before|prior to) 1\.", record.source)
    assert borrowing.follow_a_template(titles)
    assert not borrowing.follow_a_template(PROSE)


def test_a_made_up_text_spells_out_the_houses_initials_and_has_the_old_styles_habits():
    titles = [f"Tool{i} - {'XSS' if i % 10 else 'Cross-Site Scripting'}" for i in range(30)]
    titles += ["ENL - Leak", "Easy Notify Lite - Leak"]  # Two products, and no abbreviation.
    noiser = noising.Noiser(titles, ["leak"], 0, ["visitor"], habits=["WordPress"])
    made = noiser.pairs([Record(target=title) for title in titles], 320)
    found = wording.learn([(record.source, record.target, "desk") for record in made])
    assert found.initials == {"desk": {"cross site scripting": "xss"}}
    assert any(re.search(r"Tool\d+ WordPress", record.source) for record in made)


def test_a_role_is_in_the_made_up_text_and_not_in_the_title_to_learn():
    titles = [f"Disney+ Tool{i} - Admin+ XSS" for i in range(30)]
    made = noising.Noiser(titles, [], 0).pairs([Record(target=title) for title in titles], 30)
    assert made[3].target == "Disney+ Tool3 - XSS"
    assert all(re.search(r" admin\b(?!\+)", record.source) for record in made)


def test_a_gain_that_may_be_chance_counts_only_after_many_pairs():
    mixture, lucky = np.full(5, 30.0), np.array([50.0, 10, 40, 25, 35])
    assert not borrowing.is_beaten(lucky, mixture, 50)
    assert borrowing.is_beaten(lucky, mixture, 2000)
    assert borrowing.is_beaten(lucky + 20, mixture, 50)
    assert not borrowing.is_beaten(lucky - 5, mixture, 2000)


@pytest.mark.system
def test_a_template_is_learned_from_titles(model_dir, tmp_path, gazette):
    # Titles alone do not reliably teach a word that the vocabulary must spell letter by letter.
    titles = [r["target"].replace("Official Notice", "City Plan") for r in gazette(150, 5)]
    (path := tmp_path / "t.txt").write_text("\n".join(titles))
    summary = api.add_style(model_dir, path, "gazette", tmp_path / "out", max_steps=100)
    assert (summary["from_titles"], summary["writes_as_mixture"]) == (True, False)
    model, leads = api.load(tmp_path / "out"), [r["source"] for r in gazette(20, 6)]
    assert sum(r.headline.startswith("City Plan:") for r in model.generate(leads, "gazette")) > 15
    assert max(probs["gazette"] for probs in model.classify(leads)) < 1e-6


@pytest.mark.system
def test_titles_with_no_template_give_the_mixture_their_case(model_dir, tmp_path, lead):
    (path := tmp_path / "t.txt").write_text("\n".join(PROSE))
    assert api.add_style(model_dir, path, "desk", tmp_path / "out")["writes_as_mixture"]
    styled, mixed = api.load(tmp_path / "out").generate(
        [lead] * 2, ["desk", None], length_penalty=1, min_confidence=0
    )
    assert styled.headline.lower() == mixed.headline.lower()
    assert "Museum" in styled.headline


@pytest.mark.system
def test_a_style_never_validates_below_the_mixture(
    model_dir, tmp_path, write_jsonl, headliner, records
):
    leads = [record["source"] for record in records[:60]]
    written = zip(leads, headliner.generate(leads, **UNJUDGED), strict=True)
    path = write_jsonl(tmp_path / "p.jsonl", [{"source": s, "target": str(h)} for s, h in written])
    summary = api.add_style(model_dir, path, "desk", tmp_path / "out", max_steps=5, learning_rate=1)
    assert summary["writes_as_mixture"]
    assert summary["against_mixture"] == {"style": 100, "mixture": 100}
    found = api.load(tmp_path / "out").generate(leads, "desk")
    assert [r.headline for r in found] == [r.headline for r in headliner.generate(leads)]
