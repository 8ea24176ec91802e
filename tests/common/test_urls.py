"""Object stores, for which TensorFlow's in-memory file system stands in."""

import pytest

from shaped_tf import api
from shaped_tf.common import storage
from shaped_tf.records.readers import read_records

COMMANDS = [
    "prepare --train={url} --data_dir={out}",
    "prepare --train={release}/test.jsonl --data_dir={url}",
    "train --data_dir={url} --model_dir={out}",
    "train --data_dir={release}/data --model_dir={url}",
    "predict --model={url} --input={release}/test.jsonl",
    "predict --model={release}/gru --input={release}/test.jsonl --output={url}.csv",
    "check --model={url} --input={release}/test.jsonl",
    "evaluate --predictions={url} --references={url}",
    "distill --model={url} --input={release}/test.jsonl --output_dir={out}",
    "add_style --model_dir={release}/gru --input={url} --style=x --output_dir={out}",
    "update --model_dir={url} --data_dir={release}/data --output_dir={out}",
    "experiment --data_dir={release}/data --output_dir={url}",
    "export --model_dir={release}/gru --export_dir={url}",
    "serve --model_base_path={url} --rest_api_port=0",
    "serve --model_config_file={url}",
    "segment --input={url}",
    "demo --output_dir={url}",
]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_scheme_that_tensorflow_lacks_is_refused(line, run, release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, err = run(*line.format(url="nosuch://bucket/x", release=release, out="out").split())
    (error,) = (line for line in err.splitlines() if line.startswith("error"))
    assert status == 1
    assert "no file system for nosuch://" in error
    assert not list(tmp_path.iterdir())


def test_a_folder_at_a_url_reads_like_a_local_one(tmp_path):
    files = {
        "a.csv": "source,target,style\nA lead,A title,wire\n",
        "more/bbc.source": "Another lead\n",
        "more/bbc.target": "Another title\n",
        "README.txt": "Not data\n",
        ".hidden.csv": "Not data\n",
    }
    for folder in (str(tmp_path), "ram://inputs"):
        storage.makedirs(folder)
        storage.makedirs(f"{folder}/more")
        for name, text in files.items():
            storage.write_text(f"{folder}/{name}", text)
        for given in (folder, f"{folder}/"):
            assert [(r.source, r.target, r.style) for r in read_records(given)] == [
                ("A lead", "A title", "wire"),
                ("Another lead", "Another title", "bbc"),
            ]


def test_a_comparison_is_written_at_its_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "verbs.csv").write_text("word,lemma,tag\nwalked,walk,VBD\nwalks,walk,VBZ\n")
    api.segment("verbs.csv", "ram://compared", discounts="0.5", seeds=1, sweeps=1)
    assert storage.listdir("ram://compared") == ["discounts.json", "discounts.svg"]
    assert [path.name for path in tmp_path.iterdir()] == ["verbs.csv"]


def test_a_version_gets_its_graph_last(monkeypatch):
    names = ["assets.extra", "saved_model.pb", "variables"]
    storage.makedirs("ram://staged")
    for name in names:
        storage.write_text(f"ram://staged/{name}", name)
    rename, seen = storage.rename, []

    def watched(old, new):
        rename(old, new)
        seen.append(storage.listdir("ram://published"))

    monkeypatch.setattr(storage, "rename", watched)
    storage.publish("ram://staged", "ram://published", last="saved_model.pb")
    assert seen == [["assets.extra"], ["assets.extra", "variables"], names]
