"""Blocks that choose an event by a value."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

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

Condition = Annotated[
    Source, Field(description="A Python expression, such as `score >= 8`. Each name in it is an input pin.")
]


class ElseIf(BlockSettings):
    name: PinName = "ElseIf"
    condition: Condition = "False"


class IfSettings(BlockSettings):
    condition: Condition = IN_MESSAGE
    else_ifs: tuple[ElseIf, ...] = Field(
        default=(), max_length=100, description="Tried in turn. Each is an event output."
    )


class If(Block[IfSettings]):
    """Fires Then if a condition holds, else the first further one that does, and else Else.

    `math`, `re` and `json` need no import. A model's reply is text, so write `int(score) >= 8` for one.
    """

    Settings = IfSettings
    family = "Logic"
    icon = "help-rhombus-outline"
    can_fail = True

    @property
    def _conditions(self) -> list[str]:
        return [self.settings.condition, *(entry.condition for entry in self.settings.else_ifs)]

    def interface(self) -> Pins:
        names = dict.fromkeys(name for text in self._conditions for name in free_names(parsed(text, expression=True)))
        outputs = events("Then", *(entry.name for entry in self.settings.else_ifs), "Else")
        return Pins(events("Invoke"), outputs, tuple(DataPin(name, "json", needed=True) for name in names))

    def faults(self) -> Iterator[str]:
        yield from code_faults("The condition", self.settings.condition, expression=True)
        for entry in self.settings.else_ifs:
            yield from code_faults(f"The condition of {entry.name}", entry.condition, expression=True)

    async def handle(self, step: Step) -> None:
        conditions = [text.strip() for text in self._conditions]
        modules = {module for text in conditions for module in ready_modules(parsed(text, expression=True))}
        imports = Piece("", "\n".join(f"import {module}" for module in sorted(modules)))
        names = {pin.name: required(step, pin.name) for pin in self.pins.data_in}
        first = " or ".join(f"(({text}\n) and {number})" for number, text in enumerate(conditions, 1))
        number = await evaluate(step, [imports], Piece("The condition", f"{first} or {len(conditions) + 1}"), names)
        step.fire(self.pins.events_out[number - 1].name)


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
