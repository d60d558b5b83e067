"""Defines the one stream of events that a run emits. The journal, the editor and the terminal all listen to it.

Times are seconds on the run's own clock, which stands still while the run is paused. A tick is a place in the one order
that starts and commits share. No event is ever changed, but the frequent ones are not frozen, as that makes them four
times as slow to build.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from ..blocks.outcome import Outcome
from ..blocks.request import Request
from ..document.flow import Flow
from ..values.json_values import Values, as_text
from .environment import Environment

RunStatus = Literal["running", "done", "failed", "stopped", "waiting"]
StepStatus = Literal["running", "done", "failed", "stopped"]
# An outcome comes from the block ("live"), from the run that this one was forked from ("kept"), or from a pinned
# output.
Source = Literal["live", "kept", "pinned"]

# This key in an action's recorded request means that the action can be performed again without being done twice.
IDEMPOTENT = "$idempotent"
MODEL_CALL = "model"
# By this effect, a block learns whether its model calls functions.
MODEL_ABILITY = "way of calling"
# This replaces the number of the step that wrote an input, where a person gave the value.
BY_HAND = 0


@dataclass(frozen=True, slots=True)
class Failure:
    block: str | None
    message: str
    # The error's code lets a program tell this kind of failure from others.
    code: str = ""

    def __str__(self) -> str:
        return f"{self.block}: {self.message}" if self.block else self.message


@dataclass(frozen=True, slots=True)
class RunStarted:
    run: str
    flow: Flow
    request: Request
    started_at: float  # This is Unix time.
    forked_from: tuple[str, int] | None = None


@dataclass(slots=True)
class StepStarted:
    step: int
    block: str  # This is the instance path.
    event: str
    # These are the step that fired the event, and the output that it left by.
    cause: int | None
    via: str | None
    parent: int | None
    inputs: Values
    writers: dict[str, int]
    environment: Environment
    tick: int
    time: float


@dataclass(slots=True)
class StepEnded:
    step: int
    status: StepStatus
    outcome: Outcome
    source: Source
    tick: int
    time: float


@dataclass(frozen=True, slots=True)
class ScopeOpened:
    step: int
    path: str
    flow: Flow


@dataclass(frozen=True, slots=True)
class EffectStarted:
    step: int
    position: int
    kind: str
    request: Values
    digest: str
    time: float
    reused: bool = False
    # A repeatable effect does no harm if it is done twice, so a resume may do it again unasked.
    repeatable: bool = False


@dataclass(slots=True)
class EffectChunk:
    step: int
    position: int
    text: str
    reasoning: bool
    to_user: bool


@dataclass(frozen=True, slots=True)
class EffectEnded:
    step: int
    position: int
    # For a failure, this holds the error's code, if it has one.
    result: Any
    error: str | None
    tokens_in: int
    tokens_out: int
    time: float
    # An unsure effect failed, but may have taken effect all the same.
    unsure: bool = False
    # The cost is in US dollars, or None if the call was not priced when it was made.
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Said:
    step: int
    text: str


@dataclass(frozen=True, slots=True)
class Pending:
    block: str
    event: str
    inputs: Values


@dataclass(frozen=True, slots=True)
class Paused:
    reason: str
    pending: tuple[Pending, ...]  # The next event comes first.
    failed_step: int | None = None


@dataclass(frozen=True, slots=True)
class Continued:
    pass


@dataclass(frozen=True, slots=True)
class RunEnded:
    status: RunStatus
    output: str
    results: Values
    error: Failure | None
    time: float

    @property
    def unsaid_results(self) -> Values:
        """Return the results, or none if the only result is the output itself."""
        return {} if [as_text(value) for value in self.results.values()] == [self.output] else self.results


RunEvent = (
    RunStarted
    | StepStarted
    | StepEnded
    | ScopeOpened
    | EffectStarted
    | EffectChunk
    | EffectEnded
    | Said
    | Paused
    | Continued
    | RunEnded
)
Listener = Callable[[RunEvent], None]
