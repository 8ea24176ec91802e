"""Excel workbooks, in which text is never a formula."""

import datetime
import io
import math
import re
import warnings
from collections.abc import Sequence
from copy import copy
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.formats.tables import Cells, Header
from shaped_tf.records.record import Record
from shaped_tf.records.writing.table import Columns, Table, as_string, making_way

_MOST_ROWS, _MOST_CHARACTERS, _EXACT_BELOW = 2**20 - 32, 32_767, 10**15
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_HEADLINE_WIDTH = 70


def check_fits(records: Sequence[Record], table: Table) -> None:
    """Refuses what Excel would cut."""
    if len(records) > _MOST_ROWS:
        raise ShapedError(f"{records[_MOST_ROWS].where}: a sheet has no more rows. Write .csv.")
    for record, row in zip(records, table.rows, strict=True):
        if any(len(_escaped(cell)) > _MOST_CHARACTERS for cell in row):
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
    return _saved(book)


def extended(original: bytes, header: Header, records: Sequence[Record], added: Columns) -> bytes:
    """Adds columns to a copy of the workbook that `records` were read from."""
    with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
        book = openpyxl.load_workbook(io.BytesIO(original), data_only=True, keep_links=False)
    sheet = book[header.sheet]
    last = max(cell.column for cell in sheet._cells.values() if cell.value is not None)
    last = max([last, *(merged.max_col for merged in sheet.merged_cells.ranges)])
    renamed = making_way(header.names, added)
    for column, (old, name) in enumerate(zip(header.names, renamed, strict=True), 1):
        if name != old:
            _set(sheet.cell(header.number, column), name)
            for listed in (c for table in sheet.tables.values() for c in table.tableColumns):
                listed.name = name if listed.name == old else listed.name
    named = sheet.cell(header.number, next(i for i, name in enumerate(header.names, 1) if name))
    for column, (name, values) in enumerate(added.items(), last + 1):
        _set(sheet.cell(header.number, column), name)._style = copy(named._style)
        for record, value in zip(records, values, strict=True):
            if isinstance(record.fields, Cells):
                _set(sheet.cell(record.fields.number, column), value)
    sheet.column_dimensions[get_column_letter(last + 1)].width = _HEADLINE_WIDTH
    return _saved(book)


def _set(cell: Any, value: Any) -> Any:
    is_number = isinstance(value, int | float) and abs(value) < _EXACT_BELOW
    is_time = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    if (is_number and math.isfinite(value)) or (is_time and not getattr(value, "tzinfo", None)):
        cell.value = value
    elif text := _escaped(value):
        cell.value, cell.data_type = text, "s"
    return cell


def _escaped(value: Any) -> str:
    """Writes what XML cannot hold as Excel does."""
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_string(value))


def _saved(book: Any) -> bytes:
    book.save(content := io.BytesIO())
    return content.getvalue()
