"""Finds every problem of a flow at once, and runs nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from ...common.errors import UserError, suggest
from ...common.text import one_line
from ..blocks.pins import Side
from ..blocks.protocols import HoldsTools, Loops
from ..blocks.registry import Built, Registry
from ..blocks.titles import WITHIN, in_canvas_words, input_words, path_words, title_of
from ..blocks.wire_types import misfit
from ..document.flow import WIRE_KINDS, Flow, Wire, WireKind, name_fault, parse_wire
from ..document.own_types import body_of, home_of, inner_type, nesting_fault, resolved, tools_of, used_types
from ..sharing.removing_keys import secret_places
from ..values.json_values import convert
from .dead_ends import cut_off_loops, silent_exits

# Looking for a near name among thousands, for each of thousands of wires, would take minutes.
_MAX_SUGGESTED = 200
_NOUN = {"events": "event", "data": "data"}


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    message: str
    block: str | None = None
    pin: str | None = None
    wire: tuple[WireKind, str] | None = None

    @property
    def place(self) -> str:
        return ".".join(part for part in (self.block, self.pin) if part)

    def to_json(self) -> dict[str, str | None]:
        return {"severity": self.severity, "block": self.block, "pin": self.pin, "message": self.message}

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


def problem_words(flow: Flow, registry: Registry, problem: Problem, within: str | None = None) -> tuple[str, str]:
    """Return a problem's place and message in the words of the canvas. The block that it is `within` is not named."""
    titles = path_words(flow, registry, problem.block).split(WITHIN)[bool(within) :] if problem.block else []
    place = ": ".join(filter(None, (WITHIN.join(titles), input_words(problem.pin or ""))))
    return place, in_canvas_words(flow, registry, problem.message)


def problem_line(flow: Flow, registry: Registry, problem: Problem, within: str | None = None) -> str:
    return ": ".join(filter(None, problem_words(flow, registry, problem, within)))


class InvalidFlowError(UserError):
    def __init__(self, flow: Flow, errors: list[Problem]) -> None:
        super().__init__("\n  ".join([f"The flow '{flow.name}' cannot run:", *map(str, errors)]))
        self.flow, self.errors = flow, errors


def check(flow: Flow, registry: Registry, *, is_body: bool = False, looped: str | None = None) -> list[Problem]:
    """Return the errors, which stop a run, and then the warnings.

    A composite's problems are listed once, under one block of its type. `looped` is "item" or "round", for a body that
    is run for each of those.
    """
    problems = list(_diagram(flow, registry, is_body, looped))
    for name, path in used_types(flow).items():
        if fault := name_fault(name):
            problems.append(Problem("error", f"Rename the type '{name}': {fault}.", path))
        if flow.types[name].base is None:
            problems += (
                replace(problem, block=f"{path}/{problem.block}" if problem.block else path, wire=None)
                for problem in _diagram(body_of(flow, name), registry, True, looping_at(flow, registry, path))
            )
    outermost = {inner: name for name, spec in flow.blocks.items() if (inner := inner_type(flow, spec))}
    problems += (Problem("error", f, name) for inner, name in outermost.items() if (f := nesting_fault(flow, inner)))
    return sorted(problems, key=lambda problem: problem.severity)


def looping_at(flow: Flow, registry: Registry, path: str) -> str | None:
    with suppress(UserError):
        block = registry.build(*home_of(flow, path)).block
        return block.works_in if isinstance(block, Loops) else None
    return None


def _diagram(flow: Flow, registry: Registry, is_body: bool, looped: str | None) -> Iterator[Problem]:
    built = registry.build_all(flow)
    yield from (*_blocks(flow, registry, built), *_wires(flow, built), *_misfits(flow, built))
    yield from (
        *(_interface_blocks(built) if is_body else ()),
        *_loose_ends(flow, built, is_body),
        *_races(flow, built),
    )
    yield from _tools(flow, registry, built)
    for name in cut_off_loops(flow, built):
        yield Problem("warning", "No event from the start of the flow leads into this loop, so it never runs.", name)
    yield from _unwired_references(flow, registry, built)
    for name, event in () if is_body else silent_exits(flow, registry, built):
        yield Problem("warning", "No reply follows this exit, so the user would get none.", name, event)
    for name, event in silent_exits(flow, registry, built, is_body=True) if looped else ():
        yield Problem("warning", f"No way leads from this exit to the Output, so its {looped} would fail.", name, event)


def _tools(flow: Flow, registry: Registry, built: Mapping[str, Built]) -> Iterator[Problem]:
    for name, entry in built.items():
        for tool, spec in tools_of(flow, flow.blocks[name]) if isinstance(entry.block, HoldsTools) else ():
            for fault in registry.faults_as_tool(flow, spec):
                yield Problem("error", f"The tool {tool}: {fault}", name)


def _unwired_references(flow: Flow, registry: Registry, built: Mapping[str, Built]) -> Iterator[Problem]:
    for name, entry in built.items():
        for text in entry.dotted_names:
            source, _, output = text.partition(".")
            if source in built and built[source].pins.data(output.partition(".")[0], "out"):
                advice = f"Write a variable such as {{{{value}}}}, and add the data wire '{text} -> {name}.value'."
            elif near := _near_title(flow, registry, source):
                advice = f"Did you mean '{near}'?"
            else:
                continue
            yield Problem("warning", f"{{{{{text}}}}} is not a variable, so it stays as typed. {advice}", name)


def _near_title(flow: Flow, registry: Registry, typed: str) -> str | None:
    titles = [title_of(flow, registry, name) for name in flow.blocks] if len(flow.blocks) <= _MAX_SUGGESTED else []
    return next(iter(get_close_matches(typed, [title for title in titles if title != typed], 1, 0.75)), None)


def _interface_blocks(built: Mapping[str, Built]) -> Iterator[Problem]:
    seen = set()
    for name, entry in built.items():
        role = entry.block and entry.block.role
        if role == "entry":
            yield Problem("error", "A message cannot start inside a composite. Use its Inputs block.", name)
        elif role in ("inputs", "outputs") and role in seen:
            yield Problem("error", f"A composite has one {role.capitalize()} block. Give that one more pins.", name)
        seen.add(role)


def _misfits(flow: Flow, built: Mapping[str, Built]) -> Iterator[Problem]:
    for wire in flow.wires("data"):
        if wire.source in built and wire.target in built:
            output = built[wire.source].pins.data(wire.pin, "out")
            input_ = built[wire.target].pins.data(wire.input, "in")
            if output and input_ and (fault := misfit(output, input_, wire.path)):
                yield Problem(fault[0], f"{fault[1]} (wire '{wire}')", wire.target, wire.input)


def require_runnable(flow: Flow, registry: Registry) -> None:
    if errors := [problem for problem in check(flow, registry) if problem.severity == "error"]:
        raise InvalidFlowError(flow, errors)


def _blocks(flow: Flow, registry: Registry, built: Mapping[str, Built]) -> Iterator[Problem]:
    for name, spec in flow.blocks.items():
        if fault := name_fault(name):
            yield Problem("error", f"Rename this block: {fault}.", name)
        yield from (Problem("error", fault, name) for fault in built[name].faults)
        for place in secret_places(flow, registry, resolved(flow, spec)):
            yield Problem("warning", f"{place} holds a key or a password. Export leaves it out.", name)
        if built[name].block is None or not spec.inputs:
            continue
        inputs = {pin.name: pin for pin in built[name].pins.data_in}
        for pin, value in spec.inputs.items():
            try:
                if pin not in inputs:
                    raise UserError(f"A value is given for a data input that is not there.{suggest(pin, inputs)}")
                if value is not None:
                    convert(value, inputs[pin].type, "The value")
            except UserError as error:
                yield Problem("error", str(error), name, pin)


def _wires(flow: Flow, built: Mapping[str, Built]) -> Iterator[Problem]:
    for kind in WIRE_KINDS:
        seen: set[Wire] = set()
        for text in flow.wire_texts(kind):
            wire = parse_wire(text)
            if wire is None:
                message = f"The {_NOUN[kind]} wire '{one_line(text)}' must read 'block.Pin -> block.Pin'."
                yield Problem("error", message, wire=(kind, text))
                continue
            if wire in seen:
                yield Problem("error", f"The wire '{wire}' is there twice.", wire.source, wire.output)
            seen.add(wire)
            ends: tuple[tuple[str, str, Side], ...] = (
                (wire.source, wire.pin if kind == "data" else wire.output, "out"),
                (wire.target, wire.input, "in"),
            )
            for block, pin, side in ends:
                if fault := _end_fault(built, kind, block, pin, side):
                    yield Problem("error", f"{fault} (wire '{wire}')", block, pin, (kind, text))


def _end_fault(built: Mapping[str, Built], kind: WireKind, block: str, pin: str, side: Side) -> str | None:
    if block not in built:
        return f"There is no block '{block}'.{suggest(block, built) if len(built) <= _MAX_SUGGESTED else ''}"
    pins = built[block].pins
    if built[block].block is None or pins.has(kind, side, pin):
        return None
    other: WireKind = "data" if kind == "events" else "events"
    if pin in pins.names(other, side):
        return f'This is {"a data" if other == "data" else "an event"} pin, so its wire belongs under "{other}".'
    if pin in pins.names(kind, "in" if side == "out" else "out"):
        return "A wire runs from an output to an input, and this pin is on the other side."
    return f"There is no such {_NOUN[kind]} {side}put.{suggest(pin, pins.names(kind, side))}"


def _loose_ends(flow: Flow, built: Mapping[str, Built], is_body: bool) -> Iterator[Problem]:
    fed = {(wire.target, wire.input) for wire in flow.wires("data")}
    started = {wire.target for wire in flow.wires("events")}
    entries = {name for name, entry in built.items() if entry.block and entry.block.role in ("entry", "inputs")}
    if not is_body and not any(entry.block and entry.block.role == "entry" for entry in built.values()):
        yield Problem("warning", "The flow has no entry block such as InputMessage, so a message cannot start it.")
    for name, entry in built.items():
        if entries and name not in started and name not in entries and (entry.pins.events_in or not entry.block):
            yield Problem("warning", "No event wire leads here, so this block never runs.", name)
        for pin in entry.pins.data_in:
            if pin.needed and (name, pin.name) not in fed and pin.name not in flow.blocks[name].inputs:
                yield Problem("warning", "This input has no wire and no value.", name, pin.name)


def _races(flow: Flow, built: Mapping[str, Built]) -> Iterator[Problem]:
    arriving: dict[str, list[Wire]] = defaultdict(list)
    firing: dict[str, set[str]] = defaultdict(set)
    for wire in flow.wires("events"):
        arriving[wire.target].append(wire)
        firing[wire.target].add(wire.source)
    for wire in flow.wires("data"):
        if wire.source == wire.target or wire.target not in built:
            continue
        if firing[wire.target].isdisjoint(firing[wire.source]):
            continue
        events = built[wire.target].pins.events_in
        blind = {pin.name for pin in events if pin.carries is not None and wire.input not in pin.carries}
        reading = {(event.source, event.output) for event in arriving[wire.target] if event.input not in blind}
        if shared := reading & {(event.source, event.output) for event in arriving[wire.source]}:
            message = (
                f"{'.'.join(min(shared))} starts both this block and '{wire.source}', which writes this input. "
                f"Inputs are read when the event is fired, so it gets the value from before '{wire.source}' ran."
            )
            yield Problem("warning", message, wire.target, wire.input)
