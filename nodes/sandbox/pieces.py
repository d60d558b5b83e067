"""Code under a name, and the words for its failure."""

from typing import NamedTuple

from ...flows.document.values import Values
from .limits import OUT_OF_MEMORY, out_of_time


class Piece(NamedTuple):
    name: str  # for messages, such as "The code"
    code: str


def explained(name: str, failure: Values, seconds: float) -> str:
    """`failure` has the `limit` that was passed, or an `error` and perhaps its `line` and that line's `source`."""
    if "limit" in failure:
        return f"{name} {out_of_time(seconds) if failure['limit'] == 'time' else OUT_OF_MEMORY}"
    place = f", line {failure['line']} ({failure['source'].strip()[:80]})" if "line" in failure else ""
    return f"{name}{place}: {failure['error']}"
