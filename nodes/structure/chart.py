"""Defines an execution control chart as settings, and finds its faults."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ...common.errors import suggest
from ...flows.blocks.declared_pins import DeclaredData, DeclaredEvent, carrying_faults
from ...flows.blocks.settings import BlockSettings, PinName, Prompt, editor, offering
from ...flows.document.flow import Position
from ...flows.values.templates import variables
from ...services.sandbox.limits import DEFAULT_SECONDS, Seconds
from ..asking import ModelAlias, RoomToThink
from ..code.python_source import Source, bound_names, code_faults, free_names, parsed, python_name

_DRAWN = editor("chart")
StateName = Annotated[str, offering("states")]


class Action(BlockSettings):
    """Its code, then its prompt, then its event. Any may be left out."""

    code: Source = Field(default="", description="An algorithm: Python statements that read and assign the variables.")
    prompt: Prompt = Field(default="", description="Asks a model. A {{name}} is one of the variables.")
    into: Annotated[str, offering("writable")] = Field(
        default="", description="The variable that takes the reply, as its type."
    )
    choices: tuple[str, ...] = Field(default=(), description="The replies allowed, one a line. Empty allows any.")
    model: ModelAlias = Field(default="", description="For this prompt, in place of the chart's model.")
    fire: Annotated[str, offering("events out")] = Field(default="", description="The output event to fire.")


class State(BlockSettings):
    name: PinName = "State"
    actions: tuple[Action, ...] = Field(default=(), description="Done in order, each time the state is entered.")

    @property
    def asks(self) -> bool:
        return any(action.prompt for action in self.actions)


class Transition(BlockSettings):
    source: StateName = Field(default="", description="The state that it leaves.")
    target: StateName = Field(default="", description="The state that it enters.")
    event: Annotated[str, offering("events in")] = Field(
        default="", description="The input event that it needs, if any."
    )
    guard: Source = Field(default="", description="A Python expression that must hold, if any.")

    @property
    def condition(self) -> str:
        return f"{self.event} [{self.guard.strip()}]".removesuffix(" []").strip() or "always"


class Chart(BlockSettings):
    events_in: tuple[DeclaredEvent, ...] = Field(default=(DeclaredEvent(name="Invoke"),), description="Input events.")
    events_out: tuple[DeclaredEvent, ...] = Field(default=(DeclaredEvent(name="Output"),), description="Output events.")
    data_in: tuple[DeclaredData, ...] = Field(default=(), description="Input pins. Each is a variable.")
    data_out: tuple[DeclaredData, ...] = Field(default=(), description="Output pins. Each is a variable.")
    variables: tuple[DeclaredData, ...] = Field(default=(), description="Variables that only the chart sees.")
    states: Annotated[tuple[State, ...], _DRAWN] = Field(
        default=(State(name="Start"),), min_length=1, max_length=2000, description="It starts in the first."
    )
    transitions: Annotated[tuple[Transition, ...], _DRAWN] = Field(
        default=(), max_length=10_000, description="Of those that leave a state, the first that holds is taken."
    )
    layout: Annotated[dict[str, Position], _DRAWN] = Field(default={}, description="The states' positions.")
    system: Prompt = Field(default="", description="Standing instructions, sent before each prompt.")
    model: ModelAlias = ""
    temperature: float | None = Field(default=None, ge=0, le=2, description="For replies in free text.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest reply allowed.")
    room_to_think: RoomToThink = False
    helpers: Source = Field(default="", description="Imports and functions for every guard and algorithm.")
    seconds: Seconds = DEFAULT_SECONDS

    @property
    def writable(self) -> tuple[DeclaredData, ...]:
        return (*self.data_out, *self.variables)

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in (*self.data_in, *self.writable)]


def chart_faults(chart: Chart) -> Iterator[str]:
    yield from (*carrying_faults(chart.events_in, chart.data_in), *carrying_faults(chart.events_out, chart.data_out))
    for noun, names in (("variables", chart.names), ("states", [state.name for state in chart.states])):
        yield from (f"Two {noun} are named '{name}'." for name, count in Counter(names).items() if count > 1)
    for name in chart.names:
        if not name.isidentifier():
            yield f"Code cannot refer to the variable '{name}'. Use letters, digits and _."
    if chart.helpers:
        yield from code_faults("The helpers' code", chart.helpers)
    yield from _unknown("The system message", "variable", variables(chart.system), chart.names)
    for state in chart.states:
        yield from state_faults(chart, state)
    for transition in chart.transitions:
        yield from transition_faults(chart, transition)


def state_faults(chart: Chart, state: State) -> Iterator[str]:
    what = f"The state {state.name}"
    for action in state.actions:
        if action.code:
            yield from code_faults(f"The algorithm of {state.name}", action.code)
        yield from _unknown(what, "output event", [action.fire], [event.name for event in chart.events_out])
        yield from _unknown(what, "variable", variables(action.prompt), chart.names)
        yield from _unknown(what, "output or inner variable", [action.into], [v.name for v in chart.writable])
        if action.prompt and not action.into:
            yield f"{what} has a prompt, and no variable for the reply to go into."


def transition_faults(chart: Chart, transition: Transition) -> Iterator[str]:
    what = f"The transition from {transition.source} to {transition.target}"
    ends = [transition.source or " ", transition.target or " "]
    yield from _unknown(what, "state", ends, [state.name for state in chart.states])
    yield from _unknown(what, "input event", [transition.event], [event.name for event in chart.events_in])
    if transition.guard.strip():
        yield from code_faults(
            f"The guard from {transition.source} to {transition.target}", transition.guard, expression=True
        )
        tree = parsed(transition.guard, expression=True)
        known = [*map(python_name, chart.names), *sorted(bound_names(parsed(chart.helpers)))]
        yield from _unknown(what, "variable", free_names(tree), known)


def _unknown(what: str, noun: str, used: list[str], known: list[str]) -> Iterator[str]:
    for name in used:
        if name and name not in known:
            yield f"{what} uses the {noun} '{name}', which is not there.{suggest(name, known)}"
