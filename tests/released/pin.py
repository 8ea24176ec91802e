"""Stores what a release writes: pin.py FOLDER, with the release on PYTHONPATH.

Run it once for each release that changes a format. What it stores is never edited or made again.
"""

import json
import os
import pathlib
import shutil
import sys

from shaped_tf import api, synthetic
from tests import t5_reference

BRANCH_SIZES = {"private_units": 6, "attention_units": 8, "classifier_units": 8}
GRU_SIZES = {"embedding_width": 24, "shared_units": 16, **BRANCH_SIZES}
RUN = {"valid_pairs": 100, "keep_checkpoints": 2, "threads": 1}
MODELS = ("gru", "t5", "added", "updated", "export")


def write_notices(path, style):
    """Writes pairs whose headlines follow a template that no style has."""
    with open(path, "w") as file:
        for record in synthetic.records(300, seed=2):
            if record["style"] == "wire":
                town, _, thing, *_ = record["target"].split()
                pair = record | {"target": f"Notice: {thing} in {town}", "style": style}
                print(json.dumps(pair), file=file)


def train_gru():
    sizes = {"vocab_size": 400, "valid_share": 0.25, "pairs_per_shard": 200}
    api.prepare("train.jsonl", "data", strip_html=True, **sizes)
    api.train("data", "gru", preset="tiny", max_steps=500, checkpoint_steps=500, **GRU_SIZES, **RUN)


def adapt_gru_model():
    write_notices("notices.jsonl", "gazette")
    api.add_style("gru", "notices.jsonl", "gazette", "added", max_steps=150)

    write_notices("notices.jsonl", "wire")
    summary = api.update("gru", "data", "updated", corrections="notices.jsonl")
    assert summary["kept"] == "new", summary
    os.remove("notices.jsonl")

    api.export("gru", "export", exclude=["shock"])


def train_t5():
    t5 = t5_reference.write_checkpoint(pathlib.Path("random_t5"))
    api.prepare("train.jsonl", "t5_data", pretrained=t5)
    run = {"max_steps": 150, "learning_rate": 0.03, "calibrate": False}
    api.train("t5_data", "t5", pretrained=t5, **run, **BRANCH_SIZES, **RUN)
    shutil.rmtree(t5)


def results():
    """Gives what each stored model writes."""
    records = list(synthetic.records(4, seed=1))
    leads, targets = ([record[name] for record in records] for name in ("source", "target"))
    leads[2] = f"<p><b>{leads[2]}</b></p>"  # It is read differently if reading.json is lost.
    models = {}
    for name in MODELS:
        model = api.load(name)
        styles = [None, {"wire": 2, "tabloid": 1}, *model.styles[-2:]]
        written = model.generate(leads, styles)
        models[name] = {
            "styles": styles,
            "headline": [result.headline for result in written],
            "score": [result.score for result in written],
            "style_probs": [result.style_probs for result in written],
            "target_log_prob": model.score(leads, targets, styles),
        }
    return {"leads": leads, "targets": targets, "models": models}


def remove_what_is_not_pinned():
    for folder in pathlib.Path().rglob("checkpoints"):
        for older in sorted(folder.glob("step-*"))[:-1]:
            older.unlink()
    for path in [*pathlib.Path().rglob("logs"), *pathlib.Path().rglob(".lock")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    synthetic.write("train.jsonl", 400, seed=0)
    train_gru()
    adapt_gru_model()
    train_t5()
    remove_what_is_not_pinned()
    pathlib.Path("results.json").write_text(json.dumps(results(), indent=1) + "\n")
    shutil.make_archive("export", "xztar", "export")  # Its graph is most of this folder's size.
    shutil.rmtree("export")
