from collections.abc import Awaitable, Iterator

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import AdoptsPins
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import Step
from ...flows.values.json_values import MAX_VALUE_LENGTH, Values
from ...services.sandbox.jinja import jinja_variables, render
from ..prompting import OUT_MESSAGE, filled, template_reading, variable_pins, warn_of_unwritten
from ..value_formatting import ValueStyle, all_written


class TemplateSettings(BlockSettings):
    text: Prompt = Field(default="{{InMessage}}", description="Each {{variable}} is an input. Type {{ to pick one.")
    jinja: bool = Field(default=False, description="Read the text as Jinja, with loops, conditions and filters.")
    value_style: ValueStyle = "json"

    @property
    def has_plain_templates(self) -> bool:
        return not self.jinja


class Template(Block[TemplateSettings], AdoptsPins):
    """Fills values into a text, with no model.

    With `jinja`, each name that the template reads is an input pin, and one with no value is empty.
    """

    Settings = TemplateSettings
    label = "Text"
    keywords = ("template", "format", "string", "compose", "jinja", "constant")
    family = "Chat"
    icon = "code-braces"

    @property
    def can_fail(self) -> bool:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.settings.jinja

    @classmethod
    def settings_to_replace(cls, pins: Pins, settings: BlockSettings) -> Values:
        return {"text": template_reading(pins)}

    def interface(self) -> Pins:
        if self.settings.jinja:
            names = jinja_variables(self.settings.text)
            inputs = () if isinstance(names, str) else tuple(DataPin(name, needed=True) for name in names)
        else:
            inputs = variable_pins(self.settings.text)
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(OUT_MESSAGE),))

    def faults(self) -> Iterator[str]:
        if self.settings.jinja and isinstance(fault := jinja_variables(self.settings.text), str):
            yield f"The text is not valid Jinja: {fault}"

    def handle(self, step: Step) -> Awaitable[None] | None:
        if self.settings.jinja:
            return self._render(step)
        step.set(OUT_MESSAGE, filled(self.settings.text, step, all_written(step.inputs, self.settings.value_style)))
        step.fire("Output")
        return None

    async def _render(self, step: Step) -> None:
        for pin in self.pins.data_in:
            if pin.name not in step.inputs and step.is_wired(pin.name):
                warn_of_unwritten(step, pin.name)
        step.set(OUT_MESSAGE, await render(step, self.settings.text, step.inputs, MAX_VALUE_LENGTH))
        step.fire("Output")
