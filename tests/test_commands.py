import importlib
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

import pytest

from shaped_tf import __main__
from shaped_tf.__main__ import COMMANDS

RECIPES = sorted(pathlib.Path(__file__).parents[1].glob("pipelines/*/*.flags"))


def test_help_and_flag_errors_need_no_tensorflow_and_define_no_global_flags(root):
    code = (
        "import importlib, sys; from absl import flags\n"
        f"for name in {COMMANDS}:\n"
        "    main = importlib.import_module('shaped_tf.' + name).main\n"
        "    assert (main(['--help']), main(['--nonsense'])) == (0, 1)\n"
        "assert 'tensorflow' not in sys.modules and not list(flags.FLAGS)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--max_minutes=FLOAT" in done.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_a_few_flags_and_helpfull_has_all(name, run):
    def usages(text):
        return set(re.findall(r"^  (--\S+)$", text, re.MULTILINE))

    command = importlib.import_module(f"shaped_tf.{name}").make_command()
    flags = [flag for section in command.sections.values() for flag in section]
    short, full = (run(name, flag)[1] for flag in ("--help", "--helpfull"))
    assert usages(full) == {flag.usage for flag in flags}
    assert usages(short) >= {flag.usage for flag in flags if flag.required}
    assert 3 <= len(usages(short)) <= 12
    assert ("--helpfull" in short) == (usages(short) != usages(full))
    example = re.search(f"Example:\n  shaped-tf {name}(.*)", short)[1].split()
    assert all(f"\n  {flag.partition('=')[0]}=" in short for flag in example)


def test_help_ends_quietly_when_its_reader_has_gone(root):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "shaped_tf.predict", "--help"]
    done = subprocess.run(command, cwd=root, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_shaped_tf_lists_and_runs_every_command(capsys, root):
    sources = root.glob("shaped_tf/*.py")
    assert {path.stem for path in sources if "def make_command(" in path.read_text()} == set(
        COMMANDS
    )
    assert __main__.main([]) == 0
    listed = capsys.readouterr().out
    for name in COMMANDS:
        assert f"  {name} " in listed
        assert f'"{name}",' in (root / "BUILD").read_text()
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
        ("train --data_dir=d --model_dir=m --preset=huge", "small|tiny|ready|paper"),
        ("train --data_dir=d --model_dir=m --strategy=multi_worker", "needs a cluster"),
        ("train --data_dir=d --model_dir=m", "d holds no prepared data"),
        ("train --flagfile=absent.flags", "absent.flags"),
        ("prepare --train=absent.csv --data_dir=d", "absent.csv: no such file"),
        ("prepare --train=a.csv b.csv --data_dir=d", "Unexpected argument 'b.csv'"),
        ("prepare --train=. --data_dir=d", "the folder holds no data files"),
        ("prepare --train=a --data_dir=d --test_months=May", "look like AFP_200601"),
        ("predict --model=m", "m: no such directory"),
        ("predict --model=. --style_weights=wire", "--style_weights looks like"),
        ("evaluate --model=m", "Give --input with any --model"),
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


@pytest.mark.parametrize("flagfile", RECIPES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_recipes_parse_and_pass_every_check(run, flagfile, monkeypatch, tmp_path):
    class Checked(Exception):
        pass

    def checked(*_):
        raise Checked

    # The API does either only once it has checked all the options.
    monkeypatch.setattr("shaped_tf.common.runtime.start_tensorflow", checked)
    monkeypatch.setattr("shaped_tf.training.cluster.roles.run_task", checked)
    monkeypatch.chdir(tmp_path)
    command = flagfile.stem
    flags = {"train": flagfile, "valid": flagfile} if command == "prepare" else {}
    with pytest.raises(Checked):
        run(command, flagfile=flagfile, **flags)
    size = {"prepare": "vocab_size", "export": "beam_size"}.get(command, "batch_size")
    (tmp_path / "spoiled.flags").write_text(f"{flagfile.read_text()}--{size}=0\n")
    assert f"{size} must be at least" in run(command, flagfile="spoiled.flags", **flags)[2]


def test_each_recipe_reads_what_another_writes():
    def values(command, flag):
        texts = (path.read_text() for path in RECIPES if path.stem == command)
        return {re.search(rf"^--{flag}=(.+)", text, re.MULTILINE)[1] for text in texts}

    read = values("train", "data_dir") | values("experiment", "data_dir")
    assert read == values("prepare", "data_dir")
    assert values("export", "model_dir") <= values("train", "model_dir")


@pytest.mark.system
def test_predict_reads_standard_input_and_keeps_lines_aligned(export_dir, root, lead, written):
    command = [sys.executable, "-m", "shaped_tf.predict", f"--model={export_dir}", "--style=wire"]
    text = f"\n{lead}\n\n{'long ' * 200}\n"
    done = subprocess.run(command, cwd=root, input=text, capture_output=True, text=True, check=True)
    assert done.stdout.split("\n")[:3] == ["", written["wire"], ""]
    assert done.stdout.count("\n") == 4
    assert "truncated to the model's 96 tokens: 1." in done.stderr


def test_predict_jsonl_carries_fields_through(
    run, unfiltered, tmp_path, monkeypatch, write_jsonl, lead, written
):
    monkeypatch.setattr("shaped_tf.inference.loading.load", lambda *_: unfiltered)
    records = [{"id": "a\u2028", "source": lead, "style": "tabloid"}, {"id": 2, "source": ""}]
    records[0]["headline"] = "Its own"
    path = write_jsonl(tmp_path / "in.jsonl", [r | {"target": written["tabloid"]} for r in records])

    def rows(**flags):
        status, out, _ = run("predict", model="m", input=path, output_format="jsonl", **flags)
        assert status == 0
        return [json.loads(line) for line in out.splitlines()]

    first, blank = rows(score_targets=True, attention=True, n_best=2)
    assert (first["id"], first["headline"]) == ("a\u2028", written["tabloid"])
    assert first["input_headline"] == "Its own"
    assert first["target_log_prob"] == pytest.approx(first["log_prob"], abs=1e-3)
    assert len(first["alternatives"]) == 2
    assert first["attention"]["weights"]
    assert (blank["id"], blank["headline"]) == (2, "")
    assert rows(style="wire")[0]["headline"] == written["wire"]
    assert rows(style_weights="wire=0.99,tabloid=0.01")[0]["headline"] == written["wire"]
    assert rows(style="")[0]["style_used"] == ""
    exact, likeliest = (
        rows(style="", score_targets=True, min_style_weight=least)[0]["target_log_prob"]
        for least in (0, 1)
    )
    assert exact != pytest.approx(likeliest, abs=1e-3)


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


@pytest.mark.system
def test_demo_ends_with_a_headline_in_each_style(run, tmp_path):
    status, out, _ = run("demo", output_dir=tmp_path, max_steps=100)
    assert status == 0
    assert [line.split()[:2] for line in out.splitlines()[-3:-1]] == [
        ["broadsheet", "In"],
        ["tabloid", "SHOCK"],
    ]
    assert (tmp_path / "export/1/saved_model.pb").exists()
