"""How the page shows headlines. The model's answers are scripted."""

import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.system
MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"


def test_it_says_what_the_model_is_for_and_leads_with_one_headline(editor, script, lead):
    page = editor.page
    expect(page.locator("header")).to_contain_text("like the 1,200 texts that it learned from")
    editor.write(lead)
    expect(page.locator(".headline")).to_have_text(["Headline 1 for anyone"])
    expect(editor.best).to_contain_text("Style: wire The model's choice · Headlines of about 7")
    expect(page.locator("details[open]")).to_have_count(0)
    assert [len(body["instances"]) for body in script.sent("suggest")] == [1]
    expect(editor.unfold("Other styles").locator(".headline")).to_have_text(
        ["Headline 1 for tabloid", "Headline 1 for broadsheet"]
    )
    page.locator("details").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    assert not {"lead", "update", "prepare"} & set(page.inner_text("main").lower().split())


def test_the_example_is_the_one_that_suits_the_model(editor):
    editor.press("Try an example")
    expect(editor.best).to_be_visible()
    assert "WordPress" in editor.text.input_value()


@pytest.mark.parametrize(
    ("card", "purpose", "style"),
    [
        ("shaped_tf/pretrained/ready_model/model.json", "a news story", "wire: The plain facts"),
        (
            "saved_models/advisories/2/assets.extra/model_card.json",
            "security advisory",
            "kev: CISA's",
        ),
    ],
)
def test_the_shipped_models_and_all_their_styles_are_explained(
    editor, script, root, card, purpose, style
):
    styles = json.loads((root / card).read_text())["config"]["styles"]
    script.about |= {"styles": styles, "target_words": {}}
    editor.page.reload()
    expect(editor.page.locator("header")).to_contain_text(purpose)
    expect(editor.page.get_by_role("option", name=style)).to_have_count(1)
    expect(editor.page.get_by_role("option", name=": ")).to_have_count(len(styles))


@pytest.mark.parametrize(
    ("outputs", "reason"),
    [
        ({"confidence": [0.03]}, "probably needs correcting"),
        ({"unsupported": [["anyone", ""]]}, "The text does not support “anyone”."),
        ({"unmet": ["Norway", ""]}, "Not as asked: Norway."),
        ({"unfamiliar": True}, "unlike those that the model learned from"),
    ],
)
def test_a_doubtful_headline_looks_so_and_says_why(editor, script, lead, outputs, reason):
    def colour():
        return editor.best.evaluate("card => getComputedStyle(card).borderColor")

    editor.write(lead)
    expect(editor.best).not_to_contain_text("Doubtful")
    usual, script.outputs = colour(), outputs
    editor.write(f"{lead} Again.")
    expect(editor.best).to_contain_text("Doubtful")
    expect(editor.best).to_contain_text(reason)
    assert colour() != usual


def test_a_withheld_headline_can_be_corrected_but_not_copied(editor, script, lead):
    script.outputs = {"headlines": [""], "drafts": ["Museum sells city"], "confidence": [0.1]}
    editor.write(lead)
    expect(editor.best.locator(".withheld .headline")).to_have_text("Museum sells city")
    expect(editor.best).to_contain_text("Withheld")
    expect(editor.best).to_contain_text("false or broken")
    expect(editor.best.get_by_role("button")).to_have_text(["Accept anyway", "Correct"])
    editor.correct(editor.best, "City sells museum")
    expect(editor.best).not_to_contain_text("Withheld")
    expect(editor.best.get_by_role("button", name="Copy")).to_be_visible()


@pytest.mark.parametrize(("confidence", "reason"), [(0.2, "not confident"), (0, "says too little")])
def test_an_export_with_no_drafts_says_why_it_gave_nothing(editor, script, confidence, reason):
    script.outputs = {"headlines": [""], "confidence": [confidence]}
    editor.write("Hello.")
    expect(editor.best).to_contain_text(reason)
    expect(editor.best.get_by_role("button")).to_have_text(["Write your own"])


def test_first_words_reach_the_model_and_a_correction_is_checked(editor, script, lead):
    editor.unfold("Length and wording")
    controls = {"First words": "City", "Most characters": "30", "Must include": "$42,000, mayor"}
    for label, value in (controls | {"Must not include": "slam, sell off, muse"}).items():
        editor.page.get_by_label(label).fill(value)
    editor.write(lead)
    assert script.sent("suggest")[-1]["instances"][0]["prefix"] == "City"
    expect(editor.page.locator("#in-force")).to_contain_text("First words: City")

    wording = "Mayor's foes SLAM museum sell-off in Oslo"
    unmet = ["has banned: slam", "ends with a full stop", ""]
    script.verdict = {"confidence": 0.31, "unsupported": ["Oslo", ""], "unmet": unmet}
    editor.type_correction(editor.best, wording)
    expect(editor.best).to_contain_text("Confidence 31%")
    assert script.sent("check")[-1]["instances"] == [
        {"text": lead, "headline": wording, "style": ""}
    ]
    expect(editor.best).to_contain_text(
        "The text does not support “Oslo”. Not as asked: has banned: slam; ends with a full stop; "
        "over 30 characters; does not start with: City; lacks: $42,000; has banned: sell off."
    )
    script.verdict = {"confidence": 0.88, "unsupported": [""]}
    editor.best.get_by_label("Corrected headline").fill("City mayor gets $42,000")
    expect(editor.best).to_contain_text("Confidence 88%")
    expect(editor.best).not_to_contain_text("Doubtful")


def test_a_correction_that_could_not_be_checked_says_so(editor, script, lead):
    editor.write(lead)
    script.fails = lambda name, _: name == "check"
    editor.correct(editor.best, "My own words")
    expect(editor.best).to_contain_text("Not checked against the text")
    expect(editor.best).not_to_contain_text("Confidence")


def test_a_control_out_of_range_is_named(editor, lead):
    editor.write(lead)
    editor.unfold("Length and wording")
    editor.page.get_by_label("Style strength").fill("9")
    expect(editor.page.get_by_role("alert")).to_contain_text("Style strength")
    expect(editor.page.locator(".headline")).to_have_count(0)


def test_on_a_phone_the_result_shows_without_scrolling(editor, lead):
    editor.page.set_viewport_size({"width": 360, "height": 640})
    editor.write(f"{lead}\n" * 20)
    assert editor.page.evaluate("scrollY") == 0
    expect(editor.best).to_be_in_viewport(ratio=1)
    editor.unfold("Blend styles")
    editor.page.get_by_role("checkbox", name="tabloid").check()
    assert editor.page.get_by_role("slider").first.bounding_box()["height"] >= 44
    assert editor.page.evaluate("document.documentElement.scrollWidth") <= 360


def test_blending_two_styles_takes_two_actions(editor, lead):
    editor.write(lead)
    blend = editor.unfold("Blend styles")
    editor.page.get_by_role("checkbox", name="tabloid").check()
    expect(blend).to_contain_text("A blend of tabloid 50%, wire 50%")
    expect(blend.locator(".headline")).to_have_text("Headline 1 for tabloid=50,wire=50")


def test_by_keyboard_the_headline_is_one_press_from_the_text(editor, lead):
    page = editor.page
    editor.write(lead)
    page.keyboard.press("Tab")
    expect(editor.best.locator(".headline span").first).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(editor.best.get_by_role("button", name="Copied")).to_be_focused()
    assert page.evaluate("navigator.clipboard.readText()") == "Headline 1 for anyone"


def test_a_failure_clears_the_headlines_and_stays_until_a_retry_works(editor, script, lead):
    editor.write(lead)
    script.fails = lambda *_: True
    editor.text.fill("Another text altogether.")
    alert = editor.page.get_by_role("alert")
    expect(alert).to_have_text("The server is not available (HTTP 502).")
    expect(editor.page.locator(".headline")).to_have_count(0)
    script.fails = lambda *_: False
    editor.press("Retry")
    expect(editor.best).to_be_visible()
    expect(alert).to_be_hidden()


def test_a_hanging_request_shows_as_busy_and_then_times_out(editor, lead):
    page = editor.page
    editor.write(lead)
    page.clock.install()
    page.route("**/*:predict", lambda _: None)
    with page.expect_request("**/*:predict"):
        editor.text.fill("Another text altogether.")
    expect(page.locator("#best")).to_have_text("Writing…")
    page.clock.fast_forward(61_000)
    expect(page.get_by_role("alert")).to_contain_text("no answer in 60 seconds")


def test_texts_names_and_corrections_stay_text(editor, script):
    script.about["styles"] = ["broadsheet", "tabloid", MARKUP]
    editor.page.reload()
    editor.write(f"Café {MARKUP}")
    expect(editor.best).to_contain_text(f"Style: {MARKUP}")
    editor.correct(editor.best, MARKUP)
    editor.drop(f"{MARKUP}.csv", f"text\n{MARKUP}\n".encode())
    expect(editor.page.locator("#rows .excerpt")).to_have_text(MARKUP)
    assert editor.page.locator("img, b").count() == 0
    assert editor.page.title() == "Headline desk"
