"""Implements file format 2, where a text of several lines is `{"lines": [...]}`, so git shows the line that changed.

Only the file has this form. A flow in memory holds plain texts, and is of format 1.
"""

import re
from collections.abc import Callable
from typing import Any

from ..values.json_values import Values
from .flow import FORMAT

LINES_FORMAT = 2
_LINES = "lines"
# A user's own value of the same shape gains an underscore in the file, as do those that it would then look like.
_MARK = re.compile(rf"{_LINES}_*")
_TEXT_KEYS = ("description", "opening_statement", "suggestions", "text")


def in_lines(document: Values, *, split: bool) -> Values:
    """Return the document as its file holds it. Without `split`, its texts stay whole."""

    def written(value: Any, place: str) -> Any:
        if split and isinstance(value, str) and "\n" in value.strip():
            return {_LINES: value.split("\n")}
        if isinstance(value, dict) and (mark := _mark_of(value)):
            value = {f"{mark}_": value[mark]}
        return _each_item(value, place, written)

    return _each_value(document, "", written) | {"format": LINES_FORMAT}


def from_lines(document: Values) -> Values:
    """Return the document with its texts joined. Raise ValueError, with the place, for a line that is not text."""
    return _each_value(document, "", _joined) | {"format": FORMAT}


def allow_lines(schema: Values) -> None:
    """Widen the schema of a flow in memory to that of its file."""
    models, top = schema["$defs"], schema["properties"]
    models["Lines"] = {
        "description": f"In format {LINES_FORMAT}, a text as its lines. Also for any text in settings and inputs.",
        "type": "object",
        "properties": {_LINES: {"type": "array", "items": {"type": "string"}}},
        "required": [_LINES],
        "additionalProperties": False,
    }
    del top["format"]["const"]
    top["format"]["enum"] = [FORMAT, LINES_FORMAT]
    for fields in (top, models["OwnType"]["properties"], models["Note"]["properties"]):
        for key in fields.keys() & _TEXT_KEYS:
            text = fields[key].get("items", fields[key])
            text["anyOf"] = [{"type": text.pop("type")}, {"$ref": "#/$defs/Lines"}]


def _joined(value: Any, place: str) -> Any:
    mark = _mark_of(value)
    if mark == _LINES:
        for index, line in enumerate(value[mark]):
            if not isinstance(line, str):
                raise ValueError(f"{place}.{_LINES}.{index}: a line must be text, in quotes")
        return "\n".join(value[mark])
    return _each_item({mark[:-1]: value[mark]} if mark else value, place, _joined)


def _mark_of(value: Any) -> str | None:
    if not isinstance(value, dict) or len(value) != 1:
        return None
    ((key, item),) = value.items()
    return key if isinstance(item, list) and _MARK.fullmatch(key) else None


def _each_value(part: Any, place: str, change: Callable[[Any, str], Any]) -> Any:
    """Change what a user wrote in a flow, a type, a block or a note. Names, wires and positions are left alone."""
    if not isinstance(part, dict):
        return part
    changed = dict(part)
    for key, value in part.items():
        inner = f"{place}.{key}" if place else key
        if key in _TEXT_KEYS:
            changed[key] = change(value, inner)
        elif key in ("settings", "inputs"):
            changed[key] = _each_item(value, inner, change)
        elif key in ("types", "blocks", "notes"):
            changed[key] = _each_item(value, inner, lambda item, at: _each_value(item, at, change))
    return changed


def _each_item(value: Any, place: str, change: Callable[[Any, str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: change(item, f"{place}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [change(item, f"{place}.{index}") for index, item in enumerate(value)]
    return value
