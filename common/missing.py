"""Libraries that have no build for some machines, and so are not installed there."""

from importlib.util import find_spec

from .errors import UserError


def require_installed(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise UserError(f"{purpose} needs {module.replace('_', '-')}, which has no build for this kind of machine.")
