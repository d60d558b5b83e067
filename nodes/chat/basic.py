import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field, field_validator

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import AdoptsPins, Example, ReadsAttachments, TakesExamples
from ...flows.blocks.settings import BlockSettings, LongText, Prompt
from ...flows.blocks.step import Step
from ...flows.sharing.finding_keys import is_credential_name
from ...flows.values.attachments import is_image
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import ENVIRONMENT, HISTORIES, fill, placeholders
from ...services.models.chat import Message, Reply, message
from ..asking import ModelAlias, OnReply, RoomToThink, ask, with_history_that_fits
from ..prompting import OUT_MESSAGE, environment_text, filled, newest, template_reading, variable_pins
from ..tools.schemas import ClosedSchema
from ..value_formatting import ValueStyle, all_written, files_in

# Chinese and Japanese have no spaces between words.
_WORD = re.compile(r"[\u3040-\u9fff]{1,4}|[^\s\u3040-\u9fff]+")
_IMAGES, _JSON, _REASONING = "Images", "Json", "Reasoning"
_SET_ELSEWHERE = {"model", "messages", "stream", "stream_options", "n", "base_url", "extra_headers"}


class ExampleTurn(BlockSettings):
    user: LongText = ""
    assistant: LongText = ""


class RoleMessage(BlockSettings):
    role: Literal["user", "assistant", "system"] = "user"
    text: Prompt = ""


class BasicSettings(BlockSettings):
    prompt: Prompt = Field(default="{{InMessage}}", description="Each {{variable}} is an input. Type {{ to pick one.")
    system: Prompt = Field(default="", description="Standing instructions, sent before the prompt.")
    model: ModelAlias = ""
    environment: bool = Field(
        default=True, description="Add the user's name, the date and recalled facts to the system message."
    )
    images: bool = Field(default=True, description="Send the images that are attached to the message.")
    chosen_images: bool = Field(default=False, description="Send those at the input Images instead.")
    value_style: ValueStyle = "json"
    history: int = Field(default=0, ge=0, description="How many of the conversation's last turns to send.")
    temperature: float | None = Field(default=None, ge=0, le=2, description="0 gives the likeliest answer.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest reply allowed.")
    room_to_think: RoomToThink = False
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high", "xhigh"] = Field(
        default="", description="How long a model that thinks first may do so. Empty leaves it to the model."
    )
    examples: tuple[ExampleTurn, ...] = Field(default=(), description="Turns that show what a good answer is like.")
    messages: tuple[RoleMessage, ...] = Field(default=(), description="Further messages, which may hold variables.")
    parameters: dict[str, Any] = Field(default={}, description='Further model parameters, such as {"top_p": 0.9}.')

    @field_validator("parameters")
    @classmethod
    def _only_model_parameters(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        for name in parameters:
            if is_credential_name(name):
                raise ValueError(f"'{name}' belongs in your model settings; a flow holds no key")
            if name in _SET_ELSEWHERE:
                raise ValueError(f"'{name}' cannot be set as a parameter")
        return parameters


class AskSettings(BasicSettings):
    reply_schema: ClosedSchema = Field(
        default={}, description="A JSON Schema that the answer must fit. Its value is then at the output Json."
    )
    tell_reasoning: bool = Field(default=False, description="Add the output Reasoning: what the model thought first.")


SettingsT = TypeVar("SettingsT", bound=BasicSettings)


class Chatting(Block[SettingsT], AdoptsPins, TakesExamples, ReadsAttachments, Generic[SettingsT]):
    """What the blocks share that put a chat to a model, and pass on its answer."""

    family = "Model"
    can_fail = True
    streamed_output = OUT_MESSAGE

    @classmethod
    def settings_to_replace(cls, pins: Pins, settings: BlockSettings) -> Values:
        return {"prompt": template_reading(pins)}

    @property
    def _templates(self) -> tuple[str, ...]:
        return (self.settings.prompt, self.settings.system, *(entry.text for entry in self.settings.messages))

    @property
    def _gist(self) -> str:
        """Return the first of the block's prompts that has words of its own, and not only variables."""
        worded = (text for text in self._templates if len(_WORD.findall(fill(text, lambda _: ""))) > 1)
        return next(worded, self.settings.prompt or self.settings.system)

    def interface(self) -> Pins:
        inputs = variable_pins(*self._templates, message=True)
        if self.settings.chosen_images:
            inputs += (DataPin(_IMAGES, "json"),)
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(OUT_MESSAGE),))

    def card(self) -> Card:
        return Card(self._gist, self.settings.model)

    def with_examples(self, examples: Sequence[Example]) -> Values:
        added = [{"user": each.fill(self.settings.prompt), "assistant": each.answer} for each in examples]
        return {"examples": [*(turn.model_dump() for turn in self.settings.examples), *added]}

    @property
    def parameters(self) -> Values:
        named = self.settings.model_dump(include={"temperature", "max_tokens", "reasoning_effort"})
        return self.settings.parameters | {name: value for name, value in named.items() if value not in (None, "")}

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        return ("image",) if self.settings.images and not self.settings.chosen_images else ()

    def images(self, step: Step) -> list[Values]:
        settings, handed = self.settings, []
        if settings.chosen_images and (given := step.inputs.get(_IMAGES)) and not (handed := files_in(given)):
            raise UserError(f"The input {_IMAGES} must be a file, or a list of them.")
        if settings.value_style != "json":  # A file in a prompt is then not written as text, so the model is shown it.
            named = (file for name in placeholders(*self._templates) for file in files_in(step.inputs.get(name)))
            handed = [*handed, *named]
        for name in (file["name"] for file in handed if not is_image(file)):
            step.warn(f"{name} is no image, so the model does not see it. ReadFiles gives its text.")
        files = step.request.files if settings.images and not settings.chosen_images else []
        files = {file["sha256"]: file for file in (*files, *handed)}.values() if handed else files
        return [file for file in files if is_image(file)]

    def turns_wanted(self, step: Step) -> int:
        """Return how many earlier turns the block's messages would hold."""
        known = len(step.request.history)
        return known if HISTORIES in placeholders(*self._templates) else min(known, self.settings.history)

    def messages(self, step: Step, turns: int, earlier: list[Message] | None = None) -> list[Message]:
        """Return the messages to send. If `earlier` is given, it stands in for the conversation's turns."""
        settings, texts = self.settings, all_written(step.inputs, self.settings.value_style)
        parts = [filled(settings.system, step, texts, turns=turns)]
        if settings.environment and ENVIRONMENT not in placeholders(*self._templates):
            parts.append(environment_text(step.environment))
        system = "\n\n".join(part for part in parts if part)
        messages = [
            *([message("system", system)] if system else []),
            *_spoken(example.model_dump() for example in settings.examples),
            *(message(entry.role, filled(entry.text, step, texts, turns=turns)) for entry in settings.messages),
            *(_spoken(newest(step.request.history, min(turns, settings.history))) if earlier is None else earlier),
        ]
        # Images go with the last message, which must then be the user's.
        asks = settings.prompt or not messages or self.images(step)
        return [*messages, message("user", filled(settings.prompt, step, texts, turns=turns))] if asks else messages

    async def answer_to(
        self, step: Step, messages: list[Message], schema: Values | None = None, on_reply: OnReply | None = None
    ) -> Any:
        options: Values = self.settings.model_dump(include={"model", "room_to_think"}) | {"on_reply": on_reply}
        return await ask(step, messages, schema=schema, parameters=self.parameters, images=self.images(step), **options)


class Basic(Chatting[AskSettings]):
    """Asks a model, and passes on its answer.

    It sends the system message with the environment, the example turns, the further messages, the history and then
    the prompt. An empty prompt is left out, so the last message can be the start of the assistant's reply.
    Reasoning is kept apart from the answer. An answer that was cut off is passed on with a warning. If the history
    is too long for the model, its oldest turns are left out.
    """

    Settings = AskSettings
    label = "Ask a model"
    keywords = ("llm", "ai", "prompt", "gpt", "chat", "generate", "write", "completion")
    icon = "creation"

    def interface(self) -> Pins:
        pins = super().interface()
        json = (DataPin(_JSON, "json"),) if self.settings.reply_schema else ()
        reasoning = (DataPin(_REASONING),) if self.settings.tell_reasoning else ()
        return replace(pins, data_out=(*pins.data_out, *json, *reasoning))

    async def handle(self, step: Step) -> None:
        schema, replies = self.settings.reply_schema or None, list[Reply]()

        async def attempt(turns: int) -> Any:
            return await self.answer_to(step, self.messages(step, turns), schema, replies.append)

        answer = await with_history_that_fits(step, self.turns_wanted(step), attempt)
        step.set(OUT_MESSAGE, as_text(answer))
        if schema:
            step.set(_JSON, answer)
        if self.settings.tell_reasoning:
            step.set(_REASONING, replies[-1].reasoning)
        step.fire("Output")


def _spoken(turns: Iterable[dict[str, str]]) -> list[Message]:
    return [message(role, turn[role]) for turn in turns for role in ("user", "assistant")]
