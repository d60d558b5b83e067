"""Finds the blocks and exits that no case reaches."""

from collections.abc import Iterator
from contextlib import suppress

from ...common.errors import UserError
from ...flows.blocks.exits import catch_all_of, exit_for
from ...flows.blocks.registry import Registry
from ...flows.document.flow import Flow
from ...flows.document.own_types import body_of, composites, home_of, used_types
from ...flows.document.paths import without_indexes
from ...flows.engine.record import RunRecord


class Coverage:
    def __init__(self, flow: Flow, registry: Registry) -> None:
        self._flow, self._registry = flow, registry
        self._fired: dict[str, set[str]] = {}

    def note(self, record: RunRecord) -> None:
        for step in record.steps:
            self._fired.setdefault(without_indexes(step.block), set()).update(step.outcome.fired)

    def unreached(self) -> tuple[list[str], list[str]]:
        """Return the blocks that no case reached, and the exits that no case took from the other blocks.

        Only an exit that has a wire or is a choice counts. A composite's blocks count once, however often it is used.
        """
        reached: dict[str, set[str]] = {}
        for path, fired in self._fired.items():
            with suppress(UserError):  # The block lies in a flow that was built at run time.
                home, name = home_of(self._flow, path)
                wired = {wire.output for wire in home.wires("events") if wire.source == name}
                block = self._registry.build(home, name).block
                taken = {exit_for(block, event, wired) for event in fired} if block else fired
                reached.setdefault(name if home is self._flow else f"{home.name}/{name}", set()).update(taken)
        exits = dict(self._exits())
        untaken = [
            f"{key}.{event}" for key in exits if key in reached for event in exits[key] if event not in reached[key]
        ]
        return [key for key in exits if key not in reached], untaken

    def _exits(self) -> Iterator[tuple[str, list[str]]]:
        used = used_types(self._flow)
        bodies = {f"{name}/": body_of(self._flow, name) for name in composites(self._flow) if name in used}
        for prefix, flow in ({"": self._flow} | bodies).items():
            wired = {(wire.source, wire.output) for wire in flow.wires("events")}
            for name in flow.blocks:
                if prefix and self._registry.role_of(flow, name) in ("inputs", "outputs"):
                    continue  # Their steps are recorded as the composite's own.
                built = self._registry.build(flow, name)
                if built.block and built.block.role in ("inputs", "outputs"):  # Interface blocks are only pins.
                    continue
                choices = built.block.choices() if built.block and built.block.chooses else []
                events = built.pins.names("events", "out")
                if built.block and (name, catch_all_of(built.block)) in wired:  # Choices that share it count as one.
                    choices = []
                yield prefix + name, [event for event in events if (name, event) in wired or event in choices]
