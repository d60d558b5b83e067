"""Says which imports the sandbox refuses, why, and what to use instead."""

import ast
import sys
import warnings
from collections.abc import Iterator
from importlib import import_module

from ...services.sandbox.interpreters.modules import IMPORTABLE

_REASONS = {
    "requests httpx aiohttp urllib urllib3 http socket ssl websocket websockets ftplib smtplib": (
        "code cannot reach the network. Use an HTTP block, or ReadPage for a page's text, and wire its result in"
    ),
    "openai anthropic": "code cannot reach the network. Use a Basic block to ask a model",
    "shutil glob tempfile fileinput shelve dbm mmap": "code cannot reach files. Use a ReadFiles block, and wire it in",
    "subprocess multiprocessing threading concurrent signal ctypes": (
        "code cannot start programs or threads, or call into the system"
    ),
    "pytz dateutil": "it is not in the standard library. Use datetime and zoneinfo",
    "bs4 lxml": "it is not in the standard library. Use html.parser or xml.etree, or a ReadPage block",
    "pandas numpy": "it is not in the standard library. Use csv, statistics and math",
}


def refused_imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Yield each name in the statement that the sandbox refuses, with the reason."""
    for alias in node.names:
        module = alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
        if module not in IMPORTABLE:
            yield module, _reason(module)
        elif isinstance(node, ast.ImportFrom) and not _has(module, alias.name):
            name = f"{module}.{alias.name}"
            yield name, _reason(name) if module in ("urllib", "http") else f"{module} has no such name"


def _has(module: str, name: str) -> bool:
    if name == "*" or f"{module}.{name}" in IMPORTABLE:
        return True
    if module in ("urllib", "http") and name.islower():  # This process may have loaded such a submodule.
        return False
    with warnings.catch_warnings(action="ignore"):
        return hasattr(import_module(module), name)


def _reason(module: str) -> str:
    top = module.partition(".")[0]
    for modules, reason in _REASONS.items():
        if top in modules.split():
            return reason
    if top in sys.stdlib_module_names:
        return "it has only those parts of the standard library that work on values"
    return "it is not in the standard library. A plugin's block can use any package"
