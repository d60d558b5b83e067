"""Reads amounts as people write them, such as 1.234,50 or RM 68.10."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

DecimalMark = Literal["unknown", "point", "comma"]
_GAPS = "'’ \u00a0\u202f\u2009"
# A gap groups digits only in threes. Any other run of digits and marks is taken whole, and then checked.
_DIGITS = re.compile(rf"(?<!\d)\d{{1,3}}(?:[{_GAPS}]\d{{3}})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*|(?<![\w.,])\.\d+")
_GROUPED = r"\d+|[1-9]\d{{0,2}}(?:{0}\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}}"  # The last form is India's.
_CURRENCY = r"(?:[^\W\d_]{1,3}\.?|[A-Z]{0,2}[^\w\s()+\-−–.,])"
_BEFORE = re.compile(rf"(?P<open>\()?\s*(?P<sign>[-−–+])?\s*{_CURRENCY}?\s*(?P<inner>[-−–+(])?\s*")
_AFTER = re.compile(
    rf"(?:[.,][-–—]{{1,2}})?\s*(?P<sign>[-−])?\s*(?P<unit>{_CURRENCY}|euros?|dollars?)?\s*(?P<close>\))?", re.I
)
# Each of these would make it another amount than its digits say.
_MULTIPLIERS = {
    "k",
    "m",
    "mn",
    "mm",
    "b",
    "bn",
    "mio",
    "mrd",
    "tsd",
    "cr",
    "dr",
    "万",
    "億",
    "亿",
    "千",
    "¢",
    "ct",
    "p",
}
_MOST_DIGITS = 15


class WrittenAmount(NamedTuple):
    start: int
    end: int
    # These are the values that it may mean, the likeliest first.
    readings: list[Decimal]


def read_amount(text: str, mark: DecimalMark) -> list[int | float]:
    """Return what the text may mean, which is nothing if it is not one amount."""
    text = text.strip()
    if len(found := list(_DIGITS.finditer(text))) != 1:
        return []
    before, after = _BEFORE.fullmatch(text[: found[0].start()]), _AFTER.fullmatch(text[found[0].end() :])
    if not before or not after or (after["unit"] or "").rstrip(".").casefold() in _MULTIPLIERS:
        return []
    signs = {before["open"], before["sign"], before["inner"], after["sign"]}
    sign = -1 if signs - {None, "+"} else 1
    sizes = (size for size in _readings(found[0][0], mark) if len(size.as_tuple().digits) <= _MOST_DIGITS)
    return [int(sign * size) if size == size.to_integral_value() else float(sign * size) for size in sizes]


def amounts_in(text: str, mark: DecimalMark) -> Iterator[WrittenAmount]:
    """Yield every number of the text, without its sign."""
    for found in _DIGITS.finditer(text):
        readings = _readings(found[0], mark)
        yield WrittenAmount(*found.span(), readings)
        # A space may also separate two numbers, and so may a comma.
        parts = r"[^ ]+" if " " in found[0] else r"[^,]+" if not readings and "," in found[0] else None
        for part in re.finditer(parts, found[0]) if parts else ():
            yield WrittenAmount(found.start() + part.start(), found.start() + part.end(), _readings(part[0], mark))


def mark_of(text: str) -> DecimalMark:
    """Return the decimal mark of a text whose amounts all agree on one."""
    marks = {
        found[1]
        for found in re.finditer(r"(?<![\d.,])\d[\d.,]{0,20}?([.,])\d\d(?![.,]?\d)", text)
        if _readings(found[0], "unknown")
    }
    return "unknown" if len(marks) != 1 else "point" if marks == {"."} else "comma"


def _readings(digits: str, mark: DecimalMark) -> list[Decimal]:
    digits, found = re.sub(f"[{_GAPS}]", "_", digits), {}
    for name, point, group in (("point", ".", ","), ("comma", ",", ".")):
        whole, _, fraction = digits.partition(point)
        if re.fullmatch(_GROUPED.format(f"[{group}_]"), whole or "0") and re.fullmatch(r"\d*", fraction):
            found[name] = Decimal(f"{re.sub(r'[.,_]', '', whole) or 0}.{fraction or 0}")
    # Three decimals are rarer than thousands.
    return [found[mark]] if mark in found else sorted(set(found.values()), reverse=True)
