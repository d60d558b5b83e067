from collections.abc import Iterator

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, Code, JsonValue, LongText, PinName
from ...flows.blocks.step import Step


class PlaceholderSettings(BlockSettings):
    reason: LongText = Field(default="", description="What belongs here, and why it is not there yet.")
    inputs: tuple[PinName, ...] = Field(default=(), description="Data inputs, one a line.")
    events: tuple[PinName, ...] = Field(default=("Output",), description="Event outputs, one a line.")
    outputs: tuple[PinName, ...] = Field(default=(), description="Data outputs, one a line.")
    code: Code = Field(
        default="", description="The code that it had. A block for code that replaces it takes this over."
    )
    original: JsonValue = Field(default=None, description="The settings that it had in the tool that it came from.")


class Placeholder(Block[PlaceholderSettings]):
    """Holds the place, pins and wires of a block that is yet to be chosen.

    A flow with one cannot run. Put another block in its place with *Replace with*, or `promptblocks replace`.
    """

    Settings = PlaceholderSettings
    label = "To be replaced"
    family = "Unfinished"
    icon = "puzzle-remove-outline"

    def interface(self) -> Pins:
        settings = self.settings
        data = (tuple(DataPin(name, "json") for name in names) for names in (settings.inputs, settings.outputs))
        return Pins(events("Invoke"), events(*settings.events), *data)

    def card(self) -> Card:
        return Card(self.settings.reason)

    def faults(self) -> Iterator[str]:
        yield f"Replace this placeholder with another block. {self.settings.reason}".strip()

    def handle(self, step: Step) -> None:
        raise UserError(next(self.faults()))
