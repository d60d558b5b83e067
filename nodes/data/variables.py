"""Values that last for a conversation."""

from pydantic import Field

from ...common.errors import UserError
from ...flows.block import Block, BlockSettings, JsonValue, PinName
from ...flows.engine.step import Step
from ...flows.pins import DataPin, Pins, events
from ...flows.variables import Change
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required


class GetSettings(BlockSettings):
    name: PinName = Field(default="variable", description="The variable to read.")
    default: JsonValue = Field(default=None, description="Given while the variable is not set.")


class GetVariable(Block[GetSettings]):
    """Reads a variable of the conversation."""

    Settings = GetSettings
    family = "Data"
    icon = "variable"

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), (), (DataPin(OUT_MESSAGE, "json"),))

    def handle(self, step: Step) -> None:
        step.set(OUT_MESSAGE, step.variable(self.settings.name, self.settings.default))
        step.fire("Output")


class SetSettings(BlockSettings):
    name: PinName = Field(default="variable", description="The variable to change.")
    mode: Change = Field(default="set", description="`append` adds the value to a list, which it starts if need be.")


class SetVariable(Block[SetSettings]):
    """Sets, appends to or clears a variable, which keeps its JSON value for the length of the conversation.

    Later steps see the change at once, and later messages see it if the run ends well. A fork sees the variables
    as they were at its step. The value is passed on unchanged.
    """

    Settings = SetSettings
    family = "Data"
    icon = "variable-box"
    can_fail = True

    def interface(self) -> Pins:
        if self.settings.mode == "clear":
            return Pins(events("Invoke"), events("Output"))
        value = DataPin(IN_MESSAGE, "json", needed=True)
        return Pins(events("Invoke"), events("Output"), (value,), (DataPin(OUT_MESSAGE, "json"),))

    def handle(self, step: Step) -> None:
        name, mode = self.settings.name, self.settings.mode
        if mode == "append" and not isinstance(step.variable(name), list | None):
            raise UserError(f"Cannot append to the variable '{name}', as it does not hold a list.")
        if mode == "clear":
            step.change_variable(name, mode)
        else:
            step.change_variable(name, mode, required(step, IN_MESSAGE))
            step.set(OUT_MESSAGE, step.inputs[IN_MESSAGE])
        step.fire("Output")
