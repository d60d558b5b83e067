"""Excel's xlsx."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from ...common.errors import UserError
from ...common.text import one_line, well_formed
from ...flows.document.values import as_text
from .table import MAX_COLUMNS, Dataset, Line, from_lines, header_at, is_blank, known_names

_MAX_UNPACKED_BYTES = 1_000_000_000
_MAX_CELL_LENGTH = 32_767
# How xlsx writes the characters that XML cannot hold.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_UNRECKONED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_OURS = "promptblocks"


def read_workbook(name: str, content: bytes, hints: Collection[str]) -> Dataset:
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > _MAX_UNPACKED_BYTES:
            raise UserError(f"{name} unpacks to more than the limit of {_MAX_UNPACKED_BYTES // 1_000_000:,} MB.")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not keep
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets.sort(key=lambda sheet: sheet is not book.active)
            title, lines = _chosen(sheets, hints)
    except UserError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise UserError(f"{name} cannot be read as an xlsx file: {one_line(str(error), 120)}.") from None
    dataset = from_lines(name, lines, hints)
    if place := _unreckoned(content):
        dataset.notices.append(f"{name}: the formula in {place} has no result, and is blank. Save it once in Excel.")
    if len(sheets) > 1:
        dataset.notices.append(f"{name}: the sheet '{title}' is read. For another, save the file with that one open.")
    dataset.partial |= (book.properties.creator, book.properties.lastModifiedBy, len(sheets)) != (_OURS, None, 1)
    return dataset


def _unreckoned(content: bytes) -> str | None:
    """The first such cell. A program that only writes files leaves a formula's result out."""
    with zipfile.ZipFile(io.BytesIO(content)) as book, suppress(zipfile.BadZipFile, zlib.error):
        sheets = (book.read(part) for part in book.namelist() if part.startswith("xl/worksheets/sheet"))
        return next((found[1].decode() for sheet in sheets if (found := _UNRECKONED.search(sheet))), None)
    return None


def _chosen(sheets: list[Any], hints: Collection[str]) -> tuple[str, list[Line]]:
    """The first sheet whose header has a known name, else the first that is not empty."""
    first: tuple[str, list[Line]] = ("", [])
    for sheet in sheets:
        lines = _lines(sheet)
        if lines and known_names(lines[header_at(lines, hints)][1], hints):
            return sheet.title, lines
        first = first if first[1] else (sheet.title, lines)
    return first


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


def _lines(sheet: Any) -> list[Line]:
    sheet.reset_dimensions()  # some programs record a wrong size
    rows = ([_as_shown(cell) for cell in row[: MAX_COLUMNS + 1]] for row in sheet.iter_rows())
    lines = [(number, cells) for number, cells in enumerate(rows, 1) if not all(map(is_blank, cells))]
    width = max((len(cells) for _, cells in lines), default=0)
    return [(number, cells + [""] * (width - len(cells))) for number, cells in lines]


def _as_shown(cell: Any) -> str:
    """A number that is formatted as 007 or 15% was typed so."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if shape := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", cell.number_format or ""):
            digits, decimals, value = len(shape[1]), len(shape[2] or ""), value * 100 if shape[3] else value
            if abs(round(value, decimals) - value) < 1e-9:
                return f"{value:0{digits + decimals + bool(decimals)}.{decimals}f}{shape[3]}"
            return f"{value:.15g}{shape[3]}"
        if isinstance(value, int) and value >= 0 and _is_mask(mask := re.sub(r'[\\"]', "", cell.number_format or "")):
            digits = iter(written := str(value).zfill(mask.count("0")))
            if len(written) == mask.count("0"):
                return "".join(next(digits) if mark == "0" else mark for mark in mask)
        return str(value) if isinstance(value, int) else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, datetime | time):
        return str(value) if "s" in (cell.number_format or "").lower() else re.sub(r"(\d:\d\d):00$", r"\1", str(value))
    if value is None or isinstance(value, date):
        return str(value or "")
    return well_formed(_ESCAPED.sub(lambda match: chr(int(match[1], 16)), str(value))).replace("\r\n", "\n")


def _is_mask(shape: str) -> bool:
    """As for a postcode or a telephone number."""
    return bool(re.fullmatch(r"\(?0+(?:[-/ )]+0+)+", shape))
