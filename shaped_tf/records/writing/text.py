"""CSV and TSV, for a spreadsheet to open."""

import codecs
import csv
import re
from typing import IO, Any

from shaped_tf.records.writing.table import Table, as_string

_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?%?|-")


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from taking a cell of CSV for a formula."""
    is_formula = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def write(file: IO[bytes], table: Table, tabs: bool) -> None:
    """Writes UTF-8 with the mark by which Excel knows it. CSV keeps the input's semicolons."""
    delimiter = ";" if table.header and table.header.delimiter == ";" else ","
    # Quoted, so that a spreadsheet that splits at another mark starts no cell inside one.
    writer = csv.writer(
        codecs.getwriter("utf-8-sig")(file),
        delimiter="\t" if tabs else delimiter,
        quoting=csv.QUOTE_MINIMAL if tabs else csv.QUOTE_ALL,
    )
    for row in (*(table.header.above if table.header else ()), table.names, *table.rows):
        writer.writerow(map(_cell, row))


def _cell(value: Any) -> str:
    text = as_string(value)
    return text if _NUMBER.fullmatch(text) else as_text(text)
