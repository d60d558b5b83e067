"""Conditions in which a text that spells a number equals that number, as a model's reply is always text."""

import ast
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ...common.text import one_line
from ...flows.document.step import Step
from ...flows.document.values import Values, as_text
from .python import DEFAULT_SECONDS, Piece, evaluate
from .reading import parsed, ready_modules

# It runs in the sandbox. Each side of a comparison goes through `_as`, with the other side.
_READING = r"""
import re as _re
_mixed = []
def _number(text):
    if _re.fullmatch(r"[-+]?[0-9]{1,4000}", text.strip()):
        return int(text)
    if _re.fullmatch(r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?", text.strip()):
        return float(text)
    return None
def _as(value, other, way):
    if way == "among" and isinstance(value, (list, tuple, set)):
        return [_as(item, other, "equal") for item in value] if isinstance(other, (int, float)) else value
    if way == "in" and isinstance(other, (list, tuple, set)) and isinstance(value, str) and value not in other:
        numbers = [item for item in other if isinstance(item, (int, float))]
        return _as(value, numbers[0], "equal") if numbers else value
    if not isinstance(value, str) or way in ("in", "among"):
        return value
    if isinstance(other, str):
        are_numbers = way == "order" and _number(value) is not None and _number(other) is not None
        return _number(value) if are_numbers else value
    if not isinstance(other, (int, float)):
        return value
    read = {"true": True, "false": False}.get(value.strip().lower()) if isinstance(other, bool) else _number(value)
    if read is None and value.strip() and not _mixed:
        _mixed.append([value[:100], other])
    return value if read is None else read
"""
_WAYS = {ast.Eq: "equal", ast.NotEq: "equal", ast.In: "in", ast.NotIn: "in", ast.Is: "", ast.IsNot: ""}


async def decided(
    step: Step, before: Sequence[Piece], condition: Piece, names: Values, seconds: float = DEFAULT_SECONDS
) -> Any:
    """The value of an expression, for which `math`, `re` and `json` need no import."""
    modules = ready_modules(parsed(condition.code, expression=True))
    pieces = [*before, Piece(condition.name, "\n".join(f"import {module}" for module in modules))]
    may_mix = any(mark in condition.code for mark in "'\"") or any(
        isinstance(v, str | list | dict) for v in names.values()
    )
    if not may_mix or (reading := _reading_texts(condition.code)) is None:
        return await evaluate(step, pieces, condition, names, seconds)
    pieces.append(Piece(condition.name, _READING))
    value, mixed = await evaluate(step, pieces, Piece(condition.name, f"[{reading}, _mixed]"), names, seconds)
    for text, other in mixed:
        step.warn(f"The text '{one_line(text, 40)}' was compared with {as_text(other)}, and can never equal it.")
    return value


@lru_cache(maxsize=5000)
def _reading_texts(expression: str) -> str | None:
    """None if it compares nothing."""
    try:
        tree = ast.parse(f"({expression}\n)", mode="eval")
        has_comparison = any(isinstance(node, ast.Compare) for node in ast.walk(tree))
        return f"({ast.unparse(_Comparisons().visit(tree))})" if has_comparison else None
    except (SyntaxError, RecursionError):
        return None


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
        return ast.Call(ast.Name("_as"), [value, other, ast.Constant(way)], []) if way else value

    way = _WAYS.get(type(test), "order")
    return ast.Compare(read(left, right, way), [test], [read(right, left, "among" if way == "in" else way)])
