"""Reads and writes a dataset as a spreadsheet."""

import io
import re
from collections.abc import Collection, Mapping
from typing import Any

from ...common.errors import UserError
from ...services.files.cells import MAX_XLSX_CELL_LENGTH, xlsx_text, xlsx_value
from ...services.reading.formatting.shown import CellText
from ...services.reading.grid.header import header_at, known_names
from ...services.reading.sheets.sheet import Sheet, Workbook
from .table import Dataset, from_lines

_MAX_UNPACKED_BYTES = 1_000_000_000
_OURS = "promptblocks"


def read_workbook(name: str, content: bytes, hints: Collection[str]) -> Dataset:
    from ...services.reading.containers import read_container

    if not isinstance(book := read_container(name, content, _MAX_UNPACKED_BYTES), Workbook):
        raise UserError(f"{name} is not a spreadsheet.")
    sheets = sorted((sheet for sheet in book.sheets if sheet.cells), key=lambda sheet: not sheet.is_active)
    if not sheets:
        raise UserError(f"{name} is empty.")
    sheet = next((sheet for sheet in sheets if not sheets[1:] or _is_known(name, sheet, hints)), sheets[0])
    lines, spans = sheet.grid(name)
    for line in lines:
        line.cells[:] = map(_unmistakable, line.cells)
    dataset = from_lines(name, lines, hints, spans)
    dataset.notices += sheet.notices(name)
    if sheets[1:]:
        dataset.notices.append(
            f"{name}: the sheet '{sheet.title}' is read. For another, save the file with that one open."
        )
    dataset.partial |= (book.author, len(book.sheets)) != (_OURS, 1)
    return dataset


def _is_known(name: str, sheet: Sheet, hints: Collection[str]) -> bool:
    rows = [line.cells for line in sheet.grid(name)[0]]
    return known_names(rows[header_at(rows, hints)], hints) > 0


def _unmistakable(cell: str) -> str:
    """Return the cell, with a date that is shown in digits alone, such as 1/3/26, written as 2026-03-01."""
    return CellText.of(cell.iso, cell.value) if isinstance(cell, CellText) and cell.iso else cell


def write_workbook(sheets: Mapping[str, Dataset]) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    tables = {
        title: [
            list(map(xlsx_text, dataset.columns)),
            *([xlsx_value(row.get(name)) for name in dataset.columns] for row in dataset.rows),
        ]
        for title, dataset in sheets.items()
    }
    for number, values in (each for table in tables.values() for each in enumerate(table)):
        if any(isinstance(value, str) and len(value) > MAX_XLSX_CELL_LENGTH for value in values):
            raise UserError(
                f"Row {number} has a cell longer than the {MAX_XLSX_CELL_LENGTH:,} characters that xlsx holds. "
                "Write a .csv or .jsonl file instead."
            )
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = _OURS

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        made = WriteOnlyCell(sheet, value)
        made.data_type = "s"  # Text that starts with = would otherwise be a formula.
        return made

    for title, table in tables.items():
        sheet = book.create_sheet(re.sub(r"[\\/?*:\[\]']", " ", title)[:28])
        sheet.freeze_panes = "A2"
        for number, values in enumerate(zip(*table[:100], strict=True), 1):
            widest = max(len(str(value or "")) for value in values)
            sheet.column_dimensions[get_column_letter(number)].width = min(max(widest, 10) + 2, 50)
        for values in table:
            sheet.append([cell(value) for value in values])
    book.save(written := io.BytesIO())
    return written.getvalue()
