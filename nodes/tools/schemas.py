"""Checks a JSON Schema that is a block's setting, and finds the pin type for one."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ...common.text import one_line
from ...flows.values.json_values import Values, ValueType
from ...services.schemas.validation import schema_fault

_TYPES: dict[str, ValueType] = {
    "string": "text",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
    "array": "list",
}


def _well_formed(schema: Values) -> Values:
    if fault := schema_fault(schema):
        raise ValueError(f"it is not a JSON Schema. {fault}")
    return schema


InputSchema = Annotated[
    dict[str, Any], AfterValidator(_well_formed), Field(description="The JSON Schema of the tool's arguments.")
]


def _closed(schema: Values) -> Values:
    """Refuse a schema that refers outside itself, so that checking a value against it fetches nothing."""
    for part in (parts := list[Any]([schema])):
        if isinstance(part, dict):
            for target in (part.get(key) for key in ("$ref", "$dynamicRef")):
                if isinstance(target, str) and not target.startswith("#"):
                    raise ValueError(f"it refers to {one_line(target, 60)}, which is not in it")
        parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return schema


ClosedSchema = Annotated[dict[str, Any], AfterValidator(_well_formed), AfterValidator(_closed)]


def type_of(argument: Values) -> ValueType:
    kind = argument.get("type")
    return _TYPES.get(kind, "json") if isinstance(kind, str) else "json"
