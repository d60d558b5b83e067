"""Writes a value that is not text into a text."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field

from ..flows.values.attachments import is_file
from ..flows.values.json_values import Values, as_text

Style = Literal["json", "plain", "markdown"]
ValueStyle = Annotated[
    Style,
    Field(
        title="Write values as",
        description="`plain` writes null, an empty list and files as nothing, and a list in {{#context#}} an item a "
        "line. `markdown` also gives a list bullets, and a file its name.",
    ),
]


def files_in(value: Any) -> list[Values]:
    """Return the files of a value that is a file or a list of only files, and otherwise an empty list."""
    items = value if isinstance(value, list) else [value]
    return items if all(map(is_file, items)) else []


def written(value: Any, style: Style) -> str:
    if style == "json":
        return as_text(value)
    if value is None or value == []:
        return ""
    if isinstance(value, bool):
        return str(value)
    if files := files_in(value):
        return "\n".join(file["name"] for file in files) if style == "markdown" else ""
    if style == "markdown" and isinstance(value, list):
        return "\n".join(f"- {written(item, 'plain')}" for item in value)
    if style == "markdown" and isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, indent=2)
    return as_text(value)


def all_written(inputs: Values, style: Style) -> Values:
    """Return the texts that stand in for a step's inputs when its templates are filled."""
    if style == "json":
        return {}
    texts = {name: written(value, style) for name, value in inputs.items()}
    if isinstance(context := inputs.get("context"), list) and not files_in(context):
        texts["context"] = _passages(context).strip()
    return texts


def _passages(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_passages, value))
    if isinstance(value, dict):
        value = value.get("content", value.get("text", value))
    return written(value, "plain")
