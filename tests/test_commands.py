import importlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from shaped_tf import __main__
from shaped_tf.__main__ import COMMANDS
from tests.helpers import ROOT, as_flags, write_jsonl
from tests.test_inference import LEAD, WRITTEN


@pytest.fixture
def run(capsys):
    def call(command, *arguments, **flags):
        main = importlib.import_module(f"shaped_tf.{command}").main
        return main([*arguments, *as_flags(**flags)]), *capsys.readouterr()

    return call


def test_help_and_flag_errors_need_no_tensorflow_and_define_no_global_flags():
    code = (
        "import importlib, sys; from absl import flags\n"
        f"for name in {COMMANDS}:\n"
        "    main = importlib.import_module('shaped_tf.' + name).main\n"
        "    assert (main(['--help']), main(['--nonsense'])) == (0, 1)\n"
        "assert 'tensorflow' not in sys.modules and not list(flags.FLAGS)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--max_minutes=FLOAT" in done.stdout


def test_help_ends_quietly_when_its_reader_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "shaped_tf.predict", "--help"]
    done = subprocess.run(command, cwd=ROOT, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_shaped_tf_lists_and_runs_every_command(capsys):
    sources = ROOT.glob("shaped_tf/*.py")
    assert {path.stem for path in sources if "cli.Command(" in path.read_text()} == set(COMMANDS)
    assert __main__.main([]) == 0
    listed = capsys.readouterr().out
    for name in COMMANDS:
        assert f"  {name} " in listed
        assert f'"{name}",' in (ROOT / "BUILD").read_text()
    assert [__main__.main(["prepare", "--train=x"]), __main__.main(["prepair"])] == [1, 1]
    first, second = capsys.readouterr().err.splitlines()
    assert "--data_dir is required" in first
    assert "No command 'prepair'" in second


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --data_dir=d", "--model_dir is required"),
        ("train --data_dir=d --model_dir=m --max_step=3", "Did you mean: max_steps"),
        ("train --data_dir=d --model_dir=m --batch_size=0", "batch_size must be at least 1"),
        ("train --data_dir=d --model_dir=m --dropout=nan", "dropout must be a finite number"),
        ("train --data_dir=d --model_dir=m --preset=huge", "small|tiny|paper"),
        ("train --data_dir=d --model_dir=m --strategy=multi_worker", "needs a cluster"),
        ("train --data_dir=d --model_dir=m", "d holds no prepared data"),
        ("train --flagfile=absent.flags", "absent.flags"),
        ("prepare --train=absent.csv --data_dir=d", "absent.csv: no such file"),
        ("prepare --train=a.csv b.csv --data_dir=d", "Unexpected argument 'b.csv'"),
        ("prepare --train=. --data_dir=d", "the folder holds no data files"),
        ("prepare --train=a --data_dir=d --test_months=May", "look like AFP_200601"),
        ("predict --model=m", "m: no such directory"),
        ("predict --model=. --style_weights=wire", "--style_weights looks like"),
        ("evaluate --model=m", "Give --model and --input"),
        ("export --model_dir=. --export_dir=e", ". holds no model"),
        ("serve --model_base_path=. --rest_api_port=0", "Nothing to serve"),
    ],
)
def test_a_mistake_gets_one_message(run, line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = run(*line.split())
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flagfile", sorted(ROOT.glob("pipelines/*/*.flags")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_recipes_parse(run, flagfile, monkeypatch):
    class Reached(Exception):
        pass

    def reached(**_):
        raise Reached

    monkeypatch.setattr(f"shaped_tf.api.{flagfile.stem}", reached)
    with pytest.raises(Reached):
        run(
            flagfile.stem,
            flagfile=flagfile,
            **({"train": "x"} if flagfile.stem == "prepare" else {}),
        )


def test_predict_reads_standard_input_and_keeps_lines_aligned(export_dir):
    command = [sys.executable, "-m", "shaped_tf.predict", f"--model={export_dir}", "--style=wire"]
    text = f"\n{LEAD}\n\n{'long ' * 200}\n"
    done = subprocess.run(command, cwd=ROOT, input=text, capture_output=True, text=True, check=True)
    assert done.stdout.split("\n")[:3] == ["", WRITTEN["wire"], ""]
    assert done.stdout.count("\n") == 4
    assert "truncated to the model's 96 tokens: 1." in done.stderr


def test_predict_jsonl_carries_fields_through(run, headliner, tmp_path, monkeypatch):
    monkeypatch.setattr("shaped_tf.api.load", lambda _: headliner)
    records = [{"id": "a\u2028", "source": LEAD, "style": "tabloid"}, {"id": 2, "source": ""}]
    records[0]["headline"] = "Its own"
    path = write_jsonl(tmp_path / "in.jsonl", [r | {"target": WRITTEN["tabloid"]} for r in records])

    def rows(**flags):
        status, out, _ = run("predict", model="m", input=path, output_format="jsonl", **flags)
        assert status == 0
        return [json.loads(line) for line in out.splitlines()]

    first, blank = rows(score_targets=True, attention=True, n_best=2)
    assert (first["id"], first["headline"]) == ("a\u2028", WRITTEN["tabloid"])
    assert first["input_headline"] == "Its own"
    assert first["target_log_prob"] == pytest.approx(first["log_prob"], abs=1e-3)
    assert len(first["alternatives"]) == 2
    assert first["attention"]["weights"]
    assert (blank["id"], blank["headline"]) == (2, "")
    assert rows(style="wire")[0]["headline"] == WRITTEN["wire"]
    assert rows(style_weights="wire=0.99,tabloid=0.01")[0]["headline"] == WRITTEN["wire"]
    assert rows(style="")[0]["style_used"] == ""


def test_prepare_and_evaluate_print_their_results(run, corpus, tmp_path):
    flagfile = tmp_path / "prepare.flags"
    flagfile.write_text(f"# A comment\n--train={corpus}/test.jsonl\n--data_dir={tmp_path}/data\n")
    assert "train: 114 pairs" in run("prepare", flagfile=flagfile)[1]
    lines = (corpus / "test.jsonl").read_text().splitlines()
    (tmp_path / "p.txt").write_text("\n".join(json.loads(line)["target"] for line in lines))
    files = {"predictions": tmp_path / "p.txt", "references": corpus / "test.jsonl"}
    assert json.loads(run("evaluate", output_format="json", **files)[1])["rougeL"] == 100


def test_a_model_with_another_vocabulary_is_refused(run, model_dir, tmp_path):
    folder = shutil.copytree(model_dir, tmp_path / "model")
    (folder / "vocabulary.model").write_bytes(b"other")
    assert "vocabulary.model is not the vocabulary" in run("predict", model=folder)[2]


def test_demo_ends_with_a_headline_in_each_style(run, tmp_path):
    status, out, _ = run("demo", output_dir=tmp_path, max_steps=100)
    assert status == 0
    assert [line.split()[:2] for line in out.splitlines()[-3:-1]] == [
        ["broadsheet", "In"],
        ["tabloid", "SHOCK"],
    ]
    assert (tmp_path / "export/1/saved_model.pb").exists()
