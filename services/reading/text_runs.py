"""Writes formatted text as plain text, and keeps the formatting that changes what it means."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

RAISED, LOWERED = "^", "_"
CHECKED, UNCHECKED = "☒", "☐"
_NEEDS_NO_SIGN = re.compile(r"st|nd|rd|th|[\W_]*")
# These characters only steer where a line breaks, and would keep a search from finding the word.
_PLAIN = str.maketrans({"\u2011": "-", "\u2010": "-", "\u00ad": None, "\u200b": None, "\ufeff": None})


class TextRun(NamedTuple):
    text: str
    shift: str = ""
    struck: bool = False
    link: str = ""


def written(runs: Iterable[TextRun]) -> str:
    """Return the text, with 10^6, 101_2, ~~struck~~ and [text](address)."""
    pieces = []
    for link, linked in groupby((run for run in runs if run.text), lambda run: run.link):
        pieces.append(with_link(_marked(linked), link))
    return "".join(pieces).translate(_PLAIN)


def _marked(runs: Iterable[TextRun]) -> str:
    # Editors cut a word into runs anywhere, so neighbours that look alike are joined first.
    alike = groupby(runs, lambda run: (run.shift, run.struck))
    joined = [TextRun("".join(run.text for run in group), *looks) for looks, group in alike]
    pieces = [""]
    for at, run in enumerate(joined):
        after = joined[at + 1].text if at + 1 < len(joined) else ""
        text = shifted(pieces[-1], run.text, after, run.shift) if run.shift else run.text
        pieces.append(_around(text, "~~", "~~") if run.struck else text)
    return "".join(pieces)


def shifted(before: str, text: str, after: str, shift: str) -> str:
    """Return raised or lowered text with its sign. 1st and CO2 stay as people type them, so a search finds them."""
    is_index = shift == LOWERED and not before[-1:].isdigit()
    signed = text if is_index or _NEEDS_NO_SIGN.fullmatch(text.strip()) else _around(text, shift, "")
    would_join = after[:1].isdigit() or (after[:1].isalpha() and not is_index)
    return f"{signed} " if would_join and text[-1:].isalnum() else signed


def with_link(text: str, address: str) -> str:
    def bare(each: str) -> str:
        return re.sub(r"^(?:https?://|mailto:)", "", each.strip()).rstrip("/")

    is_told = not address or address.startswith("#") or bare(address) == bare(text)
    return text if is_told else _around(text, "[", f"]({address})")


def _around(text: str, opening: str, closing: str) -> str:
    core = text.strip()
    return text.replace(core, f"{opening}{core}{closing}", 1) if core else text


def paragraph(text: str, label: str = "", depth: int = 0, heading: int = 0) -> str:
    """Return a paragraph as Markdown. `label` is its number or bullet, and `depth` is how deep in a list it is."""
    if not text.strip() and label in ("", "-"):
        return ""
    text = f"{label} {text.strip()}".strip()
    if heading:
        return f"{'#' * min(heading, 6)} {' '.join(text.split())}"
    return "  " * depth + re.sub(r"(?m)^(?=#+\s|```|~~~)", r"\\", text)


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block.strip())
