"""Defines the blocks that choose an event by a value."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.declared_pins import NamedEntry
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import WarmsUp
from ...flows.blocks.settings import BlockSettings, PinName
from ...flows.blocks.step import Step
from ...flows.values.json_values import as_text, convert
from ..code.python_source import code_faults
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required
from .conditions import Condition, condition_pins, first_that_holds, gist_of, warm_up_for


class ElseIf(BlockSettings):
    name: PinName = "ElseIf"
    condition: Condition = "False"


class IfSettings(BlockSettings):
    condition: Condition = IN_MESSAGE
    else_ifs: tuple[ElseIf, ...] = Field(
        default=(), max_length=100, description="Tried in turn. Each is an event output."
    )


class If(Block[IfSettings], WarmsUp):
    """Fires Then if a condition holds, else the first further one that does, and else Else.

    `math`, `re` and `json` need no import. A text that is compared with a number, or with True or False, is read as
    one. If it is none, the step warns.
    """

    Settings = IfSettings
    label = "If"
    keywords = ("condition", "branch", "else", "when", "filter")
    family = "Logic"
    icon = "help-rhombus-outline"
    can_fail = True

    @property
    def _conditions(self) -> list[str]:
        return [self.settings.condition, *(entry.condition for entry in self.settings.else_ifs)]

    def interface(self) -> Pins:
        outputs = events("Then", *(entry.name for entry in self.settings.else_ifs), "Else")
        return Pins(events("Invoke"), outputs, condition_pins(self._conditions))

    def card(self) -> Card:
        return Card(
            gist_of(self.settings.condition),
            events={"Then": "Yes", "Else": "Otherwise" if self.settings.else_ifs else "No"},
        )

    def faults(self) -> Iterator[str]:
        yield from code_faults("The condition", self.settings.condition, expression=True)
        for entry in self.settings.else_ifs:
            yield from code_faults(f"The condition of {entry.name}", entry.condition, expression=True)

    def warm_up(self, on_progress: Callable[[str], None]) -> None:
        warm_up_for(self._conditions, on_progress)

    async def handle(self, step: Step) -> None:
        names = {pin.name: required(step, pin.name) for pin in self.pins.data_in}
        step.fire(self.pins.events_out[await first_that_holds(step, self._conditions, names)].name)


class SwitchCase(NamedEntry):
    name: PinName = "Case"
    equals: tuple[str | int | float | bool | None, ...] = Field(
        default=(), description="The values that lead here, one a line. With none, the case's name is the value."
    )


class SwitchSettings(BlockSettings):
    cases: tuple[SwitchCase, ...] = Field(
        default=(SwitchCase(name="yes"), SwitchCase(name="no")), description="Each is an event output."
    )


class Switch(Block[SwitchSettings]):
    """Fires the first case that a value equals, or Default.

    Letter case and surrounding spaces do not count, and numbers are compared as numbers. The value is passed on
    unchanged.
    """

    Settings = SwitchSettings
    label = "Switch"
    keywords = ("case", "match", "route", "branch")
    family = "Logic"
    icon = "arrow-decision-outline"

    def interface(self) -> Pins:
        outputs = events(*(case.name for case in self.settings.cases), "Default")
        return Pins(
            events("Invoke"),
            outputs,
            (DataPin(IN_MESSAGE, "json", needed=True),),
            (DataPin(OUT_MESSAGE, "json", passes=IN_MESSAGE),),
        )

    def card(self) -> Card:
        return Card("By {{InMessage}}", events={"Default": "Anything else"})

    def handle(self, step: Step) -> None:
        value = step.inputs.get(IN_MESSAGE)
        wanted = _comparable(value)
        matching = (c.name for c in self.settings.cases if wanted in map(_comparable, c.equals or (c.name,)))
        step.set(OUT_MESSAGE, value)
        step.fire(next(matching, "Default"))


def _comparable(value: Any) -> str | float:
    text = as_text(value).strip().casefold()
    with suppress(UserError):
        return convert(text, "number", "")
    return text
