"""Decides whether an input can read what an output gives."""

from typing import Literal

from ..values.json_values import EXPECTED
from .pins import DataPin

_NUMERIC = {"integer", "number", "time"}


def misfit(
    output: DataPin, input_: DataPin, path: tuple[str, ...] = ()
) -> tuple[Literal["error", "warning"], str] | None:
    given, wanted = output.type, input_.type
    if "" in path:
        return "error", "The path has an empty part. It reads like Json.items.0.name."
    if path and given not in ("text", "list", "json"):
        return "error", f"{output.name} gives {EXPECTED[given]}, which has no '{path[0]}' in it."
    if path:
        return None
    if given in (wanted, "json") or wanted in ("text", "json") or {given, wanted} <= _NUMERIC:
        return None
    if given == "text":
        return "warning", f"{output.name} is text, so a run fails unless that text reads as {EXPECTED[wanted]}."
    return "error", f"{output.name} gives {EXPECTED[given]}, and {input_.name} takes {EXPECTED[wanted]}."
