"""Translates IEC 61131-3's standard functions to Python, and defines the helpers that the translation calls."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...common.errors import UserError
from .data_types import BIT_STRINGS, INTEGERS, REALS, SIGNED, TEXTS, WIDTHS, range_of


class Expression(NamedTuple):
    code: str
    type: str
    bounds: tuple[int, int] | None = None


_HELPERS = {
    "_div": "def _div(a, b):\n"
    "    if isinstance(a, float) or isinstance(b, float):\n"
    "        return a / b\n"
    "    return a // b if (a < 0) == (b < 0) else -(-a // b)",
    "_mod": "def _mod(a, b):\n    return 0 if b == 0 else -(-a % abs(b)) if a < 0 else a % abs(b)",
    "_index": "def _index(i, low, high):\n"
    "    if not low <= i <= high:\n"
    "        raise IndexError(f'the index {i} is outside {low}..{high}')\n"
    "    return i - low",
    "_rotate": "def _rotate(x, n, bits):\n    return (x << n % bits | x >> bits - n % bits) % 2**bits",
    "math": "import math",
} | {
    f"_{name}": f"def _{name}(x):\n    return "
    + (f"(x + {2 ** (bits - 1)}) % {2**bits} - {2 ** (bits - 1)}" if name in SIGNED else f"x % {2**bits}")
    for name, bits in WIDTHS.items()
}
_MATH = {name.upper(): name for name in ("sqrt", "exp", "sin", "cos", "tan", "asin", "acos", "atan")}
# Each function has its Python, its number of arguments, and its result's type or the arguments that decide that.
_FIXED: dict[str, tuple[str, int, str | slice]] = {
    **{name: (f"math.{f}({{0}})", 1, "LREAL") for name, f in (_MATH | {"LN": "log", "LOG": "log10"}).items()},
    "MOVE": ("{0}", 1, slice(1)),
    "ABS": ("abs({0})", 1, slice(1)),
    "TRUNC": ("int({0})", 1, "ANY_INT"),
    "LIMIT": ("min(max({1}, {0}), {2})", 3, slice(3)),
    "SEL": ("({2} if {0} else {1})", 3, slice(1, 3)),
    "SHR": ("({0} >> {1})", 2, slice(1)),
    "LEN": ("len({0})", 1, "ANY_INT"),
    "LEFT": ("{0}[:{1}]", 2, "STRING"),
    "RIGHT": ("{0}[max(len({0}) - {1}, 0):]", 2, "STRING"),
    "MID": ("{0}[{2} - 1:{2} - 1 + {1}]", 3, "STRING"),
    "FIND": ("({0}.find({1}) + 1)", 2, "ANY_INT"),
}
OPERATOR_FUNCTIONS = {"ADD": "+", "SUB": "-", "MUL": "*", "DIV": "/", "MOD": "MOD", "EXPT": "**", "CONCAT": "+"}
COMPARING_FUNCTIONS = {"GT": ">", "GE": ">=", "EQ": "=", "LE": "<=", "LT": "<", "NE": "<>"}


def helpers_for(code: str) -> Iterator[str]:
    return (text for name, text in _HELPERS.items() if re.search(rf"\b{name}[(.]", code))


def wider(*operands: Expression) -> str:
    """Return the type of a result computed from the operands. For whole numbers it is the first that holds them all."""
    types = [operand.type for operand in operands]
    if not all(kind in INTEGERS for kind in types):
        return next((kind for kind in types if kind in REALS), next(kind for kind in types if kind not in INTEGERS))
    sized = sorted((kind for kind in types if kind in WIDTHS), key=WIDTHS.__getitem__)
    constants = [number for operand in operands if (number := _constant(operand)) is not None]
    needed = [*constants, *(end for kind in sized for end in range_of(kind))]
    holding = (
        kind for kind in (*sized[-1:], *SIGNED) if all(range_of(kind)[0] <= n <= range_of(kind)[1] for n in needed)
    )
    return next(holding, sized[-1]) if sized else "ANY_INT"


def _constant(value: Expression) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"\(?(-?\d+)\)?", value.code)) else None


def wrapped(code: str, kind: str) -> Expression:
    """Return the result of arithmetic, made to wrap round in its type."""
    return Expression(f"_{kind}({code})" if kind in WIDTHS else code, kind)


def as_type(value: Expression, kind: str) -> str:
    """Return code for the value as it is stored in a variable of that type. A whole number wraps round."""
    if kind == "BOOL" and value.type != "BOOL":
        return {"0": "False", "1": "True", "(~0)": "True", "(~1)": "False"}.get(value.code, f"bool({value.code})")
    if (value.type in TEXTS) != (kind in TEXTS) and "ANY" not in value.type + kind:
        raise UserError(f"a {value.type} cannot be stored as {kind} without a conversion")
    constant = _constant(value)
    if kind in REALS and value.type not in REALS:
        return f"float({value.code})" if constant is None else f"({constant}.0)"
    if (
        kind not in WIDTHS
        or value.type == kind
        or (constant is not None and range_of(kind)[0] <= constant <= range_of(kind)[1])
    ):
        return value.code
    return f"_{kind}({value.code if value.type in INTEGERS else f'round({value.code})'})"


def called(name: str, arguments: list[Expression]) -> Expression:
    codes = [argument.code for argument in arguments]
    if conversion := re.fullmatch(r"(?:([A-Z]+)_)?TO_([A-Z]+)", name):
        require_count(name, arguments, 1)
        return _converted(name, arguments[0]._replace(type=conversion[1] or arguments[0].type), conversion[2])
    if name in ("MIN", "MAX", "MUX"):
        require_count(name, arguments, max(2, len(arguments)))
        if name == "MUX":
            index = f"_index({codes[0]}, 0, {len(codes) - 2})"
            return Expression(f"[{', '.join(codes[1:])}][{index}]", wider(*arguments[1:]))
        return Expression(f"{name.lower()}({', '.join(codes)})", wider(*arguments))
    if name in ("SHL", "ROL", "ROR"):
        require_count(name, arguments, 2)
        if (kind := arguments[0].type) not in WIDTHS:
            raise UserError(f"{name} needs a value of a known width, such as one of {', '.join(BIT_STRINGS)}")
        rotated = f"_rotate({codes[0]}, {'-' if name == 'ROR' else ''}{codes[1]}, {WIDTHS[kind]})"
        return Expression(f"_{kind}({codes[0]} << {codes[1]})" if name == "SHL" else rotated, kind)
    if name not in _FIXED:
        raise UserError(f"the function {name} is not supported")
    template, count, result = _FIXED[name]
    require_count(name, arguments, count)
    return Expression(template.format(*codes), result if isinstance(result, str) else wider(*arguments[result]))


def require_count(name: str, arguments: list[Expression], count: int) -> None:
    if len(arguments) != count:
        raise UserError(f"{name} takes {count} argument{'s' if count > 1 else ''}, and is given {len(arguments)}")


def _converted(name: str, value: Expression, kind: str) -> Expression:
    numeric = {*INTEGERS, *REALS, "BOOL", "ANY_NUM", "ANY_MAGNITUDE"}
    # Between a real and a bit string the standard copies the bits, not the value.
    copies_bits = {value.type, kind} & REALS and {value.type, kind} & BIT_STRINGS.keys()
    if kind == "BOOL" and value.type in BIT_STRINGS:
        return Expression(f"bool({value.code} & 1)", kind)
    if value.type in numeric and kind in numeric and not copies_bits:
        return Expression(f"({as_type(value, kind)})", kind)
    if kind in TEXTS and value.type in {*INTEGERS, *TEXTS} - BIT_STRINGS.keys() and "CHAR" not in kind:
        return Expression(f"str({value.code})", kind)
    if value.type in ("STRING", "WSTRING") and kind in {*WIDTHS, *REALS}:
        return Expression(f"float({value.code})" if kind in REALS else f"_{kind}(int({value.code}))", kind)
    raise UserError(f"the function {name} is not supported")
