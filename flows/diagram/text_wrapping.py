"""Breaks a card's text into lines. Widths are estimated and not measured, so a card is the same size everywhere."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from unicodedata import east_asian_width

from ..values.templates import ENVIRONMENT, HISTORIES, PLACEHOLDER, QUERY

CHIP_PADDING = 4
_BUILT_IN_WORDS = {QUERY: "message", HISTORIES: "chat so far", ENVIRONMENT: "date and facts"}
_WORD = re.compile(r"[\u2e80-\ud7ff\uff00-\uffef] ?|[^\s_\u2e80-\ud7ff\uff00-\uffef]+_? ?|[_ ]")
_MAX_READ = 600


class TextSpan(NamedTuple):
    text: str
    # If the span is a chip, this is the input that it stands for.
    pin: str | None = None


Line = tuple[TextSpan, ...]


@lru_cache(maxsize=20_000)
def text_width(text: str, size: float) -> float:
    """Estimate the text's width in DejaVu Sans, the widest font that a system is likely to pick."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in " iljI.,:;'|!":
        return 0.31
    if letter in 'frt()[]/-"':
        return 0.39
    if letter in "mwMW@" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.7 if letter.isupper() else 0.61


def spans_of(text: str, chips: Mapping[str, str]) -> list[TextSpan]:
    """Split the text into words, with a chip for each variable that has one."""
    spans = []
    for index, part in enumerate(PLACEHOLDER.split(" ".join(text[:_MAX_READ].split()))):
        name = "context" if part == "#context#" else part
        if index % 2 == 0:
            spans += map(TextSpan, _WORD.findall(part))
        elif label := chips.get(name) or _BUILT_IN_WORDS.get(name):
            spans.append(TextSpan(label, name))
        else:
            spans.append(TextSpan(f"{{{{{part}}}}}"))
    return spans


def wrapped(spans: list[TextSpan], width: float, size: float, most: int) -> list[Line]:
    """Wrap the spans into at most `most` lines. The last ends in an ellipsis if there was more."""
    lines: list[list[TextSpan]] = [[]]
    room, waiting = width, spans[::-1]
    while waiting:
        span, line = waiting.pop(), lines[-1]
        needed = text_width(span.text.rstrip(), size) + (2 * CHIP_PADDING if span.pin else 0)
        if needed > width and not span.pin:  # A long word, such as an address, is broken anywhere.
            waiting += map(TextSpan, reversed(span.text))
        elif needed <= room or not line:
            if line or span.text.strip():
                _add(line, span)
                room -= text_width(span.text, size) + (2 * CHIP_PADDING if span.pin else 0)
        elif len(lines) == most:
            if line[-1].pin is None:
                line[-1] = TextSpan(line[-1].text.rstrip())
            _add(line, TextSpan("…"))
            break
        else:
            lines.append([])
            waiting.append(span)
            room = width
    return [tuple(line) for line in lines if line]


def _add(line: list[TextSpan], span: TextSpan) -> None:
    if line and span.pin is None and line[-1].pin is None:
        line[-1] = TextSpan(line[-1].text + span.text)
    else:
        line.append(span)
