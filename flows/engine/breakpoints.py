"""Defines where a run should pause: before a block, or on one event wire, with an optional condition."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from ...common.errors import UserError, suggest
from ..blocks.registry import Registry
from ..document.flow import Flow, parse_wire
from ..document.own_types import home_of, type_at
from ..document.paths import top_block, without_indexes
from ..values.json_values import Values, as_text

_SYNTAX = re.compile(
    r"(?P<place>.+?)(?: if (?P<pin>.+?) (?P<test>equals|contains) (?P<value>.*?))?(?: hit (?P<hit>[1-9]\d{0,8}))?",
    re.DOTALL,
)


@dataclass(frozen=True)
class Breakpoint:
    place: str  # This is a block's path, or an event wire as the flow writes it.
    pin: str = ""
    test: Literal["equals", "contains"] = "equals"
    value: str = ""
    from_hit: int = 1

    @classmethod
    def parse(cls, text: str) -> "Breakpoint":
        """Parse `PLACE [if PIN equals|contains VALUE] [hit N]`."""
        match = _SYNTAX.fullmatch(text.strip())
        if not match:
            raise UserError("A breakpoint reads: BLOCK [if PIN equals|contains VALUE] [hit N].")
        place = str(parse_wire(match["place"]) or match["place"])
        test = "contains" if match["test"] == "contains" else "equals"
        return cls(place, match["pin"] or "", test, match["value"] or "", int(match["hit"] or 1))

    def __str__(self) -> str:
        condition = f" if {self.pin} {self.test} {self.value}" if self.pin else ""
        return self.place + condition + (f" hit {self.from_hit}" if self.from_hit > 1 else "")

    @property
    def block(self) -> str:
        wire = parse_wire(self.place)
        return wire.target if wire else self.place

    def renamed(self, new_path: Callable[[str], str]) -> "Breakpoint":
        wire = parse_wire(self.place)
        moved = wire and wire._replace(source=new_path(wire.source), target=new_path(wire.target))
        return replace(self, place=str(moved) if moved else new_path(self.place))

    def covers(self, sender: str | None, output: str | None, block: str, event: str) -> bool:
        """Return whether the breakpoint is on this event. A place with no index, like `each/ask`, covers all items."""
        if "[" not in self.place:
            sender, block = without_indexes(sender or ""), without_indexes(block)
        return self.place == block or parse_wire(self.place) == (sender, output, block, event)

    def holds_for(self, inputs: Values) -> bool:
        if not self.pin or self.pin not in inputs:
            return not self.pin
        actual, wanted = as_text(inputs[self.pin]).casefold(), self.value.casefold()
        return wanted in actual if self.test == "contains" else wanted.strip() == actual.strip()

    def lies_in(self, flow: Flow) -> bool:
        try:
            home, name = home_of(flow, self.block)
        except UserError:
            return False
        wire = parse_wire(self.place)
        return not wire or str(wire._replace(source=wire.source.rpartition("/")[2], target=name)) in home.events

    def require_in(self, flow: Flow, registry: Registry) -> None:
        """Refuse a breakpoint that could never be reached."""
        if "/" in self.place and top_block(self.block) in flow.blocks and not type_at(flow, top_block(self.block)):
            return  # The place lies in a flow that is built at run time.
        if not self.lies_in(flow):
            raise UserError(f"There is no block or event wire '{self.place}'.{suggest(self.place, flow.blocks)}")
        known = registry.build(*home_of(flow, self.block)).pins.names("data", "in")
        if self.pin and self.pin not in known:
            raise UserError(f"'{self.block}' has no data input '{self.pin}'.{suggest(self.pin, known)}")
