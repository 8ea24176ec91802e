"""The docs are true of the code."""

import os
import re
import runpy
import subprocess
import sys

import pytest

PAGES = ("README.md", "CHANGELOG.md", "corpora/README.md")


def test_generated_files_are_current(root):
    for path, write in runpy.run_path(str(root / "docs/generate.py"))["GENERATED"].items():
        assert (root / path).read_text() == write(), f"Run `make docs` to update {path}."


def test_links_and_the_source_files_that_are_named_exist(root):
    for page in [root / name for name in PAGES] + [*root.glob("docs/*.md")]:
        text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
        for path in re.findall(r"`([a-z_/]+/\w+\.py)`", text):
            assert (root / path).exists() or (root / "shaped_tf" / path).exists(), path


def test_the_readme_lists_every_page_and_every_figure_is_shown(root):
    readme = (root / "README.md").read_text()
    pages = list(root.glob("docs/*.md"))
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
    text = readme + "".join(page.read_text() for page in pages)
    figures = [*root.glob("docs/**/*.svg"), *root.glob("docs/**/*.png")]
    assert [figure.name for figure in figures if f"{figure.name})" not in text] == []


@pytest.mark.system
def test_the_tutorial_prints_what_it_shows(root, tmp_path):
    text = (root / "docs/tutorial.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    assert sum(bool(expected) for _, expected in steps) == text.count("```text") >= 2
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    for commands, expected in steps:
        done = subprocess.run(
            ["sh", "-ec", commands],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            encoding="utf-8-sig",  # A CSV starts with a byte order mark.
        )
        assert done.returncode == 0, done.stderr
        # `...` stands for any part of a line.
        pattern = ".*".join(map(re.escape, expected.strip().split("...")))
        assert re.fullmatch(pattern, done.stdout.strip()), done.stdout
