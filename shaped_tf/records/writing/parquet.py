"""Parquet files."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow
import pyarrow.parquet

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.formats.tables import made_up_name
from shaped_tf.records.record import Record
from shaped_tf.records.writing.table import Columns, Table, as_string, making_way

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_TYPES = {"string": "string", "double": "double", "bool": "boolean"}
_OTHER_SCHEMAS = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
"""Readers that find one of these see only the columns that it lists."""


def new(table: Table) -> bytes:
    """Gives each column the type of its values, or text if they have several."""
    numbered = enumerate(table.names, 1)
    names = [as_string(name) or made_up_name(place, table.names) for place, name in numbered]
    columns = [_column([row[place] for row in table.rows]) for place in range(len(names))]
    return _saved(pyarrow.table(columns, names))


def extended(
    originals: Sequence[bytes], paths: Sequence[str], records: Sequence[Record], added: Columns
) -> bytes:
    """Joins the files that `records` were read from, and adds columns. Theirs keep their types."""
    try:
        table, as_int96 = _read(originals)
        metadata = dict(table.schema.metadata or {})
        renamed = dict(zip(table.column_names, making_way(table.column_names, added), strict=True))
        # Folders such as `style=wire` give columns that the files lack.
        from_folders = list({n: 0 for record in records for n in record.fields if n not in renamed})
        more = {
            new_name: [record.fields.get(name) for record in records]
            for name, new_name in zip(from_folders, making_way(from_folders, added), strict=True)
        }
        table = table.rename_columns([renamed[name] for name in table.column_names])
        for name, values in {**more, **added}.items():
            table = table.append_column(name, _column(values))
        metadata = _up_to_date(metadata, renamed, table.schema)
        return _saved(table.replace_schema_metadata(metadata), as_int96)
    except (pyarrow.ArrowException, ValueError) as error:
        which = paths[0] + (" and the other inputs" if len(paths) > 1 else "")
        raise ShapedError(
            f"{which}: the columns cannot keep their types in one Parquet file ({error}). "
            "Write .jsonl or .csv."
        ) from error


def _joined(originals: Sequence[bytes], int96_unit: str) -> Any:
    readers = map(pyarrow.BufferReader, originals)
    files = (
        pyarrow.parquet.ParquetFile(r, coerce_int96_timestamp_unit=int96_unit) for r in readers
    )
    return pyarrow.concat_tables([file.read() for file in files], promote_options="permissive")


def _read(originals: Sequence[bytes]) -> tuple[Any, bool]:
    """Gives the files as one table, and whether to write its times as INT96, as Spark and Hive do.

    Arrow writes either all times as INT96 or none. Beside others, those become times in UTC, which
    is what Spark takes them for.
    """
    table = _joined(originals, "us")
    files = (pyarrow.parquet.read_metadata(pyarrow.BufferReader(each)) for each in originals)
    leaves = [leaf for file in files for leaf in file.schema]
    old = {leaf.path for leaf in leaves if leaf.physical_type == "INT96"}
    if not old:
        return table, False
    is_mixed = any(leaf.logical_type.type == "TIMESTAMP" for leaf in leaves)
    if is_mixed and not old <= set(table.column_names):
        raise ValueError("they mix two kinds of time, one of them nested")
    in_nanoseconds = _joined(originals, "ns")  # Exact, but wrong outside the years 1677 to 2262.
    for place, field in enumerate(table.schema):
        column = table.column(place)
        if is_mixed and field.name in old:
            column = column.cast(pyarrow.timestamp("us", "UTC"))
        elif not is_mixed and _fits(column, in_nanoseconds.field(place).type):
            column = in_nanoseconds.column(place)
        table = table.set_column(place, field.with_type(column.type), column)
    return table, not is_mixed


def _fits(column: Any, kind: Any) -> bool:
    try:
        column.cast(kind)
    except pyarrow.ArrowException:
        return False
    return True


def _up_to_date(
    metadata: Mapping[bytes, bytes], renamed: Mapping[str, str], schema: Any
) -> dict[bytes, bytes]:
    """Brings the schemas that Spark and pandas keep in a file into line with its columns."""
    kept = {key: value for key, value in metadata.items() if key not in _OTHER_SCHEMAS}
    if _SPARK_SCHEMA in kept:
        spark = json.loads(kept.pop(_SPARK_SCHEMA))
        listed = {renamed.get(field["name"]): field for field in spark["fields"]}
        for field in schema:
            if field.name not in renamed.values():
                kind = _SPARK_TYPES[str(field.type)]
                listed[field.name] = {"type": kind, "nullable": True, "metadata": {}}
        if listed.keys() == set(schema.names):  # If not, Spark does better to work it out.
            spark["fields"] = [{**field, "name": name} for name, field in listed.items()]
            kept[_SPARK_SCHEMA] = json.dumps(spark).encode()
    if b"pandas" in kept:
        pandas = json.loads(kept[b"pandas"])
        for column in pandas["columns"]:
            for key in column.keys() & {"name", "field_name"}:
                column[key] = renamed.get(column[key], column[key])
        indexes = pandas["index_columns"]
        pandas["index_columns"] = [renamed.get(i, i) if isinstance(i, str) else i for i in indexes]
        kept[b"pandas"] = json.dumps(pandas).encode()
    return kept


def _column(values: Sequence[Any]) -> Any:
    try:
        column = pyarrow.array(values)
        _saved(pyarrow.table([column[:0]], ["trial"]))  # Parquet lacks some of Arrow's types.
    except (pyarrow.ArrowException, OverflowError, UnicodeError):
        return pyarrow.array([None if value is None else as_string(value) for value in values])
    # Spark has no type for a column that holds nothing.
    return column.cast(pyarrow.string()) if pyarrow.types.is_null(column.type) else column


def _saved(table: Any, as_int96: bool = False) -> bytes:
    content = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(table, content, use_deprecated_int96_timestamps=as_int96)
    return bytes(content.getvalue())
