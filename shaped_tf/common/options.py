"""Frozen, validated dataclasses whose fields double as command-line flags."""

import dataclasses
import math
import re
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

from shaped_tf.common.errors import ShapedError

Phrases = Sequence[str]
"""An option that is a list in Python, and one string with commas on the command line."""


def phrases(value: Phrases) -> tuple[str, ...]:
    """Lists a `Phrases` option's distinct phrases. A comma between digits parts nothing."""
    if isinstance(value, str):
        value = value.splitlines() if "\n" in value else re.split(r",(?!\d)|(?<!\d),", value)
    return tuple(dict.fromkeys(" ".join(phrase.split()) for phrase in value if phrase.strip()))


def option(
    default: Any,
    help: str,
    *,
    least: float | None = None,
    most: float | None = None,
    choices: Sequence[str] | None = None,
) -> Any:
    """Declares a field of an `Options` class, with its help text and inclusive bounds."""
    return dataclasses.field(
        default=default, metadata={"help": help, "least": least, "most": most, "choices": choices}
    )


def field_types(cls: type) -> dict[str, type]:
    """Maps each field of `cls` to its type, with `| None` left off."""
    return {
        name: typing.get_args(hint)[0] if isinstance(hint, types.UnionType) else hint
        for name, hint in typing.get_type_hints(cls).items()
    }


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Base class that checks each field against its type and bounds."""

    def __post_init__(self) -> None:
        self.check(vars(self))

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> None:
        """Checks each of `values` that is a field of this class, by itself."""
        kinds = field_types(cls)
        for field in dataclasses.fields(cls):
            if field.metadata and values.get(field.name) is not None:
                _check(field, kinds[field.name], values[field.name])

    @classmethod
    def names(cls) -> list[str]:
        """Lists the fields that a user can set."""
        return [field.name for field in dataclasses.fields(cls) if field.metadata]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Keeps those of `values` that are fields of this class, and not None."""
        return {name: values[name] for name in cls.names() if values.get(name) is not None}

    def replace(self, **changes: Any) -> Self:
        """Returns a copy with `changes` applied. A value of None changes nothing."""
        reject_unknown(changes, type(self))
        return dataclasses.replace(self, **{k: v for k, v in changes.items() if v is not None})

    def to_dict(self) -> dict[str, Any]:
        """Returns the fields, ready for JSON."""
        return dataclasses.asdict(self)


def reject_unknown(values: Mapping[str, Any], *classes: type[Options]) -> None:
    """Raises if `values` has a key that none of `classes` declares."""
    known = [name for cls in classes for name in cls.names()]
    for name in values:
        if name not in known:
            raise ShapedError(f"Unknown option {name!r}. The options are: {', '.join(known)}.")


def _check(field: dataclasses.Field[Any], kind: type, value: Any) -> None:
    least, most, choices = (field.metadata[key] for key in ("least", "most", "choices"))
    if kind == Phrases:
        if isinstance(value, Collection) and all(isinstance(phrase, str) for phrase in value):
            return
        wanted = "a list of strings"
    elif not isinstance(value, (int, float) if kind is float else kind):
        wanted = f"of type {kind.__name__}"
    elif isinstance(value, float) and not math.isfinite(value):
        wanted = "a finite number"
    elif choices and value not in choices:
        wanted = f"one of {', '.join(choices)}"
    elif least is not None and value < least:
        wanted = f"at least {least}"
    elif most is not None and value > most:
        wanted = f"at most {most}"
    else:
        return
    raise ShapedError(f"{field.name} must be {wanted}, not {value!r}.")
