from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.declared_pins import DeclaredData
from ...flows.blocks.pins import ERROR_MESSAGE, DataPin, Pins, events
from ...flows.blocks.protocols import AdoptsPins
from ...flows.blocks.settings import BlockSettings, code_in
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values
from ...services.sandbox.javascript import UNDEFINED, call_main
from ...services.sandbox.limits import DEFAULT_SECONDS, MAX_CODE_LENGTH, Seconds
from ..code.javascript_source import javascript_faults, main_of
from ..prompting import OUT_MESSAGE
from .function_pins import given_inputs, output_pins, set_outputs


class JavaScriptSettings(BlockSettings):
    code: Annotated[str, code_in("javascript")] = Field(
        default="function main({ InMessage }) {\n    return InMessage;\n}\n",
        max_length=MAX_CODE_LENGTH,
        description="Defines the function main. Each name in main({a, b}) or main(a, b) is an input.",
    )
    inputs: tuple[DeclaredData, ...] = Field(
        default=(), title="Declared inputs", description="They give inputs a type, in the place of main's parameters."
    )
    outputs: tuple[DeclaredData, ...] = Field(
        default=(), description="With these, main returns an object, and each named entry is an output."
    )
    one_object: bool = Field(
        default=False, title="Inputs as one object", description="For main(inputs), which reads inputs.a and inputs.b."
    )
    seconds: Seconds = DEFAULT_SECONDS


class JavaScript(Block[JavaScriptSettings], AdoptsPins):
    """Runs a JavaScript function in a sandbox.

    What `main` returns goes to OutMessage, or to the named outputs. It may be `async`. A whole number past 2^53
    arrives as a BigInt. What the code gives to `console.log` is shown with its step.
    """

    Settings = JavaScriptSettings
    label = "JavaScript"
    keywords = ("code", "script", "function", "program", "js")
    family = "Logic"
    icon = "language-javascript"
    can_fail = True

    @classmethod
    def settings_to_replace(cls, pins: Pins, settings: BlockSettings) -> Values:
        inputs, code = pins.names("data", "in"), getattr(settings, "code", "")
        outputs = [name for name in pins.names("data", "out") if name != ERROR_MESSAGE]
        if main := main_of(code):
            named = main.takes_object or all(parameter.name in inputs for parameter in main.parameters)
            return {"code": code, "inputs": inputs, "outputs": outputs, "one_object": not named}
        parameters = ", ".join(name for name in inputs if name.isidentifier())
        code = f"function main({{ {parameters} }}) {{\n    return {dict.fromkeys(outputs, '')};\n}}\n"
        return {"code": code, "outputs": outputs}

    def interface(self) -> Pins:
        settings, main = self.settings, main_of(self.settings.code)
        parameters = main.parameters if main and (main.takes_object or not settings.one_object) else []
        found = {name: DataPin(name, "json", needed=needed) for name, needed in parameters if name}
        inputs = tuple(entry.pin for entry in settings.inputs) or tuple(found.values())
        return Pins(events("Invoke"), events("Output"), inputs, output_pins(settings.outputs))

    def card(self) -> Card:
        """Return a card that shows the start of the body of `main`."""
        main = main_of(self.settings.code)
        header, *body = self.settings.code.split("\n")[main.line - 1 :] if main else [""]
        return Card("\n".join(body[:6]).rstrip().removesuffix("}").rstrip() or header)

    def faults(self) -> Iterator[str]:
        yield from javascript_faults(self.settings.code)
        main = main_of(self.settings.code)
        if main and not main.takes_object and not self.settings.one_object:
            for name, needed in main.parameters:
                if name and needed and name not in self.pins.names("data", "in"):
                    yield f"No declared input is called '{name}'. Declare it, or pass the inputs as one object."

    async def handle(self, step: Step) -> None:
        settings, main = self.settings, main_of(self.settings.code)
        inputs = given_inputs(step, self.pins.data_in)
        if main is None or main.takes_object or settings.one_object:
            arguments = [inputs]
        else:
            arguments = [inputs.get(parameter.name, UNDEFINED) for parameter in main.parameters]
        result = await call_main(step, settings.code, arguments, settings.seconds)
        values = result if settings.outputs else {OUT_MESSAGE: result}
        set_outputs(step, output_pins(settings.outputs), values, "an object")
        step.fire("Output")
