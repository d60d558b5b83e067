"""Evaluates simple conditions in this process, so that a flow which has only those needs no sandbox.

They are compiled by Python itself. What is allowed here reaches no object but the JSON values that it is given, and
takes time and memory in proportion to those.
"""

import ast
import operator
import warnings
from collections.abc import Callable
from functools import lru_cache
from types import CodeType
from typing import Any

from ...services.sandbox.limits import MAX_MEMORY_BYTES

_MAX_NODES = 2000
_FUNCTIONS: dict[str, Callable[..., Any]] = {each.__name__: each for each in (len, bool, int, float, abs, min, max)}
_METHODS = ("strip", "lower", "upper", "startswith", "endswith", "get")
_ARITHMETIC = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
}
_PLAIN_NODES = (
    *(ast.Expression, ast.Constant, ast.Load, ast.List, ast.Tuple, ast.Subscript, ast.Slice, ast.IfExp),
    *(ast.BoolOp, ast.boolop, ast.UnaryOp, ast.unaryop, ast.cmpop, ast.operator),
)
READER = "_as"


@lru_cache(maxsize=5000)
def compiled(expression: str) -> CodeType | None:
    """Compile the expression, or return None if it is not a simple one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"({expression}\n)", mode="eval")
            nodes = list(ast.walk(tree))
            called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
            if len(nodes) > _MAX_NODES or not all(_is_simple(node, id(node) in called) for node in nodes):
                return None
            return compile(ast.fix_missing_locations(_NumbersOnly().visit(tree)), "<condition>", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def value_of(code: CodeType, names: dict[str, Any]) -> Any:
    """Evaluate a compiled expression. If this raises, the caller must ask the sandbox instead."""
    # Each instruction may make a copy of a value.
    if len(repr(names)) * len(code.co_code) > MAX_MEMORY_BYTES:
        raise MemoryError
    return eval(code, {"__builtins__": _FUNCTIONS | {"<arithmetic>": _arithmetic}}, names)


def _is_simple(node: ast.AST, is_called: bool) -> bool:
    match node:
        case ast.Name():
            return (node.id in _FUNCTIONS or node.id == READER) if is_called else not node.id.startswith("_")
        case ast.Attribute():
            return is_called and node.attr in _METHODS
        case ast.Call():
            # With an argument, `strip` takes time by the product of two lengths.
            strips_some = isinstance(node.func, ast.Attribute) and node.func.attr == "strip" and node.args
            return isinstance(node.func, ast.Name | ast.Attribute) and not strips_some
        case ast.BinOp():
            return type(node.op).__name__ in _ARITHMETIC
        case ast.Compare():
            # Whether two equal values are one object differs between interpreters.
            pairs = zip(node.ops, node.comparators, strict=True)
            return all(_is_singleton(right) for test, right in pairs if isinstance(test, ast.Is | ast.IsNot))
    return isinstance(node, _PLAIN_NODES)


def _is_singleton(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, bool))


class _NumbersOnly(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        arguments = [ast.Constant(type(node.op).__name__), self.visit(node.left), self.visit(node.right)]
        return ast.Call(ast.Name("<arithmetic>", ast.Load()), arguments, [])


def _arithmetic(name: str, left: Any, right: Any) -> Any:
    """Apply an operator to small numbers only, since multiplying a text or a list could fill the memory."""
    if not all(isinstance(side, int | float) and abs(side) < 1e100 for side in (left, right)):
        raise TypeError("only small numbers are worked out here")
    return _ARITHMETIC[name](left, right)
