from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...services.models.chat import message
from ...services.models.structured_replies import choice_schema
from ..asking import ModelAlias, ask
from ..prompting import FACTS, IN_MESSAGE, OUT_MESSAGE, PASSED_ON, fact_line, message_of
from . import FAMILY
from .retrieval import DEFAULT_COUNT, facts_for

_UNKNOWN = "Unknown"
_SOURCES = (
    "Say where the answer to the user's question is to be found.\n"
    "- facts: in what the user has told you\n"
    "- general knowledge: the question is not about the user\n"
    "- not told: it is about the user, and they have not told you\n\n"
    "What the user has told you:\n"
)


class RecallSettings(BlockSettings):
    retired = ("later_wins", "kinds", "prompt", "system")

    count: int = Field(
        default=DEFAULT_COUNT, ge=1, le=200, description="The most facts to recall. A larger memory is searched."
    )
    admit: bool = Field(
        default=False, description="Ask the model whether a question about the user can be answered, or is Unknown."
    )
    model: ModelAlias = ""


class Recall(Block[RecallSettings]):
    """Finds what this user has told, for a model to answer from.

    A memory of up to `count` facts is given whole. A larger one is searched by words and meaning, and a warning says
    if facts that bear on the message did not fit. The facts go out of `Facts` as text, and into the environment: word
    for word, oldest first, each with the day on which it was told. The message is passed on unchanged.
    """

    Settings = RecallSettings
    label = "Find facts"
    keywords = ("memory", "remember", "search")
    family = FAMILY
    reaches = "memory"
    icon = "database-search-outline"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        exits = events("Output", _UNKNOWN) if self.settings.admit else events("Output")
        return Pins(events("Invoke"), exits, (DataPin(IN_MESSAGE, needed=True),), (PASSED_ON, DataPin("Facts")))

    def card(self) -> Card:
        return Card("For {{InMessage}}", events={"Output": "Found"})

    async def handle(self, step: Step) -> None:
        text = message_of(step)
        facts = await facts_for(step, text, self.settings.count)
        lines = "\n".join(map(fact_line, facts))
        step.add_to_environment(FACTS, [fact for fact in step.environment.get(FACTS, ()) if fact not in facts] + facts)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, ""))
        step.set("Facts", lines)
        step.fire(_UNKNOWN if self.settings.admit and await self._is_unknown(step, text, lines) else "Output")

    async def _is_unknown(self, step: Step, text: str, facts: str) -> bool:
        messages = [message("system", _SOURCES + (facts or "Nothing.")), message("user", text)]
        schema = choice_schema("source", ["facts", "general knowledge", "not told"])
        return (await ask(step, messages, model=self.settings.model, schema=schema))["source"] == "not told"
