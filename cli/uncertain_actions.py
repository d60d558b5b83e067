"""Asks what to do with an action that may have been done already."""

import sys

from ..common.errors import UserError
from ..runtime.time_travel import Unsure
from .terminal import report


def decided_by_flags(again: bool, done: bool) -> Unsure | None:
    if again and done:
        raise UserError("Give --act-again or --assume-done, not both.")
    return "again" if again else "done" if done else None


def decided_at_terminal(doubt: str) -> Unsure | None:
    report(f"{doubt}\nType 'again' to act again, 'done' to take it as done, or nothing to leave it: ", end="")
    answer = sys.stdin.readline().strip().lower()
    return answer if answer in ("again", "done") else None
