"""Goes into a JSON value by keys and indexes."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.text import counted, one_line
from .json_values import as_text

# A slice takes every item of a list.
Part = str | int | slice
_INDEX = re.compile(r"-?[0-9]{1,9}")
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
_MAX_KEYS_NAMED = 20


def value_at(value: Any, parts: Sequence[Part]) -> Any:
    """Return the value at a path, or raise a LookupError that says what is there instead."""
    for done, part in enumerate(parts, 1):
        if isinstance(value, dict) and isinstance(part, str):
            if part not in value:
                raise LookupError(f"there is no key '{part}'. {_keys_of(value)}{_nearest(part, value)}")
            value = value[part]
        elif isinstance(value, list) and isinstance(part, slice):
            return [value_at(item, parts[done:]) for item in value]
        elif isinstance(value, list) and _INDEX.fullmatch(str(part)):
            index = int(str(part))
            if not -len(value) <= index < len(value):
                raise LookupError(f"the list has {counted(len(value), 'item')}.")
            value = value[index]
        else:
            wanted = "a list" if isinstance(part, slice) or _INDEX.fullmatch(str(part)) else "an object"
            raise LookupError(f"'{one_line(as_text(value), 40)}' is not {wanted}.")
    return value


def opened(value: Any) -> Any:
    """Parse a text that is JSON, bare or in a Markdown fence. Return anything else as it is."""
    if not isinstance(value, str):
        return value
    fenced = _FENCED.fullmatch(value.strip())
    try:
        return parse_json(fenced[1] if fenced else value, "")
    except UserError:
        return value


def paths_in(value: Any, limit: int) -> list[tuple[str, Any]]:
    """Return the paths that a wire can take into a value, shallow ones first, each with what is there."""
    found: list[tuple[str, Any]] = [("", opened(value))]
    for path, held in found:  # The list grows as it is read.
        if isinstance(held, dict | list):
            children = held.items() if isinstance(held, dict) else enumerate(held[:3])
            usable = ((str(key), item) for key, item in children if _fits_a_wire(str(key)))
            found += [(f"{path}.{key}", item) for key, item in islice(usable, limit + 1 - len(found))]
    return found[1:]


def _fits_a_wire(key: str) -> bool:
    return bool(key) and key == key.strip() and key.isprintable() and not re.search(r"[.{}]|->", key)


def _nearest(key: str, value: dict[str, Any]) -> str:
    close = get_close_matches(key, list(islice(value, 200)), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def _keys_of(value: dict[str, Any]) -> str:
    if not value:
        return "The object is empty."
    named = ", ".join(one_line(key, 40) for key in islice(value, _MAX_KEYS_NAMED))
    more = len(value) - _MAX_KEYS_NAMED
    return f"The keys are: {named}{f' and {more:,} more' if more > 0 else ''}."
