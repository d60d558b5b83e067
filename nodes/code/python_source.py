"""Inspects a piece of Python without running it."""

import ast
import builtins
import warnings
from collections.abc import Iterator
from functools import lru_cache
from keyword import iskeyword
from typing import Annotated

from pydantic import Field

from ...flows.blocks.settings import Code
from ...services.sandbox.limits import MAX_CODE_LENGTH
from .python_imports import refused_imports

# An expression has no place for an import, so these are there for it.
_READY_MODULES = ("math", "re", "json")
_TYPE_NAMES = {"int", "float", "str", "bool", "list", "dict", "tuple", "set"}

Source = Annotated[Code, Field(max_length=MAX_CODE_LENGTH)]


@lru_cache(maxsize=5000)
def parsed(code: str, *, expression: bool = False) -> ast.AST | str:
    """Return the code's syntax tree, or a text that says what is wrong."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_bracketed(code) if expression else code, mode="eval" if expression else "exec")
    except SyntaxError as error:
        hint = " Compare with ==." if expression and "=" in code and "==" not in code else ""
        return f"line {error.lineno or 1}: {error.msg}.{hint}"
    except (ValueError, RecursionError, MemoryError):
        return "it nests too deep, or holds a null character."


def _bracketed(expression: str) -> str:
    """Return the expression in brackets, so that it may span lines. An empty one gets none, as `()` is valid."""
    return f"({expression.strip()}\n)" if expression.strip() else ""


def code_faults(what: str, code: str, *, expression: bool = False) -> Iterator[str]:
    tree = parsed(code, expression=expression)
    if isinstance(tree, str):
        yield f"{what} is not valid Python: {tree}"
        return
    if fault := _misplaced(_bracketed(code) if expression else code):
        yield f"{what} is not valid Python: {fault}"
    guarded = {id(line) for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers for line in node.body}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and id(node) not in guarded:
            for name, reason in dict(refused_imports(node)).items():
                yield f"{what} imports '{name}' (line {node.lineno}), which the sandbox lacks: {reason}."


@lru_cache(maxsize=5000)
def _misplaced(code: str) -> str | None:
    """Return the fault of code that parses but does not compile, such as a `break` outside a loop."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"line {error.lineno or 1}: {error.msg}."
    except (RecursionError, MemoryError):
        return "it nests too deep."
    return None


def bound_names(tree: ast.AST | str) -> set[str]:
    found = set()
    for node in () if isinstance(tree, str) else ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add((node.asname or node.name).partition(".")[0])
        elif isinstance(name := getattr(node, "arg" if isinstance(node, ast.arg) else "name", None), str):
            found.add(name)
    return found


def free_names(tree: ast.AST | str) -> list[str]:
    """Return the names that the code reads and does not bind, in order. A builtin like `max` counts unless called."""
    if isinstance(tree, str):
        return []
    nodes = list(ast.walk(tree))
    functions = (part for node in nodes if isinstance(node, ast.Call) for part in _functions_in(node))
    called = {part.id for part in functions if isinstance(part, ast.Name)}
    given = bound_names(tree) | (called & set(dir(builtins))) | _TYPE_NAMES | set(ready_modules(tree))
    names = sorted((node for node in nodes if isinstance(node, ast.Name)), key=lambda n: (n.lineno, n.col_offset))
    return list(dict.fromkeys(node.id for node in names if node.id not in given))


def _functions_in(call: ast.Call) -> list[ast.expr]:
    applies = isinstance(call.func, ast.Name) and call.func.id in ("map", "filter")
    return [call.func, *call.args[:applies], *(keyword.value for keyword in call.keywords if keyword.arg == "key")]


def ready_modules(tree: ast.AST | str) -> list[str]:
    nodes = () if isinstance(tree, str) else ast.walk(tree)
    owners = {node.value.id for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)}
    return [module for module in _READY_MODULES if module in owners]


def python_name(name: str) -> str:
    """Return the name by which code refers to a pin, such as `in_` for `in`."""
    return f"{name}_" if iskeyword(name) else name
