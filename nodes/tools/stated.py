"""Finds what a message itself says, so that a model's guess is never taken for the user's wish."""

import re
from collections.abc import Iterable
from typing import Any

_UNITS: list[str] = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
]
_SURE_DIGITS = 14
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_NUMBER = re.compile(
    rf"(?P<minus>(?<![a-z0-9])(?:-|minus ))?(?:(?P<digits>\d{{1,3}}(?:,\d{{3}})+|\d{{1,200}}(?:[.,]\d{{1,18}})?)"
    rf"|\b(?P<tens>{'|'.join(_TENS)})(?:[- ](?P<ones>{'|'.join(_UNITS[1:10])}))?\b|\b(?P<unit>{'|'.join(_UNITS)})\b)"
)


def mentions(text: str, words: Iterable[str]) -> bool:
    """As a whole word or its plural, in any letter case. Scripts without spaces match anywhere."""
    patterns = (
        re.sub(r"(\\[ -]|_)+", r"[\\s_-]*", re.escape(word.strip().casefold())) for word in words if word.strip()
    )
    plain = text.casefold().replace("’", "'")
    return any(
        re.search(rf"(?<![a-z0-9]){pattern}(?:e?s)?(?![a-z0-9])" if pattern.isascii() else pattern, plain)
        for pattern in patterns
    )


def as_written(value: Any, text: str) -> Any:
    """A long number as the text has it. llama.cpp ends a number after 16 digits, and some endpoints round it."""
    if type(value) not in (int, float) or abs(value) < 1e14:
        return value
    start = str(abs(int(value)))[:_SURE_DIGITS]
    written = [number for number in numbers_in(text) if isinstance(number, int) and str(abs(number)).startswith(start)]
    return written[0] if len(written) == 1 else value


def numbers_in(text: str) -> list[float]:
    """In digits, or in English words below a hundred."""
    found = []
    for match in _NUMBER.finditer(text.casefold()):
        if digits := match["digits"]:
            digits = digits.replace(",", "" if re.search(r",\d{3}$", digits) else ".")
            number = float(digits) if "." in digits else int(digits)
        elif match["tens"]:
            number = 20 + 10 * _TENS.index(match["tens"]) + _UNITS.index(match["ones"] or "zero")
        else:
            number = _UNITS.index(match["unit"])
        number = -number if match["minus"] else number
        found.append(int(number) if number == int(number) else number)
    return list(dict.fromkeys(found))
