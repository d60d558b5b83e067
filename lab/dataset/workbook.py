"""A dataset in a spreadsheet."""

import io
import re
from collections.abc import Collection
from typing import Any

from ...common.errors import UserError
from ...common.text import well_formed
from ...flows.document.values import as_text
from ...services.reading.formatting.shown import Shown
from ...services.reading.grid.header import header_at, known_names
from ...services.reading.sheets.sheet import Sheet, Workbook
from .table import Dataset, from_lines

_MAX_UNPACKED_BYTES = 1_000_000_000
_MAX_CELL_LENGTH = 32_767
# How xlsx writes the characters that XML cannot hold.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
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
    """A date that is shown in digits alone, such as 1/3/26, is given as 2026-03-01."""
    return Shown.of(cell.iso, cell.value) if isinstance(cell, Shown) and cell.iso else cell


def write_workbook(dataset: Dataset) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    table = [dataset.columns, *([row.get(name) for name in dataset.columns] for row in dataset.rows)]
    for number, values in enumerate(table):
        if any(len(_escaped(value)) > _MAX_CELL_LENGTH for value in values):
            raise UserError(
                f"Row {number} has a cell longer than the {_MAX_CELL_LENGTH:,} characters that xlsx holds. "
                "Write a .csv or .jsonl file instead."
            )
    book = openpyxl.Workbook(write_only=True)
    book.properties.creator = _OURS
    sheet = book.create_sheet("Rows")

    def cell(value: Any) -> Any:
        if value is None or (type(value) in (int, float) and abs(value) < 1e15):
            return value
        made = WriteOnlyCell(sheet, _escaped(value))
        made.data_type = "s"  # or text that starts with = would be a formula
        return made

    for values in table:
        sheet.append([cell(value) for value in values])
    book.save(written := io.BytesIO())
    return written.getvalue()


def _escaped(value: Any) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", well_formed(as_text(value)))
