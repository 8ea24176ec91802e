"""Excel workbooks."""

import contextlib
import dataclasses
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from shaped_tf.common import extras
from shaped_tf.common.errors import ShapedError
from shaped_tf.records import columns, files
from shaped_tf.records.formats import tables
from shaped_tf.records.record import BadRecord, Fields, Row, UnsavedFormula, name_key

MAX_BYTES = 2**30
"""The most that a workbook may decompress to."""

MAX_RATIO = 200
"""How many times its compressed size a workbook of over `_SMALL` bytes may decompress to."""

_SMALL = 2**25
_MAX_ROWS = 2**20  # Excel's own limit.
_READ_PART = re.compile(r"worksheets/|sharedStrings|styles|workbook|Content_Types")
_MAX_ROW_TAGS = 8 * 2**14  # Excel has 16,384 columns, and a cell has a few tags.
_MAX_STRING_TAGS = 2**23
_MAX_OTHER_TAGS = 2**19
_DIGIT_PATTERN = re.compile(r"0[0 -]*0")
"""A number format for codes, such as 00000 or 000-00-0000."""


def read(stream: io.BufferedReader, name: str, fields: Fields) -> Iterator[Row | BadRecord]:
    """Reads the one sheet that holds records. A formula gives the value that was last saved."""
    with files.seekable(stream) as file, _explained(name):
        _check(zipfile.ZipFile(file), name)
        with extras.needed("xlsx", f"Reading {name}"):
            import defusedxml  # noqa: F401  With it, openpyxl refuses XML entities.
            import openpyxl  # noqa: F401
        with contextlib.closing(_open(file, data_only=True)) as book:
            if not (table := _find_table(book.worksheets, name, fields)):
                return
            sheet, header = table
            sources = columns.source_names(header.names, fields)
            column = header.names.index(sources[0]) + 1 if sources else 1
            header = dataclasses.replace(header, sheet=sheet.title, source_column=column)
            place = f"{name}, sheet {sheet.title!r}, row"
            rows = _rows_under(_cells(sheet, file), header, place)
            for row in tables.name_cells(rows, header, f"{place} {header.number}"):
                if isinstance(row.values, tables.Cells):
                    row.values.number = int(row.where.removeprefix(place))
                yield row


def _open(file: IO[bytes], data_only: bool) -> Any:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about styles and charts.
        return openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)


@contextlib.contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (ShapedError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes it raise.
        cause = error.__cause__ or error
        raise ShapedError(f"Cannot read {name} as a workbook: {cause}.") from error


def _check(archive: zipfile.ZipFile, name: str) -> None:
    if not any(part.startswith("xl/") for part in archive.namelist()):
        raise ShapedError(f"{name} is a zip file, but not .xlsx. Unpack it, or save it as .xlsx.")
    # `zipfile` reads no more of a part than the size that is declared here.
    packed = sum(part.compress_size for part in archive.infolist())
    limit = min(max(MAX_RATIO * packed, _SMALL), MAX_BYTES)
    if sum(part.file_size for part in archive.infolist()) > limit:
        raise ShapedError(f"{name} decompresses to over {limit:,} bytes. Save it as CSV.")
    for part in archive.namelist():
        if _READ_PART.search(part):
            _check_tags(archive, part, name)


def _check_tags(archive: zipfile.ZipFile, part: str, name: str) -> None:
    """Counts the tags that openpyxl would hold at once: those of a row, or else of a whole part."""
    is_sheet = "worksheets/" in part
    limit = _MAX_STRING_TAGS if "sharedStrings" in part else _MAX_OTHER_TAGS
    held = 0
    with archive.open(part) as file:
        while block := file.read(2**16):
            has_row = is_sheet and (b"<row" in block or b":row" in block)
            held = block.count(b"<") + (0 if has_row else held)
            if is_sheet and held > _MAX_ROW_TAGS:
                raise ShapedError(f"{name}: a row of {part} is wider than Excel allows.")
            if held > limit:
                raise ShapedError(f"{name}: its {part} has over {limit:,} tags. Save it as CSV.")


def _find_table(sheets: list[Any], name: str, fields: Fields) -> tuple[Any, tables.Header] | None:
    if fields.sheet:
        chosen = [sheet for sheet in sheets if name_key(sheet.title) == name_key(fields.sheet)]
        if not chosen:
            raise ShapedError(f"{name}: no sheet {fields.sheet!r} among {_titles(sheets)}.")
    else:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    found = []
    for sheet in chosen:
        sheet.reset_dimensions()  # Some writers declare too small a range.
        head = itertools.islice(sheet.iter_rows(), tables.HEADER_SEARCH_ROWS)
        texts = [["" if cell.value is None else str(_value(cell)) for cell in row] for row in head]
        if header := tables.find_header(texts, fields):
            found.append((sheet, header))
    best = max(found, key=lambda table: table[1].rank, default=None)
    rivals = [sheet for sheet, header in found if best and header.known == best[1].known > 0]
    if len(rivals) > 1:
        raise ShapedError(f"{name}: sheets {_titles(rivals)} hold records. Pick one with --sheet.")
    return best


def _titles(sheets: Sequence[Any]) -> str:
    return ", ".join(repr(sheet.title) for sheet in sheets)


def _value(cell: Any) -> Any:
    from openpyxl.utils import escape

    if isinstance(cell.value, str):
        return escape.unescape(cell.value)  # Excel writes a carriage return as _x000D_.
    if type(cell.value) is int and cell.value >= 0:
        pattern = cell.number_format.replace("\\", "")
        if _DIGIT_PATTERN.fullmatch(pattern):
            return _as_code(cell.value, pattern)
    return cell.value


def _as_code(number: int, pattern: str) -> str:
    """Writes 123 as the sheet shows it, such as 00123."""
    digits = list(str(number).zfill(pattern.count("0")))
    backwards = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
    return "".join([*digits, *reversed(backwards)])


def _cells(sheet: Any, file: IO[bytes]) -> Iterator[list[Any]]:
    """Gives each row's values. A formula that has none stands for itself."""
    from openpyxl.cell.read_only import EMPTY_CELL

    placeholders = (None, 0) if _awaits_calculation(file) else (None,)
    formula_rows = enumerate(_formulas(file, sheet.title))  # Read only if a cell is in doubt.
    for index, row in enumerate(itertools.islice(sheet.iter_rows(), _MAX_ROWS)):
        values = [_value(cell) for cell in row]
        in_doubt = [
            place
            for place, cell in enumerate(row)
            if cell is not EMPTY_CELL and cell.data_type == "n" and cell.value in placeholders
        ]
        if in_doubt:
            formulas = next(found for at, found in formula_rows if at == index)
            for place in in_doubt:
                values[place] = formulas.get(place, values[place])
        yield values


def _awaits_calculation(file: IO[bytes]) -> bool:
    """Tells a workbook that a script wrote. XlsxWriter gives each formula the value 0."""
    archive = zipfile.ZipFile(file)
    parts = (part for part in archive.namelist() if part.endswith("workbook.xml"))
    return any(b'fullCalcOnLoad="1"' in archive.read(part) for part in parts)


def _formulas(file: IO[bytes], title: str) -> Iterator[dict[int, UnsavedFormula]]:
    """Gives each row's formulas by their place. openpyxl reads either those or their values."""
    with contextlib.closing(_open(file, data_only=False)) as book:
        (sheet := book[title]).reset_dimensions()
        for row in sheet.iter_rows():
            yield {
                place: UnsavedFormula(getattr(cell.value, "text", cell.value))  # That of an array.
                for place, cell in enumerate(row)
                if cell.data_type == "f"
            }


def _rows_under(
    rows: Iterator[list[Any]], header: tables.Header, place: str
) -> Iterator[tuple[str, list[Any]]]:
    """Pads rows to the header, and leaves off the empty cells that formatting adds at the ends."""
    width, last = len(header.names), header.number
    for number, cells in itertools.islice(enumerate(rows, 1), header.number, None):
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            yield from ((f"{place} {empty}", []) for empty in range(last + 1, number))
            yield f"{place} {number}", cells + [None] * (width - len(cells))
            last = number
