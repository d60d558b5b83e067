from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ..prompting import OUT_MESSAGE


class FirstOfSettings(BlockSettings):
    values: int = Field(default=2, ge=1, le=200, description="How many inputs it has.")


class FirstOf(Block[FirstOfSettings]):
    """Passes on the first of its inputs that has a value, such as that of the branch which ran.

    First means in the order of the pins, and not of arrival. If none has a value, it sets no output.
    """

    Settings = FirstOfSettings
    label = "First with a value"
    keywords = ("aggregator", "coalesce", "fallback")
    family = "Data"
    icon = "order-numeric-ascending"

    def interface(self) -> Pins:
        inputs = tuple(DataPin(f"Value{number}", "json") for number in range(1, self.settings.values + 1))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(OUT_MESSAGE, "json"),))

    def card(self) -> Card:
        return Card()

    def handle(self, step: Step) -> None:
        if first := next((pin.name for pin in self.pins.data_in if step.inputs.get(pin.name) is not None), None):
            step.set(OUT_MESSAGE, step.inputs[first])
        step.fire("Output")
