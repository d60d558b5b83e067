import asyncio
import json
from collections.abc import Container
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ReadsAttachments
from ...flows.blocks.settings import BlockSettings, JsonValue, LongText, Prompt
from ...flows.blocks.step import Effect, Step
from ...flows.values.attachments import FILE_KINDS, medium_of
from ...flows.values.json_values import Values, as_text
from ...resources import prompt_defaults
from ...services.experts.pool import Experts
from ...services.experts.tasks import TASKS, task_named
from ...services.models.chat import ChatRequest, Message, message
from ...services.models.structured_replies import UnreadableReplyError, read_json
from ..asking import ModelAlias, call_model
from ..prompting import OUT_MESSAGE, filled, message_of, variable_pins
from . import FAMILY
from .plan import PLAN, PlanError, Planned, checked_plan

_DEFAULTS = prompt_defaults("plan")


class Demonstration(BlockSettings):
    request: LongText = ""
    files: tuple[str, ...] = Field(default=(), description="The names of its attached files, one a line.")
    plan: JsonValue = []


class PlanTasksSettings(BlockSettings):
    retired = ("method", "phrase_system", "copying_system", "shortlist", "phrases")

    system: Prompt = Field(default=_DEFAULTS["system"], description="The tasks that can run here are added after it.")
    model: ModelAlias = ""
    history: int = Field(default=4, ge=0, description="How many of the conversation's last turns it sees.")
    retries: int = Field(default=2, ge=0, le=10, description="How often a faulty plan is sent back with its faults.")
    demonstrations: tuple[Demonstration, ...] = Field(
        default=tuple(Demonstration(**each) for each in _DEFAULTS["demonstrations"]),
        description="Requests with their plans. One that has a task which cannot run here is left out.",
    )


class PlanTasks(Block[PlanTasksSettings], ReadsAttachments):
    """Has a model turn a request into a plan of expert tasks, and checks the plan in code.

    Plan is a list of `{"task", "id", "dep", "args"}`. An argument is text, the name of an attached file, or
    `<resource>-ID` for another task's result. What is certain is mended, with a warning. Any other fault goes back
    to the model. NoTasks fires for an empty plan.
    """

    Settings = PlanTasksSettings
    label = "Plan tasks"
    keywords = ("planner",)
    family = FAMILY
    icon = "sitemap-outline"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        inputs = variable_pins("{{InMessage}}", self.settings.system)
        return Pins(
            events("Invoke"), events("Output", "NoTasks"), inputs, (DataPin(PLAN, "list"), DataPin(OUT_MESSAGE))
        )

    def card(self) -> Card:
        return Card("Which experts are needed", self.settings.model, {"Output": "Planned"})

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        return FILE_KINDS

    async def handle(self, step: Step) -> None:
        request, here = message_of(step), await self._surroundings(step)
        plan = await self._plan(step, request, here["tasks"])
        if here["notice"]:
            step.warn(here["notice"])
        step.set(PLAN, [task.to_json() for task in plan])
        step.set(OUT_MESSAGE, request)
        step.fire("Output" if plan else "NoTasks")

    async def _surroundings(self, step: Step) -> Values:
        async def look(_: Effect) -> Values:
            tasks, notice = await asyncio.to_thread(step.service(Experts).available)
            return {"tasks": tasks, "notice": notice}

        return await step.effect("catalogue", {"model": self.settings.model}, look, repeatable=True)

    async def _plan(self, step: Step, request: str, available: list[str]) -> list[Planned]:
        messages, fault = self._messages(step, request, available), ""
        for left in range(self.settings.retries, -1, -1):
            reply = await call_model(step, self.settings.model, ChatRequest(messages, {"temperature": 0}))
            try:
                if reply.cut_off:
                    raise PlanError("The plan was cut off. Keep it short.")
                raw = read_json(reply.text, {"type": ["array", "object"]})
                plan, repairs = checked_plan(raw, step.request.files, request)
                # A model that insists gets its way: the task then fails, and the answer says what is lacking.
                if left and (absent := [task.task for task in plan if task.task not in available]):
                    raise PlanError(f"The task {absent[0]} is not available here.")
            except (PlanError, UnreadableReplyError) as error:
                fault = str(error)
                again = f"{fault} Reply with the whole plan again, or with [] if the tasks cannot serve the request."
                messages = [*messages, message("assistant", reply.text), message("user", again)]
                continue
            for repair in repairs:
                step.warn(repair)
            return plan
        raise UserError(f"The model was asked {counted(self.settings.retries + 1, 'time')} for a plan. {fault}")

    def _messages(self, step: Step, request: str, available: list[str]) -> list[Message]:
        settings, tasks = self.settings, (TASKS[name] for name in available)
        lines = [f"- {t.name} ({', '.join(t.arguments)} -> {', '.join(t.gives)}): {t.does}" for t in tasks]
        messages = [message("system", "\n".join([filled(settings.system, step), *lines]))]
        for each in settings.demonstrations:
            if _tasks_in(each.plan) <= set(available):
                messages += [_put(each.request, each.files), message("assistant", as_text(each.plan))]
        history = step.request.history[-settings.history :] if settings.history else []
        return [*messages, _put(request, [file["name"] for file in step.request.files], history)]


def _put(request: str, files: Any, history: Any = ()) -> Message:
    said = [f"{role.capitalize()}: {turn[role]}" for turn in history for role in ("user", "assistant")]
    attached = ", ".join(f"{json.dumps(name, ensure_ascii=False)} ({medium_of(name) or 'other'})" for name in files)
    lines = [
        *(["Chat so far:", *said, ""] if said else ()),
        f"Attached: {attached or 'nothing'}",
        f"Request: {request}",
    ]
    return message("user", "\n".join(lines))


def _tasks_in(plan: Any) -> set[str]:
    names = (str(item.get("task")) for item in plan if isinstance(item, dict)) if isinstance(plan, list) else ()
    return {task.name if (task := task_named(name)) else name for name in names}
