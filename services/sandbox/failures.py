"""Pairs code with a name, and puts its failure into words."""

import re
from typing import NamedTuple

from ..workers.child import Message
from .limits import OUT_OF_MEMORY, out_of_time

_NO_FILES = (
    ". Code runs in a sandbox that has no files. Take a file's text as an input, and return what you would write."
)


class NamedCode(NamedTuple):
    name: str  # Messages call the code by this name, such as "The code".
    code: str


def explained(name: str, failure: Message, seconds: float) -> str:
    """Put a failure into words. It has the `limit` passed, or an `error` and perhaps its `line` and `source` text."""
    if "limit" in failure:
        return f"{name} {out_of_time(seconds) if failure['limit'] == 'time' else OUT_OF_MEMORY}"
    place = f", line {failure['line']} ({failure['source'].strip()[:80]})" if "line" in failure else ""
    advice = _NO_FILES if str(failure["error"]).startswith(("PermissionError", "FileNotFoundError")) else ""
    return f"{name}{place}: {failure['error']}{advice}"


def line_in(message: str) -> int | None:
    """Return the line that a message about code names, whether from a run or from the check."""
    found = re.search(r"\bline (\d{1,6})\b", message[:200])
    return int(found[1]) if found else None
