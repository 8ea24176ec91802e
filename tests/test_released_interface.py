"""A program that follows the release's user docs still finds all that they show."""

import dataclasses
import importlib
import inspect
import json
import pathlib
import pkgutil
import re
import typing

import httpx
import pytest

from tests.released import pin_interface

INTERFACE = json.loads((pathlib.Path(__file__).parent / "released/interface.json").read_text())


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


@pytest.mark.parametrize("name", INTERFACE["calls"])
def test_names_and_arguments(name):
    value, parameters = pkgutil.resolve_name(name), INTERFACE["calls"][name]
    if parameters is not None:
        check_call(value, parameters)


@pytest.mark.parametrize("name", INTERFACE["fields"])
def test_the_fields_of_results_and_options(name):
    assert typing.get_type_hints(pkgutil.resolve_name(name)).keys() >= set(
        INTERFACE["fields"][name].split()
    )


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_flags(command, capsys):
    assert importlib.import_module(f"shaped_tf.{command}").main(["--helpfull"]) == 0
    usages = re.findall(r"^  (--[^\s=]+)=?(\S*)$", capsys.readouterr().out, re.MULTILINE)
    values = {flag: set(allowed.split("|")) for flag, allowed in usages}
    for usage in INTERFACE["flags"][command].split():
        flag, _, allowed = usage.partition("=")
        assert values[flag] >= set(allowed.split("|"))


def test_a_loaded_models_attributes(headliner, model_dir):
    assert headliner.card == json.loads((model_dir / "model.json").read_text())
    assert headliner.model_card.config.styles == headliner.styles
    assert dataclasses.asdict(headliner.options)["beam_size"] == 4


def test_a_new_export_has_the_same_inputs_and_at_least_the_same_outputs(export_dir):
    signatures = pin_interface.signatures(export_dir / "1")
    for name, released in INTERFACE["signatures"].items():
        assert signatures[name]["inputs"] == released["inputs"]
        assert signatures[name]["outputs"].items() >= released["outputs"].items()


@pytest.mark.system
def test_every_route_serves_the_released_export(serving, release):
    stored = json.loads((release / "results.json").read_text())
    body = {"instances": stored["leads"][:1]}
    with serving(release / "export") as url, httpx.Client(trust_env=False, timeout=120) as client:
        for route in INTERFACE["routes"]["GET"]:
            assert client.get(url + route.replace("NAME", "test")).status_code == 200, route
        for route in INTERFACE["routes"]["POST"]:
            (row,) = client.post(url + route.replace("NAME", "test"), json=body).json()[
                "predictions"
            ]
            assert row["headline"] == stored["models"]["export"]["headline"][0]
