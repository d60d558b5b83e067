"""Converts basic and simple block types to the settings of a StateMachine."""

import re
from xml.etree.ElementTree import Element, SubElement

from ...common.errors import UserError
from ...flows.values.json_values import Values
from . import st_translation
from .data_types import DataType
from .interface import Interface, at, declared_events, position, variables
from .spacing import spread
from .st_functions import helpers_for

_KNOWN_PARTS = {"InternalVars", "InternalConstVars", "ECC", "ECState", "Algorithm", "Attribute"}
_CONDITION = re.compile(r"(\w*)\s*(?:\[(.*)\]|(?:&|(?i:\bAND\b))(.*))?", re.DOTALL)
_STATE_SIZE = (250, 120)


def chart_settings(interface: Interface, body: Element, notices: list[str]) -> Values:
    for part in (*body, *body.findall("InternalVars/FB")):
        if part.tag not in _KNOWN_PARTS:
            raise UserError(f"{part.tag} {part.get('Name', '')} is not supported".replace("  ", " "))
    inner = variables([*body.findall("InternalVars/*"), *body.findall("InternalConstVars/*")])
    types = {variable.name: variable.type for variable in (*interface.data_in, *interface.data_out, *inner)}
    algorithms = {entry.get("Name", ""): _translated(entry, types) for entry in body.findall("Algorithm")}
    chart = body.find("ECC") if body.tag == "BasicFB" else _simple_chart(interface, body, list(algorithms))
    if chart is None or not (states := chart.findall("ECState")):
        raise UserError("it has no chart of states")
    called = {action.get("Algorithm") for action in chart.iter("ECAction")}
    notices += [f"the algorithm {name} is left out, as no state runs it" for name in algorithms if name not in called]
    transitions = [_transition(entry, interface, types) for entry in chart.findall("ECTransition")]
    helpers = "\n\n".join(helpers_for("\n".join([*algorithms.values(), *(t.get("guard", "") for t in transitions)])))
    st_translation.require_no_hiding(helpers, types)
    places = {state.get("Name", ""): position(state) for state in states}
    settings = {
        "events_in": declared_events(interface.events_in),
        "events_out": declared_events(interface.events_out),
        "data_in": [variable.declared(always_initial=True) for variable in interface.data_in],
        # An initial value reaches the readers too, so an output gets none unless it needs one for its length.
        "data_out": [variable.declared(always_initial=bool(variable.type.bounds)) for variable in interface.data_out],
        "variables": [variable.declared(always_initial=True) for variable in inner],
        "states": [_state(state, algorithms) for state in states],
        "transitions": transitions,
        "layout": {name: list(place) for name, place in spread(places, lambda _: _STATE_SIZE).items()},
        "helpers": helpers,
    }
    return {key: value for key, value in settings.items() if value or key.startswith("events")}


def _translated(algorithm: Element, types: dict[str, DataType]) -> str:
    name, source = algorithm.get("Name", ""), algorithm.find("ST")
    with at(f"the algorithm {name}"):
        if source is None:
            language = next((part.get("Language", part.tag) for part in algorithm), "no language")
            raise UserError(f"it is written in {language}, and only Structured Text is supported")
        code = st_translation.algorithm(source.get("Text") or source.text or "", types)
    return f"# {' '.join(name.split())}\n{code}".strip()


def _state(state: Element, algorithms: dict[str, str]) -> Values:
    actions = []
    for action in state.findall("ECAction"):
        algorithm = action.get("Algorithm")
        if algorithm and algorithm not in algorithms:
            raise UserError(f"the state {state.get('Name')} runs the algorithm {algorithm}, which is not there")
        parts = {"code": algorithms.get(algorithm or ""), "fire": action.get("Output")}
        actions.append({key: value for key, value in parts.items() if value})
    return {"name": state.get("Name", "")} | ({"actions": actions} if actions else {})


def _transition(transition: Element, interface: Interface, types: dict[str, DataType]) -> Values:
    source, target, condition = (transition.get(key, "").strip() for key in ("Source", "Destination", "Condition"))
    events = {name.upper(): name for name in interface.events_in} | {"": ""}
    match = _CONDITION.fullmatch(condition)
    event, guard = (
        (events[match[1].upper()], match[2] or match[3]) if match and match[1].upper() in events else ("", condition)
    )
    with at(f"the transition from {source} to {target}"):
        code = st_translation.guard(guard, types) if guard and guard.strip() else "True"
    parts = {"source": source, "target": target, "event": event, "guard": code != "True" and code}
    return {key: value for key, value in parts.items() if value}


def _simple_chart(interface: Interface, body: Element, algorithms: list[str]) -> Element:
    """Build a simple block's chart.

    Each event runs the algorithm of its name, or the only one. It fires the output at its own index, or the last one.
    """
    chart, outputs = Element("ECC"), list(interface.events_out)
    start = "START" if "START" not in interface.events_in else "START_"
    SubElement(chart, "ECState", Name=start)
    for index, event in enumerate(interface.events_in):
        state = SubElement(chart, "ECState", Name=event, x="1300", y=str(index * 600))
        if (given := next((s for s in body.findall("ECState") if s.get("Name") == event), None)) is not None:
            state.extend(given)
        elif event in algorithms or len(algorithms) == 1:
            output = outputs[min(index, len(outputs) - 1)] if outputs else ""
            SubElement(state, "ECAction", Algorithm=event if event in algorithms else algorithms[0], Output=output)
        else:
            raise UserError(f"the event {event} has no algorithm of its name")
        SubElement(chart, "ECTransition", Source=start, Destination=event, Condition=event)
        SubElement(chart, "ECTransition", Source=event, Destination=start, Condition="1")
    return chart
