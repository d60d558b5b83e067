"""Finds the rows and cells that are read as data but may not be data."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

_NUMBER = re.compile(r"[$€£]? ?([-+]?\d{1,30}(?:[.,]\d{1,30}){0,6}) ?[%€]?")
_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|average|mean)\W*|[合总小]计\W*", re.IGNORECASE)
_UNIT = re.compile(r"\(.{1,20}\)|\[.{1,20}\]")
# This is how a spreadsheet saves a long number that it has rounded.
_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+(?:1[1-9]|[2-4]\d)")


def doubts(lines: Sequence[tuple[int, list[str]]]) -> Iterator[str]:
    """Yield warnings about units, totals and rounded numbers in the numbered lines under the header."""
    if not lines:
        return
    if len(lines) > 1 and _is_units(lines[0][1], [cells for _, cells in lines[1:]]):
        yield f"line {lines[0][0]} looks like a row of units, and is read as data. If it is one, remove it."
    totals = [number for number, cells in lines[1:] if _is_called_total(cells)]
    if totals := totals or ([lines[-1][0]] if _is_unnamed_sum([cells for _, cells in lines]) else []):
        yield f"line {totals[-1]} looks like a total, and is read as data. If it is one, remove it."
    rounded = ((number, cell) for number, cells in lines for cell in cells if is_rounded(cell))
    if found := next(rounded, None):
        yield f"line {found[0]} has {found[1]}, which may be a long number that lost digits. Keep ids as text."


def is_rounded(cell: str) -> bool:
    return bool(_ROUNDED.fullmatch(cell))


def _is_units(first: list[str], others: list[list[str]]) -> bool:
    filled = [cell.strip() for cell in first if cell.strip()]
    if len(first) > 1 and all(map(_UNIT.fullmatch, filled)):
        return True
    columns = ([row[at].strip() for row in others if row[at : at + 1] and row[at].strip()] for at in range(len(first)))
    over_numbers = [
        cell.strip() for cell, below in zip(first, columns, strict=True) if below and all(map(_NUMBER.fullmatch, below))
    ]
    is_named = any(over_numbers) and not any(map(_NUMBER.fullmatch, filled))
    return is_named and len(first) > 1 and all(len(cell) <= 20 for cell in filled)


def _is_called_total(cells: list[str]) -> bool:
    words = [cell.strip() for cell in cells if cell.strip() and not _NUMBER.fullmatch(cell.strip())]
    return len(cells) > 1 and len(words) == 1 and bool(_TOTAL.fullmatch(words[0]))


def _is_unnamed_sum(rows: list[list[str]]) -> bool:
    *above, last = rows
    if len(above) < 2 or len(last) < 2 or last[0].strip():
        return False
    for at, cell in enumerate(last):
        if (total := _amount(cell)) and total == sum(_amount(row[at]) for row in above if at < len(row)):
            return True
    return False


def _amount(cell: str) -> Decimal:
    match = _NUMBER.fullmatch(cell.strip())
    plain = match[1].replace(",", "" if re.search(r",\d{3}\b", match[1]) else ".") if match else "0"
    return Decimal(plain if plain.count(".") < 2 else "0")
