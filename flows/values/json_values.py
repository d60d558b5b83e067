"""Copies and converts the JSON values that travel on data wires."""

import hashlib
import json
import math
import re
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from ...common.errors import UserError
from ...common.files import MAX_NESTING, parse_json
from ...common.text import one_line

ValueType = Literal["text", "integer", "number", "boolean", "time", "list", "json"]
Values = dict[str, Any]
MAX_VALUE_LENGTH = 20_000_000

_PLAIN = frozenset({str, int, bool, type(None)})
# From here on, a float does not hold every whole number.
_EXACT_BELOW = 2**53
_AS_IT_IS = {
    "text": (str,),
    "integer": (int,),
    "number": (int, float),
    "time": (int, float),
    "boolean": (bool,),
    "list": (list,),
}
JSON_SCHEMAS: dict[ValueType, Values] = {
    "text": {"type": "string"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "time": {"type": "number"},
    "boolean": {"type": "boolean"},
    "list": {"type": "array", "items": {"type": "string"}},
    "json": {},
}
EXPECTED = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "time": "a time (seconds, or as in 250ms or 1m30s)",
    "list": "a list",
}
_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_AMOUNT = r"(\d{1,20}(?:\.\d{1,20})?) ?(ms|us|ns|[dhms]) ?"
_DURATION = re.compile(rf"(?:l?t(?:ime)?#)?(-?)(?:{_AMOUNT}){{1,7}}")


def copied(value: Any, depth: int = 0) -> Any:
    """Return a deep copy, so that no block can change what another holds. Refuse what is not JSON."""
    if type(value) in _PLAIN or (isinstance(value, float) and math.isfinite(value)):
        return value
    if depth > MAX_NESTING:
        raise UserError(f"A value nests more than {MAX_NESTING} levels deep.")
    if isinstance(value, dict):
        copy = {}
        for key, item in value.items():
            copy[str(key)] = item if type(item) in _PLAIN else copied(item, depth + 1)
        return copy
    if isinstance(value, list | tuple):
        return [copied(item, depth + 1) for item in value]
    raise UserError(f"Only JSON values can be passed on or kept, not {one_line(repr(value), 40)}.")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def convert(value: Any, to: ValueType, what: str) -> Any:
    """Convert a value to the given type. Text is read as people type it: ' 3 ', 'Yes', 'FALSE'."""
    if to == "json" or type(value) in _AS_IT_IS[to]:
        return value
    if to == "text":
        return as_text(value)
    if isinstance(value, float) and abs(value) >= _EXACT_BELOW and to == "integer":
        raise UserError(f"{what} is {value}, which has lost its last digits. Give it as a whole number, or as text.")
    try:
        converted = _adapter(to).validate_python(_read(value.strip(), to) if isinstance(value, str) else value)
    except (ValidationError, UserError):
        raise UserError(f"{what} must be {EXPECTED[to]}, not '{one_line(as_text(value), 40)}'.") from None
    if not isinstance(converted, float):
        return converted
    if abs(converted) < _EXACT_BELOW:
        return int(converted) if converted.is_integer() else converted
    if isinstance(value, str) and Decimal(repr(converted)) != Decimal(value):
        raise UserError(f"{what} has more digits than a number with a fraction can keep: '{one_line(value, 40)}'.")
    return converted


def _read(text: str, to: ValueType) -> Any:
    if to == "list":
        return parse_json(text, "")
    if to == "time" and (match := _DURATION.fullmatch(plain := text.lower().replace("_", ""))):
        seconds = round(sum(float(amount) * _SECONDS_IN[unit] for amount, unit in re.findall(_AMOUNT, plain)), 9)
        return -seconds if match[1] else seconds
    return text


def from_typed(text: str, to: ValueType, what: str) -> Any:
    """Read a value that someone typed in a form or on the command line. For JSON, plain words are text."""
    if to != "json":
        return convert(text, to, what)
    try:
        return parse_json(text, what)
    except UserError:
        if text.lstrip().startswith(("{", "[", '"')):
            raise
        return text


def like(current: Any, text: str, what: str) -> Any:
    """Read typed text that replaces a value. It stays text if the value was text, and is otherwise read as JSON."""
    return text if isinstance(current, str) else parse_json(text, what)


def require_short(length: int, what: str) -> None:
    """Refuse a length that is over the limit. Call this before the text is built."""
    if length > MAX_VALUE_LENGTH:
        raise UserError(f"{what} would be longer than the limit of {MAX_VALUE_LENGTH:,} characters.")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@cache
def _adapter(to: ValueType) -> TypeAdapter[Any]:
    # A number is tried as a whole number first, which keeps every digit.
    number = Annotated[int | FiniteFloat, Field(union_mode="left_to_right")]
    return TypeAdapter({"integer": int, "number": number, "boolean": bool, "time": number, "list": list}[to])
