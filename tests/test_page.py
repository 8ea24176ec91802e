"""The page, in headless Chromium."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from shaped_tf.records.readers import read_records
from shaped_tf.records.record import ROLES

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
PREDICT = "**/*:predict"
pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium"),
]


@pytest.fixture(scope="module")
def url(serving, export_dir):
    with serving(export_dir) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, url):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, requested, errors = context.new_page(), [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.get_by_role("slider")).to_have_count(3)
        yield page
        assert not errors
        assert all(address.startswith("http://127.0.0.1:") for address in requested)


def write(page, text):
    page.get_by_label("Lead", exact=True).fill(text)
    expect(page.locator("#results")).to_be_visible()


def card(page, title):
    return page.locator("article", has=page.get_by_role("heading", name=title, exact=True))


def traced(page, title, word):
    """Points at a word, and gives the span of the text that it drew most on."""
    card(page, title).locator(".headline").first.get_by_text(word).hover()
    weights = page.locator("#source span").evaluate_all(
        "spans => spans.map(span => +span.style.getPropertyValue('--weight'))"
    )
    return page.locator("#source span").nth(weights.index(max(weights)))


def set_sliders(page, **weights):
    for style in ("broadsheet", "tabloid", "wire"):
        page.get_by_role("slider", name=style).fill(str(weights.get(style, 0)))
    expect(page.locator("#results")).to_be_visible()


def test_it_explains_itself_and_offers_an_example(page):
    expect(page.locator("header")).to_contain_text("confidence is")
    page.get_by_role("button", name="Try an example").click()
    expect(card(page, "wire").locator(".headline")).to_contain_text("sells museum")
    expect(card(page, "wire").locator(".verdict")).to_contain_text(re.compile(r"Confidence \d+%"))


def test_every_style_the_mixture_and_the_blend_can_be_traced(page, lead, written):
    write(page, lead)
    for style, headline in written.items():
        expect(card(page, style).locator(".headline")).to_have_text(headline)
    set_sliders(page, tabloid=100)
    expect(card(page, "Your blend").locator(".headline")).to_have_text(written["tabloid"])
    expect(traced(page, "Your blend", "Kinbar")).to_have_text("Kinbar")
    expect(traced(page, "The model's choice", "museum")).to_have_text("museum")


def test_sliders_at_zero_say_that_the_mixture_is_shown(page, lead):
    write(page, lead)
    expect(card(page, "Your blend")).not_to_contain_text("Every slider is at 0")
    set_sliders(page)
    expect(card(page, "Your blend")).to_contain_text("Every slider is at 0")


def test_a_control_character_does_not_shift_the_tracing(page, lead):
    write(page, lead.replace("city of", "city\x85of"))
    expect(traced(page, "tabloid", "Kinbar")).to_have_text("Kinbar")


def test_the_controls_reach_the_model_and_unsupported_words_are_marked(page, lead):
    page.get_by_role("combobox").select_option(label="wire")
    page.get_by_label("Must include").fill("Norway, a phrase far too long for any such headline")
    page.get_by_label("Must not include").fill("mayor")
    page.get_by_label("Most characters").fill("40")
    write(page, lead)
    headline = page.locator(".headline").inner_text()
    assert len(headline) <= 40
    assert "mayor" not in headline.lower()
    expect(page.locator(".headline mark").first).to_have_text("Norway:")
    expect(page.locator("article")).to_contain_text("Could not include: a phrase far too long")
    page.get_by_label("Suggestions").fill("9")
    expect(page.get_by_role("alert")).to_contain_text("Suggestions")


def test_suggestions_each_have_a_copy_button(page, lead):
    page.get_by_label("Suggestions").fill("3")
    write(page, lead)
    assert page.get_by_role("button", name="Copy").count() == page.locator(".headline").count() > 5


def test_a_long_text_says_how_much_was_read(page, lead):
    write(page, lead)
    expect(page.locator("#notice")).to_be_hidden()
    write(page, " ".join([lead] * 50))
    read = page.locator("#source span").count()
    expect(page.locator("#notice")).to_contain_text(f"read {read} of the text's 800 words")


def test_a_failure_clears_the_headlines_and_stays_until_a_retry_works(page, lead):
    write(page, lead)
    page.route(PREDICT, lambda route: route.fulfill(status=502, body="<html>Bad Gateway</html>"))
    page.get_by_label("Lead", exact=True).fill(lead.replace("museum", "bridge"))
    expect(page.get_by_role("alert")).to_have_text("The server is not available (HTTP 502).")
    expect(page.locator(".headline")).to_have_count(0)
    with page.expect_response(PREDICT):
        page.get_by_role("slider").first.fill("10")
    expect(page.locator("#output")).to_have_attribute("aria-busy", "false")
    expect(page.get_by_role("alert")).to_be_visible()
    page.unroute(PREDICT)
    page.get_by_role("button", name="Retry").click()
    expect(card(page, "wire")).to_contain_text("bridge")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_hanging_request_shows_as_busy_and_then_times_out(page, lead):
    write(page, lead)
    page.clock.install()
    page.route(PREDICT, lambda _: None)
    with page.expect_request(PREDICT):
        page.get_by_label("Lead", exact=True).fill("Another text altogether.")
    expect(page.locator("#status")).to_have_text("Writing…")
    expect(page.locator(".headline")).to_have_count(0)
    page.clock.fast_forward(61_000)
    expect(page.get_by_role("alert")).to_contain_text("no answer in 60 seconds")


def test_the_keyboard_reaches_a_slider_traces_and_copies(page, lead, written):
    def tabs_to(selector):
        for presses in range(1, 50):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return presses
        raise AssertionError(selector)

    write(page, lead)
    assert tabs_to("[type=range]") < 10
    tabs_to(".headline span")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".chosen")).to_have_text(written["broadsheet"].split()[1])
    assert tabs_to(".actions button") <= 2
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == written["broadsheet"]


def test_on_a_phone_the_source_is_in_view_and_sliders_can_be_touched(page, lead):
    page.set_viewport_size({"width": 390, "height": 700})
    write(page, lead)
    for title in ("broadsheet", "wire"):
        expect(traced(page, title, "Zanfenvik")).to_be_in_viewport(ratio=1)
    assert page.get_by_role("slider").first.bounding_box()["height"] >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_highlighted_words_can_be_read(page, lead, scheme):
    def luminance(colour):
        parts = [float(part) for part in re.findall(r"[\d.]+", colour)[:3]]
        parts = [part / (1 if colour.startswith("color(") else 255) for part in parts]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    page.emulate_media(color_scheme=scheme)
    write(page, lead)
    for span in (traced(page, "tabloid", "Kinbar"), page.locator(".chosen")):
        colours = span.evaluate("s => (c => [c.color, c.backgroundColor])(getComputedStyle(s))")
        dark, light = sorted(map(luminance, colours))
        assert (light + 0.05) / (dark + 0.05) >= 4.5


def test_accepted_and_corrected_headlines_outlast_a_reload_and_download(
    page, lead, written, tmp_path
):
    write(page, lead)
    card(page, "wire").get_by_role("button", name="Accept").click()
    card(page, "tabloid").get_by_role("button", name="Correct").click()
    card(page, "tabloid").get_by_label("Corrected headline").fill(f"={MARKUP}")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("#accepted li")).to_have_count(2)
    assert page.locator("img, b").count() == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    records = list(read_records(path, required=ROLES))
    assert [(r.source, r.target, r.style, r.fields["corrected"]) for r in records] == [
        (lead, written["wire"], "wire", False),
        (lead, f"={MARKUP}", "tabloid", True),
    ]


def test_texts_and_style_names_stay_text(page):
    def renamed(route):
        body = route.fetch().text().replace('"broadsheet"', json.dumps(MARKUP))
        route.fulfill(body=body)

    page.route(PREDICT, renamed)
    page.reload()
    write(page, f"Café {MARKUP}")
    expect(card(page, MARKUP)).to_be_visible()
    expect(page.locator("#source")).to_contain_text("Café")
    assert page.locator("img, b").count() == 0
    assert page.title() == "shaped_tf"


def test_a_token_is_asked_for_and_an_earlier_release_still_writes(
    page, serving, release, lead, tmp_path
):
    (tmp_path / "token").write_text("s3cret\n")
    with serving(release / "export", auth_token_file=tmp_path / "token") as address:
        page.goto(address)
        expect(page.get_by_role("alert")).to_have_text("This server needs its access token.")
        page.get_by_label("Access token").fill("s3cret")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_be_hidden()
        write(page, lead.replace("city of", "city\x85of"))
        expect(page.locator("#old")).to_be_visible()
        expect(page.get_by_label("Must include")).to_be_disabled()
        expect(card(page, "Your blend").locator(".headline")).to_be_visible()
        expect(page.locator("#source span").nth(2)).to_have_text("of")
