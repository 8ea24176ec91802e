"""Parquet files."""

import io
from collections.abc import Iterator

from shaped_tf.common import extras
from shaped_tf.common.errors import ShapedError
from shaped_tf.records import files
from shaped_tf.records.formats import tables
from shaped_tf.records.record import MAX_RECORD_CHARACTERS, Fields, Row, too_long

_BATCH_ROWS = 64


def read(stream: io.BufferedReader, name: str, fields: Fields) -> Iterator[Row]:
    """Reads a few rows at a time, however large the file's row groups are."""
    with extras.needed("parquet", f"Reading {name}"):
        import pyarrow
        import pyarrow.parquet
    number = 0
    with files.seekable(stream) as file:
        try:
            table = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            for index in range(table.num_row_groups):
                group = table.metadata.row_group(index)
                if group.total_byte_size > 4 * MAX_RECORD_CHARACTERS * max(group.num_rows, 1):
                    raise too_long(f"{name}, row {number + 1}")
                for batch in table.iter_batches(_BATCH_ROWS, [index], use_threads=False):
                    for values in batch.to_pylist():
                        number += 1
                        yield Row(f"{name}, row {number}", tables.plain(values))
        except ShapedError:
            raise
        except (pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise ShapedError(f"Cannot read {name} as Parquet: {error}") from error
