"""Reads dates as people write them. A date that could be two days is given as both."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from typing import Literal, NamedTuple

from ...resources import calendar_names

DateOrder = Literal["unknown", "day first", "month first", "year first"]
_WORD = r"(?P<name>[^\W\d_][^\s\d.,/\-]{1,19})\.?"
_DAY, _GAP = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?", r"[\s,/.\-]{0,3}(?:(?:of|de|del) )?"
_YEAR = r"'?(?P<year>\d{4}|\d\d(?![:\d]))"
_PATTERNS = [
    # OCR may run a date and the time after it together.
    r"(?P<a>\d{4}|\d\d?) ?(?P<mark>[-/.‑]) ?(?P<b>\d\d?) ?(?P=mark) ?(?P<c>\d{4}|\d\d?)(?=\d\d:\d\d|(?![\d:]))",
    r"(?P<a>\d{4}) ?[年년] ?(?P<b>\d\d?) ?[月월] ?(?P<c>\d\d?) ?[日일]?",
    r"(?P<a>(?:19|20)\d\d)(?P<b>\d\d)(?P<c>\d\d)(?!\d)",
    rf"{_DAY}{_GAP}{_WORD}{_GAP}{_YEAR}(?!\d)",
    rf"(?<![^\W\d_]){_WORD}{_GAP}{_DAY}(?!\d){_GAP}{_YEAR}(?!\d)",
    rf"(?P<year>\d{{4}}){_GAP}{_WORD}{_GAP}{_DAY}(?!\d)",
]
# As in POSIX, a year of two digits from here on is in the last century.
_LAST_CENTURY_FROM = 69


class WrittenDate(NamedTuple):
    start: int
    end: int
    readings: list[str]


def read_date(text: str, order: DateOrder) -> list[str]:
    """Return the days that the text may mean, in ISO's spelling. That is none if it is not one date."""
    found = list(dates_in(text, order))
    return found[0].readings if len(found) == 1 else []


def dates_in(text: str, order: DateOrder) -> Iterator[WrittenDate]:
    taken: set[int] = set()
    for pattern in _PATTERNS:
        for found in re.finditer(rf"(?<!\d){pattern}", text):
            places = range(*found.span())
            if taken.isdisjoint(places) and (readings := _readings(found.groupdict(), order)):
                taken.update(places)
                yield WrittenDate(*found.span(), readings)


def _readings(parts: dict[str, str], order: DateOrder) -> list[str]:
    if "name" in parts:
        days = (_day(parts["year"], month, parts["day"]) for month in _months().get(parts["name"].casefold(), ()))
        return sorted(filter(None, days))
    a, b, c = parts["a"], parts["b"], parts["c"]
    if len(a) == 4 or (order == "year first" and len(c) < 4):
        return list(filter(None, [_day(a, b, c)]))
    days = {"day first": _day(c, b, a), "month first": _day(c, a, b)}
    return [day] if (day := days.get(order)) else list(dict.fromkeys(filter(None, days.values())))


def _day(year: str, month: str | int, day: str) -> str | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= _LAST_CENTURY_FROM else 2000
    with suppress(ValueError):
        if len(year) > 1 and len(day) <= 2 and century + int(year) >= 1000:
            return date(century + int(year), int(month), int(day)).isoformat()
    return None


@cache
def _months() -> dict[str, set[int]]:
    """Return the months that each word may name in any language. An English word names only its English month."""
    found: dict[str, dict[str, set[int]]] = {"en": {"sept": {9}}, "others": {}}
    for language, names in calendar_names().items():
        for kind in (kind for kind in (() if language == "source" else names) if kind.startswith("months")):
            for number, name in enumerate(names[kind].split("|"), 1):
                words = found["en" if language == "en" else "others"]
                words.setdefault(name.casefold().removeprefix("de ").rstrip("."), set()).add(number)
    return found["others"] | found["en"]
