from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.composite import FAMILY
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.pins import DataPin, EventPin, Pins
from ...flows.blocks.protocols import DeclaresPins, Opens, ReportsStage, WarmsUp
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, convert
from ...services.models.chat import message
from ...services.sandbox.python import NamedCode, build_interpreter, evaluate
from ..asking import ask, object_schema, value_schema
from ..code.comparing import decided
from ..code.python_source import python_name
from ..logic.conditions import warm_up_for
from ..prompting import filled
from .chart import Action, Chart, State, Transition, chart_faults

# A state that asks a model is a step of its own, whose event is this prefix and the state's name.
ENTERING = "state."
MAX_TRANSITIONS_A_STEP = 1000
_BLANK = {"text": "", "integer": 0, "number": 0, "time": 0, "boolean": False, "list": [], "json": None}


class StateMachine(Block[Chart], DeclaresPins, Opens, ReportsStage, WarmsUp):
    """A chart of states: IEC 61499's basic block.

    An event takes the first transition from the current state whose event and guard fit. The new state's actions
    are done, and transitions that need no event are then followed until none holds. An action runs an algorithm
    or asks a model, and may fire an event. A state that asks a model is a step of its own, so you can pause or
    fork there; no other event comes between. After a failure, the chart is in the state where it last rested.
    """

    Settings = Chart
    label = "State machine"
    keywords = ("chart", "ecc")
    family = FAMILY
    icon = "state-machine"
    chooses = False
    can_fail = True
    inside = "chart"
    revision = 1

    def interface(self) -> Pins:
        chart = self.settings
        every = tuple(output.name for output in chart.data_out)
        return Pins(
            tuple(event.pin for event in chart.events_in),
            tuple(
                EventPin(event.name, every if event.carries is None else event.carries) for event in chart.events_out
            ),
            tuple(DataPin(entry.name, entry.type, _starting(entry.pin)) for entry in chart.data_in),
            tuple(entry.pin for entry in chart.data_out),
        )

    def card(self) -> Card:
        return Card(", ".join(self.states), self.settings.model)

    def faults(self) -> Iterator[str]:
        return chart_faults(self.settings)

    def stage_of(self, event: str, outcome: Outcome, *, running: bool) -> str | None:
        if event.startswith(ENTERING) and (running or outcome.error or outcome.then):
            return event.removeprefix(ENTERING)
        visited = None if running else (outcome.state or {}).get("visited")
        return visited[-1] if isinstance(visited, list) and visited else None

    @cached_property
    def states(self) -> dict[str, State]:
        return {state.name: state for state in self.settings.states}

    @cached_property
    def leaving(self) -> dict[str, list[Transition]]:
        by_source = defaultdict(list)
        for transition in self.settings.transitions:
            by_source[transition.source].append(transition)
        return by_source

    def warm_up(self, on_progress: Callable[[str], None]) -> None:
        chart = self.settings
        if chart.helpers.strip() or any(action.code.strip() for state in chart.states for action in state.actions):
            build_interpreter(on_progress)
        warm_up_for([transition.guard for transition in chart.transitions], on_progress)

    async def handle(self, step: Step) -> None:
        await _Turn(self, step).take()


class _Turn:
    """Performs one step of a chart."""

    def __init__(self, machine: StateMachine, step: Step) -> None:
        self._machine, self._chart, self._step = machine, machine.settings, step
        chart, kept = self._chart, step.state.get("variables", {})
        self._types = {entry.name: entry.pin for entry in (*chart.data_in, *chart.writable)}
        self._values: Values = {entry.name: kept.get(entry.name, _starting(entry.pin)) for entry in chart.writable}
        for entry in chart.data_in:
            self._assign(entry.name, step.inputs.get(entry.name))
        self._firings: list[tuple[str, Values]] = []
        self._helpers = NamedCode("The helpers' code", chart.helpers)

    async def take(self) -> None:
        step, states = self._step, self._machine.states
        resting = step.state.get("state", self._chart.states[0].name)
        continued = step.event.startswith(ENTERING)
        here = step.event.removeprefix(ENTERING) if continued else resting
        if here not in states:
            raise UserError(f"The chart was in the state '{here}', which it does not have any more.")
        visited = [here]
        if continued:
            await self._enter(states[here])
        event = None if continued else step.event
        while transition := await self._first_that_holds(here, event):
            here, event = transition.target, None
            if states[here].asks:
                step.go_on_with(ENTERING + here)
                break
            visited.append(here)
            if len(visited) > MAX_TRANSITIONS_A_STEP:
                loop = ", ".join(dict.fromkeys(visited[-50:]))
                raise UserError(f"The chart took {MAX_TRANSITIONS_A_STEP:,} transitions without rest, through {loop}.")
            await self._enter(states[here])
        else:
            resting = here
        kept = {entry.name: self._values[entry.name] for entry in self._chart.writable}
        step.state.update(state=resting, visited=visited, variables=kept)
        for name, value in self._outputs().items():
            step.set(name, value)
        step.fire_in_turn(self._firings)

    async def _first_that_holds(self, state: str, event: str | None) -> Transition | None:
        for transition in self._machine.leaving.get(state, ()):
            if transition.event in ("", event):
                guard = transition.guard.strip()
                name = f"The guard from {state} to {transition.target}"
                if not guard or await decided(
                    self._step, [self._helpers], NamedCode(name, f"bool(({guard}\n))"), self._names, self._chart.seconds
                ):
                    return transition
        return None

    async def _enter(self, state: State) -> None:
        for action in state.actions:
            if action.code.strip():
                name = f"The algorithm of {state.name}"
                listing = NamedCode(name, f"[{', '.join(map(python_name, self._values))}]")
                values = await evaluate(
                    self._step, [self._helpers, NamedCode(name, action.code)], listing, self._names, self._chart.seconds
                )
                for variable, value in zip(list(self._values), values, strict=True):
                    self._assign(variable, value)
            if action.prompt:
                self._assign(action.into, await self._reply(action))
            if action.fire:
                self._firings.append((action.fire, self._outputs()))

    @property
    def _names(self) -> Values:
        return {python_name(name): value for name, value in self._values.items()}

    async def _reply(self, action: Action) -> Any:
        chart, step, kind = self._chart, self._step, self._types[action.into].type
        system, prompt = (filled(text, step, self._values) for text in (chart.system, action.prompt))
        before, model = [message("system", system)] if system else [], action.model or chart.model
        if action.choices or kind != "text":
            form = " or ".join(action.choices) or kind
            messages = [*before, message("user", f'{prompt}\n\nReply with JSON: {{"{action.into}": <{form}>}}')]
            schema = object_schema({action.into: value_schema(kind, action.choices)})
            return (await ask(step, messages, model=model, schema=schema))[action.into]
        parameters = chart.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)
        messages = [*before, message("user", prompt)]
        return await ask(step, messages, model=model, parameters=parameters, room_to_think=chart.room_to_think)

    def _assign(self, name: str, value: Any) -> None:
        pin = self._types[name]
        self._values[name] = _BLANK[pin.type] if value is None else convert(value, pin.type, f"The variable {name}")

    def _outputs(self) -> Values:
        return {entry.name: self._values[entry.name] for entry in self._chart.data_out}


def _starting(pin: DataPin) -> Any:
    return _BLANK[pin.type] if pin.initial is None else pin.initial
