"""Defines how a run takes results that other runs have paid for, in place of asking again."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..values.json_values import Values, digest

# This input comes with an answer that was taken from an earlier run.
REUSED = "Reused"


class Result(NamedTuple):
    # For a failure, this holds the error's code, if it has one.
    value: Any
    error: str | None = None
    tokens: tuple[int, int] = (0, 0)
    cost: float | None = 0


class Slot(Protocol):
    """Holds the recorded result of one request, if there is one."""

    @property
    def result(self) -> Result | None: ...

    def close(self, result: Result | None, /) -> None:
        """Close the slot with the request's result, or with None if the request did not get that far."""


class Recorded(Protocol):
    async def slot(self, block: str, kind: str, request: Values) -> Slot:
        """Return the request's slot. Raise EffectRefusedError if it is empty and may not be filled."""
        ...


@dataclass(frozen=True)
class FilledSlot:
    """Serves as a slot that ignores what came of the request."""

    result: Result | None

    def close(self, result: Result | None, /) -> None:
        pass


def question_key(block: str, question: Any) -> str:
    return digest([block, question])
