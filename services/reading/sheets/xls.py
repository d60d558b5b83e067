"""Reads Excel's old xls."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ..contents import Omissions, locked
from ..formatting.codes import BUILT_IN
from ..formatting.shown import shown_number, shown_text
from ..grid.table import MergedCells
from ..symbols import as_drawn
from ..text_runs import LOWERED, RAISED, TextRun, with_link, written
from .sheet import Sheet, Workbook, address

# These numbers are from MS-XLS, 2.4.181 and 2.5.143.
_OBJECT_RECORD = 0x5D
_SHAPES = {2: "shape", 5: "chart", 6: "shape", 8: "picture", 11: "form control", 12: "form control", 30: "shape"}
_SHIFTS = {1: RAISED, 2: LOWERED}


def read_xls(name: str, content: bytes) -> Workbook:
    import xlrd
    from xlrd.biffh import XLRDError

    omissions = Omissions()
    try:
        book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except XLRDError as error:
        if "encrypted" in str(error):
            raise locked(name) from None
        raise
    sheets = []
    for given in book.sheets():
        if given.visibility:
            omissions["hidden sheet"] += 1
        else:
            sheets.append(_sheet(book, given, omissions))
    omissions.update(_SHAPES[kind] for kind in _shapes(content) if kind in _SHAPES)
    return Workbook(sheets, omissions)


def _shapes(content: bytes) -> Iterator[int]:
    """Yield the kind of each thing that is drawn on a sheet, which xlrd passes over."""
    from xlrd.compdoc import CompDoc

    records, at = CompDoc(content, logfile=io.StringIO()).get_named_stream("Workbook") or b"", 0
    while at + 10 <= len(records):
        record, length, _, _, kind = struct.unpack_from("<5H", records, at)
        if record == _OBJECT_RECORD:
            yield kind
        at += 4 + length


def _sheet(book: Any, given: Any, omissions: Omissions) -> Sheet:
    sheet = Sheet(given.name, bool(given.sheet_visible))
    for row in range(given.nrows):
        for column, cell in enumerate(given.row(row)):
            sheet.put(row, column, _shown(book, cell, given.rich_text_runlist_map.get((row, column), []), omissions))
    for link in given.hyperlink_list:
        if link.type == "url":
            text = sheet.cells.get(link.frowx, {}).get(link.fcolx, "")
            sheet.put(link.frowx, link.fcolx, with_link(text, link.url_or_path))
    sheet.merged = [
        MergedCells(top, left, bottom - top, right - left) for top, bottom, left, right in given.merged_cells
    ]
    sheet.hidden_rows = {row for row, info in given.rowinfo_map.items() if info.hidden}
    sheet.asides = [f"Note on {address(*place)}: {note.text}" for place, note in given.cell_note_map.items()]
    return sheet


def _shown(book: Any, cell: Any, changes: list[tuple[int, int]], omissions: Omissions) -> str:
    import xlrd
    from xlrd.formatting import std_format_strings

    style = book.xf_list[cell.xf_index]
    # xlrd has its own codes for the built-in formats, with American dates and none of the East Asian ones.
    own = getattr(book.format_map.get(style.format_key), "format_str", None)
    is_built_in = not own or own == std_format_strings.get(style.format_key)
    code = BUILT_IN.get(style.format_key, "") if is_built_in else own or ""

    def runs(text: str) -> Iterator[TextRun]:
        starts = [(0, style.font_index), *changes, (len(text), 0)]
        for (start, index), (end, _) in pairwise(starts):
            font = book.font_list[index]
            shift = _SHIFTS.get(font.escapement, "") if changes else ""
            yield TextRun(as_drawn(text[start:end], font.name, omissions), shift, bool(font.struck_out))

    match cell.ctype:
        case xlrd.XL_CELL_TEXT:
            return shown_text(written(runs(cell.value)), code)
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            text = shown_number(cell.value, code, from_1904=bool(book.datemode))
            return written(runs(text)) if book.font_list[style.font_index].struck_out else text
        case xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
    return ""
