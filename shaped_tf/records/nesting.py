"""Values that lie inside a row's other values, or in the names of its file's folders."""

import os
import urllib.parse
from collections.abc import Iterable, Mapping
from typing import Any

from shaped_tf.records.record import Row, name_key

_TEXT_KEYS = ("rendered", "value")
"""Where WordPress and Drupal put a field's text."""
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_ABSENT = object()


def opened(row: Row, paths: Iterable[str]) -> Row:
    """Gives a row a column for each path, such as `fields.body`, that it has.

    An object that only wraps a text gives way to that text.
    """
    added: dict[str, Any] = {}
    for name, value in row.values.items():
        if isinstance(value, dict):
            texts = [value[key] for key in _TEXT_KEYS if isinstance(value.get(key, 0), str | None)]
            added |= {name: texts[0]} if texts else {}
    for path in paths:
        if (value := _at(row.values, path)) is not _ABSENT:
            added[path] = value
    return Row(row.where, {**row.values, **added}) if added else row


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, Mapping):
            value = next((inner for key, inner in value.items() if name_key(key) == step), _ABSENT)
        else:
            return None if value is None else _ABSENT
    return value


def partitions(path: str) -> dict[str, str | None]:
    """Reads the folders such as `style=wire` that Spark, Hive and pandas put round a file."""
    found: dict[str, str | None] = {}
    for folder in reversed(os.path.abspath(path).split(os.sep)[:-1]):
        name, is_partition, value = map(urllib.parse.unquote, folder.partition("="))
        if not is_partition:
            break
        found[name] = None if value == _NULL_PARTITION else value
    return found
