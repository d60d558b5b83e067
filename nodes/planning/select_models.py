import asyncio

from pydantic import Field

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import Step
from ...flows.values.json_values import as_text
from ...services.models.chat import message
from ..asking import ModelAlias, ask, object_schema
from ..prompting import filled, required, variable_pins
from . import FAMILY
from .available_experts import offers_for
from .plan import PLAN, Planned, checked_plan

_SYSTEM = (
    "You choose a model for one task of a user's request. Judge by the descriptions, and mind the language and the "
    'kind of input. Reply as {"id": the id of the model, "reason": one short sentence}.'
)
_MAX_REASON = 160


class SelectModelsSettings(BlockSettings):
    system: Prompt = Field(default=_SYSTEM, description="The task and its candidates are sent after it.")
    prompt: Prompt = Field(default="Request: {{#query#}}", description="Comes before the task and its candidates.")
    model: ModelAlias = ""
    top: int = Field(default=5, ge=1, le=50, description="How many of the most downloaded models to choose from.")


class SelectModels(Block[SelectModelsSettings]):
    """Chooses an expert for each task of a plan, from those in the catalogue that can run here.

    Each task gains `models`, the chosen one first and then the rest by downloads, and the model's `reason`. One
    candidate needs no call. If the model gives no choice, the most downloaded comes first.
    """

    Settings = SelectModelsSettings
    label = "Choose experts"
    keywords = ("select", "model")
    family = FAMILY
    icon = "account-search-outline"
    can_fail = True

    def interface(self) -> Pins:
        inputs = (DataPin(PLAN, "list", needed=True), *variable_pins(self.settings.system, self.settings.prompt))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(PLAN, "list"),))

    def card(self) -> Card:
        return Card("One for each task", self.settings.model)

    async def handle(self, step: Step) -> None:
        plan = checked_plan(required(step, PLAN), step.request.files, step.request.message)[0]
        await asyncio.gather(*(self._choose(step, task) for task in plan))
        step.set(PLAN, [task.to_json() for task in plan])
        step.fire("Output")

    async def _choose(self, step: Step, task: Planned) -> None:
        settings = self.settings
        offers = (await offers_for(step, task.task, settings.top))["offers"]
        task.models = names = [offer["name"] for offer in offers]
        if len(offers) < 2:
            task.reason = "It is the only candidate." if offers else ""
            return
        lines = [
            one_line(filled(settings.prompt, step), 1000),
            f"Task: {task.task} {one_line(as_text(task.args), 400)}",
            "Candidates:",
            *(f"- {offer['name']}: {one_line(offer['description'], 300)}" for offer in offers),
        ]
        messages = [message("system", filled(settings.system, step)), message("user", "\n".join(lines))]
        schema = object_schema({"id": {"type": "string", "enum": names}, "reason": {"type": "string"}})
        try:
            choice = await ask(step, messages, model=settings.model, schema=schema)
        except UserError as error:
            step.warn(f"No model was chosen for task {task.id}, so the most downloaded comes first. {error}")
            task.reason = "It is the most downloaded."
            return
        task.models = sorted(names, key=lambda name: name != choice["id"])
        task.reason = one_line(choice["reason"], _MAX_REASON)
