"""JSON Lines, JSON arrays, and an array of records inside one object."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import columns, lines
from shaped_tf.records.record import MAX_RECORD_CHARACTERS, BadRecord, Fields, Row, too_long

MAX_DEPTH = 100
START = re.compile(r'\s*(\[\s*)?\{\s*"')
"""How a file of JSON records starts, whatever its name."""

_SPANS_LINES = re.compile(r"\s*(\[\s*(\{|\]\s*$)|[\[{] *\n|\{.*\[ *\n\s*\{)")
_SEPARATORS = re.compile(r"[\s,]*")
# Python's writers put NaN for a missing value, and scripts leave tabs unescaped.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_TOO_DEEP = f"JSON nested more than {MAX_DEPTH} deep"


def read(start: str, blocks: Iterator[str], name: str, fields: Fields) -> Iterator[Row | BadRecord]:
    """Reads `blocks`, the first of which is `start`."""
    if _SPANS_LINES.match(start):
        rows = _Document(blocks, name).rows()
    else:
        rows = _line_rows(lines.split_lines(blocks, name), name)
    first = next(rows, None)
    if isinstance(first, Row) and (wrapped := _wrapped(first, fields)):
        for page in itertools.chain([first], rows):
            if isinstance(page, BadRecord) or not isinstance(page.values.get(wrapped), list):
                yield page
                continue
            for number, value in enumerate(page.values[wrapped], 1):
                yield _row(value, f"{page.where}, record {number}")
    elif first is not None:
        yield first
        yield from rows


def _wrapped(row: Row, fields: Fields) -> str | None:
    """Finds the key of the records in an object such as `{"count": 2, "articles": [...]}`."""
    keys = [
        key
        for key, value in row.values.items()
        if isinstance(value, list)
        and value
        and isinstance(value[0], dict)
        and columns.count_known(value[0], fields)
    ]
    is_record = columns.count_known((key for key in row.values if key not in keys), fields)
    return keys[0] if len(keys) == 1 and not is_record else None


def _row(value: Any, where: str, brackets: int = 0) -> Row | BadRecord:
    """Checks a value, whose text has at most `brackets` opening brackets."""
    if not isinstance(value, dict):
        return BadRecord(where, "not a JSON object")
    if brackets > MAX_DEPTH:
        level: list[Any] = [value]
        for _ in range(MAX_DEPTH):
            inner = (v for outer in level for v in _values(outer))
            level = [v for v in inner if isinstance(v, list | dict)]
        if level:
            return BadRecord(where, _TOO_DEEP)
    return Row(where, value)


def _values(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


def _brackets(text: str) -> int:
    return text.count("{") + text.count("[")


def _line_rows(texts: Iterator[str], name: str) -> Iterator[Row | BadRecord]:
    for number, line in enumerate(texts, 1):
        where = f"{name}, line {number}"
        try:
            yield _row(_DECODER.decode(line.strip() or "{}"), where, _brackets(line))
        except RecursionError:
            yield BadRecord(where, _TOO_DEEP)
        except ValueError as error:
            yield BadRecord(where, "not valid JSON", _cause(error))


def _cause(error: ValueError) -> str:
    return getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")


class _Document:
    """Objects, bare or in arrays, laid out in any way. Holds about one of them at a time."""

    def __init__(self, blocks: Iterator[str], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._text, self._at, self._line = "", 0, 1

    def rows(self) -> Iterator[Row | BadRecord]:
        in_array = False
        while character := self._peek():
            if character == ("]" if in_array else "["):
                in_array = not in_array
                self._advance(self._at + 1)
            else:
                yield self._decode()
        if in_array:
            raise ShapedError(f"{self._where()}: the JSON array has no end. Is the file cut short?")

    def _where(self, ahead: int = 0) -> str:
        return f"{self._name}, line {self._line + ahead}"

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """Doubles the text that is still to parse, and says whether there was more."""
        parts = [self._text[self._at :]]
        wanted = len(parts[0])
        for block in self._blocks:
            parts.append(block)
            if (wanted := wanted - len(block)) < 0:
                break
        if len(parts) > 1:
            self._text, self._at = "".join(parts), 0
        return len(parts) > 1

    def _peek(self) -> str:
        while True:
            if skipped := _SEPARATORS.match(self._text, self._at):
                self._advance(skipped.end())
            if self._at < len(self._text) or not self._extend():
                return self._text[self._at : self._at + 1]

    def _decode(self) -> Row | BadRecord:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise ShapedError(f"{self._where()}: {_TOO_DEEP}.") from None
            except ValueError as error:
                at = getattr(error, "pos", self._at)
                # The text at hand may stop inside a string, or inside a word such as `null`.
                cut = len(self._text) - at < 16 or "Unterminated" in str(error)
                if cut and len(self._text) - self._at > MAX_RECORD_CHARACTERS:
                    raise too_long(self._where()) from None
                if not (cut and self._extend()):
                    where = self._where(self._text.count("\n", self._at, at))
                    raise ShapedError(f"{where}: not valid JSON ({_cause(error)}).") from error
            else:
                row = _row(value, self._where(), _brackets(self._text[self._at : end]))
                self._advance(end)
                return row
