"""A tool's JSON Schema, as pins and as a check of arguments."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.document.values import Values, ValueType

if TYPE_CHECKING:
    from jsonschema import ValidationError

_MAX_DEPTH = 8
_TYPES: dict[str, ValueType] = {
    "string": "text",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
    "array": "list",
}


def _well_formed(schema: Values) -> Values:
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("it is not a JSON Schema. $schema must be text")
    try:
        validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"it is not a JSON Schema. At {error.json_path}: {one_line(error.message, 120)}") from None
    return schema


InputSchema = Annotated[
    dict[str, Any], AfterValidator(_well_formed), Field(description="The JSON Schema of the tool's arguments.")
]


def _closed(schema: Values) -> Values:
    """Checking a value against it then fetches nothing."""
    for part in (parts := list[Any]([schema])):
        if isinstance(part, dict):
            for target in (part.get(key) for key in ("$ref", "$dynamicRef")):
                if isinstance(target, str) and not target.startswith("#"):
                    raise ValueError(f"it refers to {one_line(target, 60)}, which is not in it")
        parts += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return schema


ClosedSchema = Annotated[dict[str, Any], AfterValidator(_well_formed), AfterValidator(_closed)]


def arguments_of(schema: Values) -> dict[str, Values]:
    """Each argument's own schema, with a local reference followed and "or null" set aside."""
    return {name: _plain(part, schema) for name, part in schema.get("properties", {}).items()}


def _plain(part: Any, whole: Values) -> Values:
    for _ in range(_MAX_DEPTH):
        if not isinstance(part, dict):
            return {}
        options = [o for o in part.get("anyOf", part.get("allOf", ())) if o != {"type": "null"}]
        target = whole.get("$defs", {}).get(str(part.get("$ref")).removeprefix("#/$defs/"))
        if not isinstance(inner := target or (options[0] if len(options) == 1 else None), dict):
            break
        part = {key: value for key, value in part.items() if key not in ("anyOf", "allOf", "$ref")} | inner
    return part


def shape_of(part: Values, whole: Values, depth: int = 0) -> Values:
    """An argument's types and choices, all the way down. With its limits, a model would bend a value to fit."""
    shape = {key: part[key] for key in ("type", "enum") if key in part}
    if type_of(part) == "list":
        shape["items"] = shape_of(_plain(part.get("items"), whole), whole, depth + 1) if depth < _MAX_DEPTH else {}
    if part.get("properties") and depth < _MAX_DEPTH:
        inner = part["properties"].items()
        shape["properties"] = {name: shape_of(_plain(each, whole), whole, depth + 1) for name, each in inner}
        shape["required"] = part.get("required", [])
    return shape


def type_of(argument: Values) -> ValueType:
    given = argument.get("type")
    kinds = [kind for kind in (given if isinstance(given, list) else [given]) if kind != "null"]
    return _TYPES.get(kinds[0] or "", "json") if len(kinds) == 1 else "json"


def first_fault(schema: Values, arguments: Values) -> "ValidationError | None":
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # Without a registry of its own, the library would fetch a remote reference.
        return best_match(validator_for(schema)(schema, registry=Registry()).iter_errors(arguments))
    except Unresolvable as error:
        raise UserError(f"The tool's schema refers to {error.ref}, which is not in it.") from None
