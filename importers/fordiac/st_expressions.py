"""Translates Structured Text expressions to Python. Types are tracked, since they decide what /, NOT and AND mean."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from ...common.errors import UserError, suggest
from .data_types import INTEGERS, REALS, TIMES, WIDTHS, DataType, literal
from .st_functions import (
    COMPARING_FUNCTIONS,
    OPERATOR_FUNCTIONS,
    Expression,
    as_type,
    called,
    require_count,
    wider,
    wrapped,
)

# A plain 0 or 1, or its NOT, is a BOOL or a bit string, according to what it meets.
_TRUTHS = ("0", "1", "(~0)", "(~1)")


class Expressions:
    def __init__(self, variables: Mapping[str, tuple[str, DataType]]) -> None:
        """`variables` holds each one's Python name and type, by its name in capitals."""
        self.variables = dict(variables)

    def of(self, node: Any) -> Expression:
        return getattr(self, f"_{node.data}")(*node.children)

    def condition(self, node: Any) -> str:
        value = self.of(node)
        if value.type not in ("BOOL", "ANY", "ANY_BIT") and value.code not in _TRUTHS:
            raise UserError(f"a condition must be BOOL, and this one is {value.type}")
        return as_type(value, "BOOL")

    def named(self, name: str) -> Expression:
        if name.upper() not in self.variables:
            known = [python for python, _ in self.variables.values()]
            raise UserError(f"there is no variable {name}.{suggest(name, known)}".removesuffix("."))
        python, kind = self.variables[name.upper()]
        return Expression(python, kind.name, bounds=kind.bounds)

    _variable = named

    def _constant(self, text: str) -> Expression:
        value, kind = literal(str(text))
        return Expression(f"({value!r})" if repr(value).startswith("-") else repr(value), kind)

    def _element(self, owner: Any, index: Any) -> Expression:
        array = self.of(owner)
        if array.bounds is None:
            raise UserError(f"{array.code} is not an array")
        low, high = array.bounds
        return Expression(f"{array.code}[_index({self.of(index).code}, {low}, {high})]", array.type)

    def _member(self, owner: Any, name: str) -> Expression:
        raise UserError(
            f"{owner.children[0]}.{name} is a member of an adapter, a structure or a bit string, which is not supported"
        )

    def _named_argument(self, name: str, _: Any) -> Expression:
        raise UserError(f"the named argument {name} is not supported; give arguments in order")

    def _sign(self, sign: str, operand: Any) -> Expression:
        value = self.of(operand)
        return wrapped(f"({sign}{value.code})", value.type)

    def _negation(self, operand: Any) -> Expression:
        value = self.of(operand)
        if value.type in INTEGERS:
            return wrapped(f"(~{value.code})", value.type)
        if value.type != "BOOL":
            raise UserError(f"NOT of {value.type} is not supported, as its width is not known")
        return Expression(f"(not {value.code})", "BOOL")

    def _logic(self, first: Any, operator: str, second: Any) -> Expression:
        left, right, word = self.of(first), self.of(second), operator.upper().replace("&", "AND")
        if "BOOL" in (left.type, right.type) and not {left.type, right.type} & WIDTHS.keys():
            python = {"AND": "and", "OR": "or", "XOR": "!="}[word]
            return Expression(f"({as_type(left, 'BOOL')} {python} {as_type(right, 'BOOL')})", "BOOL")
        python = {"AND": "&", "OR": "|", "XOR": "^"}[word]
        kind = max(left.type, right.type, key=lambda name: WIDTHS.get(name, 0))
        return wrapped(f"({left.code} {python} {right.code})", kind)

    def _comparison(self, first: Any, operator: str, second: Any) -> Expression:
        return _compared(self.of(first), operator, self.of(second))

    def _arithmetic(self, first: Any, operator: str, second: Any) -> Expression:
        return _computed(self.of(first), operator.upper(), self.of(second))

    def _call(self, function: str, *given: Any) -> Expression:
        name, arguments = function.upper(), [self.of(argument) for argument in given]
        if name in COMPARING_FUNCTIONS:
            require_count(name, arguments, 2)
            return _compared(arguments[0], COMPARING_FUNCTIONS[name], arguments[1])
        if name in OPERATOR_FUNCTIONS:
            require_count(name, arguments, max(2, len(arguments)) if name in ("ADD", "MUL", "CONCAT") else 2)
            return reduce(lambda left, right: _computed(left, OPERATOR_FUNCTIONS[name], right), arguments)
        return called(name, arguments)


def _compared(left: Expression, operator: str, right: Expression) -> Expression:
    python = {"=": "==", "<>": "!="}.get(operator, operator)
    return Expression(f"({left.code} {python} {right.code})", "BOOL")


def _computed(left: Expression, operator: str, right: Expression) -> Expression:
    kind = wider(left, right)
    if operator == "**":
        return Expression(f"(float({left.code}) ** {right.code})", "LREAL")
    if operator == "MOD" or (operator == "/" and kind not in REALS | TIMES):
        return wrapped(f"_{'mod' if operator == 'MOD' else 'div'}({left.code}, {right.code})", kind)
    code = f"({left.code} {operator} {right.code})"
    if TIMES & {left.type, right.type}:  # Times are in seconds, where 0.1 + 0.2 must equal 0.3.
        return Expression(f"round({code}, 9)", "TIME")
    return wrapped(code, kind)
