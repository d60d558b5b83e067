"""The one stream that a run gives out. The journal, the editor and the terminal all listen to it.

Times are seconds on the run's own clock, which stands still while the run is paused. A tick is a place in
the one order that starts and commits share. No event is ever changed, but the frequent ones are not frozen, as
that makes them four times as slow to build.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from .document import Flow
from .environment import Environment
from .request import Request
from .values import Values, as_text

RunStatus = Literal["running", "done", "failed", "stopped", "waiting"]
StepStatus = Literal["running", "done", "failed", "stopped"]
# Where an outcome came from: the block, the run that this one was forked from, or a pinned output.
Source = Literal["live", "kept", "pinned"]

MODEL_CALL = "model"
# Stands in for the number of the step that wrote an input, where a person gave the value.
BY_HAND = 0


def action(kind: str) -> str:
    """The kind of an effect that changes the world outside, and so must never be repeated unasked."""
    return f"{kind} action"


def is_action(kind: str) -> bool:
    return kind.endswith(" action")


@dataclass
class Outcome:
    """All that a step commits."""

    outputs: Values = field(default_factory=dict)
    fired: list[str] = field(default_factory=list)
    # For each fired event, the outputs as they then stood. Only where they changed afterwards.
    fired_with: list[Values] | None = None
    # An event that this block takes next, before any other.
    then: str | None = None
    state: Values | None = None
    variables: list[Values] | None = None
    added: Values | None = None
    waiting_for: list[str] | None = None
    # By event: {"seconds": n} or {"question": ...} sets a wake-up, and None cancels one.
    wakeups: dict[str, Values | None] | None = None
    said: str | None = None
    results: Values | None = None
    printed: str | None = None
    warnings: list[str] | None = None
    error: str | None = None

    def to_json(self) -> Values:
        return {name: value for name, value in self.__dict__.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Failure:
    block: str | None
    message: str

    def __str__(self) -> str:
        return f"{self.block}: {self.message}" if self.block else self.message


@dataclass(frozen=True, slots=True)
class RunStarted:
    run: str
    flow: Flow
    request: Request
    started_at: float  # Unix time
    forked_from: tuple[str, int] | None = None


@dataclass(slots=True)
class StepStarted:
    step: int
    block: str  # the instance path
    event: str
    # The step that fired the event, and the output it left by.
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
    result: Any
    error: str | None
    tokens_in: int
    tokens_out: int
    time: float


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
    pending: tuple[Pending, ...]  # the next one first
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
        """None of them, where the one result is the output itself."""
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
