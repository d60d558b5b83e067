"""Inspects a piece of JavaScript without running it, even while the code is half typed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...services.sandbox.javascript import syntax_fault

_NOT_CODE = re.compile(
    r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`(?:\\[\s\S]|[^`\\])*`?"""
    r"|(?:(?<=[(,=:!&|?])|(?<=[(,=:!&|?] )|(?<=return ))/(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n\[]){1,500}/"
)
_NAME = r"[^\W\d][\w$]*"
_MAIN = re.compile(
    r"\bfunction\s+main\s*\("
    rf"|\b(?:const|let|var)\s+main\s*=\s*(?:async\b\s*)?(?:(?:function\b[\w\s]*)?\(|(?P<only>{_NAME})\s*=>)"
)
_NETWORK = "code cannot reach the network. Use an HTTP block, and wire its result in"
_NODE = "it belongs to Node.js or to browsers. A Python block has base64, hashlib, hmac and urllib.parse"
_LACKING = {
    **dict.fromkeys(("fetch", "XMLHttpRequest", "WebSocket", "axios"), _NETWORK),
    **dict.fromkeys(("require", "import"), f"there are no modules, and {_NETWORK}"),
    **dict.fromkeys(("Buffer", "URL", "URLSearchParams", "TextEncoder", "TextDecoder", "crypto"), _NODE),
    "process": "code cannot reach the system",
}


class Parameter(NamedTuple):
    name: str  # It is empty for a destructuring pattern and for a rest parameter.
    needed: bool


class Main(NamedTuple):
    parameters: list[Parameter]
    takes_object: bool  # The inputs come as one object, as in main({a, b}).
    line: int


def _bare(code: str) -> str:
    """Return the code with its comments, strings and regular expressions blanked, and all else where it was."""
    return _NOT_CODE.sub(lambda match: re.sub(r".", " ", match[0]), code)


@lru_cache(maxsize=2000)
def main_of(code: str) -> Main | None:
    bare = _bare(code)
    outermost = (m for m in _MAIN.finditer(bare) if bare.count("{", 0, m.start()) <= bare.count("}", 0, m.start()))
    if (match := next(outermost, None) or _MAIN.search(bare)) is None:
        return None
    entries = [match["only"]] if match["only"] else _listed(bare[match.end() :])
    takes_object = bool(entries) and entries[0].startswith("{")
    parameters = [_parameter(entry) for entry in (_listed(entries[0][1:]) if takes_object else entries)]
    return Main(parameters, takes_object, bare.count("\n", 0, match.start()) + 1)


def _listed(text: str) -> list[str]:
    """Return the entries between commas, up to the bracket that closes the list."""
    entries, depth = [""], 0
    for letter in text:
        depth += (letter in "([{") - (letter in ")]}")
        if depth < 0:
            break
        if letter == "," and depth == 0:
            entries.append("")
        else:
            entries[-1] += letter
    return [entry.strip() for entry in entries if entry.strip()]


def _parameter(entry: str) -> Parameter:
    name = re.match(_NAME, entry)
    return Parameter(name[0] if name else "", "=" not in entry)


def javascript_faults(code: str) -> Iterator[str]:
    bare = _bare(code)
    for name, reason in _LACKING.items():
        # A name is no fault if the code binds it, or tests it with typeof.
        if re.search(rf"\b(?:const|let|var|function|class|typeof)\s+{name}\b|[(,{{]\s*{name}\s*[,)}}=]", bare):
            continue
        follower = "[ ({*]" if name == "import" else " *[.(]"
        if used := re.search(rf"(?<![\w$.]){name}{follower}", bare):
            line = bare.count("\n", 0, used.start()) + 1
            yield f"The code uses '{name}' (line {line}), which the sandbox lacks: {reason}."
    if fault := syntax_fault(code):
        yield f"The code is not valid JavaScript: {fault}"
    elif main_of(code) is None:
        yield "The code must define a function with `function main(...)`."
