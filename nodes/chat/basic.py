from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import Field, field_validator

from ...flows.document.attachments import is_image
from ...flows.document.block import AnyBlock, Block, BlockSettings, Example, LongText, Prompt
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.sharing import is_secret_key
from ...flows.document.step import Step
from ...flows.document.templates import ENVIRONMENT, fill, placeholders
from ...flows.document.values import Values
from ...services.models.chat import Message, message
from ..asking import ModelAlias, ask
from ..prompting import OUT_MESSAGE, environment_text, filled, template_reading, variable_pins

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
    history: int = Field(default=0, ge=0, description="How many of the conversation's last turns to send.")
    temperature: float | None = Field(default=None, ge=0, le=2, description="0 gives the likeliest answer.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest reply allowed.")
    examples: tuple[ExampleTurn, ...] = Field(default=(), description="Turns that show what a good answer is like.")
    messages: tuple[RoleMessage, ...] = Field(default=(), description="Further messages, which may hold variables.")
    parameters: dict[str, Any] = Field(default={}, description='Further model parameters, such as {"top_p": 0.9}.')

    @field_validator("parameters")
    @classmethod
    def _only_model_parameters(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        for name in parameters:
            if is_secret_key(name):
                raise ValueError(f"'{name}' belongs in your model settings; a flow holds no key")
            if name in _SET_ELSEWHERE:
                raise ValueError(f"'{name}' cannot be set as a parameter")
        return parameters


class Basic(Block[BasicSettings]):
    """Asks a model, and passes on its answer.

    It sends the system message with the environment, the example turns, the further messages, the history and then
    the prompt. An empty prompt is left out, so the last message can be the start of the assistant's reply.
    Reasoning is kept apart from the answer. An answer that was cut off is passed on with a warning.
    """

    Settings = BasicSettings
    label = "Ask a model"
    keywords = ("llm", "ai", "prompt", "gpt", "chat", "generate", "write", "completion")
    family = "Model"
    icon = "creation"
    can_fail = True
    streamed_output = OUT_MESSAGE

    @classmethod
    def settings_to_replace(cls, other: AnyBlock) -> Values:
        return {"prompt": template_reading(other)}

    @property
    def _templates(self) -> tuple[str, ...]:
        return (self.settings.prompt, self.settings.system, *(entry.text for entry in self.settings.messages))

    @property
    def _gist(self) -> str:
        """The first of its prompts that has words of its own, and not only variables."""
        worded = (text for text in self._templates if len(fill(text, lambda _: "").split()) > 1)
        return next(worded, self.settings.prompt or self.settings.system)

    def interface(self) -> Pins:
        inputs = variable_pins(*self._templates, message=True)
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(OUT_MESSAGE),))

    def card(self) -> Card:
        return Card(self._gist, self.settings.model)

    def with_examples(self, examples: Sequence[Example]) -> Values:
        added = [{"user": each.fill(self.settings.prompt), "assistant": each.answer} for each in examples]
        return {"examples": [*(turn.model_dump() for turn in self.settings.examples), *added]}

    async def handle(self, step: Step) -> None:
        settings = self.settings
        named = {"temperature": settings.temperature, "max_tokens": settings.max_tokens}
        parameters = settings.parameters | {name: value for name, value in named.items() if value is not None}
        images = [file for file in step.request.files if is_image(file) and settings.images]
        reply = await ask(step, self._messages(step), model=settings.model, parameters=parameters, images=images)
        step.set(OUT_MESSAGE, reply)
        step.fire("Output")

    def _messages(self, step: Step) -> list[Message]:
        settings = self.settings
        parts = [filled(settings.system, step)]
        if settings.environment and ENVIRONMENT not in placeholders(*self._templates):
            parts.append(environment_text(step.environment))
        system = "\n\n".join(part for part in parts if part)
        history = step.request.history[-settings.history :] if settings.history else []
        messages = [
            *([message("system", system)] if system else []),
            *_spoken(example.model_dump() for example in settings.examples),
            *(message(entry.role, filled(entry.text, step)) for entry in settings.messages),
            *_spoken(history),
        ]
        # Images go with the last message, which must then be the user's.
        asks = settings.prompt or not messages or (settings.images and any(map(is_image, step.request.files)))
        return [*messages, message("user", filled(settings.prompt, step))] if asks else messages


def _spoken(turns: Iterable[dict[str, str]]) -> list[Message]:
    return [message(role, turn[role]) for turn in turns for role in ("user", "assistant")]
