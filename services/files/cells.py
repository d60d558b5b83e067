"""Decides how a value is written into a cell, and when two cells are the same."""

import json
import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from ...common.text import well_formed
from ..reading.formatting.shown import CellText
from ..reading.grid.separated import FORMULA

Row = dict[str, Any]
MAX_XLSX_CELL_LENGTH = 32_767
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d{1,15})?")
# xlsx escapes the characters that XML cannot hold, and an underscore that would read as such an escape.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# Excel's calendar is wrong before this day.
_FIRST_DAY = date(1900, 3, 1)


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    return well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def guarded(cell: str) -> str:
    """Keep a spreadsheet from running a cell of a CSV file as a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def xlsx_text(value: Any) -> str:
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))


def xlsx_value(value: Any) -> bool | int | float | date | str | None:
    """Return what the cell holds. A number with more digits than a spreadsheet keeps is text."""
    if isinstance(value, CellText) and not isinstance(value.value, datetime) and _PLAIN_NUMBER.fullmatch(value):
        return value.value
    if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
        return value
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        with suppress(ValueError):
            if (day := date.fromisoformat(value)) >= _FIRST_DAY:
                return day
    return xlsx_text(value)


def read_value(cell: str) -> Any:
    """Return the number or the date that a spreadsheet's cell stands for, or else its text."""
    if not isinstance(cell, CellText):
        return cell
    if isinstance(cell.value, datetime):
        return cell.value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if re.fullmatch(r"0\d+", cell):  # This is a code that is padded with zeros.
        return str(cell)
    number = float(f"{cell.value:.15g}")
    return int(number) if number.is_integer() else number


def key_text(value: Any) -> str:
    """Return a value as a key. 7 and "7" are one key, since a CSV file cannot tell them apart. "007" is another."""
    return cell_text(int(value) if type(value) is float and value.is_integer() else value).strip()


def matches(cell: Any, wanted: Any) -> bool:
    """Compare a cell with a value, ignoring letter case and outer spaces. A number matches any spelling of itself."""
    one, other = key_text(cell).casefold(), key_text(wanted).casefold()
    has_number = any(type(each) in (int, float) for each in (cell, wanted))
    if has_number and _PLAIN_NUMBER.fullmatch(one) and _PLAIN_NUMBER.fullmatch(other):
        return float(one.replace(",", ".")) == float(other.replace(",", "."))
    return one == other
