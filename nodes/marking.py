"""Whether an answer is the expected one."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from ..common.errors import UserError
from ..common.text import one_line
from ..flows.document.values import as_text
from ..services.models.reader import read_json

if TYPE_CHECKING:
    import regex

TextMetric = Literal["label", "exact", "contains", "regex"]
_PATTERN_SECONDS = 1
# With a zero in front it is a code, such as 007, and no number.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL | re.IGNORECASE)


def is_right(metric: TextMetric, answer: str, expected: str, labels: Collection[str] = ()) -> bool:
    """`labels` are all the answers that any question expects."""
    if metric == "contains":
        return plain(expected) in " ".join(unicodedata.normalize("NFKC", answer).casefold().split())
    if metric == "regex":
        try:
            return bool(pattern_of(expected).search(answer, timeout=_PATTERN_SECONDS))
        except TimeoutError:
            raise UserError(f"The pattern '{one_line(expected, 40)}' ran for over {_PATTERN_SECONDS} s.") from None
    return is_same(label_in(answer, labels) if metric == "label" else answer, expected)


def plain(text: str) -> str:
    """Without letter case, spacing, quotes or bold marks around it, and a final full stop."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return spaced.lstrip("\"'`* ").rstrip("\"'`*.。! ") or spaced


def is_same(answer: Any, expected: Any) -> bool:
    """Numbers are compared as numbers. Of an expected JSON object, each field must be the same."""
    if isinstance(wanted := _structure(expected), dict | list):
        given = _structure(answer, inside=True)
        if isinstance(wanted, list):
            return isinstance(given, list) and len(given) == len(wanted) and all(map(is_same, given, wanted))
        return isinstance(given, dict) and all(key in given and is_same(given[key], wanted[key]) for key in wanted)
    ours, theirs = plain(as_text(answer)), plain(as_text(expected))
    return Decimal(ours) == Decimal(theirs) if _NUMBER.fullmatch(ours) and _NUMBER.fullmatch(theirs) else ours == theirs


def label_in(answer: str, labels: Collection[str]) -> str:
    """The one label that an answer names. If it names none or several, the answer itself."""
    answer = [answer, *_TAGGED.findall(answer)][-1]
    text = plain(answer)
    named = [label for label in labels if plain(label) in text]
    found = {}
    # "not spam" does not also name "spam".
    for label in sorted(named, key=len, reverse=True):
        word = rf"(?<![a-z0-9_])(?<!\d[.,]){re.escape(plain(label))}(?![a-z0-9_]|[.,]\d)"
        text, count = re.subn(word, " ", text)
        found |= {plain(label): label} if count else {}
    return next(iter(found.values())) if len(found) == 1 else answer


@lru_cache(maxsize=1000)
def pattern_of(text: str) -> "regex.Pattern[str]":
    import regex  # unlike re, it can be given a time limit

    try:
        return regex.compile(text)
    except (regex.error, RecursionError) as error:
        raise UserError(f"'{one_line(text, 40)}' is not a regular expression: {error}.") from None


def _structure(value: Any, inside: bool = False) -> Any:
    if isinstance(value, str) and (inside or (value.lstrip()[:1], value.rstrip()[-1:]) in (("{", "}"), ("[", "]"))):
        with suppress(UserError):
            return read_json(value, {"type": ["object", "array"]})
    return value
