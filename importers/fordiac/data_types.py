"""Maps IEC 61131-3's data types and literals to JSON values."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ...common.errors import UserError
from ...flows.values.json_values import ValueType, convert

SIGNED = {"SINT": 8, "INT": 16, "DINT": 32, "LINT": 64}
BIT_STRINGS = {"BYTE": 8, "WORD": 16, "DWORD": 32, "LWORD": 64}
WIDTHS = SIGNED | {f"U{name}": bits for name, bits in SIGNED.items()} | BIT_STRINGS
# ANY_INT is also the type of a plain whole number.
INTEGERS = {*WIDTHS, "ANY_INT"}
REALS = {"REAL", "LREAL", "ANY_REAL"}
TIMES = {"TIME", "LTIME"}
TEXTS = {"STRING", "WSTRING", "CHAR", "WCHAR", "ANY_STRING"}
_PIN_TYPES: tuple[tuple[set[str], ValueType], ...] = (
    ({"BOOL"}, "boolean"),
    (INTEGERS, "integer"),
    ({*REALS, "ANY_NUM", "ANY_MAGNITUDE"}, "number"),
    (TIMES, "time"),
    (TEXTS, "text"),
    ({"ANY", "ANY_ELEMENTARY", "ANY_BIT"}, "json"),
)
_BLANK = {"boolean": False, "text": "", "json": 0, "integer": 0, "time": 0}
_ESCAPES = {"L": "\n", "N": "\n", "P": "\f", "R": "\r", "T": "\t"}
MAX_ARRAY_LENGTH = 100_000


@dataclass(frozen=True)
class DataType:
    name: str
    # These are an array's first and last index.
    bounds: tuple[int, int] | None = None

    @property
    def pin_type(self) -> ValueType:
        return "list" if self.bounds else next(kind for names, kind in _PIN_TYPES if self.name in names)

    @property
    def blank(self) -> Any:
        return self.fitted([]) if self.bounds else 0.0 if self.name in REALS else _BLANK.get(self.pin_type, 0)

    def fitted(self, value: Any) -> Any:
        """Return a literal's value as this type. An array is padded to its length."""
        if self.bounds:
            item, length = DataType(self.name), self.bounds[1] - self.bounds[0] + 1
            if not isinstance(value, list) or len(value) > length:
                raise UserError(f"it must be a list of at most {length} values")
            return [*map(item.fitted, value), *[item.blank] * (length - len(value))]
        try:
            value = convert(value, self.pin_type, "it")
        except UserError as error:
            raise UserError(str(error).removesuffix(".")) from error
        if self.name in WIDTHS and not range_of(self.name)[0] <= value <= range_of(self.name)[1]:
            raise UserError(f"{value} is outside the range of {self.name}")
        return float(value) if self.name in REALS else value


def range_of(kind: str) -> tuple[int, int]:
    lowest = -(2 ** (WIDTHS[kind] - 1)) if kind in SIGNED else 0
    return lowest, lowest + 2 ** WIDTHS[kind] - 1


def data_type(name: str, size: str = "") -> DataType:
    plain = re.sub(r"\s*\[\d+\]$", "", name.strip().upper())  # This drops a string's greatest length.
    if not any(plain in names for names, _ in _PIN_TYPES):
        raise UserError(f"the data type {name or '(none)'} is not supported")
    if size.strip() in ("", "0"):
        return DataType(plain)
    match = re.fullmatch(r"\s*(?:(-?\d{1,9})\s*\.\.\s*)?(-?\d{1,9})\s*", size)
    low, high = (int(match[1]), int(match[2])) if match and match[1] else (0, int(match[2]) - 1 if match else -1)
    if not 0 <= high - low < MAX_ARRAY_LENGTH:
        raise UserError(f"the array size [{size}] is not supported: it takes one range of up to {MAX_ARRAY_LENGTH:,}")
    return DataType(plain, (low, high))


def literal(text: str) -> tuple[Any, str]:
    """Return the value of one literal, and its type's name."""
    if quoted := re.fullmatch(r"(?:\w+#)?(['\"])(.*)\1", text, re.DOTALL):
        code = r"\$([0-9A-Fa-f]{2}|.)" if quoted[1] == "'" else r"\$([0-9A-Fa-f]{4}|.)"
        return re.sub(code, lambda escape: _unescaped(escape[1]), quoted[2]), "STRING"
    plain = text.upper()
    prefix, _, rest = plain.partition("#")
    if prefix in ("T", "LT", *TIMES):
        return DataType("TIME").fitted(text), "TIME"
    if rest and not prefix.lstrip("+-").isdigit():
        kind = data_type(prefix)
        return kind.fitted(literal(rest)[0]), kind.name
    if plain in ("TRUE", "FALSE"):
        return plain == "TRUE", "BOOL"
    try:
        if rest:
            return int(rest, abs(int(prefix))) * (-1 if prefix.startswith("-") else 1), "ANY_INT"
        if re.fullmatch(r"[-+]?[\d_]{1,40}", plain):
            return int(plain), "ANY_INT"
        if math.isfinite(number := float(plain)):
            return number, "ANY_REAL"
    except ValueError:
        pass
    raise UserError(f"{text} is not a number that can be read")


def _unescaped(code: str) -> str:
    return chr(int(code, 16)) if len(code) > 1 else _ESCAPES.get(code.upper(), code)
