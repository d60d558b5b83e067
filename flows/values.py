"""The JSON values that travel on data wires."""

import hashlib
import json
import math
from functools import cache
from typing import Any, Literal

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from ..common.errors import UserError
from ..common.files import MAX_NESTING, parse_json
from ..common.text import one_line

ValueType = Literal["text", "integer", "number", "boolean", "json"]
Values = dict[str, Any]

_PLAIN = frozenset({str, int, bool, type(None)})
_EXPECTED = {"integer": "a whole number", "number": "a number", "boolean": "true or false"}


def copied(value: Any, depth: int = 0) -> Any:
    """A deep copy, so that no block can change what another holds. Refuses what is not JSON."""
    if type(value) in _PLAIN or (isinstance(value, float) and math.isfinite(value)):
        return value
    if depth > MAX_NESTING:
        raise UserError(f"A value nests more than {MAX_NESTING} levels deep.")
    if isinstance(value, dict):
        return {str(k): v if type(v) in _PLAIN else copied(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [copied(item, depth + 1) for item in value]
    raise UserError(f"Only JSON values can be passed on or kept, not {one_line(repr(value), 40)}.")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def convert(value: Any, to: ValueType, what: str) -> Any:
    """A value as the given type. Text is read as people type it: ' 3 ', 'Yes', 'FALSE'."""
    if to == "json" or (to == "integer" and type(value) is int) or (to == "boolean" and type(value) is bool):
        return value
    if to == "text":
        return as_text(value)
    try:
        converted = _adapter(to).validate_python(value.strip() if isinstance(value, str) else value)
    except ValidationError:
        raise UserError(f"{what} must be {_EXPECTED[to]}, not '{one_line(as_text(value), 40)}'.") from None
    return int(converted) if to == "number" and converted.is_integer() and abs(converted) < 2**53 else converted


def from_typed(text: str, to: ValueType, what: str) -> Any:
    """A value that someone typed in a form or on the command line."""
    return parse_json(text, what) if to == "json" else convert(text, to, what)


def like(current: Any, text: str, what: str) -> Any:
    """Typed text that replaces a value: text stays text, and anything else is read as JSON."""
    return text if isinstance(current, str) else parse_json(text, what)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@cache
def _adapter(to: ValueType) -> TypeAdapter[Any]:
    return TypeAdapter({"integer": int, "number": FiniteFloat, "boolean": bool}[to])
