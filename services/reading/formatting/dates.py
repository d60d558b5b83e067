"""Writes a spreadsheet's count of days as a date, a time or a duration."""

import locale
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, lru_cache

from ....resources import calendar_names
from .codes import Section, Token, sections_of

_SYSTEM_DATE, _THAI_CALENDAR = 0xF800, 7
_SECONDS = {"h": 3600, "m": 60, "s": 1}


def moment_of(days: float, *, from_1904: bool = False, places: int = 0) -> datetime:
    # Excel counts a 29 February 1900, which never was.
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 31 if days < 60 else 30)
    return start + timedelta(seconds=round(days * 86400, places))


@lru_cache(maxsize=256)
def date_units(section: Section) -> list[str]:
    """Return a section's date fields in lower case, with n in place of m where that means minutes."""
    return [token.text for token in _tokens(section) if token.kind == "date"]


def written_date(days: float, section: Section, *, from_1904: bool = False) -> str:
    tokens = _known_tokens(section)
    places = min(sum(token.kind == "digit" for token in tokens), 6)
    moment = moment_of(days, from_1904=from_1904, places=places)
    decimals, has_halves = iter(f"{moment.microsecond:06}"), section.has("half")
    pieces = []
    for kind, text in tokens:
        if kind == "elapsed":
            pieces.append(f"{int(round(days * 86400, places) // _SECONDS[text[1].lower()]):0{len(text) - 2}}")
        elif kind == "half":
            pieces.append(text.split("/")[moment.hour >= 12])
        elif kind == "digit":
            pieces.append(next(decimals, "0"))
        else:
            pieces.append(_field(moment, text, section.locale, has_halves) if kind == "date" else text)
    return "".join(pieces)


@lru_cache(maxsize=256)
def _known_tokens(section: Section) -> list[Token]:
    return list(_tokens(section))


def _tokens(section: Section) -> Iterator[Token]:
    tokens = sections_of("dddd, mmmm d, yyyy")[0].tokens if section.locale == _SYSTEM_DATE else section.tokens
    units = ["", *(token.text.lower().lstrip("[")[0] for token in tokens if token.kind in ("date", "elapsed")), ""]
    at = 0
    for kind, text in tokens:
        at += kind in ("date", "elapsed")
        if kind != "date":
            yield Token(kind, text)
        elif text.lower() in ("m", "mm") and (units[at - 1] == "h" or units[at + 1] == "s"):
            yield Token(kind, "n" * len(text))
        else:
            yield Token(kind, text.lower())


def _field(moment: datetime, unit: str, language: int, has_halves: bool) -> str:
    letter, length = unit[0], len(unit)
    width = "abbreviated" if length == 3 else "wide"
    if letter == "g":  # The year of an era is written as the common year, so the era gets no name.
        return ""
    if letter in "yeb":
        year = moment.year + (543 if letter == "b" or language >> 16 & 0xFF == _THAI_CALENDAR else 0)
        return f"{year % 100:02}" if length < 3 and letter != "e" else str(year)
    if letter == "m" and length > 2:
        return _names(language)[f"months {width}"].split("|")[moment.month - 1][: 1 if length == 5 else None]
    if letter in "da" and length > 2:
        return _names(language)[f"days {width}"].split("|")[moment.weekday()]
    hour = (moment.hour % 12 or 12) if has_halves else moment.hour
    number = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}[letter]
    return f"{number:0{min(length, 2)}}"


@cache
def _names(language: int) -> dict[str, str]:
    known = calendar_names()
    return known.get(locale.windows_locale.get(language & 0xFFFF, "").partition("_")[0], known["en"])
