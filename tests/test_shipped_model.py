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
    return api.load(FOLDER / "1")


def test_it_titles_the_readmes_lead_in_five_styles(model):
    assert model.styles == ("github", "linux", "patchstack", "vuldb", "wordfence")
    titles = [result.headline for result in model.generate([ADVISORY] * 5, model.styles)]
    assert all("Acme Forms" in title for title in titles)
    assert len(set(titles)) > 2


def test_the_readmes_example_prints_what_it_shows(model, root, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)[1]
    monkeypatch.chdir(root)
    monkeypatch.setattr("shaped_tf.api.load", lambda path: {"saved_models/advisories": model}[path])
    exec(example, {})
    shown = re.findall(r"^# (.*)", example, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == shown


def test_it_is_small_servable_and_carries_its_notice(unlinked_operations):
    files = [path for path in (FOLDER / "1").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 12_000_000
    assert unlinked_operations(FOLDER / "1") == set()
    notice = (FOLDER / "NOTICE.txt").read_text()
    assert "The MITRE Corporation" in notice
    assert (FOLDER / "1/assets.extra/NOTICE.txt").read_text() == notice
