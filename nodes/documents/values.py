"""Reads and writes passages as they travel on wires: a list of {"text", "source", "page"}, and maybe a "place"."""

from collections.abc import Iterator
from typing import Any

from ...common.errors import UserError
from ...flows.values.json_values import Values, as_text
from ...services.documents.store import Passage


def passages_in(value: Any, pin: str, source: str) -> list[Passage]:
    return [passage for passage, _ in documents_in(value, pin, source)]


def documents_in(value: Any, pin: str, source: str) -> Iterator[tuple[Passage, str]]:
    """Yield each document, with its form if it states one. A plain text is taken too, and gets `source`."""
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        entry = item if isinstance(item, dict) else {"text": as_text(item)}
        page = entry.get("page")
        if not isinstance(entry.get("text"), str) or not (page is None or (type(page) is int and 0 <= page < 10**9)):
            raise UserError(f"Item {number} of {pin} must have a `text`, and its `page` must be a whole number.")
        if entry["text"].strip():
            place, form = (as_text(entry.get(key) or "") for key in ("place", "form"))
            yield Passage(entry["text"], as_text(entry.get("source") or source), page, place), form


def as_value(passage: Passage) -> Values:
    return {key: value for key, value in vars(passage).items() if value or key != "place"}


def cited(passage: Passage) -> str:
    place = passage.place or (f"page {passage.page}" if passage.page else "")
    return f"{passage.source}, {place}" if place else passage.source
