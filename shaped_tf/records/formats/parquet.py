"""Parquet files."""

import io
from collections.abc import Iterator
from typing import Any

from shaped_tf.common import extras
from shaped_tf.common.errors import ShapedError
from shaped_tf.records import files
from shaped_tf.records.formats import tables
from shaped_tf.records.record import MAX_RECORD_CHARACTERS, Fields, Row, too_long

MAX_RATIO = 200
"""How many times its size on disk anything over `_SMALL` bytes may grow to."""

_SMALL = 2**25
_BATCH_ROWS = 64
_BYTES_A_VALUE = 8


def read(stream: io.BufferedReader, name: str, fields: Fields) -> Iterator[Row]:
    """Reads a few rows at a time, however large the file's row groups are."""
    with extras.needed("parquet", f"Reading {name}"):
        import pyarrow
        import pyarrow.parquet
    number = 0
    with files.seekable(stream) as file:
        limit = max(MAX_RATIO * file.seek(0, io.SEEK_END), _SMALL)
        try:
            metadata = pyarrow.parquet.read_metadata(file)
            _check(metadata, name, limit)
            # Left in its dictionary, a long text that many rows share is held once.
            leaves = range(metadata.num_columns)
            texts = [i for i in leaves if metadata.schema.column(i).physical_type == "BYTE_ARRAY"]
            table = pyarrow.parquet.ParquetFile(
                file,
                metadata=metadata,
                read_dictionary=texts,
                buffer_size=2**20,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # Nanoseconds reach only to the year 2262.
            )
            for index in range(table.num_row_groups):
                for batch in table.iter_batches(_BATCH_ROWS, [index], use_threads=False):
                    if sum(map(_expanded_size, batch.columns)) > limit:
                        raise _too_large(f"{name}, row {number + 1}", limit)
                    columns = [_values(_in_microseconds(column)) for column in batch.columns]
                    for cells in zip(*columns, strict=True):
                        number += 1
                        values = dict(zip(batch.schema.names, cells, strict=True))
                        yield Row(f"{name}, row {number}", tables.plain(values))
        except ShapedError:
            raise
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise ShapedError(f"Cannot read {name} as Parquet: {error}") from error


def _check(metadata: Any, name: str, limit: int) -> None:
    """Refuses a file by what it says of itself."""
    first_row, values = 1, 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        where = f"{name}, row {first_row}"
        if group.total_byte_size > 4 * MAX_RECORD_CHARACTERS * max(group.num_rows, 1):
            raise too_long(where)
        values += max((group.column(i).num_values for i in range(group.num_columns)), default=0)
        if max(group.total_byte_size, _BYTES_A_VALUE * values) > limit:
            raise _too_large(where, limit)
        first_row += group.num_rows


def _too_large(where: str, limit: int) -> ShapedError:
    return ShapedError(
        f"{where}: the data decompresses to over {limit:,} bytes, which is too much for so small "
        "a file. Look for a huge cell, or save the file as CSV."
    )


def _expanded_size(column: Any) -> int:
    """Counts the bytes that a column's texts take once each row has its own."""
    import pyarrow
    import pyarrow.compute

    if pyarrow.types.is_dictionary(column.type):
        lengths = pyarrow.compute.binary_length(column.dictionary.cast(pyarrow.large_binary()))
        return int(pyarrow.compute.sum(lengths.take(column.indices)).as_py() or 0)
    if pyarrow.types.is_struct(column.type):
        return sum(map(_expanded_size, column.flatten()))
    return _expanded_size(column.values) if hasattr(column, "values") else 0


def _values(column: Any) -> list[Any]:
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        return [_value(cell) for cell in column]


def _value(cell: Any) -> Any:
    """Gives as text a time that Python's types cannot hold, such as a database's `infinity`."""
    import numpy as np
    import pyarrow

    try:
        return cell.as_py()
    except (OverflowError, ValueError):
        if pyarrow.types.is_struct(cell.type):
            return {name: _value(cell[name]) for name in cell}
        if pyarrow.types.is_nested(cell.type):
            return [_value(inner) for inner in cell.values]
        if not pyarrow.types.is_temporal(cell.type):
            raise
    is_moment = pyarrow.types.is_timestamp(cell.type) or pyarrow.types.is_date(cell.type)
    kind: Any = np.datetime64 if is_moment else np.timedelta64
    return str(kind(cell.value, getattr(cell.type, "unit", "D")))


def _in_microseconds(column: Any) -> Any:
    """Rounds times to what Python's own types can hold."""
    kind = _coarser(column.type)
    return column if kind == column.type else column.cast(kind, safe=False)


def _coarser(kind: Any) -> Any:
    import pyarrow

    if pyarrow.types.is_struct(kind):
        return pyarrow.struct([field.with_type(_coarser(field.type)) for field in kind])
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(kind.value_field.with_type(_coarser(kind.value_type)))
    if getattr(kind, "unit", "") != "ns":
        return kind
    if pyarrow.types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.time64("us") if pyarrow.types.is_time(kind) else pyarrow.duration("us")
