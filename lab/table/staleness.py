"""Works out which of a row's cells an edit of the flow could change."""

from collections import defaultdict

from ...flows.blocks.pins import ERROR
from ...flows.blocks.protocols import HoldsTools
from ...flows.blocks.registry import Registry
from ...flows.document.flow import Flow, Wire
from ...flows.document.own_types import inner_type
from .cells import OUTPUT


class Staleness:
    """Spreads an edit to the blocks that read a changed value, or that run after one that could take another exit."""

    def __init__(self, old: Flow, new: Flow, registry: Registry) -> None:
        self._flow, self._blocks = new, {name: registry.build(new, name).block for name in new.blocks}
        before, self._arriving = _arriving(old), _arriving(new)
        are_types_same = _types(old) == _types(new)

        def is_edited(name: str) -> bool:
            spec, then = new.blocks[name], old.blocks.get(name)
            is_own = spec.type in new.types or inner_type(new, spec)
            is_same = then and (then.type, then.settings, then.inputs) == (spec.type, spec.settings, spec.inputs)
            return not is_same or bool(is_own and not are_types_same)

        # These hold the edited blocks, the blocks that may run differently, and the inputs that may get another value.
        self._edited = set(filter(is_edited, new.blocks))
        self._steered = {name for name in new.blocks if before["events"][name] != self._arriving["events"][name]}
        rewired = (wire for name in new.blocks for wire in before["data"][name] ^ self._arriving["data"][name])
        self._inputs = {(wire.target, wire.input) for wire in rewired}
        self._changed = self._edited | self._steered | {name for name, _ in self._inputs}
        self._spread()

    def is_stale(self, column: str) -> bool:
        block, _, pin = column.rpartition(".")
        if (outer := block.partition("/")[0]) in self._blocks:
            return self._is_changed(outer, pin)
        exits = {name: each for name, each in self._blocks.items() if each and each.role == "exit"}
        giving = [name for name, each in exits.items() if column != OUTPUT and each.pins.data(column, "in")]
        if not giving:
            return not exits or not self._changed.isdisjoint(exits)
        return any(name in self._edited or name in self._steered or (name, column) in self._inputs for name in giving)

    def _spread(self) -> None:
        count = -1
        while count < (count := len(self._steered) + len(self._inputs)):
            steering = set(filter(self._steers, self._changed)) | self._steered
            self._steered |= {wire.target for wire in self._flow.wires("events") if wire.source in steering}
            wires = (wire for wire in self._flow.wires("data") if self._is_changed(wire.source, wire.pin))
            self._inputs |= {(wire.target, wire.input) for wire in wires}
            self._changed |= self._steered | {name for name, _ in self._inputs}

    def _is_changed(self, name: str, output: str) -> bool:
        pin = block.pins.data(output, "out") if (block := self._blocks.get(name)) else None
        if pin and pin.passes and name not in self._steered:
            return (name, pin.passes) in self._inputs
        return name in self._changed

    def _steers(self, name: str) -> bool:
        """Return whether a change to the block could affect more than its outputs.

        Only a block that asks a model, has no tools and has one exit besides Error is known not to.
        """
        block = self._blocks.get(name)
        if (
            block is None
            or not block.Settings.asks_model()
            or block.reaches != "service"
            or isinstance(block, HoldsTools)
        ):
            return True
        return len(set(block.pins.names("events", "out")) - {ERROR}) > 1


def _arriving(flow: Flow) -> dict[str, dict[str, set[Wire]]]:
    found = {"events": defaultdict[str, set[Wire]](set), "data": defaultdict[str, set[Wire]](set)}
    for kind in ("events", "data"):
        for wire in flow.wires(kind):
            found[kind][wire.target].add(wire)
    return dict(found)


def _types(flow: Flow) -> object:
    return {name: own.model_dump(exclude={"layout", "notes", "labels"}) for name, own in flow.types.items()}
