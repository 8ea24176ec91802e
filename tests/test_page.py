"""The page, in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from shaped_tf import api

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium")


def test_the_page(model_dir, tmp_path, serving, lead, written):
    model = shutil.copytree(model_dir, tmp_path / "model")
    card = model / "model.json"
    card.write_text(card.read_text().replace("broadsheet", MARKUP))
    api.export(model, tmp_path / "export")
    expect.set_options(timeout=60_000)
    with serving(tmp_path / "export") as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        page.get_by_label("Lead", exact=True).fill(lead)
        expect(page.locator("#styles h3")).to_have_text([MARKUP, "tabloid", "wire"])
        expect(page.locator(".headline")).to_have_text([written[s] for s in sorted(written)])
        expect(page.locator(".verdict").last).to_contain_text("Confidence")
        bars = page.locator("progress").evaluate_all("bars => bars.map(bar => bar.value)")
        assert sum(bars) == pytest.approx(1, abs=1e-4)

        page.locator(".headline").nth(1).get_by_text("Kinbar").hover()
        weights = page.locator("#source span").evaluate_all(
            "spans => spans.map(s => [+s.style.getPropertyValue('--weight'), s.textContent])"
        )
        assert max(weights)[1] == "Kinbar"

        for chosen in ("wire", "tabloid"):
            for slider, style in zip(
                page.get_by_role("slider").all(), sorted(written), strict=True
            ):
                slider.fill("100" if style == chosen else "0")
            expect(page.locator("#blended")).to_have_text(written[chosen])

        page.get_by_label("Lead", exact=True).fill(f"Café {MARKUP}")
        expect(page.locator("#source")).to_have_text(f"Café {MARKUP}")
        assert page.locator("img, b").count() == 0
        assert page.title() == "shaped_tf"
        assert not errors
        assert all(address.startswith(url) for address in requested)
