"""Decides whether an answer is the expected one."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from ..common.errors import UserError
from ..common.text import one_line
from ..flows.values.json_values import as_text
from ..services.models.structured_replies import read_json

if TYPE_CHECKING:
    import regex

TextMetric = Literal["label", "exact", "contains", "regex"]
_PATTERN_SECONDS = 1
# Digits with a zero in front, such as 007, are a code and not a number.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
# A denial stands before a label, in the same clause.
_DENIAL = r"(?:\b(?:not|no|non|never|neither|nor)\b|n['’]t\b|不|非)[^.,;:!?。，；！？]{0,30}"
_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL | re.IGNORECASE)


def is_right(metric: TextMetric, answer: str, expected: str, labels: Collection[str] = ()) -> bool:
    """Return whether the answer is right by the metric. `labels` are all the answers that any question expects."""
    if metric == "contains":
        return bool(re.search(_with_whole_numbers(plain(expected)), _spaced(answer)))
    if metric == "regex":
        try:
            return bool(pattern_of(expected).search(answer, timeout=_PATTERN_SECONDS))
        except TimeoutError:
            raise UserError(f"The pattern '{one_line(expected, 40)}' ran for over {_PATTERN_SECONDS} s.") from None
    return is_same(label_in(answer, labels) if metric == "label" else answer, expected)


def has_text(answer: str, text: str) -> bool:
    """Return whether the answer holds the text, even as a part of a longer number."""
    return plain(text) in _spaced(answer)


def _with_whole_numbers(text: str) -> str:
    """Return a pattern for the text, in which 42 is not found in 420, 142 or 42.5."""
    before = r"(?<!\d)(?<!\d[.,](?=\d{3}\b))(?<!\d\.)" if text[:1].isdecimal() else ""
    zeros = "0*" if re.search(r"\.\d+$", text) else r"(?:\.0+)?"
    return before + re.escape(text) + (rf"{zeros}(?!\d|\.\d|,\d{{3}}\b)" if text[-1:].isdecimal() else "")


def _spaced(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def plain(text: str) -> str:
    """Return the text with case and spacing normalised, and without surrounding quotes, bold marks or a full stop."""
    spaced = _spaced(text)
    return spaced.lstrip("\"'`* ").rstrip("\"'`*.。! ") or spaced


def is_same(answer: Any, expected: Any) -> bool:
    """Return whether two values match. Numbers compare as numbers, and an object must have each expected field."""
    if isinstance(wanted := _structure(expected), dict | list):
        given = _structure(answer, inside=True)
        if isinstance(wanted, list):
            return isinstance(given, list) and len(given) == len(wanted) and all(map(is_same, given, wanted))
        if not isinstance(given, dict) or (given and not wanted):
            return False
        return all(key in given and is_same(given[key], wanted[key]) for key in wanted)
    ours, theirs = plain(as_text(answer)), plain(as_text(expected))
    return Decimal(ours) == Decimal(theirs) if _NUMBER.fullmatch(ours) and _NUMBER.fullmatch(theirs) else ours == theirs


def label_in(answer: str, labels: Collection[str]) -> str:
    """Return the one label that an answer names, or the answer itself if it names none or several, or denies one."""
    answer = [answer, *_TAGGED.findall(answer)][-1]
    text = plain(answer)
    named = [label for label in labels if plain(label) in text]
    found = {}
    # Longer labels go first, so that "not spam" does not also name "spam".
    for label in sorted(named, key=len, reverse=True):
        word = rf"(?<![a-z0-9_])(?<!\d[.,]){re.escape(plain(label))}(?![a-z0-9_]|[.,]\d)"
        if re.search(_DENIAL + word, text):
            return answer
        text, count = re.subn(word, " ", text)
        found |= {plain(label): label} if count else {}
    return next(iter(found.values())) if len(found) == 1 else answer


@lru_cache(maxsize=1000)
def pattern_of(text: str) -> "regex.Pattern[str]":
    import regex  # Unlike re, it can be given a time limit.

    try:
        pattern = regex.compile(text)
    except (regex.error, RecursionError) as error:
        raise UserError(f"'{one_line(text, 40)}' is not a regular expression: {error}.") from None
    # A pattern that matches the empty text matches every text, unless it has an anchor or a negative lookaround.
    if not re.search(r"\(\?<?!|(?<![\\\[])[$^]|\\[AZzB]", text) and pattern.search("", timeout=_PATTERN_SECONDS):
        raise UserError(f"The pattern '{one_line(text, 40)}' matches any text, so it would check nothing.")
    return pattern


def _structure(value: Any, inside: bool = False) -> Any:
    if isinstance(value, str) and (inside or (value.lstrip()[:1], value.rstrip()[-1:]) in (("{", "}"), ("[", "]"))):
        with suppress(UserError):
            return read_json(value, {"type": ["object", "array"]})
    return value
