"""Reads a text that spells a number as that number, where the two are compared. It runs in the sandbox too."""

import re
from typing import Any


class Reader:
    """Each side of a comparison goes through this, together with the other side."""

    def __init__(self) -> None:
        # The first text that was compared with a number and is none, and that number.
        self.mixed: list[list[Any]] = []

    def __call__(self, value: Any, other: Any, way: str) -> Any:
        if way == "among" and isinstance(value, list | tuple | set):
            return [self(item, other, "equal") for item in value] if isinstance(other, int | float) else value
        if way == "in" and isinstance(other, list | tuple | set) and isinstance(value, str) and value not in other:
            numbers = [item for item in other if isinstance(item, int | float)]
            return self(value, numbers[0], "equal") if numbers else value
        if not isinstance(value, str) or way in ("in", "among"):
            return value
        if isinstance(other, str):
            are_numbers = way == "order" and _number(value) is not None and _number(other) is not None
            return _number(value) if are_numbers else value
        if not isinstance(other, int | float):
            return value
        read = {"true": True, "false": False}.get(value.strip().lower()) if isinstance(other, bool) else _number(value)
        if read is None and value.strip() and not self.mixed:
            self.mixed.append([value[:100], other])
        return value if read is None else read


def _number(text: str) -> float | None:
    if re.fullmatch(r"[-+]?[0-9]{1,4000}", text.strip()):
        return int(text)
    if re.fullmatch(r"[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9]+)?", text.strip()):
        return float(text)
    return None
