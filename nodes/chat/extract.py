import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field

from ...common.errors import UserError, suggest
from ...flows.document.block import Block, BlockSettings, Example, InputField, LongText, PinName, Prompt, editor
from ...flows.document.card import Card
from ...flows.document.outcome import Outcome
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Step
from ...flows.document.templates import variables
from ...flows.document.values import Values, as_text, convert
from ...services.models.chat import Message, message
from ...services.models.reader import UnreadableReplyError, read_json
from ...services.schemas.fitting import fitted
from ...services.schemas.shapes import Schema
from ...services.schemas.validation import first_fault
from ..asking import ModelAlias, ask, object_schema, value_schema
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, filled, message_of, variable_pins

_SURE_DIGITS = 14


class Wanted(InputField):
    name: PinName = Field(default="field", description="Names the output pin, and is shown to the model.")
    description: str = Field(default="", description="Shown to the model.")
    default: Any = Field(default=None, description="Given where the text does not say.")
    required: bool = Field(default=False, description="The model must give a value, even if it has to guess.")
    items: Literal["string", "number", "boolean", "object"] = Field(default="string", description="What a list holds.")

    @property
    def reply_schema(self) -> Schema:
        if self.type != "list":
            return value_schema(self.type, self.choices, optional=not self.required)
        choices = [fitted(choice, {"type": self.items}) for choice in self.choices]
        listed = {"type": "array", "items": {"type": self.items} | ({"enum": choices} if choices else {})}
        return listed if self.required else {"anyOf": [listed, {"type": "null"}]}

    def accept(self, value: Any) -> Any:
        """The choices of a list are those of its items."""
        if self.type != "list" or not self.choices:
            return super().accept(value)
        items = fitted(value if isinstance(value, list) else [value], self.reply_schema)
        if first_fault(self.reply_schema, items):
            raise UserError(f"Each item of '{self.name}' must be one of: {', '.join(map(as_text, self.choices))}.")
        return items


class ExtractExample(BlockSettings):
    text: LongText = ""
    values: dict[str, Any] = Field(default={}, description='The right answer, such as {"city": "Oslo"}.')


class ExtractSettings(BlockSettings):
    fields: Annotated[tuple[Wanted, ...], editor("names")] = Field(
        default=(Wanted(),), min_length=1, description="What to find in the text. Each is an output."
    )
    examples: tuple[ExtractExample, ...] = Field(default=(), description="A small model needs a few of these.")
    prompt: Prompt = Field(
        default="{{InMessage}}", description="How the message, and each example, is put to the model."
    )
    system: Prompt = Field(
        default="Read the user's text, and reply with a JSON object that has these fields.",
        description="The instruction. The list of fields is added after it.",
    )
    model: ModelAlias = ""
    lenient: bool = Field(
        default=False, description="If no reply fits, give the defaults and warn. Adds the outputs Succeeded and Fault."
    )


class Extract(Block[ExtractSettings]):
    """Asks a model for typed fields of a text, and gives each its own pin.

    The reply is checked against the fields, and the model is asked once more if it does not fit. A field that the
    text does not give takes its default, or null. Fields holds them all, and the message is passed on unchanged.
    """

    Settings = ExtractSettings
    label = "Extract fields"
    keywords = ("parse", "structured", "json", "schema", "parameter", "llm")
    family = "Model"
    icon = "form-textbox"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        settings = self.settings
        found = (*(DataPin(field.name, field.type) for field in settings.fields), DataPin("Fields", "json"))
        inputs = variable_pins("{{InMessage}}", settings.prompt, settings.system)
        verdict = (DataPin("Succeeded", "boolean"), DataPin("Fault")) if settings.lenient else ()
        return Pins(events("Invoke"), events("Output"), inputs, (*found, PASSED_ON, *verdict))

    def card(self) -> Card:
        names = ", ".join(field.name for field in self.settings.fields)
        return Card(f"Finds {names} in {{{{InMessage}}}}", self.settings.model)

    def value_with(self, event: str) -> str | None:
        return "Fields" if event == "Output" and len(self.settings.fields) > 1 else super().value_with(event)

    def with_examples(self, examples: Sequence[Example]) -> Values:
        added = [{"text": each.message, "values": self._values_in(each.answer)} for each in examples]
        return {"examples": [*(example.model_dump(mode="json") for example in self.settings.examples), *added]}

    def answer(self, outcome: Outcome) -> str:
        fields = outcome.outputs.get("Fields") or {}
        return as_text(*fields.values()) if len(fields) == 1 else as_text(fields)

    def faults(self) -> Iterator[str]:
        if IN_MESSAGE not in variables(self.settings.prompt):
            yield "The prompt must hold {{InMessage}}, or the model would not see the text."
        for number, example in enumerate(self.settings.examples, 1):
            try:
                self._fitted(example.values)
            except UserError as error:
                yield f"Example {number}: {error}"

    async def handle(self, step: Step) -> None:
        settings, text = self.settings, message_of(step)
        schema, fault = object_schema({field.name: field.reply_schema for field in settings.fields}), ""
        try:
            reply = await ask(step, self._messages(step, text), model=settings.model, schema=schema)
        except UnreadableReplyError as error:
            if not settings.lenient:
                raise
            reply, fault = dict.fromkeys(schema["properties"]), str(error)
            step.warn(f"{error} The fields have their defaults.")
        if settings.lenient:
            step.set("Succeeded", not fault)
            step.set("Fault", fault)
        found = {}
        for field in settings.fields:
            value = field.default if reply[field.name] is None else _with_all_digits(reply[field.name], text)
            found[field.name] = None if value is None else convert(value, field.type, field.name)
            step.set(field.name, found[field.name])
        step.set("Fields", found)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        step.fire("Output")

    def _messages(self, step: Step, text: str) -> list[Message]:
        settings = self.settings

        def put(sentence: str) -> Message:
            return message("user", filled(settings.prompt, step, {IN_MESSAGE: sentence}))

        messages = [message("system", "\n".join([filled(settings.system, step), *map(_line, settings.fields)]).strip())]
        for example in settings.examples:
            answer = json.dumps(self._fitted(example.values), ensure_ascii=False)
            messages += [put(example.text), message("assistant", answer)]
        return [*messages, put(text)]

    def _values_in(self, answer: str) -> Values:
        first, *others = self.settings.fields
        with suppress(UserError):
            return read_json(answer, {"type": "object"})
        if others:
            raise UserError(f"The block has several fields, so the expected '{answer}' must be a JSON object.")
        return {first.name: convert(answer, first.type, "An expected answer")}

    def _fitted(self, values: Values) -> Values:
        fields = {field.name: field for field in self.settings.fields}
        for name in values.keys() - fields.keys():
            raise UserError(f"there is no field '{name}'.{suggest(name, fields)}")
        return {
            name: None if values.get(name) is None else field.accept(values[name]) for name, field in fields.items()
        }


def _line(field: Wanted) -> str:
    plain = {"time": "seconds"} | ({} if field.items == "string" else {"list": f"list of {field.items}s"})
    choices = " or ".join(map(str, field.choices))
    kind = f"list, each item {choices}" if choices and field.type == "list" else choices
    kind = kind or plain.get(field.type, field.type)
    missing = "" if field.required else ", or null if the text does not say"
    return f"- {field.name} ({kind}{missing}): {field.description}".removesuffix(": ")


def _with_all_digits(value: Any, text: str) -> Any:
    """llama.cpp ends a number after 16 digits, and some endpoints round it. The text still has the rest."""
    if type(value) not in (int, float) or abs(value) < 10**_SURE_DIGITS:
        return value
    written = set(re.findall(rf"(?<!\d){str(abs(int(value)))[:_SURE_DIGITS]}\d{{1,200}}", text))
    return int(written.pop()) * (1 if value > 0 else -1) if len(written) == 1 else value
