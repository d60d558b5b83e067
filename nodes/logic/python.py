import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.declared_pins import DeclaredData
from ...flows.blocks.pins import ERROR_MESSAGE, DataPin, Pins, events
from ...flows.blocks.protocols import AdoptsPins, WarmsUp
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, ValueType
from ...services.sandbox.limits import DEFAULT_SECONDS, Seconds
from ...services.sandbox.python import NamedCode, build_interpreter, evaluate
from ..code.python_source import Source, code_faults, parsed, python_name
from ..prompting import OUT_MESSAGE
from .annotations import schema_of
from .function_pins import given_inputs, output_pins, set_outputs

_TYPES: dict[str, ValueType] = {"str": "text", "int": "integer", "float": "number", "bool": "boolean", "list": "list"}
_HEADER = re.compile(r"^def main\([^)]*\)[^:\n]*:", re.MULTILINE)


class PythonSettings(BlockSettings):
    code: Source = Field(
        default="def main(InMessage):\n    return InMessage\n",
        description="Defines the function main. Each of its parameters is an input.",
    )
    inputs: tuple[DeclaredData, ...] = Field(
        default=(), title="Declared inputs", description="Rarely needed. They take the place of main's parameters."
    )
    outputs: tuple[DeclaredData, ...] = Field(
        default=(), description="With these, main returns a dict, and each named entry is an output."
    )
    seconds: Seconds = DEFAULT_SECONDS


class Python(Block[PythonSettings], AdoptsPins, WarmsUp):
    """Runs a Python function in a sandbox.

    What `main` returns goes to OutMessage, or to the named outputs. Annotate a parameter or the result as `str`,
    `int`, `float`, `bool` or `list` to give its pin that type. What the code prints is shown with its step.
    """

    Settings = PythonSettings
    label = "Python"
    keywords = ("code", "script", "function", "program", "calculate")
    family = "Logic"
    icon = "language-python"
    can_fail = True
    revision = 1

    @classmethod
    def settings_to_replace(cls, pins: Pins, settings: BlockSettings) -> Values:
        inputs, code = pins.names("data", "in"), getattr(settings, "code", "")
        outputs = [name for name in pins.names("data", "out") if name != ERROR_MESSAGE]
        if _HEADER.search(code):
            return {"code": code, "inputs": inputs, "outputs": outputs}
        parameters = ", ".join(python_name(name) for name in inputs if name.isidentifier())
        return {"code": f"def main({parameters}):\n    return {dict.fromkeys(outputs, '')}\n", "outputs": outputs}

    @cached_property
    def _main(self) -> ast.FunctionDef | None:
        tree = parsed(self.settings.code)
        # While the body is being typed, the header alone keeps the pins and their wires.
        if isinstance(tree, str) and (header := _HEADER.search(self.settings.code)):
            tree = parsed(f"{header[0]} pass")
        lines = reversed(tree.body) if isinstance(tree, ast.Module) else ()
        return next((line for line in lines if isinstance(line, ast.FunctionDef) and line.name == "main"), None)

    @property
    def _gist(self) -> str:
        """Return the docstring of `main`, or else the start of its body."""
        if (main := self._main) is None:
            return ""
        return ast.get_docstring(main) or "\n".join(self.settings.code.split("\n")[main.body[0].lineno - 1 :][:6])

    def interface(self) -> Pins:
        main = self._main
        outputs = output_pins(self.settings.outputs, _type_of(main and main.returns))
        inputs = tuple(entry.pin for entry in self.settings.inputs) or (tuple(_parameters(main)) if main else ())
        return Pins(events("Invoke"), events("Output"), inputs, outputs)

    def card(self) -> Card:
        return Card(self._gist)

    def faults(self) -> Iterator[str]:
        yield from code_faults("The code", self.settings.code)
        if self._main is None and not isinstance(parsed(self.settings.code), str):
            yield "The code must define a function with `def main(...)`."
        elif self._main and self._main.args.posonlyargs:
            yield "Inputs are passed to `main` by name, so it cannot have a `/` among its parameters."

    def arguments_schema(self) -> Values:
        schema, main = super().arguments_schema(), self._main
        for parameter in (*main.args.args, *main.args.kwonlyargs) if main and not self.settings.inputs else ():
            schema["properties"][parameter.arg] = schema_of(parameter.annotation)
        return schema

    def warm_up(self, on_progress: Callable[[str], None]) -> None:
        build_interpreter(on_progress)

    async def handle(self, step: Step) -> None:
        settings, arguments = self.settings, given_inputs(step, self.pins.data_in)
        code, call = NamedCode("The code", settings.code), NamedCode("The code", "main(**_arguments)")
        result = await evaluate(step, [code], call, {"_arguments": arguments}, settings.seconds)
        values = result if settings.outputs else {OUT_MESSAGE: result}
        set_outputs(step, self.interface().data_out, values, "a dict")
        step.fire("Output")


def _parameters(main: ast.FunctionDef) -> Iterator[DataPin]:
    given = main.args
    required = len(given.args) - len(given.defaults)
    for index, parameter in enumerate(given.args):
        yield DataPin(parameter.arg, _type_of(parameter.annotation), needed=index < required)
    for parameter, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield DataPin(parameter.arg, _type_of(parameter.annotation), needed=default is None)


def _type_of(annotation: ast.expr | None) -> ValueType:
    outer = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return _TYPES.get(outer.id, "json") if isinstance(outer, ast.Name) else "json"
