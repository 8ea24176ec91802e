"""Rewrites the files that are made from the code: both references, and the API's keyword types."""

import dataclasses
import importlib
import inspect
import pathlib
import re
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from shaped_tf import api, results
from shaped_tf.__main__ import COMMANDS
from shaped_tf.adaptation.config import AddStyleOptions, UpdateOptions
from shaped_tf.client import Client
from shaped_tf.common import runtime
from shaped_tf.common.options import Options, Phrases, field_types
from shaped_tf.data.config import PrepareOptions
from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.evaluation.config import EvaluateOptions
from shaped_tf.experiments.config import SET_BY_EXPERIMENT, ExperimentOptions
from shaped_tf.models.card import ModelCard
from shaped_tf.models.config import ModelConfig
from shaped_tf.morphology.config import CompareOptions, SegmentOptions
from shaped_tf.records.record import Fields
from shaped_tf.serving.config import ExportOptions, ServeOptions
from shaped_tf.training.config import TrainOptions

ROOT = pathlib.Path(__file__).parent.parent
_NOTICE = "`make docs` writes this file from the code."
_PATHS = ("warm_start", "pretrained", "vocabulary_from")


@dataclasses.dataclass(frozen=True)
class Keywords:
    """A `TypedDict` of the fields of some option classes."""

    name: str
    used_by: str
    classes: Sequence[type[Options]]
    bases: Sequence[str] = ("TypedDict",)
    without: Sequence[str] = ()
    more: Sequence[str] = ()
    paths: Sequence[str] = ()


_KEYWORDS = [
    Keywords("InputKeywords", "every call that reads records", [Fields]),
    Keywords("DecodeKeywords", "every call that searches", [DecodeOptions]),
    Keywords(
        "GenerateKeywords",
        "`Headliner.generate`",
        [],
        ["DecodeKeywords"],
        more=[
            *("prefix: str | Sequence[str] | None", "attention: bool"),
            *("verifier: str | None", "batch_size: int | None"),
        ],
    ),
    Keywords(
        "PrepareKeywords",
        "`prepare`",
        [PrepareOptions],
        ["InputKeywords"],
        without=Fields.names(),
        paths=[*_PATHS, "lexicon"],
    ),
    Keywords("TrainKeywords", "`train`", [TrainOptions, ModelConfig], paths=_PATHS),
    Keywords("AddStyleKeywords", "`add_style`", [AddStyleOptions], ["InputKeywords"]),
    Keywords("UpdateKeywords", "`update`", [UpdateOptions], ["InputKeywords"]),
    Keywords("PredictKeywords", "`predict` and `distill`", [], ["DecodeKeywords", "InputKeywords"]),
    Keywords("EvaluateKeywords", "`evaluate`", [EvaluateOptions], ["PredictKeywords"]),
    Keywords(
        "ExperimentKeywords",
        "`experiment`",
        [ExperimentOptions, TrainOptions, ModelConfig, EvaluateOptions, DecodeOptions, Fields],
        without=SET_BY_EXPERIMENT,
    ),
    Keywords("ExportKeywords", "`export`", [ExportOptions], ["DecodeKeywords"]),
    Keywords(
        "ServeKeywords", "`serve`", [ServeOptions], paths=["model_config_file", "auth_token_file"]
    ),
    Keywords("SegmentKeywords", "`segment`", [SegmentOptions, CompareOptions]),
]


def keyword_types() -> str:
    """Writes `shaped_tf/keywords.py`."""
    lines = [
        '"""The keyword options of the Python API, for editors and type checkers.',
        "",
        f"None leaves an option at its default. {_NOTICE}",
        '"""',
        "",
        "import os",
        "from collections.abc import Sequence",
        "from typing import Literal, TypedDict",
    ]
    for keywords in _KEYWORDS:
        lines += ["", "", f"class {keywords.name}({', '.join(keywords.bases)}, total=False):"]
        lines.append(f'    """The options of {keywords.used_by}."""')
        if entries := [*dict.fromkeys(_entries(keywords)), *keywords.more]:
            lines += ["", *(f"    {entry}" for entry in entries)]
    return "\n".join(lines) + "\n"


def _entries(keywords: Keywords) -> Iterator[str]:
    for cls in keywords.classes:
        for field in dataclasses.fields(cls):
            if not field.metadata or field.name in keywords.without:
                continue
            hint = field_types(cls)[field.name]
            kind = "Sequence[str]" if hint == Phrases else hint.__name__
            if choices := field.metadata["choices"]:
                kind = 'Literal["' + '", "'.join(choices) + '"]'
            if field.name in keywords.paths:
                kind += " | os.PathLike[str]"
            yield f"{field.name}: {kind} | None"


def flag_reference() -> str:
    """Writes `docs/flags.md`. Options that several commands share stand under the first."""
    lines = [
        "# Flags",
        "",
        "Every command also takes `--flagfile`, `--help` and `--helpfull`.",
        _NOTICE,
    ]
    listed: dict[Any, str] = {}
    for name in COMMANDS:
        module = importlib.import_module(f"shaped_tf.{name}")
        lines += ["", f"## {name}", "", inspect.cleandoc(module.__doc__ or "")]
        for title, section in module.make_command().sections.items():
            lines += ["", title] if title else []
            own = [flag for flag in section if not title or flag not in listed]
            if shared := [flag for flag in section if flag not in own]:
                names = ", ".join(f"`{flag.usage.partition('=')[0]}`" for flag in shared)
                first = listed[shared[0]]
                lines += ["", f"As for [`{first}`](#{first}): {names}."]
            lines += ["", "| Flag | Default | Meaning |", "|---|---|---|"] if own else []
            for flag in own:
                listed.setdefault(flag, name)
                default = "" if flag.default in (None, "") else f"`{flag.default}`"
                cells = f"`{flag.usage}`", "Required" if flag.required else default, flag.help
                lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def api_reference() -> str:
    """Writes `docs/api.md`."""
    runtime.start_tensorflow()
    from shaped_tf.inference.headliner import Headliner
    from shaped_tf.inference.result import Alternative, Attention, Result, Verdict

    lines = [
        "# Python API",
        "",
        "A call's `**options` are its command's [flags](flags.md), typed in `shaped_tf.keywords`.",
        f"A user's mistake raises `shaped_tf.ShapedError`. {_NOTICE}",
        "",
        "## shaped_tf.api",
    ]
    for name, function in vars(api).items():
        if inspect.isfunction(function) and function.__module__ == api.__name__ and name[0] != "_":
            lines += _function(function)
    for cls in (Headliner, Client):
        lines += ["", f"## {cls.__module__}.{cls.__name__}", "", _docstring(cls)]
        methods = [method for _, method in inspect.getmembers(cls, inspect.isfunction)]
        for method in sorted(methods, key=lambda method: inspect.getsourcelines(method)[1]):
            if method.__name__[0] != "_":
                lines += _function(method)
    lines += ["", "## Results"]
    dicts = [value for value in vars(results).values() if typing.is_typeddict(value)]
    for record in (Result, Alternative, Verdict, Attention, ModelCard, *dicts):
        hints = typing.get_type_hints(record, include_extras=True)
        hints.pop("_", None)  # The mark before fields that are keywords only.
        fields = [f"{name}: {_short(inspect.formatannotation(hints[name]))}" for name in hints]
        lines += ["", f"### {record.__name__}", "", _docstring(record), "", "```text", *fields]
        lines.append("```")
    return "\n".join(lines) + "\n"


def _function(function: Callable[..., Any]) -> list[str]:
    signature = _short(str(inspect.signature(function))).replace("(self, ", "(")
    definition = function.__name__ + signature.replace("(self)", "()")
    title = f"### {function.__name__}"
    return ["", title, "", f"`{definition}`", "", _docstring(function)]


def _short(annotation: str) -> str:
    """Leaves modules out of the names in an annotation, and spells paths as `Path`."""
    annotation = re.sub(r"\b(?:[a-z_]\w*\.)+(?=[A-Z])", "", annotation)
    annotation = re.sub(r"\*<class '(\w+)'>", r"Unpack[\1]", annotation)  # As after Python 3.11.
    annotation = re.sub(r"(: |-> |\[|, )'([A-Z][\w |]*)'", r"\1\2", annotation)
    annotation = annotation.replace("str | PathLike[str]", "Path")
    return annotation.replace("Path | Sequence[Path]", "Files")


def _docstring(value: Any) -> str:
    """Turns a docstring's sections into lists."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(value) or "")
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    return re.sub(r"^ {4}([*\w]+):", r"- `\1`:", text, flags=re.MULTILINE)


GENERATED = {
    "shaped_tf/keywords.py": keyword_types,
    "docs/flags.md": flag_reference,
    "docs/api.md": api_reference,
}

if __name__ == "__main__":
    for path, write in GENERATED.items():
        (ROOT / path).write_text(write(), encoding="utf-8")
