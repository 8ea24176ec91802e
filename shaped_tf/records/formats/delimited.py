"""CSV and TSV: finding the delimiter, and splitting rows."""

import collections
import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence

from shaped_tf.records import files
from shaped_tf.records.formats import tables
from shaped_tf.records.record import MAX_RECORD_CHARACTERS, BadRecord, Fields, Row

MAX_ROW_LINES = 10_000
_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 100
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
_Line = tuple[int, str]


def find_table(
    head: Sequence[str], fields: Fields, must_be_table: bool
) -> tuple[tables.Header, str] | None:
    """Finds the header and the delimiter in a file's first lines, unless they are plain text."""
    head = ["" if line.lower().lstrip('"').startswith("sep=") else line[:100_000] for line in head]
    found = [
        (header, delimiter)
        for delimiter in _DELIMITERS
        if (header := tables.find_header([_loose_cells(line, delimiter) for line in head], fields))
    ]
    if not found:
        return None
    header, delimiter = max(found, key=lambda table: table[0].rank)
    if must_be_table or _is_header_of_text_file(header, delimiter, head):
        return header, delimiter
    tabs = [line.strip().count("\t") for line in head if line.strip()]
    return found[0] if len(tabs) > 1 and min(tabs) == max(tabs) > 0 else None


def _loose_cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_header_of_text_file(header: tables.Header, delimiter: str, head: Sequence[str]) -> bool:
    """Tells a table saved as .txt from leads, one of which happens to hold a column's name."""
    if not header.known or header.filled < 2 or any(len(name) >= 32 for name in header.names):
        return False
    reads_as_prose = delimiter in ",;" and f"{delimiter} " in head[header.number - 1]
    return not reads_as_prose or (header.known > 1 and not any(" " in n for n in header.names))


def read(
    lines: Iterator[_Line], header: tables.Header, delimiter: str, name: str
) -> Iterator[Row | BadRecord]:
    """Reads the rows under `header`, given all of a file's lines with their numbers."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = itertools.islice(lines, header.number - 1, None)
    head = list(itertools.islice(lines, _SAMPLE_LINES))
    # A CSV file of one column shows no delimiter, so it passes for TSV.
    is_csv = delimiter != "\t" or (len(header.names) == 1 and files.suffix(name) == ".csv")
    quotes_wrap = is_csv or _wraps_cells_in_quotes("\n".join(line for _, line in head))
    body = itertools.chain(head[1:], lines)
    rows = _split(body, delimiter, len(header.names), name, quotes_wrap)
    header = dataclasses.replace(header, delimiter=delimiter)
    return tables.name_cells(rows, header, f"{name}, line {header.number}")


def _wraps_cells_in_quotes(head: str) -> bool:
    """Tells from the start of a TSV file whether its writer adds quotes that TSV does not need.

    R puts them round every text, even in the header, and Excel round every text with a comma.
    """
    if _QUOTED_CELL.search(head.partition("\n")[0]):
        return True
    quoted = [cell[1:-1] for cell in _QUOTED_CELL.findall(head)]
    bare = _QUOTED_CELL.sub("", head)
    if "," in bare or '"' in bare.rpartition("\n")[0]:  # The last line may end inside a cell.
        return False
    return sum("," in cell or '""' in cell for cell in quoted) > 1


def _split(
    lines: Iterator[_Line], delimiter: str, width: int, name: str, quotes_wrap: bool
) -> Iterator[tuple[str, list[str]] | BadRecord]:
    """Splits rows so that a stray quote spoils its own line, and swallows no others.

    Spreadsheets write TSV with CSV's quoting, and scripts with none. So a row of TSV is unquoted
    only if its quoting is well formed, and its lines are not whole rows by themselves.

    Args:
        quotes_wrap: Whether quotes round a cell that needs none are the writer's, not the text's.
    """
    unread: collections.deque[_Line] = collections.deque()

    def take() -> _Line | None:
        return unread.popleft() if unread else next(lines, None)

    for number, line in iter(take, None):
        where = f"{name}, line {number}"
        if '"' not in line:
            yield where, line.split(delimiter)
            continue
        held = [(number, line)]
        cells = _unquote(held, iter(take, None), delimiter)
        if delimiter == "\t" and (cells is None or _is_raw(held, cells, width, quotes_wrap)):
            unread.extendleft(reversed(held[1:]))
            yield where, line.split("\t")
        elif cells is None:
            unread.extendleft(reversed(held[1:]))
            detail = 'put the cell in double quotes, and write a quote inside it as ""'
            bad = BadRecord(where, "bad quoting", detail)
            bad.values = {"unread": line}
            yield bad
        else:
            yield where, cells


def _unquote(held: list[_Line], following: Iterator[_Line], delimiter: str) -> list[str] | None:
    """Parses the row that starts with `held`, and adds to it the lines that it takes."""

    def feed() -> Iterator[str]:
        yield held[0][1] + "\n"
        size = len(held[0][1])
        for line in itertools.islice(following, MAX_ROW_LINES - 1):
            held.append(line)
            size += len(line[1])
            if size > MAX_RECORD_CHARACTERS:
                return
            yield line[1] + "\n"

    padded = delimiter != "\t"
    try:
        return next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=padded, strict=True))
    except csv.Error:
        return None


def _is_raw(held: Sequence[_Line], cells: Sequence[str], width: int, quotes_wrap: bool) -> bool:
    whole = [line.count("\t") == width - 1 for _, line in held if line.strip()]
    if len(held) == 1:
        is_quotation = not quotes_wrap and '""' not in held[0][1]
        return whole[0] and (len(cells) != width or is_quotation)
    return len(cells) != width or (width > 1 and all(whole))
