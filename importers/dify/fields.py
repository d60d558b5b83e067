"""Reads a part of a Dify file, whose values may be missing, null or of the wrong kind."""

import math
import re
from contextlib import suppress
from typing import Any

from ...common.errors import UserError

Selector = tuple[str, ...]
REFERENCE = re.compile(r"\{\{#([\w-]{1,80}(?:\.[\w-]{1,80}){1,10})#\}\}", re.ASCII)


class Fields:
    def __init__(self, raw: Any, place: str) -> None:
        if not isinstance(raw, dict | None):
            raise UserError(f"`{place}` must be a mapping.")
        self.raw: dict[str, Any] = raw or {}

    def get(self, key: str, default: Any = None) -> Any:
        return default if self.raw.get(key) is None else self.raw[key]

    def text(self, key: str, default: str = "") -> str:
        return _text(self.get(key, default), key)

    def number(self, key: str, default: float, limit: float = 1e9) -> float:
        try:
            number = float(self.text(key) or default)
        except ValueError:
            number = math.nan
        if not abs(number) < limit:
            raise UserError(f"`{key}` must be a number.")
        return number

    def flag(self, key: str, default: bool = False) -> bool:
        return self.text(key, str(default)).lower() in ("true", "1")

    def part(self, key: str) -> "Fields":
        return Fields(self.get(key) or None, key)

    def items(self, key: str) -> list[Any]:
        if not isinstance(value := self.get(key) or [], list):
            raise UserError(f"`{key}` must be a list.")
        return value

    def texts(self, key: str) -> list[str]:
        return [_text(item, key) for item in self.items(key) if item is not None]

    def parts(self, key: str) -> list["Fields"]:
        return [Fields(item, f"each of {key}") for item in self.items(key) if item is not None]

    def selector(self, key: str) -> Selector:
        return selector_of(self.texts(key))


def exact_number(value: Any) -> int | float | None:
    """Return the number that a value is or spells, or None. A whole number keeps all of its digits."""
    if not isinstance(value, bool):
        for kind in (int, float):
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := kind(str(value))):
                    return number
    return None


def reference_to(selector: Selector) -> str:
    return f"{{{{#{'.'.join(selector)}#}}}}"


def selector_of(parts: list[Any]) -> Selector:
    """Return the parts as a selector. Older files write a system variable as `<start>.sys.query`; `<start>` goes."""
    names = tuple(name for part in parts for name in _text(part, "a selector").split("."))
    return names[1:] if len(names) > 2 and names[1] == "sys" else names


def _text(value: Any, key: str) -> str:
    if isinstance(value, dict | list):
        raise UserError(f"`{key}` must be text.")
    return str(value).lower() if isinstance(value, bool) else str(value)
