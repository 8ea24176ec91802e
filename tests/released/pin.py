"""Stores what a release writes, and its interface: pin.py FOLDER, with the release on PYTHONPATH.

Run it once for each release. What it stores is never edited or made again.
"""

import ast
import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import os
import pathlib
import pkgutil
import re
import shutil
import sys

import numpy as np

import shaped_tf
from shaped_tf import api, pitman_yor, synthetic
from shaped_tf.__main__ import COMMANDS

SIZES = {
    "embedding_width": 24,
    "shared_units": 16,
    "private_units": 6,
    "attention_units": 8,
    "classifier_units": 8,
}
RUN = {"valid_pairs": 100, "keep_checkpoints": 2, "threads": 1}
EXPERIMENT = {"preset": "tiny", "max_steps": 30, "valid_pairs": 0, "max_length": 8, **SIZES}
EXPERIMENT |= {"seeds": 1, "style_leads": 0, "resamples": 20, "embedding_width": 8}
EXPERIMENT |= {"shared_units": 4, "systems": "S-embedding,SP,M-SP"}


def train_models():
    from tests import t5_reference

    synthetic.write("train.jsonl", 400, seed=0)
    synthetic.write("test.jsonl", 12, seed=1)
    api.prepare("train.jsonl", "data", vocab_size=400, valid_share=0.25, pairs_per_shard=200)
    api.train("data", "gru", preset="tiny", max_steps=500, checkpoint_steps=500, **SIZES, **RUN)
    paper = {"depth": 2, "shared_units": 6, "embedding_width": 8, "batch_size": 16}
    paper |= {"learning_rate": 0.3, "calibrate": False}
    api.train("data", "paper", preset="paper", max_steps=150, **SIZES | paper, **RUN)

    with open("gazette.jsonl", "w") as file:
        for record in synthetic.records(60, seed=2):
            title = f"Notice: {record['target']}"
            print(json.dumps({"source": record["source"], "target": title}), file=file)
    api.add_style("gru", "gazette.jsonl", "gazette", "added", max_steps=60)
    os.remove("gazette.jsonl")

    t5 = t5_reference.write_checkpoint(pathlib.Path("random_t5"))
    api.prepare("train.jsonl", "t5_data", pretrained=t5)
    sizes = {name: SIZES[name] for name in ("private_units", "attention_units", "classifier_units")}
    t5_run = {"max_steps": 150, "learning_rate": 0.03, "calibrate": False}
    api.train("t5_data", "t5", pretrained=t5, **t5_run, **sizes, **RUN)
    shutil.rmtree(t5)


def store_the_rest():
    from shaped_tf.models import directory

    api.export("gru", "export")
    api.distill("gru", "test.jsonl", "distilled")
    api.experiment("experiment", "data", "test.jsonl", **EXPERIMENT)
    directory.load("added").model.save("added.keras")

    rng = np.random.default_rng(0)
    words = pitman_yor.Adaptor(pitman_yor.Spelling(), discount=0.8, strength=1)
    adaptors = {style: pitman_yor.Adaptor(words, discount=0.5) for style in synthetic.STYLES}
    for record in synthetic.records(30):
        for word in re.findall("[a-z]+", record["target"].lower()):
            adaptors[record["style"]].seat(word, rng)
    pitman_yor.save("adaptors.json", adaptors)


def results():
    """Gives what each stored model writes, and what each stored adaptor predicts."""
    records = list(synthetic.records(4, seed=1))
    leads, targets = ([record[name] for record in records] for name in ("source", "target"))
    models = {}
    for name in ("gru", "paper", "added", "t5", "export", "experiment/models/S-embedding-0"):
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
    adaptors = {
        style: {word: adaptor.probability(word) for word in ("mayor", "shock", "unseen")}
        for style, adaptor in pitman_yor.load("adaptors.json").items()
    }
    return {
        "leads": leads,
        "targets": targets,
        "models": models,
        "adaptors": adaptors,
        "experiment": EXPERIMENT,
    }


def parameters(function):
    """Spells a function's parameters much as its `def` does, with `=` for any default."""
    spelled = []
    for parameter in inspect.signature(function).parameters.values():
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind is parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in spelled):
            spelled.append("*")
        spelled.append(stars + parameter.name + "=" * (parameter.default is not parameter.empty))
    return ", ".join(spelled)


def defined_in(module):
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = getattr(node, "targets", None) or [node.target]
            yield from (n.id for t in targets for n in ast.walk(t) if isinstance(n, ast.Name))


def names():
    """Maps each public name that a module defines to its parameters, or to None."""
    found = {}
    for info in pkgutil.walk_packages(shaped_tf.__path__, "shaped_tf."):
        module = importlib.import_module(info.name)
        own = found[info.name] = {}
        for name in [*defined_in(module), *getattr(module, "__all__", ())]:
            if name.startswith("_") or name in ("logger", "T"):
                continue
            value = getattr(module, name)
            ours = str(getattr(value, "__module__", "")).startswith("shaped_tf")
            is_class = ours and inspect.isclass(value)
            takes = is_class and (inspect.isfunction(value.__init__) or issubclass(value, tuple))
            own[name] = parameters(value) if takes or inspect.isfunction(value) else None
            for member in vars(value) if is_class else ():
                if not member.startswith("_"):
                    method = getattr(value, member)
                    is_method = inspect.isfunction(method) or inspect.ismethod(method)
                    own[f"{name}.{member}"] = parameters(method) if is_method else None
    found["shaped_tf"] = {"load": parameters(shaped_tf.load), "ShapedError": None}
    return found


def flags():
    found = {}
    for name in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as usage:
            importlib.import_module(f"shaped_tf.{name}").main(["--help"])
        found[name] = re.findall(r"^  (--\S+)$", usage.getvalue(), re.MULTILINE)
    return found


def signatures(export):
    """Gives the type and the shape of every input and output of an export's signatures."""
    from tensorflow.core.protobuf import saved_model_pb2

    def described(tensors):
        return {
            name: [tensor.dtype, [dimension.size for dimension in tensor.tensor_shape.dim]]
            for name, tensor in sorted(tensors.items())
        }

    content = pathlib.Path(export, "saved_model.pb").read_bytes()
    (graph,) = saved_model_pb2.SavedModel.FromString(content).meta_graphs
    return {
        name: {"inputs": described(signature.inputs), "outputs": described(signature.outputs)}
        for name, signature in sorted(graph.signature_def.items())
        if not name.startswith("__")
    }


def interface():
    from shaped_tf.decoding.headliner import Result

    model = "/v1/models/NAME"
    gets = [
        f"{model}{version}{end}" for version in ("", "/versions/1") for end in ("", "/metadata")
    ]
    return {
        "names": names(),
        "flags": flags(),
        "signatures": signatures("export/1"),
        "result": [field.name for field in dataclasses.fields(Result)],
        "routes": {
            "GET": ["/", "/page.js", "/page.css", *gets],
            "POST": [f"{model}:predict", f"{model}/versions/1:predict"],
        },
    }


def remove_what_names_this_machine():
    for path in [*pathlib.Path().rglob("logs"), *pathlib.Path().rglob(".lock")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    os.makedirs(sys.argv[1])
    os.chdir(sys.argv[1])
    train_models()
    store_the_rest()
    remove_what_names_this_machine()
    for name, content in (("results", results()), ("interface", interface())):
        pathlib.Path(f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
