"""The page on a real server and a real export."""

import csv
import io
import json
import re

import openpyxl
import pytest
from playwright.sync_api import expect

from shaped_tf import api
from shaped_tf.client import Client

pytestmark = pytest.mark.system
DOWNLOAD = "Download the titled file"


@pytest.fixture(scope="module")
def url(serving, export_dir):
    with serving(export_dir) as address:
        yield address


@pytest.fixture(scope="module")
def exported(export_dir):
    return api.load(export_dir)


@pytest.fixture
def editor(editing, url):
    with editing(url) as editor:
        editor.page.get_by_role("option", name="wire").wait_for(state="attached")
        yield editor


def traced(editor, word):
    """Points at a word of the headline, and gives the span of the text that it drew most on."""
    editor.best.locator(".headline").get_by_text(word).hover()
    spans = editor.page.locator("#source span")
    weights = spans.evaluate_all("all => all.map(s => +s.style.getPropertyValue('--weight'))")
    return spans.nth(weights.index(max(weights)))


def write_to_trace(editor, text):
    editor.style.select_option("wire")
    editor.write(text)
    editor.unfold("Where the words came from")


def test_the_example_the_styles_and_a_blend_are_the_servers_headlines(editor, url):
    editor.press("Try an example")
    expect(editor.best).to_contain_text(re.compile(r"Confidence \d+%"))
    client, text = Client(url, "test"), editor.text.input_value()
    assert "will sell its museum" in text  # The synthetic corpus has such texts.

    def expect_written(card, style):
        controls = dict.fromkeys(("prefix", "include", "exclude"), "")
        controls |= {"max_chars": 0, "suggestions": 1, "style_strength": -1}
        (row,) = client.predict("suggest", [{"text": text, "style": style, **controls}])
        expect(card.locator(".headline")).to_have_text(row.get("drafts", row["headlines"])[0])

    expect_written(editor.best, "")
    editor.style.select_option("wire")
    others = editor.unfold("Other styles")
    for style in ("broadsheet", "tabloid"):
        expect_written(others.filter(has_text=f"Style: {style}"), style)
    blend = editor.unfold("Blend styles")
    editor.page.get_by_role("checkbox", name="tabloid").check()
    editor.page.get_by_role("slider", name="tabloid").fill("100")
    editor.page.get_by_role("slider", name="wire").fill("5")
    expect(blend).to_contain_text("tabloid 95%")
    expect_written(blend, "tabloid=100,wire=5")


def test_the_controls_reach_the_model_and_a_correction_is_checked(editor, lead):
    editor.style.select_option("wire")
    editor.unfold("Length and wording")
    editor.page.get_by_label("First words").fill("Kinbar")
    editor.page.get_by_label("Must not include").fill("mayor")
    editor.page.get_by_label("Most characters").fill("40")
    editor.write(lead)
    headline = editor.best.locator(".headline").inner_text()
    assert headline.startswith("Kinbar")
    assert len(headline) <= 40
    assert "mayor" not in headline.lower()
    editor.correct(editor.best, "Kinbar sells museum to Norway")
    expect(editor.best.locator("mark")).to_contain_text(["Norway"])


def test_words_are_traced_past_a_control_character_and_by_keyboard(editor, lead):
    editor.page.set_viewport_size({"width": 390, "height": 700})
    write_to_trace(editor, lead.replace("city of", "city\x85of"))
    expect(traced(editor, "Zanfenvik")).to_have_text("Zanfenvik")
    expect(traced(editor, "Zanfenvik")).to_be_in_viewport(ratio=1)
    editor.text.press("Tab")
    editor.page.keyboard.press("ArrowRight")
    second = editor.best.locator(".headline").inner_text().split()[1]
    expect(editor.page.locator(".chosen")).to_have_text(second)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_highlighted_words_can_be_read(editor, lead, scheme):
    def luminance(colour):
        parts = [float(part) for part in re.findall(r"[\d.]+", colour)[:3]]
        parts = [part / (1 if colour.startswith("color(") else 255) for part in parts]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    editor.page.emulate_media(color_scheme=scheme)
    write_to_trace(editor, lead)
    for span in (traced(editor, "Zanfenvik"), editor.page.locator(".chosen")):
        colours = span.evaluate("s => (c => [c.color, c.backgroundColor])(getComputedStyle(s))")
        dark, light = sorted(map(luminance, colours))
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_a_long_text_says_how_much_was_read(editor, lead):
    editor.write(lead)
    expect(editor.page.locator("#notice")).to_be_hidden()
    editor.write(" ".join([lead] * 50))
    read = editor.page.locator("#source span").count()
    expect(editor.page.locator("#notice")).to_contain_text(f"read {read} of the text's 800 words")


def test_a_dropped_file_comes_back_as_predict_writes_it(
    editor, exported, records, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows = [(f"00{n}", r["source"], r["style"] * (n % 2)) for n, r in enumerate(records[:12])]
    with open("desk, May.csv", "w", newline="") as file:
        table = [("id", "text", "style"), *rows, ("=1+1", "#N/A", ""), (), ("x", "", "wire")]
        csv.writer(file, delimiter=";").writerows(table)
    api.predict(exported, "desk, May.csv", output="titled.csv", max_chars=45, skip_bad=True)
    editor.unfold("Length and wording")
    editor.page.get_by_label("Most characters").fill("45")
    editor.drop("desk, May.csv", (tmp_path / "desk, May.csv").read_bytes())
    expect(editor.page.locator("#rows article").first).to_contain_text("cannot be read")
    download = editor.download(DOWNLOAD)
    assert download.suggested_filename == "desk, May-titled.csv"
    assert download.path().read_bytes() == (tmp_path / "titled.csv").read_bytes()


def test_a_workbook_differs_from_predicts_only_in_its_corrected_row(
    editor, exported, records, tmp_path
):
    def cells(content):
        sheets = openpyxl.load_workbook(io.BytesIO(content))
        return {s.title: [[(c.value, c.data_type) for c in row] for row in s] for s in sheets}

    book, texts = openpyxl.Workbook(), [record["source"] for record in records[:3]]
    for row in [("id", "Copy"), *enumerate(texts)]:
        book.active.append(row)
    book.save(source := tmp_path / "desk.xlsx")
    api.predict(exported, source, output=tmp_path / "titled.xlsx", source_field="Copy")
    expected = cells((tmp_path / "titled.xlsx").read_bytes())

    editor.page.locator("#file").set_input_files(source)
    expect(editor.page.get_by_role("alert")).to_contain_text("“Column with the text”")
    editor.page.get_by_label("Column with the text").fill("Copy")
    editor.press("Read it again")
    wording = "=Norway sells it"
    editor.correct(editor.page.locator("#rows article", has_text=texts[1]), wording)
    found = cells(editor.download(DOWNLOAD).path().read_bytes())
    names = [name for name, _ in found["Sheet"][0]]
    row = dict(zip(names, found["Sheet"].pop(2), strict=True))
    del expected["Sheet"][2]
    assert found == expected
    verdict = exported.check(texts[1], wording)
    assert row["headline"] == (wording, "s")
    assert row["confidence"][0] == pytest.approx(verdict.confidence, abs=1e-3)
    assert "Norway" in row["unsupported"][0]


def test_json_lines_get_the_scores_of_the_corrected_headline(editor, exported, lead):
    editor.drop("desk.jsonl", json.dumps({"text": lead, "style": "WIRE"}).encode())
    editor.correct(editor.page.locator("#rows article"), "Zanfenvik sells museum")
    row = json.loads(editor.download(DOWNLOAD).path().read_text())
    assert (row["headline"], row["style_used"]) == ("Zanfenvik sells museum", "wire")
    assert row["log_prob"] == pytest.approx(exported.score(lead, row["headline"], "wire"), abs=1e-3)


def test_a_token_is_asked_for_and_an_earlier_release_still_writes(
    editing, serving, release, lead, tmp_path
):
    (token := tmp_path / "token").write_text("s3cret\n")
    with serving(release / "export", auth_token_file=token) as url, editing(url) as editor:
        page = editor.page
        expect(page.get_by_role("alert")).to_have_text("This server needs its access token.")
        page.get_by_label("Access token").fill("s3cret")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_be_hidden()
        editor.write(lead.replace("city of", "city\x85of"))
        editor.unfold("Length and wording")
        expect(page.locator("#old")).to_be_visible()
        expect(page.get_by_label("Must include")).to_be_disabled()
        expect(page.locator("#source span").nth(2)).to_have_text("of")
        blend = editor.unfold("Blend styles")
        for tick in page.get_by_role("checkbox").all():
            tick.check()
        expect(blend.locator(".headline")).to_be_visible()
        editor.drop("desk.txt", lead.encode())
        editor.correct(page.locator("#rows article"), "My own words")
        assert '"My own words"' in editor.download(DOWNLOAD).path().read_text()
