"""Checks for libraries that have no build for some machines, and so are not installed there."""

from functools import cache
from importlib.util import find_spec

from .errors import UserError


@cache
def is_installed(module: str) -> bool:
    return find_spec(module) is not None


def require_installed(module: str, purpose: str) -> None:
    if not is_installed(module):
        raise UserError(f"{purpose} needs {module.replace('_', '-')}, which has no build for this kind of machine.")
