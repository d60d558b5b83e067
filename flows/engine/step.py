"""What a block's handler is given: one event, its inputs, and the only door to the world."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from ...common.errors import UserError
from ..document import Flow
from ..environment import Environment
from ..events import Outcome, Source
from ..request import Request
from ..values import Values, copied
from ..variables import Change
from . import children
from .delivery import Delivery
from .effects import Effect, Effects, Past
from .scope import FlowResult, Scope

if TYPE_CHECKING:
    from .run import Engine

ServiceT = TypeVar("ServiceT")
ANSWER = "Answer"
MAX_VALUE_LENGTH = 20_000_000


class Step:
    """Nothing set here takes effect until the handler returns; then all of it does, together."""

    def __init__(self, engine: "Engine", number: int, delivery: Delivery, past: Past | None) -> None:
        self.engine = engine
        self.number = number
        self.instance = instance = delivery.instance
        self.delivery = delivery
        self.event = delivery.event
        self.inputs: Values = copied(delivery.inputs) if delivery.inputs else {}
        held = instance.held_environment
        self.received: Environment = held.merged(delivery.environment) if held else delivery.environment
        self.outcome = Outcome({}, [])
        self.source: Source = "live"
        self.task: asyncio.Task[None] | None = None
        self.scopes: list[Scope] = []
        self.ended = False
        self._past = Past(forced=delivery.forced) if delivery.forced else past
        self._effects: Effects | None = None

    @property
    def path(self) -> str:
        return self.instance.path

    @property
    def request(self) -> Request:
        """The run's message, user and conversation so far."""
        return self.instance.home.request or self.engine.request

    @property
    def environment(self) -> Values:
        return copied(self.received.values | (self.outcome.added or {}))

    @property
    def state(self) -> Values:
        """This block's own JSON, kept between its steps for the length of the run."""
        if self.outcome.state is None:
            self.outcome.state = copied(self.instance.state)
        return self.outcome.state  # pyright: ignore[reportReturnType]

    @property
    def effects(self) -> Effects:
        if self._effects is None:
            self._effects = Effects(self, self._past)
        return self._effects

    @property
    def only_waits_for_children(self) -> bool:
        return bool(self.scopes) and not self.effects.in_flight

    def is_wired(self, pin: str) -> bool:
        return pin in self.instance.node.wired_inputs

    def set(self, pin: str, value: Any) -> None:
        if pin not in self.instance.node.readers:
            raise UserError(f"The block set '{pin}', which is not one of its data outputs.")
        if isinstance(value, str | list) and len(value) > MAX_VALUE_LENGTH:
            raise UserError(f"The output {pin} is longer than the limit of {MAX_VALUE_LENGTH:,}.")
        self.outcome.outputs[pin] = copied(value)

    def fire_in_turn(self, firings: Sequence[tuple[str, Values]]) -> None:
        """Fire events that each carry the outputs as they stood at its moment. Set the final outputs first."""
        for event, _ in firings:
            self.fire(event)
        if any(outputs != self.outcome.outputs for _, outputs in firings):
            self.outcome.fired_with = [copied(outputs) for _, outputs in firings]

    def fire(self, event: str) -> None:
        if event not in self.instance.node.routes:
            raise UserError(f"The block fired '{event}', which is not one of its event outputs.")
        self.outcome.fired.append(event)

    def go_on_with(self, event: str) -> None:
        """End this step, and take `event` as the next one, before any that is queued."""
        self.outcome.then = event

    def variable(self, name: str, default: Any = None) -> Any:
        """One of the conversation's variables, as it stands. Do not change what is returned."""
        return self.engine.variables.get(name, default)

    def change_variable(self, name: str, change: Change, value: Any = None) -> None:
        entry = {"name": name, "change": change, "value": copied(value)}
        self.outcome.variables = [*(self.outcome.variables or ()), entry]

    def warn(self, message: str) -> None:
        if message not in (self.outcome.warnings or ()):
            self.outcome.warnings = [*(self.outcome.warnings or ()), message]

    def say(self, text: str | None, results: Values | None = None) -> None:
        """Give the flow's answer: to the user, or to the step that started this child flow."""
        self.outcome.said, self.outcome.results = text, copied(results) or None

    def add_to_environment(self, key: str, value: Any) -> None:
        self.outcome.added = (self.outcome.added or {}) | {key: copied(value)}

    def wait_for(self, *events: str) -> None:
        """As a join: keep this event's environment for the next step, and say what is still missing."""
        self.outcome.waiting_for = list(events)

    def wake_after(self, seconds: float, event: str) -> None:
        """Have `event` delivered to this block later. It replaces a wake-up of the same name."""
        self._wakeup(event, {"seconds": copied(max(0.0, seconds))})

    def wake_on_answer(self, question: Any, event: str) -> None:
        """Have `event` delivered when a person answers, with the answer as the input `Answer`."""
        self._wakeup(event, {"question": copied(question)})

    def cancel_wakeup(self, event: str) -> None:
        self._wakeup(event, None)

    def service(self, kind: type[ServiceT]) -> ServiceT:
        """A shared object, such as the models. Use it inside an effect only."""
        for service in self.engine.services:
            if isinstance(service, kind):
                return service
        raise UserError(f"This run has no {kind.__name__}.")

    async def effect(
        self,
        kind: str,
        request: Values,
        perform: Callable[[Effect], Awaitable[Any]],
        *,
        streams: bool = False,
    ) -> Any:
        """Record `request`, await `perform`, and record its JSON result; or return the recorded result."""
        return await self.effects.run(kind, request, perform, streams)

    def now(self) -> datetime:
        recorded = self.effects.run_at_once("clock", {}, lambda: datetime.now().astimezone().isoformat())
        return datetime.fromisoformat(recorded)

    def random(self) -> float:
        return self.effects.run_at_once("random", {}, random.random)

    def spent(self) -> tuple[int, int]:
        """The run's model calls and tokens so far."""
        budget = self.engine.budget
        calls, tokens = self.effects.run_at_once("spending", {}, lambda: [budget.model_calls, budget.tokens])
        return calls, tokens

    async def run_flow(
        self,
        flow: Flow,
        *,
        label: str = "",
        message: str = "",
        inputs: Values | None = None,
        fire: str | None = None,
    ) -> FlowResult:
        """Run a child flow at the path `<this block><label>/`, and raise if it fails."""
        return await children.run_flow(self, flow, label, message, copied(inputs or {}), fire)

    async def run_composite(self, name: str, index: int, inputs: Values) -> Values:
        """Run a fresh composite from its first event, at the path `<this block>[index]`, and give its outputs."""
        return await children.run_composite(self, name, index, copied(inputs))

    async def run_block(self, flow: Flow, index: int, inputs: Values, request: Request) -> Outcome:
        """One step of a flow's only block, in the request's environment. It raises only if an effect failed."""
        return await children.run_block(self, flow, index, copied(inputs), request)

    def passed_on(self) -> Environment:
        added = self.outcome.added
        return self.received.adding(added, self.number) if added else self.received

    def _wakeup(self, event: str, wakeup: Values | None) -> None:
        self.outcome.wakeups = (self.outcome.wakeups or {}) | {event: wakeup}
