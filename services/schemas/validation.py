"""Checks a JSON Schema, and a value against one. Nothing is fetched."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from ...common.errors import UserError
from ...common.text import one_line
from .shapes import Schema

if TYPE_CHECKING:
    from jsonschema import ValidationError

_SECONDS_A_PATTERN = 1


def schema_fault(schema: Schema) -> str | None:
    from jsonschema import SchemaError

    if not isinstance(schema.get("$schema", ""), str):
        return "$schema must be text"
    try:
        # The library would judge patterns by Python's `re`, which lacks such classes as \p{L}.
        _dialect(schema).check_schema(schema, format_checker=None)
    except SchemaError as error:
        return f"At {error.json_path}: {one_line(error.message, 120)}"
    return None


def first_fault(schema: Schema, value: Any) -> "ValidationError | None":
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With $schema in it, the library would go back to its own validator at each reference.
    bare = {key: part for key, part in schema.items() if key != "$schema"}
    try:
        # Without a registry of its own, the library would fetch a remote reference.
        return best_match(_with_patterns(_dialect(schema))(bare, registry=Registry()).iter_errors(value))
    except Unresolvable as error:
        raise UserError(f"The schema refers to {error.ref}, which is not in it.") from None


def told(fault: "ValidationError") -> str:
    return f"At {fault.json_path}: {one_line(fault.message, 200)}."


def _dialect(schema: Schema) -> Any:
    from jsonschema.validators import validator_for

    return validator_for(schema)


@cache
def _with_patterns(dialect: Any) -> Any:
    from jsonschema.validators import extend

    return extend(dialect, {"pattern": _pattern})


def _pattern(_: object, pattern: str, value: Any, __: object) -> Iterator["ValidationError"]:
    import regex
    from jsonschema import ValidationError

    try:
        if isinstance(value, str) and not regex.search(pattern, value, timeout=_SECONDS_A_PATTERN):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except (regex.error, TimeoutError):
        raise UserError(f"The schema's pattern {one_line(pattern, 80)} is not valid, or takes too long.") from None
