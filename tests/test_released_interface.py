"""A program that was written against a release still finds all that it used."""

import dataclasses
import functools
import importlib
import inspect
import json
import pathlib
import re

import httpx
import pytest
from tensorflow.core.protobuf import saved_model_pb2

RELEASE = pathlib.Path(__file__).parent / "released/0.1.0"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())


def check_call(function, released):
    """Checks that every call that the `released` parameters allowed still means the same."""
    signature = inspect.signature(function)
    parts = released.split(", ") if released else []
    star = next((i for i, part in enumerate(parts) if part.startswith("*")), len(parts))
    positional = [part.rstrip("=") for part in parts[:star]]
    named = [part for part in parts if not part.startswith("*")]
    assert list(signature.bind_partial(*positional).arguments) == positional
    signature.bind(**{part.rstrip("="): None for part in named})
    signature.bind(**{part: None for part in named if not part.endswith("=")})
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    assert "**" not in released or inspect.Parameter.VAR_KEYWORD in kinds
    assert not re.search(r"(?<!\*)\*\w", released) or inspect.Parameter.VAR_POSITIONAL in kinds


@pytest.mark.parametrize(
    "changed", [lambda b, a=0: 0, lambda a, b: 0, lambda a, c=0: 0, lambda a, b=0, *, c: 0]
)
def test_the_check_notices_a_changed_argument(changed):
    check_call(lambda a, b=0, c=0: 0, "a, b=")
    with pytest.raises((AssertionError, TypeError)):
        check_call(changed, "a, b=")


@pytest.mark.parametrize("module", INTERFACE["names"])
def test_names_and_arguments(module):
    imported = importlib.import_module(module)
    for name, parameters in INTERFACE["names"][module].items():
        print(name, parameters)
        value = functools.reduce(getattr, name.split("."), imported)
        if parameters is not None:
            check_call(value, parameters)


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_flags(command, capsys):
    assert importlib.import_module(f"shaped_tf.{command}").main(["--help"]) == 0
    usages = re.findall(r"^  (--[^\s=]+)=?(\S*)$", capsys.readouterr().out, re.MULTILINE)
    values = {flag: set(allowed.split("|")) for flag, allowed in usages}
    for usage in INTERFACE["flags"][command]:
        flag, _, allowed = usage.partition("=")
        assert values[flag] >= set(allowed.split("|"))


def test_a_results_fields(headliner):
    result = dataclasses.asdict(headliner.generate("A lead."))
    assert result.keys() >= set(INTERFACE["result"])


def test_a_new_export_has_the_same_inputs_and_at_least_the_same_outputs(export_dir):
    def described(tensors):
        return {
            name: [tensor.dtype, [dimension.size for dimension in tensor.tensor_shape.dim]]
            for name, tensor in tensors.items()
        }

    content = (export_dir / "1/saved_model.pb").read_bytes()
    signatures = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].signature_def
    for name, released in INTERFACE["signatures"].items():
        assert described(signatures[name].inputs) == released["inputs"]
        outputs = described(signatures[name].outputs)
        assert {key: outputs[key] for key in released["outputs"]} == released["outputs"]


@pytest.mark.system
def test_every_route_serves_the_released_export(serving):
    stored = json.loads((RELEASE / "results.json").read_text())
    body = {"instances": stored["leads"][:1]}
    with serving(RELEASE / "export") as url, httpx.Client(trust_env=False, timeout=120) as client:
        for route in INTERFACE["routes"]["GET"]:
            assert client.get(url + route.replace("NAME", "test")).status_code == 200, route
        for route in INTERFACE["routes"]["POST"]:
            (row,) = client.post(url + route.replace("NAME", "test"), json=body).json()[
                "predictions"
            ]
            assert row["headline"] == stored["models"]["export"]["headline"][0]
