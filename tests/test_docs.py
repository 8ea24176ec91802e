"""The docs are true of the code."""

import os
import re
import runpy
import signal
import subprocess
import sys

import pytest

from shaped_tf.training.cluster.launcher import loopback_cluster


def test_generated_files_are_current(root):
    for path, write in runpy.run_path(str(root / "docs/generate.py"))["GENERATED"].items():
        assert (root / path).read_text() == write(), f"Run `make docs` to update {path}."


def test_links_and_the_source_files_that_are_named_exist(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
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


@pytest.mark.system
def test_the_tutorial_runs_from_articles_to_a_served_headline(root, tmp_path, wait_for):
    (address,) = loopback_cluster({"rest": 1})["rest"]
    text = (root / "docs/tutorial.md").read_text().replace("8501", address.partition(":")[2])
    steps = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    how = {"cwd": tmp_path, "env": {**os.environ, "PATH": path, "no_proxy": "*"}, "text": True}
    (tmp_path / "pipelines").symlink_to(root / "pipelines")
    server, log, shown = None, tmp_path / "server.log", 0
    try:
        for commands, expected in steps:
            if "shaped_tf.serve" in commands:
                with open(log, "w") as file:
                    server = subprocess.Popen(["sh", "-c", f"exec {commands}"], stderr=file, **how)
                wait_for(lambda: "Listening on" in log.read_text(), "the server")
                continue
            done = subprocess.run(["sh", "-ec", commands], capture_output=True, **how)
            assert done.returncode == 0, done.stderr
            if expected:
                # `...` stands for what depends on the machine.
                pattern = ".*".join(map(re.escape, expected.strip().split("...")))
                assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), done.stdout
                shown += 1
    finally:
        if server:
            server.send_signal(signal.SIGINT)
            server.wait(60)
    assert server
    assert shown >= 3
