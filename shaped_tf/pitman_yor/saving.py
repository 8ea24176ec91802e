"""Adaptors as JSON."""

import collections
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from shaped_tf.common import destination, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.pitman_yor.adaptor import Adaptor, hierarchy
from shaped_tf.pitman_yor.generators import Categorical, Dirichlet, Generator, Spelling, Word

FORMAT_VERSION = 1
Path = str | os.PathLike[str]
Custom = Mapping[str, Generator]
_WEIGHTED = {"Categorical": Categorical, "Dirichlet": Dirichlet}


def save(path: Path, adaptors: Mapping[Any, Adaptor], custom: Custom | None = None) -> None:
    """Writes adaptors and all that is under them. Keys and words are strings, integers or tuples.

    Args:
        custom: A name for each generator of your own class. Only its counts are saved.
    """
    if not isinstance(adaptors, Mapping) or {type(a) for a in adaptors.values()} - {Adaptor}:
        raise ShapedError("adaptors must map names to adaptors, as in {'words': adaptor}.")
    nodes = hierarchy(adaptors.values())
    numbers = {id(node): number for number, node in enumerate(nodes)}
    names = {id(generator): name for name, generator in (custom or {}).items()}
    content = {
        "format_version": FORMAT_VERSION,
        "nodes": [_describe(node, numbers, names) for node in nodes],
        "adaptors": [[_plain(key), numbers[id(adaptor)]] for key, adaptor in adaptors.items()],
    }
    destination.check_file(path, lambda old: destination.holds_json(old, content.keys()))
    storage.write_text(path, json.dumps(content) + "\n")


def load(path: Path, custom: Custom | None = None) -> dict[Any, Adaptor]:
    """Reads what `save` wrote. Adaptors that shared a generator share it again.

    Args:
        custom: A new, empty generator for each name that `save` was given.
    """
    stored = storage.read_bytes(path)
    try:
        content = json.loads(stored)
        if (version := content["format_version"]) != FORMAT_VERSION:
            raise _Unusable(
                f"{path} has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade shaped_tf."
            )
        nodes: dict[int, Any] = {}
        for number, description in enumerate(content["nodes"]):
            nodes[number] = _build(description, nodes, custom or {}, path)
        adaptors = {_word(key): nodes[number] for key, number in content["adaptors"]}
        if not all(isinstance(adaptor, Adaptor) for adaptor in adaptors.values()):
            raise ValueError("a generator is listed as an adaptor")
        _check_labels(list(nodes.values()))
        return adaptors
    except _Unusable:
        raise
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ShapedError(f"{path} is damaged, or holds no adaptors: {cause}.") from error


class _Unusable(ShapedError):
    """A file that is whole, but cannot be loaded as things stand."""


def _describe(node: Any, numbers: Mapping[int, int], names: Mapping[int, str]) -> dict[str, Any]:
    if type(node) is Adaptor:
        return {
            "kind": "Adaptor",
            "generator": numbers[id(node.generator)],
            "discount": node.discount,
            "strength": node.strength,
            "one_table": bool(node.one_table),
            "seating": [[_plain(w), list(sizes.items())] for w, sizes in node.seating.items()],
        }
    own: dict[str, Any]
    if id(node) in names and not isinstance(node, Adaptor):
        own = {"kind": "custom", "name": names[id(node)]}
    elif type(node) is Spelling:
        own = {"kind": "Spelling", "alphabet": node.alphabet, "stop": node.stop}
    elif type(node) in _WEIGHTED.values():
        own = {"kind": type(node).__name__, "weights": _pairs(node.weights)}
    else:
        raise ShapedError(
            f"Cannot save a {type(node).__name__}. Name a generator of your own in `custom`."
        )
    return own | {"counts": _pairs(node.counts)}


def _build(saved: Any, earlier: Mapping[int, Generator], custom: Custom, path: Path) -> Generator:
    node: Generator
    if (kind := saved["kind"]) == "Adaptor":
        parameters = earlier[saved["generator"]], saved["discount"], saved["strength"]
        node = Adaptor(*parameters, one_table=bool(saved["one_table"]))
        for word, sizes in saved["seating"]:
            for size, tables in sizes:
                node.restore(_word(word), _count(size), _count(tables))
        if node.one_table and node.tables != len(node.seating):
            raise ValueError("a word has more than its one table")
        return node
    if kind == "custom":
        if (name := saved["name"]) not in custom or custom[name].tokens:
            raise _Unusable(f"{path} needs a new, empty generator as custom[{name!r}].")
        node = custom[name]
    elif kind == "Spelling":
        node = Spelling(saved["alphabet"], saved["stop"])
    elif kind in _WEIGHTED:
        node = _WEIGHTED[kind]({_word(word): weight for word, weight in saved["weights"]})
    else:
        raise ValueError(f"no generator is called {kind!r}")
    for word, count in saved["counts"]:
        node.update(_word(word), _count(count))
    return node


def _check_labels(nodes: list[Generator]) -> None:
    """Checks that each generator holds a token for every table above it."""
    labels: collections.Counter[tuple[int, Word]] = collections.Counter()
    for node in nodes:
        if isinstance(node, Adaptor):
            for word in node.seating:
                labels[id(node.generator), word] += node.tables_of(word)
                if labels[id(node.generator), word] > node.generator.counts[word]:
                    raise ValueError(f"{word!r} has more tables than its generator has counted")


def _pairs(values: Mapping[Word, Any]) -> list[list[Any]]:
    return [[_plain(word), value] for word, value in values.items()]


def _plain(word: Word) -> Any:
    if isinstance(word, tuple):
        return [_plain(part) for part in word]
    if isinstance(word, np.integer):
        return int(word)
    if word is None or isinstance(word, str | int):
        return word
    raise ShapedError(f"Cannot save {word!r}: words must be strings, integers or tuples of them.")


def _word(value: Any) -> Word:
    return tuple(map(_word, value)) if isinstance(value, list) else value


def _count(value: Any) -> int:
    if type(value) is not int or value < 1:
        raise ValueError(f"{value!r} is not a count")
    return value
