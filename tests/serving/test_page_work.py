"""An editor's work on the page is never lost. The model's answers are scripted."""

import json

import pytest
from playwright.sync_api import expect

from shaped_tf.adaptation.pairs import read_lessons
from shaped_tf.records.record import Fields

pytestmark = pytest.mark.system


def blend_with_tabloid(editor):
    blend = editor.unfold("Blend styles")
    editor.page.get_by_role("checkbox", name="tabloid").check()
    return blend


def test_accepting_the_models_choice_or_a_blend_keeps_a_correction(editor, script, lead):
    editor.style.select_option("wire")
    editor.write(lead)
    editor.correct(editor.best, "My own words")
    editor.style.select_option("")
    editor.press("Accept", editor.best)
    editor.press("Accept", blend_with_tabloid(editor))
    editor.page.reload()
    expect(editor.page.locator("#accepted li")).to_have_count(3)
    path = editor.download("Download the list").path()
    lessons = read_lessons(None, path, Fields(), script.about["styles"])
    assert [(r.source, r.target, r.style) for r in lessons.corrections] == [
        (lead, "My own words", "wire")
    ]
    assert not lessons.pairs


def test_three_accepted_suggestions_are_all_kept(editor, lead):
    editor.write(lead)
    more = editor.unfold("More headlines")
    for rank in range(3):
        editor.press("Accept", more.nth(rank))
    assert [r["target"] for r in editor.accepted()] == [
        f"Headline {rank} for anyone" for rank in (2, 3, 4)
    ]


def test_a_blend_is_filed_under_no_style_until_the_editor_names_one(editor, script, lead):
    script.style_probs = [0.05, 0.38, 0.57]
    editor.write(lead)
    expect(editor.best).to_contain_text("A blend of wire 60%, tabloid 40%")
    editor.press("Accept", editor.best)
    editor.press("Accept", blend_with_tabloid(editor))
    assert [(r["style"], r["blend"]) for r in editor.accepted()] == [
        ("", "wire 60%, tabloid 40%"),
        ("", "tabloid 50%, wire 50%"),
    ]
    editor.page.get_by_label("Teach it to").first.select_option("broadsheet")
    assert [r["style"] for r in editor.accepted()] == ["", "broadsheet"]


def test_a_correction_being_typed_outlasts_a_slider_a_new_text_and_a_reload(editor, lead):
    page, fields = editor.page, editor.page.get_by_role("textbox", name="Corrected headline")

    def expect_both():
        expect(fields).to_have_count(2)
        assert sorted(each.input_value() for each in fields.all()) == ["Half a bl", "Half a li"]

    editor.write(lead)
    blend = blend_with_tabloid(editor)
    editor.type_correction(editor.best, "Half a li")
    editor.type_correction(blend, "Half a bl")
    page.get_by_role("slider", name="tabloid").fill("100")
    expect(blend).to_contain_text("tabloid 67%")
    expect_both()
    page.reload()
    expect(editor.text).to_have_value(lead)
    expect(blend).to_contain_text("tabloid 67%")
    expect(editor.best.get_by_label("Corrected headline")).to_have_value("Half a li")
    expect_both()
    editor.write("Another text altogether.")
    expect_both()
    for _ in range(2):
        fields.first.press("Enter")
    expect(page.locator("#unfinished")).to_be_hidden()
    assert {(r["source"], r["target"]) for r in editor.accepted()} == {
        (lead, "Half a li"),
        (lead, "Half a bl"),
    }


def test_the_text_comes_back_after_examples_and_a_reload(editor, lead):
    editor.write(lead)
    for _ in range(2):
        editor.press("Try an example")
        expect(editor.text).not_to_have_value(lead)
        expect(editor.best).to_be_visible()
    editor.page.reload()
    editor.press("Bring back my text")
    expect(editor.text).to_have_value(lead)
    expect(editor.page.locator("#restore")).to_be_hidden()


def test_escape_cancels_a_correction_and_can_be_undone(editor, lead):
    editor.write(lead)
    editor.correct(editor.best, "Saved words")
    editor.type_correction(editor.best, "Second thoughts")
    editor.page.keyboard.press("Escape")
    expect(editor.best.locator(".headline")).to_have_text("Saved words")
    expect(editor.best.get_by_role("button", name="Correct", exact=True)).to_be_focused()
    assert [r["target"] for r in editor.accepted()] == ["Saved words"]
    editor.press("Undo")
    expect(editor.best.get_by_label("Corrected headline")).to_have_value("Second thoughts")


def test_replacing_or_removing_a_correction_can_be_undone(editor, lead):
    editor.write(lead)
    editor.correct(editor.best, "First words")
    editor.correct(editor.best, "Second words")
    editor.press("Undo")
    editor.press("Remove correction")
    expect(editor.best.locator(".headline")).to_have_text("Headline 1 for anyone")
    editor.press("Undo")
    assert [r["target"] for r in editor.accepted()] == ["First words"]


def test_accepted_is_said_only_while_it_is_so_in_any_tab(editor, script, lead):
    editor.write(lead)
    editor.press("Accept", editor.best)
    expect(editor.best.locator(".badge")).to_have_text("Accepted")
    other = editor.page.context.new_page()
    other.goto(script.URL)
    expect(other.locator("#best .badge")).to_have_text("Accepted")
    editor.press("Remove", other)
    expect(editor.best.locator(".badge")).to_be_hidden()
    expect(editor.best.get_by_role("button", name="Accept", exact=True)).to_be_visible()


def test_copied_is_said_only_of_the_last_copy_and_not_for_long(editor, lead):
    copied = editor.page.get_by_role("button", name="Copied")
    editor.page.clock.install()
    editor.write(lead)
    other = editor.unfold("Other styles").first
    other.wait_for()
    editor.page.clock.pause_at(editor.page.evaluate("Date.now() / 1000") + 60)
    for card in (editor.best, other):
        editor.press("Copy", card)
        expect(card).to_contain_text("Copied")
        expect(copied).to_have_count(1)
    editor.page.clock.fast_forward(3000)
    expect(copied).to_have_count(0)


def test_the_list_that_an_earlier_release_stored_is_kept(editor, lead):
    old = {"source": lead, "target": "Old", "style": "wire", "corrected": True, "suggested": "A"}
    stored = json.dumps({"format_version": 1, "records": [old]})
    editor.page.evaluate("list => localStorage['shaped_tf accepted test'] = list", stored)
    editor.page.reload()
    editor.write(lead)
    editor.press("Accept", editor.best)
    assert old in editor.accepted()
    editor.press("Remove", editor.page.locator("#accepted li", has_text="Old"))
    assert [r["target"] for r in editor.accepted()] == ["Headline 1 for anyone"]


def test_a_full_store_says_so_and_the_work_can_still_be_downloaded(editor, lead):
    editor.write(lead)
    editor.page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error(); }; }")
    editor.correct(editor.best, "My own words")
    expect(editor.page.get_by_role("alert")).to_contain_text("cannot store your work")
    assert [r["target"] for r in editor.accepted()] == ["My own words"]
