"""Results that other runs have paid for, which a run takes in place of asking again."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..values.json_values import Values, digest

# An input that comes with an answer which was taken from an earlier run.
REUSED = "Reused"


class Result(NamedTuple):
    # Of a failure, the error's code, if it has one.
    value: Any
    error: str | None = None
    tokens: tuple[int, int] = (0, 0)
    cost: float | None = 0


class Slot(Protocol):
    """The place of one request's result."""

    @property
    def result(self) -> Result | None: ...

    def close(self, result: Result | None, /) -> None:
        """With what came of asking, if the slot was empty and the request got that far."""


class Recorded(Protocol):
    async def slot(self, block: str, kind: str, request: Values) -> Slot:
        """Raises EffectRefusedError if it is empty and may not be filled."""
        ...


@dataclass(frozen=True)
class FilledSlot:
    """For results that need not be told what came of asking."""

    result: Result | None

    def close(self, result: Result | None, /) -> None:
        pass


def question_key(block: str, question: Any) -> str:
    return digest([block, question])
