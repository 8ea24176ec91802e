"""The API's types are true, and a type checker can use them."""

import json
import re
import subprocess
import sys

import pytest

from shaped_tf import api, results

PROGRAM = """
import pathlib
import shaped_tf
from shaped_tf import api
from shaped_tf.client import Client

model = shaped_tf.load("m")
steps: int = api.train("d", "m", max_steps=3, warm_start=pathlib.Path("w"))["last_step"]
rouge: float = api.evaluate(model, "t", beam_size=2, source_field="s")["rougeL"]
headline: str = model.generate("lead", "wire", max_chars=40, prefix="A").headline
scores: list[float] = model.score(["lead"], ["title"])
accuracy: float | None = api.segment("verbs", discount=0.5)["type_accuracy"]
api.train("d", "m", max_step=3)  # wrong
api.train("d", "m", max_steps="3")  # wrong
api.train("d", "m", preset="huge")  # wrong
api.train("d", "m")["last_steps"]  # wrong
api.prepare("t", "d", beam_size=2)  # wrong
api.experiment("o", warm_start="w")  # wrong
api.export("m", "e", weights="int4")  # wrong
api.serve("e", rest_api_port="80")  # wrong
model.generate("lead", beamsize=2)  # wrong
model.score("lead", "title").upper()  # wrong
model.classify(["lead"]).keys()  # wrong
Client("url", "name").generate(["lead"]).keys()  # wrong
"""


@pytest.mark.system
def test_mypy_rejects_each_wrong_line_and_no_other(root, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    report = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    rejected = {int(number) for number in re.findall(r"program\.py:(\d+): error", report)}
    lines = enumerate(PROGRAM.split("\n"), 1)
    assert rejected == {number for number, line in lines if line.endswith("# wrong")}, report


def test_results_have_the_keys_of_their_types(release, tmp_path):
    def check(result, kind):
        assert kind.__required_keys__ <= result.keys() <= kind.__annotations__.keys()

    test, headliner = release / "test.jsonl", api.load(release / "export")
    check(stats := api.prepare(test, tmp_path / "data"), results.DataStats)
    check(stats["train"], results.SplitStats)
    check(report := api.evaluate(headliner, test, style_leads=0), results.Evaluation)
    check(report["styles"]["wire"], results.Scores)
    (tmp_path / "headlines.txt").write_text("A headline\n" * 12)
    check(api.evaluate(predictions=tmp_path / "headlines.txt", references=test), results.Evaluation)
    check(api.distill(headliner, test, tmp_path / "pairs"), results.DistilledCounts)
    check(json.loads((release / "experiment/results.json").read_text()), results.ExperimentResults)
    (verbs := tmp_path / "verbs.csv").write_text("word,lemma,tag\nwalked,walk,VBD\nwalk,walk,VB\n")
    check(api.segment(verbs, sweeps=2), results.Segmentation)
    compared = api.segment(verbs, tmp_path / "runs", sweeps=2, discounts="0", seeds=1)
    check(compared, results.DiscountComparison)
