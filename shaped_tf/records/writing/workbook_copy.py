"""Adding columns to the user's own workbook, inside the table or filter that holds its texts."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from openpyxl.utils import escape, get_column_letter, range_boundaries

from shaped_tf.common.errors import ShapedError
from shaped_tf.records.formats.tables import Cells, Header, made_up_name
from shaped_tf.records.record import Record, name_key
from shaped_tf.records.writing.table import Columns, making_way
from shaped_tf.records.writing.workbook import escaped
from shaped_tf.records.writing.workbook_parts import Element, Parts, children, descendants, like
from shaped_tf.records.writing.worksheet import Worksheet

_MOST_COLUMNS, _MOST_ROWS = 2**14, 2**20
_HEADLINE_WIDTH, _OTHER_WIDTH = 70, 16
_MAIN_PARTS = {".xlsx": b"spreadsheetml.sheet.main+xml", ".xlsm": b"sheet.macroEnabled.main+xml"}
"""Excel opens a workbook only under the suffix that goes with its content type."""
_LAST_COLUMN = re.compile(r"(?<=:)(\$?)[A-Z]+(?=\$?\d*$)")


class _Range(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, element: Element) -> "_Range":
        left, top, right, bottom = range_boundaries(element.attrib["ref"])
        return cls(left or 1, top or 1, right or _MOST_COLUMNS, bottom or _MOST_ROWS)

    @property
    def columns(self) -> range:
        return range(self.left, self.right + 1)


def extended(
    original: bytes, name: str, suffix: str, records: Sequence[Record], added: Columns
) -> bytes:
    """Adds columns to a copy of the workbook that `records` were read from."""
    parts = Parts(original)
    types = parts.archive.read("[Content_Types].xml")
    if _MAIN_PARTS[suffix] not in types:
        own = next((other for other, main in _MAIN_PARTS.items() if main in types), ".csv")
        raise ShapedError(f"{name} is a kind of workbook that {suffix} cannot keep. Write {own}.")
    rows = [record.fields if isinstance(record.fields, Cells) else None for record in records]
    if (first := next((row for row in rows if row is not None), None)) is None:
        return original
    try:
        editor = _Editor(parts, first.header, f"{name}, sheet {first.header.sheet!r}")
        editor.add([0 if row is None else row.number for row in rows], added)
    except ShapedError:
        raise
    except (KeyError, ValueError, ExpatError) as error:
        raise ShapedError(f"Cannot copy {name}, as it is damaged: {error}. Write .csv.") from error
    return parts.saved()


class _Editor:
    """Edits the sheet that has a header, and the tables and filters round its texts."""

    def __init__(self, parts: Parts, header: Header, where: str) -> None:
        self._parts, self._header, self._where = parts, header, where
        (book_path,) = parts.related("", "officeDocument").values()
        self._book = parts.edit(book_path)
        listed = descendants(children(self._book, "sheets")[0], "sheet")
        self._index = [sheet.get("name") for sheet in listed].index(header.sheet)
        (link,) = (v for key, v in listed[self._index].items() if key.endswith(":id"))
        path = parts.related(book_path, "worksheet")[link]
        self._sheet = Worksheet(root := parts.edit(path))

        tables = [parts.edit(table) for table in parts.related(path, "table").values()]
        filters = children(root, "autoFilter")
        pivots = [parts.read(pivot) for pivot in parts.related(path, "pivotTable").values()]
        self._tables = list(filter(self._holds_texts, tables))
        self._sorted = [*self._tables, *filter(self._holds_texts, filters)]
        others = [
            *(each for each in (*tables, *filters) if each not in self._sorted),
            *(place for pivot in pivots for place in children(pivot, "location")),
            *descendants(root, "mergeCell"),
            *(formula for formula in descendants(root, "f") if formula.get("t") == "array"),
        ]
        self._blocks = [b for b in others if b.get("ref") and _Range.of(b).bottom >= header.number]

    def add(self, numbers: Sequence[int], added: Columns) -> None:
        """Adds columns, given the number of each record's row."""
        header, sheet = self._header, self._sheet
        named = [column for column, name in enumerate(header.names, 1) if name]
        end = max((_Range.of(each).right for each in self._sorted), default=named[-1])
        filled = sheet.filled_columns(header.number)
        start = self._find_room(end, len(added), filled)
        last = start + len(added) - 1
        self._rename(added)

        totals = {_Range.of(t).bottom for t in self._tables if int(t.get("totalsRowCount", 0))}
        for column, (name, values) in enumerate(added.items(), start):
            is_headline = name.startswith(("headline", "suggestion"))
            sheet.show_column(column, _HEADLINE_WIDTH if is_headline else _OTHER_WIDTH)
            for number, value in zip(numbers, values, strict=True):
                if number not in totals:
                    sheet.put(number, column, value)
            self._put_name(header.number, column, name)
        for column in set(range(end + 1, start)) - filled:  # Sorting stops at an empty column.
            self._put_name(header.number, column, made_up_name(column, header.names))

        names = dict(enumerate(making_way(header.names, added), 1)) | dict(enumerate(added, start))
        for table in self._tables:
            self._add_to_table(table, names, last)
        self._widen_ranges(last)

    def _holds_texts(self, element: Element) -> bool:
        if not element.get("ref"):
            return False
        cells = _Range.of(element)
        return self._header.source_column in cells.columns and cells.bottom >= self._header.number

    def _refusal(self, cause: str, remedy: str) -> ShapedError:
        return ShapedError(f"{self._where}: {cause}. {remedy}, or write .csv.")

    def _find_room(self, end: int, count: int, filled: set[int]) -> int:
        """Finds the first of `count` empty columns after `end`. Nothing that is there moves."""
        taken = filled.union(*(_Range.of(block).columns for block in self._blocks))
        start = next(c for c in itertools.count(end + 1) if taken.isdisjoint(range(c, c + count)))
        if start + count - 1 > _MOST_COLUMNS:
            raise self._refusal("there is no room for more columns", "Delete some")
        narrowest = min((_Range.of(each).right for each in self._sorted), default=start)
        for block in self._blocks:
            if any(narrowest < column < start for column in _Range.of(block).columns):
                cause = f"{block.get('ref')} is in the way of the table's new columns"
                raise self._refusal(cause, f"Insert {count} empty columns after the table")
        return start

    def _put_name(self, row: int, column: int, name: str) -> None:
        if children(self._sheet.cell(row, column), "f"):
            cell = f"{get_column_letter(column)}{row}"
            raise self._refusal(f"the formula in {cell} would be lost", "Put a name there")
        model = self._sheet.cell(row, column)
        model = model if len(model) else self._sheet.cell(row, self._header.source_column)
        self._sheet.put(row, column, name, model.get("s", "0"))

    def _rename(self, added: Columns) -> None:
        """Renames the columns that have a new one's name."""
        old_names = self._header.names
        for column, (old, new) in enumerate(
            zip(old_names, making_way(old_names, added), strict=True), 1
        ):
            if new == old:
                continue
            self._put_name(self._header.number, column, new)
            for table in self._tables:
                cells = _Range.of(table)
                if column in cells.columns and int(table.get("headerRowCount", 1)):
                    listed = descendants(table, "tableColumn")[column - cells.left]
                    self._check_unused(listed.attrib["name"])
                    listed.set("name", escaped(new))
                    self._put_name(cells.top, column, new)

    def _check_unused(self, name: str) -> None:
        """Refuses to rename a table's column that formulas use. They would get the new one."""
        use = re.compile(rf"[\w@\[,:]\[{re.escape(name)}\]".encode(), re.IGNORECASE)
        archive = self._parts.archive
        paths = (p for p in archive.namelist() if p.endswith(".xml") and "sharedStrings" not in p)
        if any(use.search(archive.read(path)) for path in paths):
            cause = f"formulas use the column {name!r}, and a new column needs that name"
            raise self._refusal(cause, "Rename it")

    def _add_to_table(self, table: Element, names: dict[int, str], last: int) -> None:
        """Lists more columns in a table. Excel needs each to have its header's text as a name."""
        if table.get("tableType", "worksheet") != "worksheet":
            cause = "a query fills the table, and refreshing it would part headlines from texts"
            raise self._refusal(cause, "Convert the table to a range")
        cells, (listing,) = _Range.of(table), children(table, "tableColumns")
        for column in range(cells.right + 1, last + 1):
            taken = [escape.unescape(listed.attrib["name"]) for listed in listing]
            name = names.get(column) or made_up_name(column, names.values())
            if name_key(name) in map(name_key, taken):
                raise self._refusal(f"the table would have two columns {name!r}", "Rename one")
            number = max(int(listed.attrib["id"]) for listed in listing) + 1
            listing.append(like(listing, "tableColumn", id=number, name=escaped(name)))
            if int(table.get("headerRowCount", 1)):
                self._put_name(cells.top, column, name)
        listing.set("count", str(len(listing)))

    def _widen_ranges(self, last: int) -> None:
        """Has everything that sorts or filters the texts reach to the column `last`."""

        def widened(reference: str) -> str:
            reference = reference if ":" in reference else f"{reference}:{reference.split('!')[-1]}"
            return _LAST_COLUMN.sub(rf"\g<1>{get_column_letter(last)}", reference)

        roots = [self._sheet.root, *self._tables]
        inner = [each for root in roots for each in descendants(root, "autoFilter", "sortState")]
        ranges = [*self._tables, *filter(self._holds_texts, inner)]
        for element in [*ranges, *children(self._sheet.root, "dimension")]:
            if _Range.of(element).right < last:
                element.set("ref", widened(element.attrib["ref"]))
        if self._sorted != self._tables:  # The sheet's own filter also has a hidden name.
            for defined in descendants(self._book, "definedName"):
                is_filter = defined.get("name") == "_xlnm._FilterDatabase"
                if is_filter and defined.get("localSheetId") == str(self._index):
                    defined.text = widened(defined.text or "")
