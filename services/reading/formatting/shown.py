"""Shows a cell's value as its format does."""

import math
from datetime import datetime, time
from decimal import Decimal

from .codes import section_for, sections_of
from .dates import date_units, moment_of, written_date
from .numbers import general, written_number

_LAST_DAY = 2_957_000


class CellText(str):
    """Holds the text of a cell, and the number or the date that it stands for."""

    value: float | datetime
    # A date that is shown in digits alone can be read in two orders, so its ISO spelling is kept too.
    iso: str = ""

    @classmethod
    def of(cls, text: str, value: float | datetime, *, in_digits: bool = False) -> "CellText":
        shown = cls(text)
        shown.value = value
        if in_digits and isinstance(value, datetime):
            has_clock = ":" in text and value.time() != time()
            shown.iso = (
                value.isoformat(" ", "seconds" if value.second else "minutes") if has_clock else str(value.date())
            )
            if has_clock and text.startswith(shown.iso[:10]):
                shown.iso = text
        return shown


def shown_number(number: float, code: str, *, from_1904: bool = False) -> str:
    if not math.isfinite(number):
        return str(number)
    # A spreadsheet keeps 15 digits, which hides the errors of binary fractions.
    size = Decimal(abs(number)) if isinstance(number, int) else Decimal(f"{abs(number):.15g}")
    section, is_signed = section_for(code, number)
    if not section.has("date", "elapsed", "half"):
        text = " ".join(written_number(size, section.tokens).split())
        is_zero = section.has("digit") and not any(digit in text for digit in "123456789")
        return CellText.of(f"-{text}" if is_signed and text and not is_zero else text, number)
    units = date_units(section)
    is_day = any(unit[0] in "ymde" for unit in units)
    if abs(number) > _LAST_DAY or (number < 0 and is_day):
        return CellText.of(f"{'-' if number < 0 else ''}{general(size)}", number)
    text = ("-" if is_signed else "") + written_date(abs(number), section, from_1904=from_1904).strip()
    if not is_day:
        return text
    in_digits = all({short, short * 2} & set(units) for short in "md") and any(unit[0] in "ye" for unit in units)
    return CellText.of(text, moment_of(number, from_1904=from_1904), in_digits=in_digits)


def shown_text(text: str, code: str) -> str:
    if "@" not in code or not (section := sections_of(code)[-1]).has("@"):
        return text
    pieces = [text if token.kind == "@" else token.text for token in section.tokens]
    return "".join(pieces).strip() if any(piece.strip() and piece is not text for piece in pieces) else text
