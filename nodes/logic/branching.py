"""Blocks that choose an event by a value."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...flows.block import Block, BlockSettings, PinName
from ...flows.declared import Named
from ...flows.engine.step import Step
from ...flows.pins import DataPin, Pins, events
from ...flows.values import as_text, convert
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required
from ..sandbox.python import Piece, evaluate
from ..sandbox.reading import Source, code_faults, free_names, parsed, ready_modules


class IfSettings(BlockSettings):
    condition: Source = Field(
        default=IN_MESSAGE, description="A Python expression, such as `score >= 8`. Each name in it is an input pin."
    )


class If(Block[IfSettings]):
    """Fires Then if a condition holds, and Else if it does not.

    `math`, `re` and `json` need no import. A model's reply is text, so write `int(score) >= 8` for one.
    """

    Settings = IfSettings
    family = "Logic"
    icon = "help-rhombus-outline"
    can_fail = True

    def interface(self) -> Pins:
        names = free_names(parsed(self.settings.condition, expression=True))
        return Pins(events("Invoke"), events("Then", "Else"), tuple(DataPin(n, "json", needed=True) for n in names))

    def faults(self) -> Iterator[str]:
        return code_faults("The condition", self.settings.condition, expression=True)

    async def handle(self, step: Step) -> None:
        condition = self.settings.condition.strip()
        imports = "\n".join(f"import {module}" for module in ready_modules(parsed(condition, expression=True)))
        names = {pin.name: required(step, pin.name) for pin in self.pins.data_in}
        holds = await evaluate(step, [Piece("", imports)], Piece("The condition", f"bool(({condition}\n))"), names)
        step.fire("Then" if holds else "Else")


class Case(Named):
    name: PinName = "Case"
    equals: tuple[str | float | bool | None, ...] = Field(
        default=(), description="The values that lead here, one a line. With none, the case's name is the value."
    )


class SwitchSettings(BlockSettings):
    cases: tuple[Case, ...] = Field(default=(Case(name="yes"), Case(name="no")), description="Each is an event output.")


class Switch(Block[SwitchSettings]):
    """Fires the first case that a value equals, or Default.

    Letter case and surrounding spaces do not count, and numbers are compared as numbers. The value is passed on
    unchanged.
    """

    Settings = SwitchSettings
    family = "Logic"
    icon = "arrow-decision-outline"

    def interface(self) -> Pins:
        outputs = events(*(case.name for case in self.settings.cases), "Default")
        return Pins(
            events("Invoke"), outputs, (DataPin(IN_MESSAGE, "json", needed=True),), (DataPin(OUT_MESSAGE, "json"),)
        )

    def handle(self, step: Step) -> None:
        value = step.inputs.get(IN_MESSAGE)
        wanted = _comparable(value)
        matching = (c.name for c in self.settings.cases if wanted in map(_comparable, c.equals or (c.name,)))
        step.set(OUT_MESSAGE, value)
        step.fire(next(matching, "Default"))


def _comparable(value: Any) -> str | float:
    text = as_text(value).strip().casefold()
    with suppress(UserError):
        return convert(text, "integer" if text.isdigit() else "number", "")
    return text
