"""Loads a flow, or builds one in code."""

import os
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any, Self

from ..common.errors import UserError, suggest
from ..common.files import user_path
from ..flows.blocks.block import AnyBlock
from ..flows.blocks.pins import ERROR, ERROR_MESSAGE, Pins, Side
from ..flows.blocks.registry import Registry
from ..flows.checking.check import check
from ..flows.document import flow as document
from ..flows.document.file import FlowFile
from ..flows.document.flow import WIRE_KINDS, BlockSpec, Wire, WireKind, name_fault, parse_wire
from ..flows.editing import edits
from ..flows.editing.wiring import End, takes_as_it_is, wire_between
from ..flows.values.json_values import copied
from ..runtime.flow_files import open_flow


class Flow:
    """Holds a flow, with the block classes of your own that it uses."""

    def __init__(self, name: str = "Untitled") -> None:
        self._document = document.Flow(name=name)
        self._origin: FlowFile | None = None
        self._registry = Registry.installed()
        self._classes: dict[str, type[AnyBlock]] = {}

    @classmethod
    def load(cls, source: str | os.PathLike[str], *, blocks: Iterable[type[AnyBlock]] = ()) -> Self:
        """Load a flow file, or an example by its name. `blocks` are classes that no installed plugin offers."""
        flow = cls()
        flow._origin = open_flow(os.fspath(source))
        flow._document = flow._origin.flow
        for block_type in blocks:
            flow._define(block_type)
        return flow

    @property
    def name(self) -> str:
        return self._document.name

    def add(
        self, name: str, type: str | type[AnyBlock], /, *, inputs: Mapping[str, Any] | None = None, **settings: Any
    ) -> Self:
        """Add a block. `inputs` are the values of data inputs that no wire feeds."""
        if fault := "it is taken" if name in self._document.blocks else name_fault(name):
            raise UserError(f"A block cannot be named '{name}': {fault}.")
        kind = type if isinstance(type, str) else self._define(type)
        spec = BlockSpec(type=kind, settings=copied(settings), inputs=copied(dict(inputs or {})))
        changed = self._document.changed(blocks=self._document.blocks | {name: spec})
        if faults := self._registry.build(changed, name).faults:
            raise UserError(f"{name}: {' '.join(faults)}")
        self._document = changed
        return self

    def wire(self, *wires: str) -> Self:
        """Add wires that read 'block.Output -> block.Input'. The pins decide whether each carries events or data."""
        for text in wires:
            if (wire := parse_wire(text)) is None:
                raise UserError(f"The wire '{text}' must read 'block.Pin -> block.Pin'.")
            source = self._end(wire.source, wire.pin, "out", "data" if wire.path else "events")
            target = self._end(wire.target, wire.input, "in", source.kind)
            wire_between(self._document, self._registry, source._replace(pin=wire.output), target)
            self._document = edits.connect(self._document, source.kind, wire)
        return self

    def chain(self, *names: str) -> Self:
        """Wire each block to the next: its first event output, and the data output that goes with it."""
        if len(names) < 2:
            raise UserError('A chain takes two or more names, as in chain("in", "ask", "out").')
        for first, second in pairwise(names):
            outputs, inputs = self._pins(first).names("events", "out"), self._pins(second).names("events", "in")
            if not outputs or not inputs:
                raise UserError(f"No event can go from '{first}' to '{second}'.")
            self.wire(str(event := Wire(first, outputs[0], second, inputs[0])))
            if data := self._first_to_first(event):
                self._document = edits.connect(self._document, "data", data)
        return self

    def check(self) -> list[str]:
        """Return every problem, each starting with 'error:' or 'warning:'. The flow is not run."""
        return [f"{problem.severity}: {problem}" for problem in check(self._document, self._registry)]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the flow to a file that the editor can open. An existing file is replaced."""
        FlowFile.create(user_path(os.fspath(path)), self._document, self._origin)

    def _first_to_first(self, event: Wire) -> Wire | None:
        """Return the data wire that `chain` adds along with an event wire, if any.

        The rule is narrower than the editor's guess and must stay fixed, because programs add the other wires
        themselves and no wire may be added twice.
        """
        flow, failing = self._document, event.output == ERROR
        outputs = [pin for pin in self._pins(event.source).data_out if (pin.name == ERROR_MESSAGE) == failing]
        wires = [wire for wire in flow.wires("data") if wire.target == event.target]
        taken = {wire.output for wire in wires if wire.source == event.source}
        if event.source == event.target or any(pin.name in taken for pin in outputs):
            return None
        fed = set() if self._registry.role_of(flow, event.target) == "exit" else {wire.input for wire in wires}
        for pin in self._pins(event.target).data_in:
            fitting = [output for output in outputs if takes_as_it_is(pin, output)]
            if fitting and pin.name not in fed and pin.name not in flow.blocks[event.target].inputs:
                return Wire(event.source, fitting[0].name, event.target, pin.name)
        return None

    def _define(self, block_type: type[AnyBlock]) -> str:
        self._registry.define(block_type)
        self._classes[block_type.__name__] = block_type
        return block_type.__name__

    def _pins(self, block: str) -> Pins:
        if block not in self._document.blocks:
            raise UserError(f"There is no block '{block}'.{suggest(block, self._document.blocks)}")
        return self._registry.build(self._document, block).pins

    def _end(self, block: str, pin: str, side: Side, likely: WireKind = "events") -> End:
        pins = self._pins(block)
        for kind in (likely, *WIRE_KINDS):
            if pin in pins.names(kind, side):
                return End(block, pin, kind, side)
        known = [name for kind in WIRE_KINDS for name in pins.names(kind, side)]
        raise UserError(f"'{block}' has no {side}put '{pin}'.{suggest(pin, known)}")
