"""Defines the blocks for variables, which last for a conversation or for a part of a run."""

import operator
from typing import Any, Literal

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.declared_pins import NamedEntry
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import JsonValue, PinName
from ...flows.blocks.step import Step
from ...flows.values.json_values import convert
from ...flows.values.variables import LOCAL
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required

Mode = Literal["set", "append", "clear", "extend", "drop first", "drop last", "add", "subtract", "multiply", "divide"]
_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
_UNSET = object()
_WITHOUT_INPUT = ("clear", "drop first", "drop last")


class Variable(NamedEntry):
    name: PinName = Field(default="variable", description="The variable's name.")
    default: JsonValue = Field(default=None, description="Its value while it is not set.")
    local: bool = Field(
        default=False,
        description="It lasts for this run only, and is seen where it was first set and in the composites inside. So "
        "each item of a list has its own.",
    )

    def key(self, step: Step) -> str:
        """Return the variable's key among the run's variables."""
        if not self.local:
            return self.name
        places = step.path.split("/")[:-1]
        keys = [LOCAL + "/".join([*places[:depth], self.name]) for depth in range(len(places), -1, -1)]
        return next((key for key in keys if step.variable(key, _UNSET) is not _UNSET), keys[0])


class GetSettings(Variable):
    others: tuple[Variable, ...] = Field(default=(), description="Further ones. Then each is an output of its name.")


class GetVariable(Block[GetSettings]):
    """Reads one or several variables of the conversation."""

    Settings = GetSettings
    label = "Read a variable"
    keywords = ("get", "state", "conversation")
    family = "Data"
    icon = "variable"

    def interface(self) -> Pins:
        settings = self.settings
        names = [entry.name for entry in (settings, *settings.others)] if settings.others else [OUT_MESSAGE]
        return Pins(events("Invoke"), events("Output"), (), tuple(DataPin(name, "json") for name in names))

    def card(self) -> Card:
        return Card(", ".join(entry.name for entry in (self.settings, *self.settings.others)))

    def handle(self, step: Step) -> None:
        for pin, entry in zip(self.pins.data_out, (self.settings, *self.settings.others), strict=True):
            step.set(pin.name, step.variable(entry.key(step), entry.default))
        step.fire("Output")


class SetSettings(Variable):
    mode: Mode = Field(
        default="set",
        description="`append` adds the value to a list, and `extend` its items. `add` and the like reckon.",
    )


class SetVariable(Block[SetSettings]):
    """Sets, changes or clears a variable, which keeps its JSON value for the length of the conversation.

    Later steps see the change at once, and later messages see it if the run ends well. A fork sees the variables
    as they were at its step. The value is passed on unchanged.
    """

    Settings = SetSettings
    label = "Change a variable"
    keywords = ("set", "assign", "state", "conversation", "store")
    family = "Data"
    icon = "variable-box"
    can_fail = True

    def interface(self) -> Pins:
        if self.settings.mode in _WITHOUT_INPUT:
            return Pins(events("Invoke"), events("Output"))
        value = DataPin(IN_MESSAGE, "json", needed=True)
        return Pins(events("Invoke"), events("Output"), (value,), (DataPin(OUT_MESSAGE, "json", passes=IN_MESSAGE),))

    def card(self) -> Card:
        return Card(f"{self.settings.mode.capitalize()}: {self.settings.name}")

    def handle(self, step: Step) -> None:
        name, mode = self.settings.key(step), self.settings.mode
        value = None if mode in _WITHOUT_INPUT else required(step, IN_MESSAGE)
        # An append is recorded as such, so that the journal does not hold the whole list each time.
        if mode in ("set", "clear") or (mode == "append" and isinstance(step.variable(name), list)):
            step.change_variable(name, mode, value)
        else:
            step.change_variable(name, "set", self._changed(step.variable(name, self.settings.default), value))
        if mode not in _WITHOUT_INPUT:
            step.set(OUT_MESSAGE, value)
        step.fire("Output")

    def _changed(self, held: Any, value: Any) -> Any:
        name, mode = self.settings.name, self.settings.mode
        if mode in _ARITHMETIC:
            left, right = convert(held or 0, "number", f"The variable '{name}'"), convert(value, "number", IN_MESSAGE)
            if mode == "divide" and not right:
                raise UserError(f"Cannot divide the variable '{name}' by zero.")
            return _ARITHMETIC[mode](left, right)
        if not isinstance(held := [] if held is None else held, list):
            raise UserError(
                f"Cannot {mode} {'to' if mode == 'append' else 'in'} the variable '{name}', as it does not hold a list."
            )
        if mode in _WITHOUT_INPUT:
            return held[1:] if mode == "drop first" else held[:-1]
        return held + ([value] if mode == "append" else convert(value, "list", IN_MESSAGE))
