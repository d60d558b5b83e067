"""Converts a value to its schema where only its spelling is off. What could mean two things is left as it is."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from ...common.errors import UserError
from ...common.files import MAX_NESTING, parse_json
from .shapes import Schema, choices_of, item_schema, kind_of, options_of, takes_null
from .validation import first_fault

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,200})(\.\d{1,200})?")
_TYPES = {"string": (str,), "integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,)}
_TYPES |= {"object": (dict,), "null": (type(None),)}
# From this number on, a float does not hold every whole number.
_EXACT_BELOW = 2**53


def fitted(value: Any, schema: Schema) -> Any:
    """Convert a value to its schema. The result may still not fit, which `first_fault` then says."""
    return _Fitting(schema).value(value, schema, 0)


class _Fitting:
    def __init__(self, whole: Schema) -> None:
        self._whole = whole

    def value(self, value: Any, part: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            return value
        options = options_of(part, self._whole)
        if len(options) == 1:
            return self._as(value, options[0], depth)
        as_it_is = [option for option in options if self._fits(value, option)]
        for option in as_it_is[:1] or options:
            if self._fits(converted := self._as(value, option, depth), option):
                return converted
        return None if _is_blank(value) and takes_null(part, self._whole) else value

    def _fits(self, value: Any, option: Schema) -> bool:
        # The option's references point into the whole, so it is checked as a part of that.
        definitions = {key: self._whole[key] for key in ("$defs", "definitions", "$schema") if key in self._whole}
        with suppress(UserError):
            return first_fault(definitions | option, value) is None
        return False

    def _as(self, value: Any, option: Schema, depth: int) -> Any:
        kind = kind_of(option)
        if kind in _TYPES and type(value) not in _TYPES[kind]:
            value = _converted(value, kind)
        if isinstance(value, dict):
            return self._record(value, option, depth)
        if isinstance(value, list):
            return [self.value(item, item_schema(option, index), depth + 1) for index, item in enumerate(value)]
        return _chosen(value, choices) if (choices := choices_of(option)) else value

    def _record(self, given: dict[str, Any], option: Schema, depth: int) -> dict[str, Any]:
        parts, required = option.get("properties", {}), option.get("required", ())
        record = {}
        for name, item in given.items():
            part = parts.get(name, option.get("additionalProperties"))
            item = self.value(item, part, depth + 1)
            is_nothing = (item is None or _is_blank(item)) and name in parts and name not in required
            # A strict schema must require every property, so a model says "not given" with null.
            if not is_nothing or any(self._fits(item, each) for each in options_of(part, self._whole)):
                record[name] = item
        absent = (name for name in required if name not in record and name in parts)
        return record | {name: None for name in absent if takes_null(parts[name], self._whole)}


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _converted(value: Any, kind: str) -> Any:
    if kind == "string":
        return (
            json.dumps(value) if type(value) is int or (type(value) is float and abs(value) < _EXACT_BELOW) else value
        )
    if kind == "integer" and type(value) is float:
        return int(value) if value.is_integer() and abs(value) < _EXACT_BELOW else value
    if not isinstance(value, str):
        return value
    text = value.strip()
    if kind == "boolean":
        return {"true": True, "false": False}.get(text.casefold(), value)
    if kind in ("integer", "number") and _NUMBER.fullmatch(text):
        exact = Decimal(text)
        if exact == exact.to_integral_value():
            return int(exact)
        return float(text) if kind == "number" and Decimal(repr(float(text))) == exact else value
    if kind in ("array", "object"):
        with suppress(UserError):
            return parsed if type(parsed := parse_json(text, "")) in _TYPES[kind] else value
    return value


def _chosen(value: Any, choices: list[Any]) -> Any:
    if not isinstance(value, str) or value in choices:
        return value
    alike = [each for each in choices if isinstance(each, str) and each.casefold() == value.strip().casefold()]
    return alike[0] if len(alike) == 1 else value
