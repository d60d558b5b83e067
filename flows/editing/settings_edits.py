"""Edits a block's settings as they are typed. Every keystroke is an edit, and none may break or lose a wire.

A wired variable is shown by its source, as `{{Find facts.Facts}}`, and typing such a reference makes the wire. The file
only ever holds a plain variable and a data wire.
"""

import re
from typing import Any, NamedTuple

from ..blocks.pins import Pins
from ..blocks.registry import Registry
from ..blocks.request import MESSAGE
from ..blocks.titles import Sources, title_of
from ..document.flow import Flow, Wire, WireKind, free_name
from ..document.own_types import resolved
from ..values.json_values import Values
from ..values.templates import BRACED, BUILT_IN, PLACEHOLDER
from . import edits
from .wiring import upstream_outputs


class _Binding(NamedTuple):
    variable: str
    wires: list[Wire]


class Retyping:
    def __init__(self, flow: Flow, registry: Registry, name: str) -> None:
        self._registry, self._name = registry, name
        sources, own = Sources(flow, registry), registry.build(flow, name).pins.names("data", "in")
        # Each binding is keyed by the text that stands for it in the braces.
        self._bindings: dict[str, _Binding] = {}
        for variable, label in sources.labels(name).items():
            if label not in own and label not in self._bindings and BRACED.fullmatch(f"{{{{{label}}}}}"):
                self._bindings[label] = _Binding(variable, sources.into[name][variable])
        self._readable_pins = registry.build(flow, name).pins
        self._as_chips: set[str] = set()
        self._wanted: list[Wire] = []
        # These keep what belonged to a removed pin, in case the pin is typed again.
        self._parked_wires: list[tuple[WireKind, Wire]] = []
        self._parked_inputs: Values = {}
        self._parked_settings: Values = {}

    def shown(self, flow: Flow, text: str) -> str:
        if not self._is_plain(flow):
            return text
        labels = {binding.variable: label for label, binding in self._bindings.items()}

        def as_chip(match: re.Match[str]) -> str:
            if match[1] not in labels:
                return match[0]
            self._as_chips.add(match[1])
            return f"{{{{{labels[match[1]]}}}}}"

        return PLACEHOLDER.sub(as_chip, text)

    def stored(self, flow: Flow, text: str) -> str:
        """Return the text as the file holds it. The next call of `applied` makes the wires that it needs."""

        def as_variable(match: re.Match[str]) -> str:
            binding = self._bindings.get(match[1]) or self._bind(flow, match[1])
            if binding is None:
                return match[0]
            self._as_chips.add(binding.variable)
            self._wanted += binding.wires
            return f"{{{{{binding.variable}}}}}"

        self._wanted = []
        return BRACED.sub(as_variable, text) if self._is_plain(flow) or self._as_chips else text

    def is_chip(self, text: str) -> bool:
        return text in self._bindings

    def exit_renamed(self, old: str, new: str) -> None:
        """Rename an exit in the parked wires and settings, since it may be missing while its name is retyped."""
        for index, (kind, wire) in enumerate(self._parked_wires):
            if kind == "events" and wire.output == old:
                self._parked_wires[index] = (kind, wire._replace(output=new))
        self._parked_settings = {key: new if value == old else value for key, value in self._parked_settings.items()}

    def applied(self, flow: Flow, settings: Values) -> Flow:
        name, registry, wanted = self._name, self._registry, self._wanted
        self._wanted = []
        before = self._readable_pins
        after = registry.build(edits.set_settings(flow, registry, name, settings), name).pins
        # A chip that is retyped names another source, so its wire must not follow it.
        flow = self._park_wires(flow, "data", self._as_chips.difference(after.names("data", "in")))
        flow = self._with_fitting_exits(edits.set_settings(flow, registry, name, settings), before, after)
        # Half-typed code has no pins. Its wires stay, as problems, until it can be read again.
        if not registry.build(flow, name).faults:
            flow, self._readable_pins = edits.following(flow, name, before, after), after
            gone_inputs = set(before.names("data", "in")).difference(after.names("data", "in"))
            flow = self._park_inputs(self._park_wires(flow, "data", gone_inputs), gone_inputs)
            gone_exits = set(before.names("events", "out")).difference(after.names("events", "out"))
            flow = self._park_wires(flow, "events", gone_exits)
        flow = self._restored(flow, after)
        for wire in wanted:
            if after.data(wire.input, "in") and wire.source in flow.blocks:
                flow = edits.connect(flow, "data", wire)
        return flow

    def _is_plain(self, flow: Flow) -> bool:
        block = self._registry.build(flow, self._name).block
        return block is not None and block.settings.has_plain_templates

    def _bind(self, flow: Flow, text: str) -> _Binding | None:
        if (source := self._source(flow, text)) is None:
            return None
        for binding in self._bindings.values():
            if [wire[:2] for wire in binding.wires] == [source]:
                return self._bindings.setdefault(text, binding)
        block, output = source
        words = [part for part in output.split(".") if part != MESSAGE and not part.lstrip("-").isdigit()]
        wanted = re.sub(r"\W|^(?=\d)", "_", words[-1] if words else block)[:26]
        taken = {binding.variable for binding in self._bindings.values()} | {"context"}
        variable = free_name(wanted, {*taken, *self._registry.build(flow, self._name).pins.names("data", "in")})
        self._bindings[text] = _Binding(variable, [Wire(block, output, self._name, variable)])
        return self._bindings[text]

    def _source(self, flow: Flow, text: str) -> tuple[str, str] | None:
        registry = self._registry
        if text in BUILT_IN or registry.build(flow, self._name).pins.data(text, "in"):
            return None
        sources = Sources(flow, registry)
        for end in upstream_outputs(flow, registry, self._name):
            if text == sources.label(end.block, end.pin):
                return end.block, end.pin
        return reference_in(flow, registry, text)

    def _park_wires(self, flow: Flow, kind: WireKind, pins: set[str]) -> Flow:
        """Remove the wires of these data inputs or exits, and keep them in case the pins come back."""
        wires = [wire for wire in flow.wires(kind) if self._own_pin(kind, wire) in pins] if pins else []
        for wire in wires:
            self._parked_wires.append((kind, wire))
        return edits.remove(flow, wires=[(kind, str(wire)) for wire in wires]) if wires else flow

    def _own_pin(self, kind: WireKind, wire: Wire) -> str | None:
        block, pin = wire[2:] if kind == "data" else wire[:2]
        return pin if block == self._name else None

    def _park_inputs(self, flow: Flow, pins: set[str]) -> Flow:
        inputs = flow.blocks[self._name].inputs
        if pins.isdisjoint(inputs):
            return flow
        self._parked_inputs |= {pin: value for pin, value in inputs.items() if pin in pins}
        return edits.set_inputs(flow, self._name, {pin: value for pin, value in inputs.items() if pin not in pins})

    def _with_fitting_exits(self, flow: Flow, before: Pins, after: Pins) -> Flow:
        """Remove a setting that names a missing exit, such as a fallback, and restore it when the exit is back."""
        given, exits = resolved(flow, flow.blocks[self._name]).settings, after.names("events", "out")
        settings: dict[str, Any] = dict(given)
        for key in edits.exit_settings(flow, self._registry, self._name):
            if settings.get(key) in before.names("events", "out") and settings[key] not in exits:
                self._parked_settings[key] = settings.pop(key)
            elif key not in settings and self._parked_settings.get(key) in exits:
                settings[key] = self._parked_settings.pop(key)
        return flow if settings == given else edits.set_settings(flow, self._registry, self._name, settings)

    def _restored(self, flow: Flow, pins: Pins) -> Flow:
        parked, self._parked_wires = self._parked_wires, []
        for kind, wire in parked:
            is_back = self._own_pin(kind, wire) in pins.names(kind, "in" if kind == "data" else "out")
            if is_back and wire.source in flow.blocks and wire.target in flow.blocks:
                flow = edits.connect(flow, kind, wire)
            else:
                self._parked_wires.append((kind, wire))
        back = {pin: self._parked_inputs.pop(pin) for pin in list(self._parked_inputs) if pins.data(pin, "in")}
        return edits.set_inputs(flow, self._name, back | flow.blocks[self._name].inputs) if back else flow


def reference_in(flow: Flow, registry: Registry, text: str) -> tuple[str, str] | None:
    """Return the block and the output, with its path, that a text such as `http.Json.customer.name` names.

    A block's title may stand for its name, and OutMessage may be left out.
    """
    if "." not in text or "->" in text:
        return None
    titles = ((name, title_of(flow, registry, name)) for name in flow.blocks)
    for name, called in [(text.partition(".")[0],) * 2, *titles]:
        if name in flow.blocks and text.startswith(f"{called}."):
            parts = [part.strip() for part in text.removeprefix(f"{called}.").split(".")]
            outputs = registry.build(flow, name).pins.names("data", "out")
            if all(parts) and parts[0] in outputs:
                return name, ".".join(parts)
            if all(parts) and MESSAGE in outputs:
                return name, ".".join([MESSAGE, *parts])
    return None
