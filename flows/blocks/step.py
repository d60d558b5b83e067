"""Defines the step that a block's handler is given: one event, its inputs, and its only way to reach the world."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol, TypeVar

from ...common.errors import UserError, suggest
from ..document.flow import Flow, OwnType
from ..values.json_values import MAX_VALUE_LENGTH, Values, copied
from ..values.variables import Change
from .outcome import Outcome
from .request import Request

ServiceT = TypeVar("ServiceT")
ANSWER = "Answer"
_MAX_PRINTED = 20_000


class Effect(Protocol):
    """Represents one effect under way. Whoever performs it reports progress, tokens and cost here."""

    tokens_in: int
    tokens_out: int
    # The cost is in US dollars, or None if the price is not known.
    cost: float | None
    # The key names this effect of this run, and is the same when the run is resumed.
    key: str

    def stream(self, text: str, reasoning: bool = False) -> None: ...


Perform = Callable[[Effect], Awaitable[Any]]


@dataclass(frozen=True)
class FlowResult:
    output: str
    results: Values


class Step(ABC):
    """Collects what a handler sets. Nothing takes effect until the handler returns; then all of it does, together.

    The abstract methods need a run, so the engine implements them.
    """

    event: str
    inputs: Values
    outcome: Outcome
    _data_outputs: Collection[str]
    _event_outputs: Collection[str]

    def set(self, pin: str, value: Any) -> None:
        if pin not in self._data_outputs:
            hint = suggest(pin, self._data_outputs)
            raise UserError(f"The block set '{pin}', which is not one of its data outputs.{hint}")
        if isinstance(value, (str, list)) and len(value) > MAX_VALUE_LENGTH:
            raise UserError(f"The output {pin} is longer than the limit of {MAX_VALUE_LENGTH:,}.")
        self.outcome.outputs[pin] = copied(value)

    def fire(self, event: str) -> None:
        if event not in self._event_outputs:
            hint = suggest(event, self._event_outputs)
            raise UserError(f"The block fired '{event}', which is not one of its event outputs.{hint}")
        self.outcome.fired.append(event)

    def fire_in_turn(self, firings: Sequence[tuple[str, Values]]) -> None:
        """Fire events that each carry the outputs as they stood at its moment. Set the final outputs first."""
        for event, _ in firings:
            self.fire(event)
        if any(outputs != self.outcome.outputs for _, outputs in firings):
            self.outcome.fired_with = [copied(outputs) for _, outputs in firings]

    def go_on_with(self, event: str) -> None:
        """End this step, and take `event` as the next one, before any that is queued."""
        self.outcome.then = event

    def change_variable(self, name: str, change: Change, value: Any = None) -> None:
        entry = {"name": name, "change": change, "value": copied(value)}
        self.outcome.variables = [*(self.outcome.variables or ()), entry]

    def warn(self, message: str) -> None:
        if message not in (self.outcome.warnings or ()):
            self.outcome.warnings = [*(self.outcome.warnings or ()), message]

    def print(self, text: str) -> None:
        """Add to the text that the debugger shows as printed by this step."""
        if text:
            self.outcome.printed = ((self.outcome.printed or "") + text)[:_MAX_PRINTED]

    def notify(self, message: str) -> None:
        """Tell the sender of the message, who may be a stranger. It is shown even if the step then fails."""
        if message not in (self.outcome.notices or ()):
            self.outcome.notices = [*(self.outcome.notices or ()), message]

    def say(self, text: str | None, results: Values | None = None) -> None:
        """Give the flow's answer: to the user, or to the step that started this child flow."""
        self.outcome.said, self.outcome.results = text, copied(results) or None

    def add_to_environment(self, key: str, value: Any) -> None:
        self.outcome.added = (self.outcome.added or {}) | {key: copied(value)}

    def wait_for(self, *events: str) -> None:
        """Wait as a join does: keep this event's environment for the next step, and name the missing events."""
        self.outcome.waiting_for = list(events)

    def wake_after(self, seconds: float, event: str) -> None:
        """Have `event` delivered to this block later. It replaces a wake-up of the same name."""
        self._wakeup(event, {"seconds": copied(max(0.0, seconds))})

    def wake_on_answer(self, question: Any, event: str) -> None:
        """Have `event` delivered when a person answers, with the answer as the input `Answer`."""
        self._wakeup(event, {"question": copied(question)})

    def cancel_wakeup(self, event: str) -> None:
        self._wakeup(event, None)

    def _wakeup(self, event: str, wakeup: Values | None) -> None:
        self.outcome.wakeups = (self.outcome.wakeups or {}) | {event: wakeup}

    @property
    @abstractmethod
    def path(self) -> str:
        """Return the block's name, after those of the blocks that it lies in."""

    @property
    @abstractmethod
    def flow_name(self) -> str: ...

    @property
    @abstractmethod
    def types(self) -> dict[str, OwnType]:
        """Return the flow's own types, for a child flow to use."""

    @property
    @abstractmethod
    def request(self) -> Request:
        """Return the run's message, user and conversation so far."""

    @property
    @abstractmethod
    def environment(self) -> Values: ...

    @property
    @abstractmethod
    def state(self) -> Values:
        """Return this block's own JSON state, which is kept between its steps for the length of the run."""

    @abstractmethod
    def is_wired(self, pin: str) -> bool: ...

    @abstractmethod
    def variable(self, name: str, default: Any = None) -> Any:
        """Return the current value of one of the conversation's variables. Do not change it."""

    @abstractmethod
    def service(self, kind: type[ServiceT]) -> ServiceT:
        """Return a shared service, such as the models. Use it only inside an effect."""

    @abstractmethod
    def block(self, type: str, settings: Values) -> Any:
        """Build a block of any type that the flow can use, in order to inspect it. Raise if there is no such type."""

    @abstractmethod
    async def effect(
        self,
        kind: str,
        request: Values,
        perform: Perform,
        *,
        streams: bool = False,
        repeatable: bool = False,
        idempotent: bool = False,
    ) -> Any:
        """Record `request`, await `perform`, and record its JSON result; or return the recorded result.

        A resume does not repeat an effect whose end is in doubt without asking, unless it is `repeatable`. If the
        user then says that it happened, its result is None. An `idempotent` effect is an action whose `perform` does
        nothing twice for one `Effect.key`, so a resume performs it again without asking.
        """

    @abstractmethod
    def left_doubt(self, index: int) -> bool:
        """Return whether its child flow `[index]` began an action that may or may not have happened."""

    @abstractmethod
    def now(self) -> datetime: ...

    @abstractmethod
    def random(self) -> float: ...

    @abstractmethod
    def spent(self) -> tuple[int, int]:
        """Return how many model calls and tokens the run has spent so far."""

    @abstractmethod
    async def run_flow(
        self, flow: Flow, *, label: str = "", message: str = "", inputs: Values | None = None, fire: str | None = None
    ) -> FlowResult:
        """Run a child flow at the path `<this block><label>/`, and raise if it fails."""

    @abstractmethod
    async def run_composite(self, name: str, index: int, inputs: Values) -> Values:
        """Run a fresh composite from its first event, at the path `<this block>[index]`, and give its outputs."""

    @abstractmethod
    async def run_block(self, flow: Flow, index: int, inputs: Values, request: Request) -> Outcome:
        """Start a flow's first block in the request's environment, and give how its last block ended.

        It raises only if an effect failed.
        """
