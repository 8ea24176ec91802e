"""Parquet files."""

from collections.abc import Sequence
from typing import Any

import pyarrow
import pyarrow.parquet

from shaped_tf.records.writing.table import Columns, Table, as_string, making_way


def new(table: Table) -> bytes:
    """Gives each column the type of its values, or text if they have several."""
    names = [as_string(name) or f"column_{place}" for place, name in enumerate(table.names, 1)]
    columns = [_column([row[place] for row in table.rows]) for place in range(len(names))]
    return _saved(pyarrow.table(columns, names))


def extended(original: bytes, added: Columns) -> bytes:
    """Adds columns to a copy of a file, whose own keep their types."""
    table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(original)).read()
    if (names := making_way(table.column_names, added)) != table.column_names:
        table = table.rename_columns(names)
    for name, values in added.items():
        table = table.append_column(name, _column(values))
    return _saved(table)


def _column(values: Sequence[Any]) -> Any:
    try:
        column = pyarrow.array(values)
        _saved(pyarrow.table([column[:0]], ["trial"]))  # Parquet lacks some of Arrow's types.
    except (pyarrow.ArrowException, OverflowError, UnicodeError):
        return pyarrow.array([None if value is None else as_string(value) for value in values])
    return column


def _saved(table: Any) -> bytes:
    pyarrow.parquet.write_table(table, content := pyarrow.BufferOutputStream())
    return bytes(content.getvalue())
