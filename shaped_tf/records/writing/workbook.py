"""New Excel workbooks, in which text is never a formula."""

import datetime
import io
import math
import re
from collections.abc import Sequence
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.record import Record
from shaped_tf.records.writing.table import Table, as_string

_MOST_ROWS, _MOST_CHARACTERS, _EXACT_BELOW = 2**20 - 32, 32_767, 10**15
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_fits(records: Sequence[Record], table: Table) -> None:
    """Refuses what Excel would cut."""
    if len(records) > _MOST_ROWS:
        raise ShapedError(f"{records[_MOST_ROWS].where}: a sheet has no more rows. Write .csv.")
    for record, row in zip(records, table.rows, strict=True):
        if any(len(escaped(cell)) > _MOST_CHARACTERS for cell in row):
            raise ShapedError(
                f"{record.where}: a cell has more than Excel's {_MOST_CHARACTERS:,} characters. "
                "Write .csv, .parquet or .jsonl."
            )


def new(table: Table) -> bytes:
    """Makes a workbook of one sheet."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Headlines")
    for row in (*(table.header.above if table.header else ()), table.names, *table.rows):
        sheet.append([_set(WriteOnlyCell(sheet), value) for value in row])
    book.save(content := io.BytesIO())
    return content.getvalue()


def _set(cell: Any, value: Any) -> Any:
    is_number = isinstance(value, int | float) and abs(value) < _EXACT_BELOW
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    if (is_number and math.isfinite(value)) or (is_time and not getattr(value, "tzinfo", None)):
        cell.value = value
    elif text := escaped(value):
        cell.value, cell.data_type = text, "s"
    return cell


def escaped(value: Any) -> str:
    """Writes what XML cannot hold as Excel does."""
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_string(value))
