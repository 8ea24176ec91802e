"""Records laid out as rows and columns, whatever files they came from."""

import datetime
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from shaped_tf.records.formats.tables import Cells, Header, plain
from shaped_tf.records.record import Record, name_key

Columns = Mapping[str, Sequence[Any]]
"""Each new column's value for each record."""


class Table(NamedTuple):
    """Rows of equal length. A cell that is absent is None.

    Attributes:
        names: A column that had no name has "".
        header: That of the input, if it was a table.
    """

    names: list[str]
    rows: list[list[Any]]
    header: Header | None

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Table":
        """Gives each column its place where it first occurs."""
        keyed = [_by_column(record) for record in records]
        columns = list(dict.fromkeys(column for row in keyed for column in row))
        headers = (r.fields.header for r in records if isinstance(r.fields, Cells))
        names = [column if isinstance(column, str) else "" for column in columns]
        return cls(names, [[row.get(c) for c in columns] for row in keyed], next(headers, None))

    def extended(self, added: Columns) -> "Table":
        """Adds columns on the right."""
        values = zip(*added.values(), strict=True)
        rows = [[*row, *more] for row, more in zip(self.rows, values, strict=True)]
        return Table([*making_way(self.names, added), *added], rows, self.header)


def making_way(names: Sequence[str], added: Columns) -> list[str]:
    """Renames a column that has a new one's name as `input_NAME`."""
    taken = {*map(name_key, names), *added}

    def renamed(name: str) -> str:
        while name_key(name) in taken:
            name = f"input_{name}"
        return name

    return [renamed(name) if name_key(name) in added else name for name in names]


def as_string(cell: Any) -> str:
    """Writes a cell of any type. Half a character, which UTF-8 cannot hold, is escaped."""
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    value = plain(cell)
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    return value.encode(errors="backslashreplace").decode()


def _by_column(record: Record) -> Mapping[str | int, Any]:
    """Keys a record's cells by their column's name, or by its place if it has none."""
    if not isinstance(record.fields, Cells):
        return {name: value for name, value in record.fields.items()}  # noqa: C416
    names = dict(enumerate(record.fields.header.names))
    cells = {names.get(place) or place: cell for place, cell in enumerate(record.fields.cells)}
    return cells | {name: value for name, value in record.fields.items() if name not in cells}
