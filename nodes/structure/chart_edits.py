"""Edits a chart. Each edit returns a new one."""

from collections.abc import Collection, Mapping
from typing import Literal

from pydantic import ValidationError

from ...common.errors import UserError, faults_of
from ...flows.diagram.event_order import event_order
from ...flows.diagram.layered import Link, layered
from ...flows.document.flow import BlockSpec, Flow, Position, Wire, free_name
from ...flows.values.json_values import Values
from .chart import Chart, State, Transition

# A part is a state or a transition, named by its index in the chart's list of them.
Part = tuple[Literal["states", "transitions"], int]
_DRAWN = {"states", "transitions", "layout"}
_ROOM, _GAPS = (250, 130), (80, 50)


def drawn_chart(settings: Values) -> Chart:
    """Return the chart of the settings' states and transitions, with a position for each state."""
    try:
        chart = Chart.model_validate({key: value for key, value in settings.items() if key in _DRAWN})
    except ValidationError as error:
        raise UserError(f"The chart cannot be drawn until the flow's file is mended: {faults_of(error)[0]}.") from error
    if all(state.name in chart.layout for state in chart.states):
        return chart
    below = max((y + _ROOM[1] for _, y in chart.layout.values()), default=0)
    return chart.model_copy(update={"layout": {n: (x, y + below) for n, (x, y) in tidy(chart).items()} | chart.layout})


def with_chart(settings: Values, chart: Chart) -> Values:
    parts = {
        key: [part.model_dump(mode="json", exclude_unset=True) for part in getattr(chart, key)]
        for key in ("states", "transitions")
    }
    layout = {state.name: [round(number) for number in chart.layout[state.name]] for state in chart.states}
    return settings | parts | {"layout": layout}


def tidy(chart: Chart) -> dict[str, Position]:
    keys = {state.name: f"s{index}" for index, state in enumerate(chart.states)}
    wires = (
        Wire(keys[t.source], "a", keys[t.target], "b") for t in chart.transitions if {t.source, t.target} <= keys.keys()
    )
    graph = Flow(blocks=dict.fromkeys(keys.values(), BlockSpec(type="")), events=tuple(map(str, wires)))
    place = {key: index for index, key in enumerate(event_order(graph))}
    links = [Link(place[wire.source], 0, place[wire.target], 0) for wire in graph.wires("events")]
    corners = layered([_ROOM] * len(place), [link for link in links if link.source < link.target], *_GAPS)
    return {name: corners[place[key]] for name, key in keys.items()}


def add_state(chart: Chart, position: Position) -> Chart:
    name = free_name("State", [state.name for state in chart.states])
    return chart.model_copy(
        update={"states": (*chart.states, State(name=name)), "layout": chart.layout | {name: position}}
    )


def add_transition(chart: Chart, source: str, target: str, event: str) -> Chart:
    given = {"source": source, "target": target} | ({"event": event} if event else {})
    return chart.model_copy(update={"transitions": (*chart.transitions, Transition(**given))})


def move(chart: Chart, positions: Mapping[str, Position]) -> Chart:
    return chart.model_copy(update={"layout": {**chart.layout, **positions}})


def remove(chart: Chart, parts: Collection[Part]) -> Chart:
    states = tuple(state for index, state in enumerate(chart.states) if ("states", index) not in parts)
    if not states:
        raise UserError("A chart needs one state to start in.")
    gone = {state.name for state in chart.states} - {state.name for state in states}
    kept = (
        t
        for i, t in enumerate(chart.transitions)
        if ("transitions", i) not in parts and not gone & {t.source, t.target}
    )
    return chart.model_copy(update={"states": states, "transitions": tuple(kept)})


def replace(chart: Chart, index: int, part: State | Transition) -> Chart:
    """Replace a state or a transition. A renamed state keeps its transitions and its position."""
    if isinstance(part, Transition):
        return chart.model_copy(
            update={"transitions": (*chart.transitions[:index], part, *chart.transitions[index + 1 :])}
        )
    old, new = chart.states[index].name, part.name
    if new != old and any(state.name == new for state in chart.states):
        raise UserError(f"There is already a state named '{new}'.")
    transitions = tuple(
        t.model_copy(update={end: new for end in ("source", "target") if getattr(t, end) == old})
        for t in chart.transitions
    )
    states = (*chart.states[:index], part, *chart.states[index + 1 :])
    return chart.model_copy(
        update={"states": states, "transitions": transitions, "layout": chart.layout | {new: chart.layout[old]}}
    )


def earlier(chart: Chart, part: Part) -> tuple[Chart, Part]:
    """Make a state the first, or move a transition ahead of the previous one that leaves the same state."""
    kind, index = part
    entries = list(getattr(chart, kind))
    competitors = [i for i in range(index) if kind == "transitions" and entries[i].source == entries[index].source]
    place = 0 if kind == "states" else competitors[-1] if competitors else index
    entries.insert(place, entries.pop(index))
    return chart.model_copy(update={kind: tuple(entries)}), (kind, place)
