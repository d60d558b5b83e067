from dataclasses import replace
from datetime import datetime

from pydantic import Field

from ...common.text import counted, well_formed
from ...flows.document.card import Card
from ...flows.document.pins import Pins, events
from ...flows.document.step import Effect, Step
from ...flows.document.values import Values
from ...resources import prompt_defaults
from ...services.memory.dates import as_read_on
from ...services.memory.questions import Question
from ...services.memory.ranking import Recalled
from ...services.memory.store import MemoryStore
from ...services.memory.updates import update_among
from ..meaning import meaning_of
from ..prompting import FACTS, UPDATE, day_of, fact_line, message_of
from ..sorting import Category, SortingPrompt, SortingSystem
from .kinds import KindBlock, KindSettings

_DEFAULTS = prompt_defaults("recall")
_UNKNOWN = "Unknown"


class RecallSettings(KindSettings):
    count: int = Field(default=5, ge=1, le=200, description="The most facts to recall. Small models do best with few.")
    admit: bool = Field(
        default=False, description="Fire Unknown, and not Output, for a question about the user that no fact bears on."
    )
    kinds: tuple[Category, ...] = Field(
        default=_DEFAULTS["kinds"],
        validate_default=True,
        min_length=1,
        description="The kinds that Memory uses, with questions as examples.",
    )
    prompt: SortingPrompt = _DEFAULTS["prompt"]
    system: SortingSystem = _DEFAULTS["system"]


class Recall(KindBlock[RecallSettings]):
    """Finds what this user has told that bears on a question.

    It sorts the question into a kind, and ranks facts by their words, meaning, dates and kind. Later facts that
    bear on the best ones come with them. One that was taken back is left out, unless the question asks about the past.
    The facts go into the environment, dated and oldest first, and out of `Facts` as text. The message is passed on
    unchanged.
    """

    Settings = RecallSettings
    label = "Find facts"
    keywords = ("memory", "remember", "search")
    icon = "database-search-outline"
    own_output = "Facts"

    def interface(self) -> Pins:
        return replace(super().interface(), events_out=events("Output", *[_UNKNOWN] * self.settings.admit))

    def card(self) -> Card:
        return Card(
            f"Up to {counted(self.settings.count, 'fact')} on {{{{InMessage}}}}",
            self.settings.model,
            {"Output": "Found"},
        )

    def choices(self) -> list[str]:
        """The memory decides its exit, and not the model."""
        return []

    async def handle(self, step: Step) -> None:
        settings, text, user = self.settings, message_of(step), step.request.user
        kind = await self.kind_of(step, text)

        async def find(_: Effect) -> Values:
            today = day_of(step)
            question = Question.read(well_formed(text), today)
            recalled, notices = await recall(step, question, kind, settings.count)
            update = update_among(recalled.facts, question)
            facts = [
                {"id": fact.id, "kind": fact.kind, "told_at": fact.told_at}
                | {"text": as_read_on(fact.text, datetime.fromisoformat(fact.told_at).date(), today)}
                | ({UPDATE: True} if fact is update else {})
                for fact in recalled.facts
            ]
            return {"facts": facts, "unknown": question.about_user and not recalled.relevant, "notices": notices}

        found = await step.effect(
            "recall", {"user": user, "question": text, "kind": kind, "count": settings.count}, find, repeatable=True
        )
        if isinstance(found, list):  # as older journals hold it
            found = {"facts": found, "unknown": False, "notices": []}
        for notice in found["notices"]:
            step.warn(notice)
        earlier = [fact for fact in step.environment.get(FACTS, ()) if _told(fact) not in map(_told, found["facts"])]
        step.add_to_environment(FACTS, earlier + found["facts"])
        event = _UNKNOWN if settings.admit and found["unknown"] else "Output"
        self.pass_on(step, "\n".join(map(fact_line, found["facts"])), event)


def _told(fact: Values) -> Values:
    return {key: value for key, value in fact.items() if key != UPDATE}


async def recall(step: Step, question: Question, kind: str | None, count: int) -> tuple[Recalled, list[str]]:
    store, user = step.service(MemoryStore), step.request.user
    if not store.facts(user, limit=1):  # an empty memory needs no model to be downloaded
        return Recalled([], relevant=False), []
    keywords = " ".join(question.keywords) or question.text
    meaning, notices = await meaning_of(step, store.search, user, question.text, keywords)
    return store.recall(user, question, kind, count, meaning), notices
