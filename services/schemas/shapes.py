"""Reads a JSON Schema one level at a time, with its references and combinations resolved."""

from typing import Any

Schema = dict[str, Any]
_MAX_HOPS = 16


def resolved(part: Any, whole: Schema, hops: int = 0) -> Schema:
    """Follow a local reference, and merge `allOf`. `oneOf` becomes `anyOf`."""
    if not isinstance(part, dict) or hops > _MAX_HOPS:
        return {}
    merged = {"anyOf" if key == "oneOf" else key: value for key, value in part.items() if key not in ("$ref", "allOf")}
    inner = [_target(part["$ref"], whole)] if "$ref" in part else []
    for each in (*inner, *part.get("allOf", ())):
        merged = _merged(merged, resolved(each, whole, hops + 1))
    return merged


def options_of(part: Any, whole: Schema, hops: int = 0) -> list[Schema]:
    """Return the alternatives that a value may follow. Each has at most one type, and no `anyOf`."""
    part = resolved(part, whole)
    shared = {key: value for key, value in part.items() if key != "anyOf"}
    if "anyOf" in part and hops <= _MAX_HOPS // 4:
        options = [option for each in part["anyOf"] for option in options_of(each, whole, hops + 1)]
        return [typed for option in options for typed in _by_type(_merged(option, shared))]
    return _by_type(shared)


def plain(part: Any, whole: Schema) -> Schema:
    """Return the schema with "or null" set aside, if that leaves one alternative."""
    options = [option for option in options_of(part, whole) if option.get("type") != "null"]
    return options[0] if len(options) == 1 else resolved(part, whole)


def arguments_of(schema: Schema) -> dict[str, Schema]:
    """Return the schema of each argument, whichever alternative of the whole has it."""
    parts = {}
    for option in options_of(schema, schema):
        parts = {name: plain(part, schema) for name, part in option.get("properties", {}).items()} | parts
    return parts


def choices_of(option: Schema) -> list[Any] | None:
    return [option["const"]] if "const" in option else option.get("enum")


def kind_of(option: Schema) -> str | None:
    """Return the type that one alternative states or implies."""
    implied = "object" if "properties" in option else "array" if option.keys() & {"items", "prefixItems"} else None
    return option.get("type") or implied


def item_schema(option: Schema, index: int) -> Any:
    first, rest = option.get("prefixItems", ()), option.get("items", {})
    if isinstance(rest, list):
        first, rest = rest, {}
    return first[index] if index < len(first) else rest


def takes_null(part: Any, whole: Schema) -> bool:
    def takes(option: Schema) -> bool:
        return option.get("type", "null") == "null" and None in (choices_of(option) or [None])

    return any(map(takes, options_of(part, whole)))


def _by_type(part: Schema) -> list[Schema]:
    if not isinstance(kinds := part.get("type"), list):
        return [part]
    return [part | {"type": kind} for kind in kinds]


def _merged(first: Schema, second: Schema) -> Schema:
    merged = second | first
    if "properties" in first and "properties" in second:
        merged["properties"] = second["properties"] | first["properties"]
    if isinstance(first.get("required"), list) and isinstance(second.get("required"), list):
        merged["required"] = list(dict.fromkeys([*second["required"], *first["required"]]))
    return merged


def _target(reference: Any, whole: Schema) -> Any:
    found: Any = whole if str(reference).startswith("#") else {}
    for key in str(reference).split("/")[1:]:
        key = key.replace("~1", "/").replace("~0", "~")
        if isinstance(found, list):
            found = dict(enumerate(found)).get(int(key) if key.isdecimal() else -1)
        else:
            found = found.get(key) if isinstance(found, dict) else None
    return found
