"""Describes a flow's changes as text. The marks say all that the colours do."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from ..flows.review.changes import Change
from ..flows.values.differences import ABSENT
from .compare import Piece, passages, shortened

# This pairs a text with its style.
Styled = tuple[str, str]
MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_STYLES = {"removed": "red", "added": "green"}
_SIGNS = {"removed": "-", "added": "+"}
# A longer text is compared word by word.
_SHORT_TEXT = 40
_TEXT_INDENT = "\n      "


def described(changes: list[Change], *, marks: bool = True) -> Iterator[Styled]:
    """Yield styled text, with a line break before each line. Without `marks`, only styles tell changed words apart."""
    for heading, group in groupby(changes, _heading):
        for number, change in enumerate(group):
            if change.path and number == 0:
                yield f"\n~ {heading}", "bold"
            yield from _part(change, marks) if change.path else _whole(heading, change)


def _heading(change: Change) -> str:
    return f"{change.subject} {change.name}".strip() + (f" in type {change.inside}" if change.inside else "")


def _whole(heading: str, change: Change) -> Iterator[Styled]:
    if change.kind == "renamed":
        yield f"\n~ {heading}, renamed from {change.left}", "bold"
        return
    parts = {} if change.left is change.right is ABSENT else dict(_only_side(change))
    kind = f" ({parts.pop('type')})" if "type" in parts else ""
    yield f"\n{_SIGNS[change.kind]} {heading}{kind}", f"bold {_STYLES[change.kind]}"
    if change.kind == "added":
        for key, part in parts.items():
            inner = {f"{key}.{name}": item for name, item in part.items()} if isinstance(part, dict) else {key: part}
            for path, value in inner.items():
                yield f"\n  + {path}:{_value(value)}", _STYLES["added"]


def _part(change: Change, marks: bool) -> Iterator[Styled]:
    left, right = change.left, change.right
    if change.kind in _SIGNS:
        yield f"\n  {_SIGNS[change.kind]} {change.path}:{_value(_only_side(change))}", _STYLES[change.kind]
    elif change.kind == "reordered":
        yield f"\n  ~ order of {change.path}: ", ""
        yield from _replaced(", ".join(left), ", ".join(right))
    elif isinstance(left, str) and isinstance(right, str) and (_is_long(left) or _is_long(right)):
        for line, pieces in passages(left, right):
            where = f", from line {line}" if "\n" in left + right else ""
            yield f"\n  ~ {change.path}{where}:{_TEXT_INDENT}", ""
            yield from _words(pieces, marks)
    else:
        yield f"\n  ~ {change.path}: ", ""
        yield from _replaced(_json(left), _json(right))


def _replaced(left: str, right: str) -> list[Styled]:
    return [(left, _STYLES["removed"]), (" → ", ""), (right, _STYLES["added"])]


def _words(pieces: list[Piece], marks: bool) -> Iterator[Styled]:
    for number, (kind, text) in enumerate(shortened(pieces), 1):
        if kind == "same":
            shown = text.replace("\r\n", "\n")
        else:  # An added or removed line break would otherwise be invisible.
            shown = MARKS[kind if marks else "same"].format(
                text.replace("\r", "␍").replace("\n", "↵\n").removesuffix("\n")
            )
            shown += "\n" if text.endswith("\n") else ""
        shown = shown.removesuffix("\n") if number == len(pieces) else shown
        yield shown.replace("\n", _TEXT_INDENT), _STYLES.get(kind, "")


def _only_side(change: Change) -> Any:
    return change.right if change.left is ABSENT else change.left


def _value(value: Any) -> str:
    if isinstance(value, str) and "\n" in value.strip():
        return f"\n{value}".replace("\r\n", "\n").replace("\n", _TEXT_INDENT)
    return f" {_json(value)}"


def _is_long(text: str) -> bool:
    return len(text) > _SHORT_TEXT or "\n" in text.strip()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
