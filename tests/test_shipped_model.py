import pathlib
import re

import pytest

from shaped_tf import api

FOLDER = pathlib.Path(__file__).parents[1] / "saved_models/advisories"
ADVISORY = (
    "The Acme Forms plugin for WordPress is vulnerable to SQL Injection via the 'order' parameter "
    "in all versions up to, and including, 2.4.1 due to insufficient escaping."
)


@pytest.fixture(scope="module")
def model():
    return api.load(FOLDER / "3")


def test_a_flaw_outside_wordpress_keeps_its_facts(model):
    text = (
        "A path traversal in the download endpoint of Acme Gateway before 3.2.0 allows a remote "
        "attacker to read arbitrary files."
    )
    for result in model.generate([text] * len(model.styles), model.styles):
        assert "Acme Gateway" in result.headline
        assert not re.search(r"(?i)delet|wifi|authenticated|<=", result.headline)


@pytest.mark.parametrize(
    ("phrase", "wrong"),
    [
        ("in version 5.2.0 and newer", "<"),
        ("until it was patched in 5.2.0", "<=|>|(?<!< )5"),
        ("in 5.2.0 and older, on sites that run Shop before 9.1", "< 5|>"),
    ],
)
def test_no_style_gives_a_wrong_bound_or_names_another_product(phrase, wrong, model):
    text = f"Tern Gateway is vulnerable to SQL Injection {phrase}."
    for result in model.generate([text] * len(model.styles), model.styles, min_confidence=0):
        assert result.headline
        assert not re.search(
            f"(?i)wordpress|plugin|(?:{wrong})", result.headline.replace("in 5", "")
        ), result


@pytest.mark.parametrize("product", ["Tern Forms", "Gallery Blocks Lite", "Osprey Booking"])
def test_a_text_that_does_not_name_the_platform_still_gets_its_title(product, model):
    text = (
        "Improper Neutralization of Input During Web Page Generation (XSS or 'Cross-site "
        f"Scripting') vulnerability in Quillon {product} allows Stored XSS. This issue affects "
        f"{product}: from n/a through 2.1.7."
    )
    result = model.generate(text, "patchstack")
    assert f"{product} <= 2.1.7" in result.headline
    assert not result.unsupported


@pytest.mark.parametrize(
    "text",
    [
        "** REJECT ** This identifier was assigned to Tern Gateway in error.",
        "Tern Gateway 5.2 is not affected by the SQL injection in the logging library.",
        "The orchestra will tour five coastal towns next summer, its conductor announced.",
    ],
)
def test_what_is_no_flaw_gets_no_title(text, model):
    for result in model.generate([text] * len(model.styles), model.styles):
        assert not result.headline or " not " in result.headline.lower(), result


@pytest.mark.system
def test_version_1_still_titles_in_its_five_styles():
    model = api.load(FOLDER / "1")
    assert model.styles == ("github", "linux", "patchstack", "vuldb", "wordfence")
    titles = [result.headline for result in model.generate([ADVISORY] * 5, model.styles)]
    assert all("Acme Forms" in title for title in titles)
    assert len(set(titles)) > 2


def test_the_readmes_example_prints_what_it_shows(model, root, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)[1]
    monkeypatch.chdir(root)
    monkeypatch.setattr(
        "shaped_tf.api.load", lambda path, *_: {"saved_models/advisories": model}[path]
    )
    exec(example, {})
    shown = re.findall(r"^# (.*)", example, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == shown


@pytest.mark.parametrize(
    ("version", "credit"), [("1", "The MITRE Corporation"), ("2", "CC BY 4.0"), ("3", "CC BY 4.0")]
)
def test_it_is_small_servable_and_carries_its_notice(version, credit, unlinked_operations):
    files = [path for path in (FOLDER / version).rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < (
        14_000_000 if version == "3" else 12_000_000
    )
    assert unlinked_operations(FOLDER / version) == set()
    notice = (FOLDER / version / "assets.extra/NOTICE.txt").read_text()
    assert credit in notice
    assert ("under the MIT" in notice) == ("Permission is hereby granted" in notice)
    assert (FOLDER / "NOTICE.txt").read_text().startswith(notice)
