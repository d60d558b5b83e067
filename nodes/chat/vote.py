import asyncio
from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values
from ...services.models.chat import Message, message
from ...services.models.structured_replies import choice_schema
from ..asking import ModelAlias, ask
from ..prompting import OUT_MESSAGE, filled, variable_pins


class VoteSettings(BlockSettings):
    prompt: Prompt = Field(default="{{InMessage}}", description="Each {{variable}} is an input. Type {{ to pick one.")
    system: Prompt = Field(default="", description="Standing instructions, sent before the prompt.")
    choices: tuple[str, ...] = Field(default=(), description="The answers allowed, one a line. Empty allows any.")
    times: int = Field(default=3, ge=1, le=100, description="How often each model is asked.")
    models: tuple[ModelAlias, ...] = Field(
        default=(), description="The models to ask, one a line. Empty means the default."
    )
    temperature: float = Field(default=0.7, ge=0, le=2, description="At 0, one model gives one answer every time.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest reply allowed.")

    @classmethod
    def with_model(cls, alias: str) -> Values:
        return {"models": [alias]}


class Vote(Block[VoteSettings]):
    """Asks several times, or asks several models, and passes on the answer that most of them gave.

    The calls run at once. Answers count as the same whatever their letter case, spacing and final full stop. A
    call that fails or is cut off has no vote. Of tied answers the first wins, with a warning. Share is the
    winner's part of all the calls, and Votes counts each answer.
    """

    Settings = VoteSettings
    label = "Take a vote"
    keywords = ("majority", "consensus", "ensemble", "llm")
    family = "Model"
    icon = "vote-outline"
    can_fail = True

    def interface(self) -> Pins:
        inputs = variable_pins(self.settings.prompt, self.settings.system, message=True)
        outputs = (DataPin(OUT_MESSAGE), DataPin("Share", "number"), DataPin("Votes", "json"))
        return Pins(events("Invoke"), events("Output"), inputs, outputs)

    def card(self) -> Card:
        return Card(self.settings.prompt, f"Asks {counted(self.settings.times, 'time')}")

    def faults(self) -> Iterator[str]:
        if len(set(map(_ballot, self.settings.choices))) < len(self.settings.choices):
            yield "Two of the choices count as the same answer."

    async def handle(self, step: Step) -> None:
        settings = self.settings
        listing = f'Reply with JSON such as {{"answer": ...}}, choosing from: {", ".join(settings.choices)}.'
        system = "\n\n".join(
            part for part in (filled(settings.system, step), listing if settings.choices else "") if part
        )
        messages = [*([message("system", system)] if system else []), message("user", filled(settings.prompt, step))]
        voters = [model for _ in range(settings.times) for model in settings.models or ("",)]
        replies = await asyncio.gather(*(self._answer(step, m, messages) for m in voters), return_exceptions=True)
        answers = [reply for reply in replies if isinstance(reply, str)]
        failures = [reply for reply in replies if isinstance(reply, BaseException)]
        if not answers:
            raise failures[0]
        if failures:
            step.warn(f"{len(failures)} of {len(voters)} calls had no vote. {failures[0]}")
        as_written = {_ballot(answer): answer for answer in reversed(answers)}
        (winner, most), *others = ranking = Counter(map(_ballot, answers)).most_common()
        if others and others[0][1] == most:
            step.warn("The vote is tied, so the first of the tied answers is passed on.")
        step.set(OUT_MESSAGE, as_written[winner])
        step.set("Share", most / len(voters))
        step.set("Votes", {as_written[ballot]: votes for ballot, votes in ranking})
        step.fire("Output")

    async def _answer(self, step: Step, model: str, messages: list[Message]) -> str:
        settings = self.settings
        parameters = settings.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)
        if settings.choices:
            schema = choice_schema("answer", list(settings.choices))
            return (await ask(step, messages, model=model, schema=schema, parameters=parameters))["answer"]
        return await ask(step, messages, model=model, parameters=parameters, whole=True)


def _ballot(answer: str) -> str:
    return " ".join(answer.casefold().split()).strip("\"'`*").rstrip(".。!！")
