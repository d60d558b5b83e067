"""Reads and writes a table on a sheet of an xlsx file.

The sheet's XML is edited in place. A library that loads and saves the workbook would drop what it does not know, such
as shapes, slicers and the saved results of formulas.
"""

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ..reading.containers import read_container
from ..reading.grid.header import HEADER_WITHIN, header_at
from ..reading.package import Element, child, tag
from ..reading.sheets.sheet import Sheet, Workbook, address
from .cells import MAX_XLSX_CELL_LENGTH, Row, read_value, xlsx_text, xlsx_value
from .table import MAX_TABLE_BYTES, LoadedTable
from .xlsx_parts import XlsxParts, blank_workbook, column_of, new_element

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_END_OF_ROWS = "promptblocks: end of rows"


class XlsxTable(LoadedTable):
    def __init__(self, path: Path, title: str, hints: Collection[str]) -> None:
        super().__init__(path)
        content = read_bytes(path, MAX_TABLE_BYTES) if path.exists() else b""
        content = content or blank_workbook(title)
        if not content.startswith(b"PK") or not isinstance(book := read_container(path.name, content), Workbook):
            raise UserError(f"{path.name} is not an xlsx file that can be added to.")
        self._parts = XlsxParts(path.name, content)
        title = title or (book.sheets[0].title if book.sheets else "")
        sheet = next((each for each in book.sheets if each.title.casefold() == title.casefold()), Sheet(title))
        self._part = self._parts.sheet(sheet)
        self._root = self._parts.xml(self._part)
        self._data = self._root.find("{*}sheetData")
        self._elements: dict[int, Element] = {}
        self._number_rows()
        self._read(sheet, hints)
        # This is the sheet's XML before and after the place where rows are added. An edit above there outdates it.
        self._around: tuple[bytearray, bytes] | None = None
        self._added: list[Element] = []

    def _number_rows(self) -> None:
        """Give every row and cell its address. A file may leave them out, and they then follow from the order."""
        row = -1
        for element in self._data:
            row, column = int(element.get("r", row + 2)) - 1, -1
            element.set("r", str(row + 1))
            element.attrib.pop("spans", None)
            self._elements[row] = element
            for cell in element.iterfind("{*}c"):
                column = column_of(cell.get("r")) if cell.get("r") else column + 1
                cell.set("r", address(row, column))
        self._last_element = row
        if (dimension := child(self._root, "dimension")) is not None:
            self._root.remove(dimension)

    def _read(self, sheet: Sheet, hints: Collection[str]) -> None:
        numbers = sorted(sheet.cells)
        self._width = max((max(cells) + 1 for cells in sheet.cells.values()), default=0)
        first = range(numbers[0], numbers[0] + HEADER_WITHIN) if numbers else range(0)
        top = [[sheet.cells.get(row, {}).get(column, "") for column in range(self._width)] for row in first]
        self._header = first[header_at(top, hints)] if numbers else 0
        self._places_of_columns: dict[str, int] = {}
        for column, name in sorted(sheet.cells.get(self._header, {}).items()):
            self._places_of_columns.setdefault(str(name).strip(), column)
        self.columns = list(self._places_of_columns)
        # A row of nothing but formulas is either filled down in advance, or a row of totals.
        self._numbers = [row for row in numbers if row > self._header and self._has_typed_cell(row)]
        for row in self._numbers:
            cells = sheet.cells[row]
            self.rows.append({name: read_value(cells.get(at, "")) for name, at in self._places_of_columns.items()})

    def _has_typed_cell(self, row: int) -> bool:
        return any(len(cell) and child(cell, "f") is None for cell in self._elements.get(row, ()))

    def check(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if name := next((name for name, cell in row.items() if len(xlsx_text(cell)) > MAX_XLSX_CELL_LENGTH), None):
                raise UserError(
                    f"'{name}' is longer than the {MAX_XLSX_CELL_LENGTH:,} characters that a cell of xlsx holds. "
                    "Write a .csv or .jsonl file instead."
                )

    def _add_column(self, name: str) -> None:
        self.columns.append(name)
        self._places_of_columns[name], self._width = self._width, self._width + 1
        self._set_cells(self._header, {name: name}, as_text=True)

    def _write_row(self, place: int, cells: Row) -> None:
        if place == len(self._numbers):
            row = (self._numbers[-1] if self._numbers else self._header) + 1
            while self._has_formula(row, cells):
                row += 1
            self._numbers.append(row)
            self._parts.extend_tables(self._part, self._header, row)
        self._set_cells(self._numbers[place], cells)

    def _has_formula(self, row: int, names: Collection[str]) -> bool:
        ours = {address(row, self._places_of_columns[name]) for name in names}
        return any(cell.get("r") in ours and child(cell, "f") is not None for cell in self._elements.get(row, ()))

    def _set_cells(self, row: int, values: Row, *, as_text: bool = False) -> None:
        if row >= _MAX_ROWS or self._width > _MAX_COLUMNS:
            raise UserError(f"{self.path.name} is full: a sheet has {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns.")
        element = self._row_element(row)
        cells = {column_of(cell.get("r")): cell for cell in element.iterfind("{*}c")}
        for name, value in values.items():
            column = self._places_of_columns[name]
            if column not in cells:
                cells[column] = new_element(element, "c", r=address(row, column))
            if child(cells[column], "f") is None:
                self._fill(cells[column], xlsx_text(value) if as_text else xlsx_value(value))
        element[:] = [*(cells[column] for column in sorted(cells)), *(each for each in element if tag(each) != "c")]

    def _row_element(self, row: int) -> Element:
        if row in self._elements:
            self._around = None
            return self._elements[row]
        element = self._elements[row] = new_element(self._data, "row", r=str(row + 1))
        if row > self._last_element:
            self._last_element = row
            self._added.append(element)
        else:
            self._elements[min(number for number in self._elements if number > row)].addprevious(element)
            self._around = None
        return element

    def _fill(self, cell: Element, value: Any) -> None:
        cell[:] = []
        cell.attrib.pop("t", None)
        if isinstance(value, date):
            cell.set("s", self._parts.date_style(cell.get("s")))
            value = self._parts.serial_number(value)
        elif style := cell.get("s"):
            cell.set("s", self._parts.without_date(style))
        if isinstance(value, str):
            cell.set("t", "inlineStr")
            text = new_element(new_element(cell, "is"), "t")
            text.text = value
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        elif value is not None:
            if isinstance(value, bool):
                cell.set("t", "b")
            new_element(cell, "v").text = repr(value + 0)

    def save(self) -> None:
        if self._around is None:
            self._data.append(mark := etree.Comment(_END_OF_ROWS))
            whole = etree.tostring(self._root, encoding="UTF-8", xml_declaration=True, standalone=True)
            self._data.remove(mark)
            before, _, after = whole.rpartition(f"<!--{_END_OF_ROWS}-->".encode())
            self._around = (bytearray(before), after)
        else:
            for element in self._added:
                # The sheet's root declares the namespaces already.
                start, end, rest = etree.tostring(element, encoding="UTF-8").partition(b">")
                self._around[0].extend(re.sub(rb' xmlns(:\w+)?="[^"]*"', b"", start) + end + rest)
        self._added = []
        written = io.BytesIO(self._parts.archive_without(self._part))
        # Packing a large sheet anew for each row would take far longer than writing it.
        with zipfile.ZipFile(written, "a", zipfile.ZIP_STORED) as archive:
            archive.writestr(self._part, self._around[0] + self._around[1])
            for part in self._parts.tables_of(self._part):
                archive.writestr(part, etree.tostring(self._parts.xml(part), encoding="UTF-8", xml_declaration=True))
        write_atomically(self.path, written.getvalue())
