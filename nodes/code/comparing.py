"""Evaluates conditions so that a text that spells a number equals that number, as a model's reply is always text."""

import ast
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ...common.text import one_line
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text
from ...services.sandbox.interpreters.comparisons import Reader
from ...services.sandbox.python import DEFAULT_SECONDS, NamedCode, evaluate
from .python_source import parsed, ready_modules
from .simple_expressions import READER, compiled, value_of

_WAYS = {ast.Eq: "equal", ast.NotEq: "equal", ast.In: "in", ast.NotIn: "in", ast.Is: "", ast.IsNot: ""}


async def decided(
    step: Step, before: Sequence[NamedCode], condition: NamedCode, names: Values, seconds: float = DEFAULT_SECONDS
) -> Any:
    """Return the value of an expression, for which `math`, `re` and `json` need no import."""
    reading = _reading_texts(condition.code)
    found = None if any(piece.code.strip() for piece in before) else _decided_here(reading, names)
    if found is None:
        imports = [f"import {module}" for module in ready_modules(parsed(condition.code, expression=True))]
        opening = NamedCode(condition.name, "\n".join([*imports, f"{READER} = __import__('comparisons').Reader()"]))
        result = NamedCode(condition.name, f"[{reading}, {READER}.mixed]")
        found = await evaluate(step, [*before, opening], result, names, seconds)
    value, mixed = found
    for text, other in mixed:
        step.warn(f"The text '{one_line(text, 40)}' was compared with {as_text(other)}, and can never equal it.")
    return value


def needs_sandbox(condition: str) -> bool:
    return compiled(_reading_texts(condition)) is None


def _decided_here(expression: str, names: Values) -> list[Any] | None:
    if code := compiled(expression):
        reader = Reader()
        with suppress(Exception):
            return [value_of(code, names | {READER: reader}), reader.mixed]
    return None


@lru_cache(maxsize=5000)
def _reading_texts(expression: str) -> str:
    """Return the expression, with each side of its comparisons put through the reader."""
    bracketed = f"({expression}\n)"
    try:
        with warnings.catch_warnings(action="ignore"):
            return f"({ast.unparse(_Comparisons().visit(ast.parse(bracketed, mode='eval')))})"
    except (SyntaxError, RecursionError):
        return bracketed


class _Comparisons(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        sides = [node.left, *node.comparators]
        # Each side is written twice, which would double at every level.
        if any(isinstance(part, ast.Compare | ast.NamedExpr) for side in sides for part in ast.walk(side)):
            return self.generic_visit(node)
        pairs = [_compared(left, test, right) for (left, right), test in zip(pairwise(sides), node.ops, strict=True)]
        return ast.BoolOp(ast.And(), pairs) if pairs[1:] else pairs[0]


def _compared(left: ast.expr, test: ast.cmpop, right: ast.expr) -> ast.expr:
    def read(value: ast.expr, other: ast.expr, way: str) -> ast.expr:
        return ast.Call(ast.Name(READER), [value, other, ast.Constant(way)], []) if way else value

    way = _WAYS.get(type(test), "order")
    return ast.Compare(read(left, right, way), [test], [read(right, left, "among" if way == "in" else way)])
