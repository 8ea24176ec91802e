"""Stores what a release's user docs show: pin_interface.py EXPORT_VERSION > interface.json.

Run it with the release on PYTHONPATH, and a version that it exported from the synthetic corpus.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import pathlib
import pkgutil
import re
import sys
import typing

from tensorflow.core.protobuf import saved_model_pb2

from shaped_tf import api, keywords, pitman_yor, results
from shaped_tf.__main__ import COMMANDS

# docs/api.md and docs/pitman-yor.md show every public method of these.
CLASSES = [
    "shaped_tf.inference.headliner:Headliner",
    "shaped_tf.client:Client",
    "shaped_tf.pitman_yor:Adaptor",
]
NAMES_IN_EXAMPLES = [
    "shaped_tf:load",
    "shaped_tf:ShapedError",
    "shaped_tf.data.pipeline:training_batches",
    "shaped_tf.data.pipeline:BatchShape",
    "shaped_tf.data.prepared:PreparedData.open",
    "shaped_tf.models.shaped:Shaped",
]
RECORDS = [
    "shaped_tf.inference.result:Result",
    "shaped_tf.inference.result:Alternative",
    "shaped_tf.inference.result:Verdict",
    "shaped_tf.inference.result:Attention",
    "shaped_tf.models.card:ModelCard",
]


def parameters(function):
    """Spells a function's parameters much as its `def` does, with `=` for any default."""
    spelled = []
    for parameter in inspect.signature(function).parameters.values():
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind is parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in spelled):
            spelled.append("*")
        spelled.append(stars + parameter.name + "=" * (parameter.default is not parameter.empty))
    return ", ".join(spelled)


def public(owner, is_wanted):
    return [name for name, value in vars(owner).items() if name[0] != "_" and is_wanted(value)]


def calls():
    """Maps each documented name to its parameters, or to None if programs do not call it."""
    functions = public(api, lambda v: inspect.isfunction(v) and v.__module__ == api.__name__)
    names = [f"shaped_tf.api:{name}" for name in functions]
    names += [f"shaped_tf.pitman_yor:{name}" for name in pitman_yor.__all__]
    names += ["shaped_tf.client:Client", *NAMES_IN_EXAMPLES]
    for path in CLASSES:
        methods = public(pkgutil.resolve_name(path), inspect.isfunction)
        names += [f"{path}.{method}" for method in methods]
    found = {}
    for name in names:
        value = pkgutil.resolve_name(name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        found[name] = None if is_error else parameters(value)
    found["shaped_tf.models.config:ModelConfig"] = "*, styles, vocab_size"
    return found


def fields():
    """Maps each documented record, and each call's options, to its fields."""
    found = {
        name: [field.name for field in dataclasses.fields(pkgutil.resolve_name(name))]
        for name in RECORDS
    }
    for module in (results, keywords):
        for name in public(module, typing.is_typeddict):
            found[f"{module.__name__}:{name}"] = list(getattr(module, name).__annotations__)
    return {name: " ".join(own) for name, own in found.items()}


def flags():
    found = {}
    for name in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as usage:
            importlib.import_module(f"shaped_tf.{name}").main(["--helpfull"])
        found[name] = " ".join(re.findall(r"^  (--\S+)$", usage.getvalue(), re.MULTILINE))
    return found


def signatures(export):
    """Gives the type and the shape of every input and output of an export's signatures."""

    def described(tensors):
        return {
            name: f"{tensor.dtype} {[dimension.size for dimension in tensor.tensor_shape.dim]}"
            for name, tensor in sorted(tensors.items())
        }

    content = pathlib.Path(export, "saved_model.pb").read_bytes()
    (graph,) = saved_model_pb2.SavedModel.FromString(content).meta_graphs
    return {
        name: {"inputs": described(signature.inputs), "outputs": described(signature.outputs)}
        for name, signature in sorted(graph.signature_def.items())
        if not name.startswith("__")
    }


def routes():
    models = ["/v1/models/NAME", "/v1/models/NAME/versions/1"]
    metadata = [f"{model}/metadata" for model in models]
    return {
        "GET": ["/", "/monitoring/prometheus/metrics", *models, *metadata],
        "POST": [f"{model}:predict" for model in models],
    }


if __name__ == "__main__":
    interface = {"calls": calls(), "fields": fields(), "flags": flags()}
    interface |= {"signatures": signatures(sys.argv[1]), "routes": routes()}
    print(json.dumps(interface, indent=1))
