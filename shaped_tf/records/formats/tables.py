"""What text tables and workbooks share: finding the header, and naming each row's cells."""

import dataclasses
import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from shaped_tf.common.errors import ShapedError
from shaped_tf.records import columns
from shaped_tf.records.record import BadRecord, Fields, Row, Values, name_key

HEADER_SEARCH_ROWS = 20


@dataclasses.dataclass(frozen=True)
class Header:
    """A table's column names, their row's number, and how many of them could have a role.

    Attributes:
        above: The rows before it that hold something, such as a title.
        delimiter: That of a text table.
        sheet: The title of a workbook's.
        source_column: The number of the column with a workbook's texts, from 1.
    """

    names: list[str]
    number: int
    known: int
    above: Sequence[Sequence[str]] = ()
    delimiter: str = ""
    sheet: str = ""
    source_column: int = 1

    @property
    def filled(self) -> int:
        """Counts the columns that have a name."""
        return sum(map(bool, self.names))

    @property
    def rank(self) -> tuple[int, int, int, int]:
        """Orders the candidates. Where no name is known, the widest row is the best guess."""
        width = min(self.filled, 2) if self.known else self.filled
        return self.known, width, -self.number, self.filled


class Cells(Values):
    """A table row's `plain` values by name, and what it takes to write the row out again.

    Attributes:
        cells: All of them, named or not, in their own types.
        number: The row's, in a workbook.
    """

    def __init__(self, header: Header, cells: Sequence[Any]) -> None:
        super().__init__(
            (name, cell if isinstance(cell, str) else plain(cell))
            for name, cell in zip(header.names, cells, strict=False)
            if name
        )
        self.header, self.cells, self.number = header, cells, 0

    def whole(self) -> Mapping[str, Any]:
        """Adds the filled cells that have no header, as `column_7` and the like."""
        values, names = dict(self), dict(enumerate(self.header.names, 1))
        for place, cell in enumerate(self.cells, 1):
            if not names.get(place) and _holds_something(cell):
                values[made_up_name(place, self.header.names)] = plain(cell)
        return values


def made_up_name(place: int, taken: Iterable[str]) -> str:
    """Names a column that has no header by its place, from 1."""
    name, keys = f"column_{place}", set(map(name_key, taken))
    while name in keys:
        name += "_"
    return name


def find_header(head: Sequence[Sequence[str]], fields: Fields) -> Header | None:
    """Finds the header among a table's first rows, past any title. Empty rows have none."""
    best, widest = None, 0
    for number, cells in enumerate(head, 1):
        names = [cell.strip() for cell in cells]
        header = Header(names, number, columns.count_known(names, fields))
        # A row with one cell such as "article", under another that is as wide, is data.
        is_data = header.known == 1 and header.filled <= widest and (widest > 1 or number > 5)
        if header.filled and not is_data and (not best or header.rank > best.rank):
            best = header
        widest = max(widest, header.filled)
    if not best:
        return None
    return dataclasses.replace(best, above=[row for row in head[: best.number - 1] if any(row)])


def name_cells(
    rows: Iterable[tuple[str, Sequence[Any]] | BadRecord], header: Header, where: str
) -> Iterator[Row | BadRecord]:
    """Names the cells of the rows under a header, which is at `where`."""
    keys = [name_key(name) for name in header.names]
    seen: set[str] = set()
    for key in filter(None, keys):
        if key in seen:
            raise ShapedError(f"{where}: two columns are named {key!r}.")
        seen.add(key)
    named = [(i, name) for i, name in enumerate(header.names) if name]
    for row in rows:
        if isinstance(row, BadRecord):
            yield row
            continue
        place, cells = row
        if not any(map(_holds_something, cells)):
            yield Row(place, {})
        elif header.sheet and not any(map(_holds_something, cells[: len(keys)])):
            (remark := Cells(header, cells)).clear()  # A blank row, with a remark beside it.
            yield Row(place, remark)
        elif not header.sheet and (
            len(cells) <= named[-1][0] or any(map(_holds_something, cells[len(keys) :]))
        ):
            detail = (
                f"{len(cells)} cells, but the header has {len(keys)}; "
                "a cell that holds the delimiter or a line break needs double quotes"
            )
            bad = BadRecord(place, "wrong number of cells", detail)
            bad.values = Cells(header, cells)
            yield bad
        elif any(name_key(str(cells[i])) != keys[i] for i, _ in named):  # Joined files repeat it.
            yield Row(place, Cells(header, cells))


def _holds_something(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def plain(value: Any) -> Any:
    """Turns a typed cell into what JSON could hold."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)
