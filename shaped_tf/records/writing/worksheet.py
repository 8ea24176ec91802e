"""The cells and columns of one sheet's XML."""

from typing import Any

from openpyxl.utils import coordinate_to_tuple, get_column_letter

from shaped_tf.records.writing.workbook import escaped
from shaped_tf.records.writing.workbook_parts import Element, children, like


class Worksheet:
    """Edits a sheet in place. Rows and columns count from 1."""

    def __init__(self, root: Element) -> None:
        self.root = root
        (self._data,) = children(root, "sheetData")
        self._rows: dict[int, Element] = {}
        self._cells: dict[int, dict[int, Element]] = {}
        number = 0
        for row in children(self._data, "row"):
            # A row or a cell need not say where it is, if it follows the last.
            number, column = int(float(row.get("r", number + 1))), 0
            self._rows[number], self._cells[number] = row, {}
            for cell in children(row, "c"):
                column = coordinate_to_tuple(cell.attrib["r"])[1] if cell.get("r") else column + 1
                self._cells[number][column] = cell

    def filled_columns(self, first_row: int) -> set[int]:
        """Finds the columns that hold something in a row or below it."""
        rows = (cells for number, cells in self._cells.items() if number >= first_row)
        return {column for cells in rows for column, cell in cells.items() if len(cell)}

    def cell(self, row: int, column: int) -> Element:
        """Gives a cell to look at, which is an empty one if the sheet has none there."""
        return self._cells.get(row, {}).get(column, Element("c"))

    def put(self, row: int, column: int, value: Any, style: str = "0") -> None:
        """Sets a cell to a number, a truth value or a text, which is never a formula."""
        if value is None or value == "" or row not in self._rows:
            return
        cell = like(self.root, "c", r=f"{get_column_letter(column)}{row}", s=style)
        if isinstance(value, int | float) and abs(value) < float("inf"):
            cell.set("t", "b" if isinstance(value, bool) else "n")
            cell.append(holder := like(cell, "v"))
            holder.text = str(int(value) if isinstance(value, bool) else value)
        else:
            cell.set("t", "inlineStr")
            cell.append(like(cell, "is"))
            cell[0].append(holder := like(cell, "t", **{"xml:space": "preserve"}))
            holder.text = escaped(value)
        cells = self._cells[row]
        cells[column] = cell
        self._rows[row][:] = [cells[place] for place in sorted(cells)]
        self._rows[row].attrib.pop("spans", None)  # An optional hint of which cells follow.

    def show_column(self, column: int, width: int) -> None:
        """Gives a column a width of its own, and takes it out of any span that hides it."""
        if not children(self.root, "cols"):
            self.root.insert(list(self.root).index(self._data), like(self.root, "cols"))
        listing = children(self.root, "cols")[0]
        spans = [like(listing, "col", min=column, max=column, width=width, customWidth=1)]
        for span in listing:
            low, high = int(span.attrib["min"]), int(span.attrib["max"])
            for first, last in ((low, min(high, column - 1)), (max(low, column + 1), high)):
                if first <= last:
                    spans.append(like(span, "col", **{**span.attrib, "min": first, "max": last}))
        listing[:] = sorted(spans, key=lambda span: int(span.attrib["min"]))
