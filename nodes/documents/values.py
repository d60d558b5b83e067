"""Documents and passages as they travel on wires: a list of {"text", "source", "page"}."""

from typing import Any

from ...common.errors import UserError
from ...flows.document.values import as_text
from ...services.memory.documents import Passage


def passages_in(value: Any, pin: str, source: str) -> list[Passage]:
    """Plain text, or a list of texts, is taken as well, and gets `source`."""
    found = []
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        entry = item if isinstance(item, dict) else {"text": as_text(item)}
        page = entry.get("page")
        if not isinstance(entry.get("text"), str) or not (page is None or (type(page) is int and 0 <= page < 10**9)):
            raise UserError(f"Item {number} of {pin} must have a `text`, and its `page` must be a whole number.")
        if entry["text"].strip():
            found.append(Passage(entry["text"], as_text(entry.get("source") or source), page))
    return found


def cited(passage: Passage) -> str:
    return passage.source + (f", page {passage.page}" if passage.page else "")
