import asyncio
from collections.abc import Container
from typing import Annotated, Any

from pydantic import Field

from ...common.errors import UserError, suggest
from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ReadsAttachments
from ...flows.blocks.settings import BlockSettings, offering
from ...flows.blocks.step import Effect, Step
from ...flows.journal.files import FileStore
from ...flows.values.attachments import is_file, medium_of
from ...flows.values.json_values import Values, as_text
from ...services.experts.answers import BadInputError
from ...services.experts.catalogue import TaskName
from ...services.experts.pool import Experts
from ...services.experts.tasks import TASKS, ExpertTask, kind_of
from ...services.models.chat import ChatRequest, message
from ..asking import ModelAlias, call_model
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required
from . import FAMILY
from .available_experts import offers_for

FILE, RESULT = "File", "Result"
MAX_TEXT_LENGTH = 200_000
_TRIED_UNNAMED = 3


class ExpertSettings(BlockSettings):
    task: Annotated[TaskName, offering("tasks")] = "text-classification"
    experts: tuple[str, ...] = Field(
        default=(), description="Models of the catalogue to try in turn, one a line. Empty means the most downloaded."
    )
    model: ModelAlias = Field(default="", description="The language model that stands for the expert 'chat model'.")


def pin_for(argument: str) -> str:
    return IN_MESSAGE if argument == "text" else argument


class Expert(Block[ExpertSettings], ReadsAttachments):
    """Has a specialised model do one task, such as finding named entities or transcribing speech.

    Its inputs follow its task. An `image` or `audio` input takes another expert's File, an attached file's name, or
    a number that counts the attached files of its kind from 1; with no value it takes the first. If a model fails,
    the next is tried. OutMessage is the result in words, and Result has the `model`, `text`, `data` and `file`.
    """

    Settings = ExpertSettings
    label = "Ask an expert"
    keywords = ("image", "audio", "speech", "vision")
    family = FAMILY
    icon = "school-outline"
    can_fail = True

    @property
    def _task(self) -> ExpertTask:
        return TASKS[self.settings.task]

    def interface(self) -> Pins:
        task = self._task
        inputs = (
            DataPin(pin_for(a), needed=True) if kind_of(a) == "text" else DataPin(a, "json") for a in task.arguments
        )
        outputs = ([DataPin(OUT_MESSAGE)] if "text" in task.gives else []) + (
            [DataPin(FILE, "json")] if task.gives != ("text",) else []
        )
        return Pins(events("Invoke"), events("Output"), tuple(inputs), (*outputs, DataPin(RESULT, "json")))

    def card(self) -> Card:
        return Card(self.settings.task, ", ".join(self.settings.experts))

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        return ("image", "audio")

    async def handle(self, step: Step) -> None:
        task, wanted = self._task, self.settings.experts
        given = {name: _text(step, name) if kind_of(name) == "text" else _file(step, name) for name in task.arguments}
        found = await offers_for(step, task.name, _TRIED_UNNAMED, wanted)
        if wanted and found["offers"] and found["offers"][0]["name"] != wanted[0]:
            step.warn(f"{wanted[0]} is not in the catalogue, or cannot run here.")
        failures = []
        for offer in found["offers"]:
            try:
                result = await (
                    self._chatted(step, given) if offer["place"] == "chat" else self._run(step, offer, given)
                )
            except UserError as error:
                failures.append(f"{offer['name']} failed. {error}")
                continue
            if "refused" in result:
                raise UserError(result["refused"])
            for failure in failures:
                step.warn(failure)
            for pin, value in ((OUT_MESSAGE, result["text"]), (FILE, result["file"]), (RESULT, result)):
                if self.pins.data(pin, "out"):
                    step.set(pin, value)
            step.fire("Output")
            return
        raise UserError(" ".join(failures) or found["obstacle"])

    async def _run(self, step: Step, offer: Values, given: Values) -> Values:
        task = self._task

        async def perform(_: Effect) -> Values:
            experts, files = step.service(Experts), step.service(FileStore)
            contents = await asyncio.to_thread(
                lambda: {k: files.content(v) if is_file(v) else v for k, v in given.items()}
            )
            try:
                answer = await experts.run(task.name, offer["name"], contents)
            except BadInputError as error:
                return {"refused": "".join(f"{v['name']}: " for v in given.values() if is_file(v)) + str(error)}
            if task.gives != ("text",) and not answer.content:
                raise UserError(f"It gave no {task.gives[0]}.")
            name = step.path.rpartition("/")[2] + answer.suffix
            file = await asyncio.to_thread(files.keep, name, answer.content) if answer.content else None
            return {"model": offer["name"], "text": answer.text, "data": answer.data, "file": file}

        return await step.effect(
            "expert", {"task": task.name, "model": offer["name"], "args": given}, perform, repeatable=True
        )

    async def _chatted(self, step: Step, given: Values) -> Values:
        prompt, task = given["text"], self._task
        if task.name == "translation":
            prompt = f"Translate this into {given['language']}. Reply with the translation alone.\n\n{prompt}"
        elif task.local or task.remote:
            parts = (f"{name.capitalize()}: {value}" for name, value in given.items())
            prompt = "\n\n".join([f"You are a tool that {task.does}. Reply with the result alone.", *parts])
        reply = await call_model(step, self.settings.model, ChatRequest([message("user", prompt)]))
        if reply.cut_off:
            step.warn(f"The reply was cut off: {reply.cut_off}.")
        return {"model": reply.model or "chat model", "text": reply.text, "data": None, "file": None}


def _text(step: Step, argument: str) -> str:
    text = as_text(required(step, pin := pin_for(argument)))
    if not text.strip():
        raise UserError(f"The input {pin} is empty.")
    if len(text) > MAX_TEXT_LENGTH:
        raise UserError(f"The input {pin} is longer than the limit of {MAX_TEXT_LENGTH:,} characters.")
    return text


def _file(step: Step, medium: str) -> Values:
    value: Any = step.inputs.get(medium, 1)
    attached = [file for file in step.request.files if medium_of(file["name"]) == medium]
    if is_file(value):
        if medium_of(value["name"]) != medium:
            raise UserError(f"{value['name']} is no {medium} file.")
        return value
    if type(value) is int:
        if not 1 <= value <= len(attached):
            has = counted(len(attached), f"{medium} file") if attached else "none"
            raise UserError(f"This needs {medium} file {value} of the message, which has {has}. Attach one.")
        return attached[value - 1]
    if found := [file for file in attached if file["name"] == value]:
        return found[0]
    raise UserError(f"No {medium} file '{value}' is attached.{suggest(as_text(value), [f['name'] for f in attached])}")
