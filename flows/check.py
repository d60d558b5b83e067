"""Finds every problem of a flow at once, and runs nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from ..common.errors import UserError, suggest
from ..common.text import one_line
from .document import WIRE_KINDS, Flow, Wire, WireKind, name_fault, parse_wire
from .pins import Side
from .registry import Built, Registry
from .sharing import secret_places
from .values import convert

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

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class InvalidFlowError(UserError):
    def __init__(self, flow: Flow, errors: list[Problem]) -> None:
        super().__init__("\n  ".join([f"The flow '{flow.name}' cannot run:", *map(str, errors)]))


def check(flow: Flow, registry: Registry) -> list[Problem]:
    """Errors, which stop a run, and then warnings."""
    built = {name: registry.build(flow, name) for name in flow.blocks}
    problems = [*_blocks(flow, built), *_wires(flow, built), *_loose_ends(flow, built), *_races(flow)]
    return sorted(problems, key=lambda problem: problem.severity)


def require_runnable(flow: Flow, registry: Registry) -> None:
    if errors := [problem for problem in check(flow, registry) if problem.severity == "error"]:
        raise InvalidFlowError(flow, errors)


def _blocks(flow: Flow, built: Mapping[str, Built]) -> Iterator[Problem]:
    for name, spec in flow.blocks.items():
        if fault := name_fault(name):
            yield Problem("error", f"Rename this block: {fault}.", name)
        yield from (Problem("error", fault, name) for fault in built[name].faults)
        for place in secret_places(spec, built[name].block):
            yield Problem("warning", f"{place} holds a key or a password. Export leaves it out.", name)
        if built[name].block is None:
            continue
        inputs = {pin.name: pin for pin in built[name].pins.data_in}
        for pin, value in spec.inputs.items():
            try:
                if pin not in inputs:
                    raise UserError(f"A value is given for a data input that is not there.{suggest(pin, inputs)}")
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
                (wire.source, wire.output, "out"),
                (wire.target, wire.input, "in"),
            )
            for block, pin, side in ends:
                if fault := _end_fault(built, kind, block, pin, side):
                    yield Problem("error", f"{fault} (wire '{wire}')", block, pin, (kind, text))


def _end_fault(built: Mapping[str, Built], kind: WireKind, block: str, pin: str, side: Side) -> str | None:
    if block not in built:
        # Looking for a near name among thousands, for each of thousands of wires, would take minutes.
        return f"There is no block '{block}'.{suggest(block, built) if len(built) <= 200 else ''}"
    pins = built[block].pins
    if built[block].block is None or pin in pins.names(kind, side):
        return None
    other: WireKind = "data" if kind == "events" else "events"
    if pin in pins.names(other, side):
        return f'This is {"a data" if other == "data" else "an event"} pin, so its wire belongs under "{other}".'
    if pin in pins.names(kind, "in" if side == "out" else "out"):
        return "A wire runs from an output to an input, and this pin is on the other side."
    return f"There is no such {_NOUN[kind]} {side}put.{suggest(pin, pins.names(kind, side))}"


def _loose_ends(flow: Flow, built: Mapping[str, Built]) -> Iterator[Problem]:
    fed = {(wire.target, wire.input) for wire in flow.wires("data")}
    started = {wire.target for wire in flow.wires("events")}
    entries = {name for name, entry in built.items() if entry.block and entry.block.role == "entry"}
    if not entries:
        yield Problem("warning", "The flow has no entry block such as InputMessage, so a message cannot start it.")
    for name, entry in built.items():
        if entries and name not in started and name not in entries:
            yield Problem("warning", "No event wire leads here, so this block never runs.", name)
        for pin in entry.pins.data_in:
            if pin.needed and (name, pin.name) not in fed and pin.name not in flow.blocks[name].inputs:
                yield Problem("warning", "This input has no wire and no value.", name, pin.name)


def _races(flow: Flow) -> Iterator[Problem]:
    triggers: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for wire in flow.wires("events"):
        triggers[wire.target].add((wire.source, wire.output))
    for wire in flow.wires("data"):
        if wire.source != wire.target and (shared := triggers[wire.source] & triggers[wire.target]):
            message = (
                f"{'.'.join(min(shared))} starts both this block and '{wire.source}', which writes this input. "
                f"Inputs are read when the event is fired, so it gets the value from before '{wire.source}' ran."
            )
            yield Problem("warning", message, wire.target, wire.input)
