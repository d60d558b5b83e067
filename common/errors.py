"""Defines the errors that are shown to the user as they are, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


class UserError(Exception):
    """Reports a fault that the user can fix. Its text names the cause and the place."""

    # The code names a kind of fault that a block may handle. Unlike the class, it is recorded with a failed effect.
    code = ""


class UnsureError(UserError):
    """An action failed after it was sent, so a resume asks before it does it again."""

    def __init__(self, message: str) -> None:
        super().__init__(f"{message} It may have taken effect.")


class EffectRefusedError(UserError):
    """Refuses an effect that this run may not have. It ends the run, as an Error wire would hide it from a test."""


def describe(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a hint to append to a message about an unknown name, or an empty text."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f" Did you mean '{by_folded[close[0]]}'?"
    if 0 < len(by_folded) <= 15:
        return f" Choose from: {', '.join(by_folded.values())}."
    return ""


def faults_of(error: ValidationError) -> list[str]:
    """Return a line for each fault, with its place and its reason. Values are left out, as one may be an API key."""
    lines = []
    for fault in error.errors(include_input=False):
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        reason = {"extra_forbidden": "unknown key", "missing": "missing"}.get(fault["type"], fault["msg"])
        reason = reason.removeprefix("Value error, ").replace("valid tuple", "list")
        lines.append(f"{place.lstrip('.')}: {reason}" if place else reason)
    return lines
