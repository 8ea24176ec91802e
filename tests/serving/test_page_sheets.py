"""Reviewing a spreadsheet on the page. The server's answers are scripted."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.system
DOWNLOAD = "Download the titled file"


def stories(*confidences):
    return "".join(["text\n", *(f"story {percent}\n" for percent in confidences)]).encode()


def downloaded_corrections(editor, script):
    editor.download(DOWNLOAD)
    return [(each["row"], each["headline"]) for each in script.sent("file")[-1]["corrections"]]


def test_the_least_confident_come_first_and_corrections_reach_the_file(editor, script):
    rows = editor.page.locator("#rows article")
    editor.drop("desk.csv", stories(80, 10, 95, 40, 15))
    expect(rows.locator(".excerpt")).to_have_text([f"story {n}" for n in (10, 15, 40, 80, 95)])
    expect(editor.page.locator("#sheet-status")).to_contain_text(
        "5 texts, 2 with no headline, 1 doubtful."
    )
    editor.press("Accept anyway", rows.nth(1))
    editor.correct(rows.nth(2), "Saved")
    editor.type_correction(rows.nth(3), "Still being typed")
    editor.press("Accept", rows.nth(4))
    editor.page.reload()
    expect(rows.nth(2).locator(".headline")).to_have_text("Saved")
    assert downloaded_corrections(editor, script) == [
        (0, "Still being typed"),
        (3, "Saved"),
        (4, "On story 15"),
    ]
    assert sum(len(body["rows"]) for body in script.sent("headlines")) == 5


def test_progress_shows_and_goes_on_from_a_failure_and_a_reload(editor, script):
    page, every = editor.page, range(30, 60)
    script.fails = lambda name, _: name == "headlines" and bool(script.sent(name))
    editor.drop("desk.csv", stories(*every))
    expect(page.get_by_role("alert")).to_contain_text("HTTP 502")
    expect(page.locator("#sheet-status")).to_have_text("Written 4 of 30 rows.")
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 4)
    expect(page.get_by_role("button", name=DOWNLOAD)).to_be_hidden()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("HTTP 502")
    script.fails = lambda *_: False
    editor.press("Go on")
    editor.press("Show more rows")
    expect(page.locator("#rows article")).to_have_count(30)
    calls = [[row["text"] for row in body["rows"]] for body in script.sent("headlines")]
    assert [text for call in calls for text in call] == [f"story {n}" for n in every]
    assert max(map(len, calls)) <= script.about["most_rows"]


def test_corrections_outlast_new_settings_a_refused_file_and_closing(editor, script):
    editor.drop("desk.csv", stories(80, 40))
    editor.correct(editor.page.locator("#rows article").first, "Far too long for the limit")
    editor.unfold("Length and wording")
    editor.page.get_by_label("Most characters").fill("20")
    editor.press("Write again with the new settings")
    expect(editor.page.locator("#rows")).to_contain_text("over 20 characters")
    assert script.sent("headlines")[-1]["controls"]["max_chars"] == 20
    editor.drop("huge.csv", b"x" * (script.about["most_bytes"] + 1))
    expect(editor.page.get_by_role("alert")).to_contain_text("huge.csv is over this server's limit")
    editor.press("Close")
    expect(editor.text).to_be_visible()
    editor.press("Undo")
    assert downloaded_corrections(editor, script) == [(1, "Far too long for the limit")]
    assert script.sent("file")[-1]["corrections"][0]["unmet"] == ["over 20 characters"]


FIRST, SECOND = "The bridge will reopen in May.", 'Kinbar said "no"\nto the plan.'
QUOTED = '"Kinbar said ""no""\nto the plan."'


@pytest.mark.parametrize(
    ("plain", "html"),
    [
        (f"id\tStory\r\n1\t{FIRST}\r\n2\t{QUOTED}\r\n", None),
        (f"1\t{FIRST}\n2\t{QUOTED}", None),
        (f"{FIRST}\n{QUOTED}\n", "<style>td {}</style><table><tr><td>a<tr><td>b</table>"),
    ],
)
def test_pasted_rows_each_get_a_headline(editor, script, plain, html):
    editor.paste(plain, html)
    expect(editor.page.locator("#rows article")).to_have_count(2)
    assert [row["text"] for row in script.sent("headlines")[0]["rows"]] == [FIRST, SECOND]
    editor.press("Read it as one text")
    expect(editor.text).to_have_value(plain.replace("\r", ""))


@pytest.mark.parametrize("start", ["", "\t", "1.\t"])
def test_pasted_paragraphs_are_one_text_unless_the_editor_says(editor, script, start):
    editor.paste(f"{start}{FIRST}\n\n{start}It has been shut for two years.")
    expect(editor.best).to_be_visible()
    assert not script.sent("rows")
    editor.press("One headline for each line")
    expect(editor.page.locator("#rows article")).to_have_count(2)
