from pydantic import Field

from ...flows.block import Block, BlockSettings, Prompt
from ...flows.engine.step import Step
from ...flows.pins import DataPin, Pins, events
from ..prompting import OUT_MESSAGE, filled, variable_pins


class TemplateSettings(BlockSettings):
    text: Prompt = Field(default="{{InMessage}}", description="Each {{variable}} becomes an input pin.")


class Template(Block[TemplateSettings]):
    """Fills values into a text, with no model."""

    Settings = TemplateSettings
    family = "Chat"
    icon = "code-braces"

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), variable_pins(self.settings.text), (DataPin(OUT_MESSAGE),))

    def handle(self, step: Step) -> None:
        step.set(OUT_MESSAGE, filled(self.settings.text, step))
        step.fire("Output")
