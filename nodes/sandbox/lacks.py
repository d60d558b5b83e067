"""Tells when code has met something that Python has and monty lacks, even if the code caught the error."""

import ast
import builtins
import re
import warnings
from functools import lru_cache
from typing import NamedTuple

from .inside.modules import IMPORTABLE

CAUGHT = "_caught_errors"
_NOTING = f"""
try: pass
except Exception as _caught_error:
    if _count_of({CAUGHT}) < 200 and not isinstance(_caught_error, (KeyError, IndexError, ArithmeticError)):
        {CAUGHT}.add(_type_of(_caught_error).__name__ + ': ' + _text_of(_caught_error)[:200])
    raise
"""
# Under names of their own, as code often has a variable called `type`.
PREPARATION = f"{CAUGHT}, _type_of, _text_of, _count_of = set(), type, str, len"
_PLAIN = "'(?:str|int|float|bool|list)'"
_TRUE_TYPE_ERRORS = re.compile(
    r"NoneType|not JSON serializable|can only concatenate|indices must be|required positional|^main\(\)|unhashable"
    rf"|JSON object must be|^(?:int|float)\(\) argument|{_PLAIN} and {_PLAIN}"
    rf"|{_PLAIN} object is not (?:iterable|subscriptable|callable)"
)


# Monty runs these without an error, and gives another result than Python does.
_MISREAD = re.compile(
    r"\bdef __(?:bool|len|ne|format|setattr|delattr|getattribute)__\b|\bhasattr\("
    r"""|\bsub\(.*, *r["'][^"']*\\[nrt]"""
)
# It works out the whole of a generator expression at once, and so meets errors that Python stops short of.
_STOPS_SHORT = re.compile(r"\b(?:next|any|all)\(.* for ")


@lru_cache(maxsize=2000)
def is_misread(code: str) -> bool:
    return bool(_MISREAD.search(code))


def is_lack(error: str, source: str = "") -> bool:
    """`error` is as in "TypeError: why", from the line `source`. In doubt it is one: that costs only a second run."""
    if _STOPS_SHORT.search(source[:1000]):
        return True
    kind, _, message = error.partition(": ")
    quoted = re.findall(r"'([\w.]+)'", message)
    match kind.rpartition(".")[2]:
        case "ModuleNotFoundError":
            return not IMPORTABLE.isdisjoint(quoted)
        case "NameError":
            return any(hasattr(builtins, name) for name in quoted)
        case "AttributeError" if len(quoted) == 2 and quoted[0] in ("NoneType", "str", "int", "float", "list", "dict"):
            return hasattr(getattr(builtins, quoted[0], None), quoted[1])
        case "TypeError":
            return not _TRUE_TYPE_ERRORS.search(message)
        case "AttributeError" | "ImportError" | "LookupError" | "NotImplementedError" | "PatternError" | "error":
            return True
        case "RuntimeError":
            return "os.urandom" in quoted
        case "ValueError":
            other_digits = any(letter.isdecimal() and not letter.isascii() for letter in message)
            return other_digits or bool(re.search("support|[Mm]onty|format spec|directive", message))
    return False


class Watched(NamedTuple):
    code: str
    lines: dict[int, int]  # from this code's to the original's, if they differ


@lru_cache(maxsize=2000)
def watched(code: str) -> Watched:
    """The code, made to note in CAUGHT each error that reaches one of its `except` clauses."""
    if "except" not in code:
        return Watched(code, {})
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
            for node in [node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers]:
                (noting,) = ast.parse(_NOTING).body
                assert isinstance(noting, ast.Try)
                for part in ast.walk(noting):
                    ast.copy_location(part, node)
                noting.body, node.body = node.body, [noting]
            text = ast.unparse(tree)
            pairs = zip(_statements(ast.parse(text)), _statements(tree), strict=True)
            return Watched(text, {new.lineno: old.lineno for new, old in pairs})
    except (SyntaxError, ValueError, RecursionError):
        return Watched(code, {})


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
