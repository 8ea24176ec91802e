"""JSON Lines, JSON arrays, and an array of records inside one object."""

import itertools
import json
import logging
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import columns, lines, nesting
from shaped_tf.records.record import (
    MAX_RECORD_CHARACTERS,
    BadRecord,
    Fields,
    Row,
    name_key,
    too_long,
)

MAX_DEPTH = 100
START = re.compile(r'\s*(\[\s*)?\{\s*"')
"""How a file of JSON records starts, whatever its name."""

_SPANS_LINES = re.compile(r"\s*(\[\s*(\{|\]\s*$)|[\[{] *\n|\{.*\[ *\n\s*\{)")
_SEPARATORS = re.compile(r"[\s,]*")
# Python's writers put NaN for a missing value, and scripts leave tabs unescaped.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_WRAPPER_DEPTH = 4
_SAMPLE_RECORDS = 20
_MOST_PASSED_OVER = 200_000  # Values beside the records, in an object that is streamed.
_TOO_DEEP = f"JSON nested more than {MAX_DEPTH} deep"
_Path = tuple[str | int, ...]
logger = logging.getLogger(__name__)


def read(start: str, blocks: Iterator[str], name: str, fields: Fields) -> Iterator[Row | BadRecord]:
    """Reads `blocks`, the first of which is `start`."""
    head = [] if _SPANS_LINES.match(start) else _first_line(blocks)
    blocks = itertools.chain(head, blocks)
    if not head or sum(map(len, head)) > MAX_RECORD_CHARACTERS:
        rows = _Document(blocks, name, fields).rows()
    else:
        rows = _line_rows(lines.split_lines(blocks, name), name)
    first = next(rows, None)
    if isinstance(first, Row) and (path := _wrapped(first, fields)):
        for page in itertools.chain([first], rows):
            listed = _at(page.values, path) if isinstance(page, Row) else None
            if not isinstance(listed, list):
                yield page
                continue
            for number, value in enumerate(listed, 1):
                yield _row(value, f"{page.where}, record {number}")
    elif first is not None:
        yield first
        yield from rows


def _first_line(blocks: Iterator[str]) -> list[str]:
    """Takes blocks until one ends a line, or they are too long for a record."""
    head, size = [], 0
    for block in blocks:
        head.append(block)
        size += len(block)
        if "\n" in block or size > MAX_RECORD_CHARACTERS:
            break
    return head


def _is_record(value: Any, fields: Fields) -> bool:
    if not isinstance(value, dict):
        return False
    return bool(columns.count_known(value, fields) or columns.source_names(value, fields))


def _wrapped(first: Row, fields: Fields) -> _Path:
    """Finds the way to the records in `{"count": 2, "data": {"articles": [...]}}`.

    A site's export has arrays of tags and settings too. The records are those with the source and
    the most other known names, unless a second array has the same source.
    """
    source = name_key(fields.source_field)
    if isinstance(nesting.opened(first, [source]).values.get(source), str):
        return ()
    if not (arrays := dict(_arrays(first.values, fields))):
        return ()
    sources = {path: set(columns.source_names(names, fields)) for path, names in arrays.items()}
    ranks = {
        path: (bool(sources[path]), columns.count_known(names - sources[path], fields))
        for path, names in arrays.items()
    }
    best, *others = sorted(arrays, key=ranks.__getitem__, reverse=True)
    if any(ranks[other] == ranks[best] or sources[other] & sources[best] for other in others):
        return ()
    if others:
        logger.info("%s: reading the records under %s.", first.where, ".".join(map(str, best)))
    return best


def _arrays(wrapper: Mapping[str, Any], fields: Fields) -> list[tuple[_Path, set[str]]]:
    """Lists the arrays of records inside an object that is not one, each with its columns."""
    found: list[tuple[_Path, set[str]]] = []
    for key, value in wrapper.items():
        if isinstance(value, dict):
            found += [((key, *path), names) for path, names in _arrays(value, fields)]
        elif isinstance(value, list) and value and _is_record(value[0], fields):
            items = (item for item in value[:_SAMPLE_RECORDS] if isinstance(item, dict))
            found.append(((key,), {name for item in items for name in item}))
        elif isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            found += [((key, 0, *path), names) for path, names in _arrays(value[0], fields)]
    leading = {path[0] for path, _ in found}
    is_record = columns.count_known((key for key in wrapper if key not in leading), fields)
    return [] if is_record else found


def _at(value: Any, path: _Path) -> Any:
    for step in path:
        if isinstance(step, int):
            value = value[0] if isinstance(value, list) and len(value) == 1 else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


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
            row = _row(_DECODER.decode(line.strip() or "{}"), where, _brackets(line))
        except RecursionError:
            row = BadRecord(where, _TOO_DEEP)
        except ValueError as error:
            row = BadRecord(where, "not valid JSON", _cause(error))
        if isinstance(row, BadRecord):
            row.values = {"unread": line}
        yield row


def _cause(error: ValueError) -> str:
    return getattr(error, "msg", str(error)).removesuffix(" at").removesuffix(" starting")


class _Decoded(NamedTuple):
    value: Any
    brackets: int


class _Document:
    """Objects, bare or in arrays, laid out in any way. Holds about one of them at a time."""

    def __init__(self, blocks: Iterator[str], name: str, fields: Fields) -> None:
        self._blocks, self._name, self._fields = blocks, name, fields
        self._has_streamed, self._passed_over = False, 0
        self._text, self._at, self._line = "", 0, 1

    def rows(self) -> Iterator[Row | BadRecord]:
        in_array = False
        while character := self._peek():
            if character == ("]" if in_array else "["):
                in_array = not in_array
                self._advance(self._at + 1)
            else:
                yield from self._object()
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

    def _object(self) -> Iterator[Row | BadRecord]:
        """Reads an object whole, or streams the records inside one that is too long for that."""
        where = self._where()
        if (decoded := self._decode()) is not None:
            yield _row(decoded.value, where, decoded.brackets)
            return
        self._has_streamed, self._passed_over = False, 0
        if self._peek() == "{":
            yield from self._members(0)
        if not self._has_streamed:
            raise too_long(where)

    def _members(self, depth: int) -> Iterator[Row | BadRecord]:
        self._advance(self._at + 1)
        while self._more("}"):
            self._pass_over()  # The key.
            if self._peek() != ":":
                raise ShapedError(f"{self._where()}: not valid JSON (Expecting ':' delimiter).")
            self._advance(self._at + 1)
            if self._peek() == "{" and depth < _WRAPPER_DEPTH:
                yield from self._members(depth + 1)
            elif self._peek() == "[":
                yield from self._elements(depth)
            else:
                self._pass_over()

    def _elements(self, depth: int) -> Iterator[Row | BadRecord]:
        self._advance(self._at + 1)
        are_records = None
        while self._more("]"):
            where = self._where()
            if (decoded := self._decode()) is None:
                may_wrap = are_records is None and self._peek() == "{" and depth < _WRAPPER_DEPTH
                if not may_wrap:
                    raise too_long(where)
                yield from self._members(depth + 1)
                continue
            if are_records is None and (are_records := self._starts_records(decoded.value)):
                if self._has_streamed:
                    raise ShapedError(
                        f"{where}: a second array of records. Give each its own file, or name "
                        "with --source_field a column that only one has."
                    )
                self._has_streamed = True
            if are_records:
                yield _row(decoded.value, where, decoded.brackets)
            else:
                self._count_passed_over()

    def _starts_records(self, value: Any) -> bool:
        """Tells whether a value is a record that has a column which the user named, if any."""
        if not _is_record(value, self._fields):
            return False
        if not self._fields.source_field or columns.source_names(value, self._fields):
            return True
        return name_key(self._fields.target_field) in map(name_key, value)

    def _more(self, closing: str) -> bool:
        """Tells whether a value comes before the closing bracket, which it takes otherwise."""
        if not (character := self._peek()):
            raise ShapedError(f"{self._where()}: the JSON has no end. Is the file cut short?")
        if character == closing:
            self._advance(self._at + 1)
        return character != closing

    def _pass_over(self) -> None:
        if self._decode() is None:
            raise too_long(self._where())
        self._count_passed_over()

    def _count_passed_over(self) -> None:
        self._passed_over += 1
        if self._passed_over > _MOST_PASSED_OVER:
            raise too_long(self._where())

    def _decode(self) -> _Decoded | None:
        """Takes the next value, unless it is too long."""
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
                    return None
                if not (cut and self._extend()):
                    where = self._where(self._text.count("\n", self._at, at))
                    raise ShapedError(f"{where}: not valid JSON ({_cause(error)}).") from error
            else:
                if end == len(self._text) and not isinstance(value, dict) and self._extend():
                    continue  # It may be the beginning of a number.
                decoded = _Decoded(value, _brackets(self._text[self._at : end]))
                self._advance(end)
                return decoded
