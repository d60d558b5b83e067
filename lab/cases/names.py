"""Finds the blocks, exits and outputs that a case names."""

from difflib import get_close_matches
from typing import Literal

from ...common.errors import UserError, suggest
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.pins import DataPin
from ...flows.blocks.protocols import ANY_NAME, BuildsFlows
from ...flows.blocks.registry import Registry
from ...flows.document.flow import BlockSpec, Flow
from ...flows.document.own_types import inner_type


class Names:
    def __init__(self, flow: Flow, registry: Registry) -> None:
        self._flow, self._registry = flow, registry
        self._found: dict[str, AnyBlock | None] = {}
        # These are warnings about names that look mistyped but cannot be refused.
        self.doubts: list[str] = []
        # This maps the path of a block that only a run makes to the block that makes it.
        self.makers: dict[str, AnyBlock] = {}

    def block(self, path: str) -> AnyBlock | None:
        """Return the block at a path, or None if only a run can describe it, as with a task of a plan."""
        if path not in self._found:
            self._found[path] = self._walk(path)
        return self._found[path]

    def exit(self, path: str, event: str) -> str:
        """Return the exit's name as the block spells it."""
        block = self.block(path)
        return _among(event, block.pins.names("events", "out"), f"'{path}' has no exit") if block else event

    def pin(self, path: str, name: str, side: Literal["in", "out"]) -> DataPin:
        if (block := self.block(path)) is None:
            return DataPin(name, "json")
        pin = block.pins.data(_among(name, block.pins.names("data", side), f"'{path}' has no {side}put"), side)
        assert pin is not None
        return pin

    def _walk(self, path: str) -> AnyBlock | None:
        flow, block = self._flow, None
        level: dict[str, BlockSpec | None] = dict(flow.blocks)
        for depth, name in enumerate(parts := path.split("/")):
            if name not in level and ANY_NAME not in level:
                titled = [key for key, spec in level.items() if spec and spec.title.casefold() == name.casefold()]
                hint = f" The block with that title is '{titled[0]}'." if titled else suggest(name, level)
                inside = f" in '{'/'.join(parts[:depth])}'" if depth else ""
                raise UserError(f"There is no block '{name}'{inside}.{hint}")
            if name not in level and (close := get_close_matches(name, level, n=1, cutoff=0.75)):
                self.doubts.append(f"'{path}' is taken for a block that only a run makes. Did you mean '{close[0]}'?")
            if name not in level and block:
                self.makers[path] = block
            if (spec := level.get(name)) is None or (block := self._registry.build_apart(flow, spec).block) is None:
                return None
            inner = inner_type(flow, spec)
            if inner:
                level = dict(flow.types[inner].blocks)
            else:
                level = block.inner_blocks() if isinstance(block, BuildsFlows) else {}
        return block


def _among(name: str, known: list[str] | tuple[str, ...], lacks: str) -> str:
    found = name if name in known else next((each for each in known if each.casefold() == name.casefold()), None)
    if found is None:
        raise UserError(f"{lacks} '{name}'.{suggest(name, known)}")
    return found
