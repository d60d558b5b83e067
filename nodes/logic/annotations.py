"""Turns a Python annotation into a JSON Schema, without running the code."""

import ast
from contextlib import suppress

from ...flows.values.json_values import Values

_SIMPLE = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "none": "null"}


def schema_of(annotation: ast.expr | None) -> Values:
    """Return the annotation's schema. An unknown annotation allows any value."""
    if isinstance(annotation, ast.BinOp):
        return _any_of([annotation.left, annotation.right])
    inner = []
    if isinstance(annotation, ast.Subscript):
        inner = annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]
        annotation = annotation.value
    name = ast.unparse(annotation).rpartition(".")[2].lower() if annotation else ""
    if name in _SIMPLE:
        return {"type": _SIMPLE[name]}
    if name in ("list", "sequence"):
        return {"type": "array"} | ({"items": items} if inner and (items := schema_of(inner[0])) else {})
    if name in ("dict", "mapping"):
        return {"type": "object", "additionalProperties": (inner and schema_of(inner[-1])) or True}
    if name in ("optional", "union") and inner:
        return _any_of([*inner, ast.Constant(None)] if name == "optional" else inner)
    if name == "literal":
        with suppress(ValueError):
            choices = [ast.literal_eval(each) for each in inner]
            return {"enum": choices} if all(type(choice) in (str, int, bool) for choice in choices) else {}
    return schema_of(inner[0]) if name == "annotated" and inner else {}


def _any_of(annotations: list[ast.expr]) -> Values:
    options = [schema_of(each) for each in annotations]
    return {"anyOf": [each for option in options for each in option.get("anyOf", [option])]} if all(options) else {}
