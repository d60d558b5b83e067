import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card, Starter
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import Example, HasStarters, PairsValuesWithExits, TakesExamples
from ...flows.blocks.settings import BlockSettings, LongText, Prompt, editor
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import variables
from ...services.models.chat import Message, message
from ...services.models.structured_replies import UnreadableReplyError, read_json
from ..asking import ModelAlias, ask
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, filled, message_of, variable_pins
from .amounts import DecimalMark
from .dates import DateOrder
from .fields import ExtractedField, as_reply, record_schema
from .grounding import Grounding

DOUBTFUL = "Doubtful"


class ExtractExample(BlockSettings):
    text: LongText = ""
    values: dict[str, Any] = Field(default={}, description='The right answer, such as {"city": "Oslo"}.')


class ExtractSettings(BlockSettings):
    fields: Annotated[tuple[ExtractedField, ...], editor("names")] = Field(
        default=(ExtractedField(),), min_length=1, description="What to find in the text. Each is an output."
    )
    review: bool = Field(
        default=False, description="Leave by Doubtful if a value is missing, is not in the text, or has two readings."
    )
    date_order: DateOrder = Field(default="unknown", description="How to read 03/04/26. If unknown, it is doubtful.")
    decimal_mark: DecimalMark = Field(
        default="unknown", description="How to read 1,234. If unknown, the text's other amounts decide."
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


class Extract(Block[ExtractSettings], HasStarters, PairsValuesWithExits, TakesExamples):
    """Asks a model for typed fields of a text, and gives each its own pin.

    The reply is checked against the fields, and the model is asked once more if it does not fit. A field that the
    text does not give takes its default, or null. Fields holds them all, and the message is passed on unchanged.

    Each value is looked for in the text, and its place is recorded. With `review`, the block leaves by Doubtful if a
    value is missing, does not stand there, or can be read in two ways. Doubts then says why. No value is changed.
    """

    Settings = ExtractSettings
    label = "Extract fields"
    keywords = ("parse", "structured", "json", "schema", "parameter", "llm")
    starters = (
        Starter("Extract with review", {"review": True}, ("invoice", "receipt", "form", "doubtful", "document")),
    )
    family = "Model"
    icon = "form-textbox"
    can_fail = True
    revision = 2

    def interface(self) -> Pins:
        settings = self.settings
        found = (*(DataPin(field.name, field.pin_type) for field in settings.fields), DataPin("Fields", "json"))
        inputs = variable_pins("{{InMessage}}", settings.prompt, settings.system)
        verdict = (DataPin("Succeeded", "boolean"), DataPin("Fault")) if settings.lenient else ()
        doubts = (DataPin("Doubts"), DataPin("Sources", "list")) if settings.review else ()
        exits = events("Output", DOUBTFUL) if settings.review else events("Output")
        return Pins(events("Invoke"), exits, inputs, (*found, PASSED_ON, *verdict, *doubts))

    def card(self) -> Card:
        names = ", ".join(field.name for field in self.settings.fields)
        exits = {"Output": "In the text"} if self.settings.review else {}
        return Card(f"Finds {names} in {{{{InMessage}}}}", self.settings.model, exits)

    def choices(self) -> list[str]:
        return []

    def value_with(self, event: str) -> str | None:
        is_record = len(self.settings.fields) > 1 or self.settings.review
        return "Fields" if event in ("Output", DOUBTFUL) and is_record else None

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
                as_reply(self.settings.fields, example.values)
            except UserError as error:
                yield f"Example {number}: {error}"

    async def handle(self, step: Step) -> None:
        settings, text = self.settings, message_of(step)
        schema, fault = record_schema(settings.fields), ""
        grounding = Grounding(text, settings.date_order, settings.decimal_mark)
        convert = partial(grounding.with_numbers_read, settings.fields)
        try:
            reply = await ask(step, self._messages(step, text), model=settings.model, schema=schema, convert=convert)
        except UnreadableReplyError as error:
            if not settings.lenient:
                raise
            reply, fault = {}, str(error)
            step.warn(f"{error} The fields have their defaults.")
        if settings.lenient:
            step.set("Succeeded", not fault)
            step.set("Fault", fault)
        found = grounding.record(settings.fields, reply)
        if settings.review:
            grounding.doubt_missing(found)
        for name, value in found.items():
            step.set(name, value)
        step.set("Fields", found)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        step.outcome.citations = [asdict(citation) for citation in grounding.citations] or None
        doubts = [citation.doubt for citation in grounding.citations if citation.doubt]
        if settings.review:
            step.set("Doubts", "\n".join(doubts))
            step.set("Sources", step.outcome.citations or [])
        for warning in () if settings.review else grounding.warnings:
            step.warn(warning)
        step.fire(DOUBTFUL if settings.review and doubts else "Output")

    def _messages(self, step: Step, text: str) -> list[Message]:
        settings = self.settings

        def put(sentence: str) -> Message:
            return message("user", filled(settings.prompt, step, {IN_MESSAGE: sentence}))

        lines = [line for field in settings.fields for line in field.lines()]
        messages = [message("system", "\n".join([filled(settings.system, step), *lines]).strip())]
        for example in settings.examples:
            answer = json.dumps(as_reply(self.settings.fields, example.values), ensure_ascii=False)
            messages += [put(example.text), message("assistant", answer)]
        return [*messages, put(text)]

    def _values_in(self, answer: str) -> Values:
        first, *others = self.settings.fields
        with suppress(UserError):
            return read_json(answer, {"type": "object"})
        if others:
            raise UserError(f"The block has several fields, so the expected '{answer}' must be a JSON object.")
        return {first.name: first.accept(answer)}
