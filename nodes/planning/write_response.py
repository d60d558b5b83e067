from pydantic import Field

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import Step
from ...flows.values.attachments import made_file
from ...flows.values.json_values import Values, as_text, convert
from ...resources import prompt_defaults
from ...services.experts.tasks import TASKS
from ...services.models.chat import message
from ..asking import ModelAlias, ask
from ..chat.basic import ExampleTurn
from ..prompting import OUT_MESSAGE, filled, required, variable_pins
from . import FAMILY
from .collect import RESULTS

_DEFAULTS = prompt_defaults("respond")
_MAX_SHOWN, _MAX_SENT = 1000, 6000


class WriteResponseSettings(BlockSettings):
    system: Prompt = _DEFAULTS["system"]
    prompt: Prompt = Field(default=_DEFAULTS["prompt"], description="{{Results}} has a line for each task.")
    model: ModelAlias = ""
    max_tokens: int | None = Field(default=None, ge=1, description="The longest answer allowed.")
    examples: tuple[ExampleTurn, ...] = tuple(ExampleTurn(**each) for each in _DEFAULTS["examples"])


class WriteResponse(Block[WriteResponseSettings]):
    """Answers a request from its tasks' results, and then lists which model did what.

    A model writes the answer. The list is made in code, so it holds the real results and every failure. If no task
    succeeded, no model is asked.
    """

    Settings = WriteResponseSettings
    label = "Sum up results"
    keywords = ("respond",)
    family = FAMILY
    icon = "message-star-outline"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        pins = variable_pins(self.settings.system, self.settings.prompt, message=True)
        inputs = (*(pin for pin in pins if pin.name != RESULTS), DataPin(RESULTS, "list", needed=True))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(OUT_MESSAGE),))

    def card(self) -> Card:
        return Card("Answers from the results", self.settings.model)

    async def handle(self, step: Step) -> None:
        results = convert(required(step, RESULTS), "list", RESULTS)
        if not all(isinstance(each, dict) and {"task", "status"} <= each.keys() for each in results):
            raise UserError(f"{RESULTS} must come from RunTasks or CollectResults.")
        done = any(each["status"] == "done" for each in results)
        answer = await self._answer(step, results) if done else "I could not do that."
        step.set(
            OUT_MESSAGE,
            "\n".join([answer, "", "How it was done:" if done else "Why:", *map(_account, results)]).strip(),
        )
        step.fire("Output")

    async def _answer(self, step: Step, results: list[Values]) -> str:
        settings = self.settings
        lines = (f"- {_word(each)}: {_outcome(each, _MAX_SENT)}" for each in results)
        given = {RESULTS: "\n".join(lines)}
        turns = (message(role, getattr(each, role)) for each in settings.examples for role in ("user", "assistant"))
        messages = [message("system", filled(settings.system, step, given)), *turns]
        messages.append(message("user", filled(settings.prompt, step, given)))
        limit = {"max_tokens": settings.max_tokens} if settings.max_tokens else {}
        return await ask(step, messages, model=settings.model, parameters={"temperature": 0} | limit)


def _word(result: Values) -> str:
    return TASKS[result["task"]].word if result["task"] in TASKS else as_text(result.get("name", result["task"]))


def _outcome(result: Values, width: int) -> str:
    if result["status"] != "done":
        return f"{result['status']}. {one_line(as_text(result.get('error', '')), width)}"
    made = f"made the file {file['name']}" if (file := made_file(result)) else ""
    return "; ".join(filter(None, [one_line(as_text(result.get("text") or ""), width), made])) or "nothing"


def _account(result: Values) -> str:
    by = f", by {result['model']}" if result.get("model") else ""
    return f"- {result['task'] or _word(result)}{by}: {_outcome(result, _MAX_SHOWN)}"
