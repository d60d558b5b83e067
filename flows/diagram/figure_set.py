"""Keeps the figures of a flow's blocks. After an edit, only those that may have changed are worked out again."""

from collections import defaultdict

from ...common.text import one_line
from ..blocks.protocols import Loops
from ..blocks.registry import Built, Registry
from ..blocks.titles import Sources, title_of
from ..document.flow import WIRE_KINDS, Flow, View, Wire, WireKind
from ..document.own_types import body_of, inner_type
from ..values.json_values import as_text
from .figures import Figure, PinKey, card_figure, pins_figure

WireKey = tuple[WireKind, Wire]


class Figures:
    def __init__(self, view: View) -> None:
        self.view: View = view
        self.wires: list[WireKey] = []
        self._built: dict[str, Built] = {}
        self._figures: dict[str, Figure] = {}

    def of(self, flow: Flow, registry: Registry) -> dict[str, Figure]:
        built, wires = registry.build_all(flow), wires_of(flow)
        changed = self._changed(built, wires)
        wired: dict[str, dict[PinKey, None]] = defaultdict(dict)
        for kind, wire in wires if changed else ():
            if wire.source in changed:
                wired[wire.source][kind, "out", output_of(kind, wire)] = None
            if wire.target in changed:
                wired[wire.target][kind, "in", wire.input] = None
        sources = Sources(flow, registry)
        made = {
            name: self._figure(flow, registry, name, tuple(wired[name]), sources) for name in changed & built.keys()
        }
        self._figures = {name: made.get(name) or self._figures[name] for name in built}
        self._built, self.wires = built, wires
        return self._figures

    def _changed(self, built: dict[str, Built], wires: list[WireKey]) -> set[str]:
        """Return the edited blocks, the ends of added or removed wires, and the blocks whose chips name those."""
        changed = {name for name in built.keys() | self._built.keys() if built.get(name) is not self._built.get(name)}
        if wires != self.wires:
            differing = set(wires).symmetric_difference(self.wires)
            if [key for key in wires if key not in differing] != [key for key in self.wires if key not in differing]:
                return set(built)
            changed.update(block for _, wire in differing for block in wire[::2])
        readers = defaultdict(list)
        for kind, wire in wires if changed else ():
            if kind == "data":
                readers[wire.source].append(wire.target)
        sources = list(changed)
        while sources:
            for reader in set(readers[sources.pop()]) - changed:
                changed.add(reader)
                if any(pin.passes for pin in built[reader].pins.data_out):
                    sources.append(reader)
        return changed

    def _figure(self, flow: Flow, registry: Registry, name: str, wired: tuple[PinKey, ...], sources: Sources) -> Figure:
        spec, built = flow.blocks[name], registry.build(flow, name)
        if self.view == "pins":
            return pins_figure(name, spec.type, built.pins, wired)
        about = flow.types[spec.type].description if spec.type in flow.types else ""
        chips = {pin: one_line(as_text(value), 20) for pin, value in spec.inputs.items()}
        chips |= sources.labels(name)
        return card_figure(title_of(flow, registry, name), about, built, wired, chips, _steps_in(flow, registry, name))


def _steps_in(flow: Flow, registry: Registry, name: str) -> tuple[str, ...]:
    """Return the titles of the blocks in a loop's body, in the order in which its events reach them."""
    block, inner = registry.build(flow, name).block, inner_type(flow, flow.blocks[name])
    if not (isinstance(block, Loops) and inner):
        return ()
    body = body_of(flow, inner)
    reached = [each for each in body.blocks if registry.role_of(body, each) == "inputs"]
    followers = defaultdict(list)
    for wire in body.wires("events"):
        followers[wire.source].append(wire.target)
    for each in reached:  # The list grows as it is read.
        reached += [target for target in dict.fromkeys(followers.pop(each, ())) if target in body.blocks]
    steps = (each for each in dict.fromkeys(reached) if registry.role_of(body, each) not in ("inputs", "outputs"))
    return tuple(title_of(body, registry, each) for each in steps)


def wires_of(flow: Flow) -> list[WireKey]:
    """Return each wire that has a block at both ends, without duplicates."""
    blocks = flow.blocks
    return [
        (kind, wire)
        for kind in WIRE_KINDS
        for wire in dict.fromkeys(flow.wires(kind))
        if wire.source in blocks and wire.target in blocks
    ]


def output_of(kind: WireKind, wire: Wire) -> str:
    return wire.pin if kind == "data" else wire.output
