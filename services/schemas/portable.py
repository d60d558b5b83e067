"""Puts a schema and its names into the form that OpenAI, Anthropic and Gemini all take, and maps values both ways.

What a provider would refuse is put into words. The value is checked against the whole schema afterwards.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from .shapes import Schema, choices_of, item_schema, kind_of, options_of, resolved, takes_null

LIMITS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "pattern", "format", "default"),
)
# OpenAI's limits on a strict schema are 10 levels, 5,000 properties and 1,000 choices.
_MAX_DEPTH, _MAX_PARTS, _MAX_CHOICES = 8, 2000, 250
_ROOT = "value"
_ANY = {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}, {"type": "object", "properties": {}}]}
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_UNSAFE_IN_STRICT = re.compile(r'["\\\n\r\t]')
_UNSAFE_IN_TOOLS = re.compile(r"[^A-Za-z0-9_.-]+")


def safe_names(names: Iterable[str], unsafe: re.Pattern[str], kind: str = "field") -> dict[str, str]:
    """Map each name to the one that is sent. A name that is safe stays as it is."""
    names = list(names)
    sent = {name: name for name in names if 0 < len(name) <= 64 and not unsafe.search(name)}
    for name in names:
        if name not in sent:
            stem = unsafe.sub("_", name).strip("_")[:48]
            stem = stem if stem and not unsafe.search(stem) else f"{kind}_{stem}".rstrip("_")
            numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
            sent[name] = next(each for each in numbered if each not in sent.values())
    return {name: sent[name] for name in names}


def in_words(part: Schema, keys: Iterable[str]) -> Schema:
    """Move these keywords into the description."""
    moved = {key: part[key] for key in keys if key in part}
    words = ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in moved.items())
    kept = {key: value for key, value in part.items() if key not in moved}
    return _noted(kept, f"({words})") if moved else kept


class Portable:
    """Holds a schema's portable form: with `strict` a reply's, which the provider enforces, and otherwise a tool's."""

    def __init__(self, schema: Schema, *, strict: bool) -> None:
        self._whole, self._strict, self._parts, self._choices = schema, strict, 0, 0
        self._unsafe = _UNSAFE_IN_STRICT if strict else _UNSAFE_IN_TOOLS
        options = options_of(schema, schema)
        self._is_wrapped = strict and (len(options) != 1 or not self._is_record(options[0]))
        if self._is_wrapped:
            self._root = {"type": "object", "properties": {_ROOT: schema}, "required": [_ROOT]}
        else:
            self._root = _as_one_record(options)
        # These are the paths of names at which a value is sent as a text that holds JSON.
        self._as_text: set[tuple[str, ...]] = set()
        self.schema = self._record(self._root, ())

    def restored(self, value: Any) -> Any:
        """Return the model's value with the schema's own names and shape."""
        restored = self._mapped(value, self._root, (), back=True)
        return restored[_ROOT] if self._is_wrapped and isinstance(value, dict) and set(value) == {_ROOT} else restored

    def as_sent(self, arguments: Any) -> Any:
        """Return an earlier call's arguments under the names that the model knows."""
        return self._mapped(arguments, self._root, (), back=False)

    def _is_record(self, option: Schema) -> bool:
        """Tell whether an option is an object with fixed keys. A strict schema cannot hold one whose keys are free."""
        has_fixed_keys = option.get("properties") or option.get("additionalProperties") is False
        return kind_of(option) == "object" and bool(has_fixed_keys) and not option.get("additionalProperties")

    def _part(self, part: Any, path: tuple[str, ...], *, or_null: bool = False) -> Schema:
        self._parts += 1
        options, is_too_large = options_of(part, self._whole), len(path) > _MAX_DEPTH or self._parts > _MAX_PARTS
        about = {key: value for key, value in resolved(part, self._whole).items() if key == "description"}
        if self._strict and (is_too_large or not options or not all(map(self._can_be_strict, options))):
            self._as_text.add(path)
            text = _noted({"type": "string"} | about, "Write it as JSON, inside this text.")
            return {"anyOf": [text, {"type": "null"}]} if or_null or takes_null(part, self._whole) else text
        if is_too_large or not options:
            return about
        if not self._strict and "anyOf" not in (own := resolved(part, self._whole)):
            return self._option(own, path)
        if or_null and not takes_null(part, self._whole):
            options.append({"type": "null"})
        if len(options) == 1:
            return self._option(options[0], path)
        bare = ({key: value for key, value in each.items() if (key, value) not in about.items()} for each in options)
        return {"anyOf": [self._option(option, path) for option in bare]} | about

    def _can_be_strict(self, option: Schema) -> bool:
        if (choices := choices_of(option)) and "type" not in option:
            return len({_KINDS.get(type(choice)) for choice in choices} | {None}) == 2
        return self._is_record(option) if kind_of(option) == "object" else kind_of(option) is not None

    def _option(self, option: Schema, path: tuple[str, ...]) -> Schema:
        stated = kind_of(option)
        kinds, choices = stated if isinstance(stated, list) else [stated], choices_of(option)
        if kinds == ["null"]:
            return {"type": "null"}
        if choices and not stated and len(found := {_KINDS.get(type(choice)) for choice in choices}) == 1:
            stated = found.pop()
        sent = {key: value for key, value in option.items() if key in ("type", "description", "enum", *LIMITS)}
        sent |= ({"type": stated} if stated else {}) | ({"enum": choices} if choices else {})
        if self._strict and choices:
            sent["enum"] = [choice for choice in choices if choice is not None]
        sent = in_words(sent, self._refused_in(sent))
        if "object" in kinds:
            return sent | self._record(option, path)
        if "array" in kinds:
            first = option.get("prefixItems") or (option["items"] if isinstance(option.get("items"), list) else ())
            items = self._part({"anyOf": list(first)} if first else option.get("items"), (*path, ""))
            return sent | {"items": items or _ANY}
        return sent

    def _refused_in(self, sent: Schema) -> list[str]:
        choices = sent.get("enum", ())
        self._choices += len(choices)
        if self._strict:
            is_listable = self._choices <= _MAX_CHOICES and all(
                type(choice) in _KINDS and not _UNSAFE_IN_STRICT.search(str(choice)) for choice in choices
            )
            return list(LIMITS) if is_listable and choices else ["enum", *LIMITS]
        # Gemini takes only texts as choices, and OpenAI reads a pattern as Python does.
        refused = [] if all(isinstance(choice, str) for choice in choices) else ["enum"]
        return refused if _is_python_pattern(sent.get("pattern", "")) else [*refused, "pattern"]

    def _record(self, option: Schema, path: tuple[str, ...]) -> Schema:
        parts, required = option.get("properties", {}), option.get("required")
        names, properties = safe_names(parts, self._unsafe), {}
        for name, sent in names.items():
            part = self._part(parts[name], (*path, name), or_null=self._strict and name not in (required or ()))
            properties[sent] = part if sent == name else _noted(part, f"It stands for '{name}'.")
        record: Schema = {"type": option.get("type", "object"), "properties": properties}
        if self._strict:
            return record | {"required": list(properties), "additionalProperties": False}
        if isinstance(required, list):
            record["required"] = [names[name] for name in required if name in names]
        if (others := option.get("additionalProperties")) is not None:
            record["additionalProperties"] = others and (self._part(others, (*path, "*")) or True)
        return record

    def _mapped(self, value: Any, part: Any, path: tuple[str, ...], *, back: bool) -> Any:
        if path in self._as_text:
            with suppress(UserError):
                return parse_json(value, "") if isinstance(value, str) else value
            return value
        options = options_of(part, self._whole)
        if isinstance(value, list):
            listing = next((option for option in options if kind_of(option) == "array"), {})
            items = ((item, item_schema(listing, index)) for index, item in enumerate(value))
            return [self._mapped(item, schema, (*path, ""), back=back) for item, schema in items]
        if not isinstance(value, dict):
            return value
        tables = [
            (each.get("properties", {}), safe_names(each.get("properties", {}), self._unsafe)) for each in options
        ]
        parts, names = max(tables, key=lambda t: len(value.keys() & {*t[1], *t[1].values()}), default=({}, {}))
        own = {sent: name for name, sent in names.items()} if back else {}
        mapped = {}
        for key, item in value.items():
            name: str = own.get(key) or key
            mapped[name if back else names.get(key, key)] = self._mapped(
                item, parts.get(name), (*path, name), back=back
            )
        return mapped


def _as_one_record(options: list[Schema]) -> Schema:
    """Merge the properties of all alternatives, since no provider takes alternatives at the top of a tool's schema."""
    if len(options) == 1:
        return options[0] | {"type": "object"}
    properties = {name: part for option in options for name, part in option.get("properties", {}).items()}
    for name in properties:
        parts = [option["properties"][name] for option in options if name in option.get("properties", {})]
        properties[name] = parts[0] if parts.count(parts[0]) == len(parts) else {"anyOf": parts}
    required = [name for name in properties if all(name in option.get("required", ()) for option in options)]
    return {"type": "object", "properties": properties, "required": required}


def _noted(part: Schema, note: str) -> Schema:
    return part | {"description": f"{part.get('description', '')} {note}".strip()}


def _is_python_pattern(pattern: Any) -> bool:
    try:
        re.compile(pattern)
    except (re.error, TypeError, OverflowError, RecursionError):
        return False
    return True
