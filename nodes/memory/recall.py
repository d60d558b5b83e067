from dataclasses import replace
from datetime import datetime
from typing import Literal

from pydantic import Field

from ...common.text import counted, one_line, well_formed
from ...flows.document.card import Card
from ...flows.document.pins import Pins, events
from ...flows.document.step import Effect, Step
from ...flows.document.values import Values
from ...resources import prompt_defaults
from ...services.memory.dates import as_read_on
from ...services.memory.facts import Fact
from ...services.memory.questions import Question
from ...services.memory.ranking import Recalled
from ...services.memory.rivals import later_answers
from ...services.memory.store import MemoryStore
from ...services.models.chat import ModelError
from ...services.models.ratings import Ratings
from ..meaning import meaning_of
from ..prompting import FACTS, day_of, fact_line, message_of
from ..sorting import Category, SortingPrompt, SortingSystem
from .kinds import KindBlock, KindSettings

_DEFAULTS = prompt_defaults("recall")
_UNKNOWN, _GIVES_WAY = "Unknown", "gives_way_to"
# Rating takes about 60 ms a fact. More than this is more than a small model can use.
_MOST_RATED = 20


class RecallSettings(KindSettings):
    count: int = Field(default=5, ge=1, le=200, description="The most facts to recall. Small models do best with few.")
    admit: bool = Field(
        default=False, description="Fire Unknown, and not Output, for a question about the user that no fact bears on."
    )
    later_wins: Literal["auto", "always", "never"] = Field(
        default="auto",
        description="Of facts that each answer, show the model only the latest. Auto does so for the embedded models.",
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
    The facts go out of `Facts` as text, and into the environment, dated and oldest first. For a small model, one that
    gives way to a later answer stays out of the environment, and a warning names it. The message is passed on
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
            winners, unrated = await self._winners(step, question, recalled.facts)
            facts = [
                {"id": fact.id, "kind": fact.kind, "told_at": fact.told_at}
                | {"text": as_read_on(fact.text, datetime.fromisoformat(fact.told_at).date(), today)}
                | ({_GIVES_WAY: winners[fact.id]} if fact.id in winners else {})
                for fact in recalled.facts
            ]
            unknown = question.about_user and not recalled.relevant
            return {"facts": facts, "unknown": unknown, "notices": [*notices, *unrated]}

        asked = {"user": user, "question": text, "kind": kind, "count": settings.count}
        if settings.later_wins != "auto":  # older journals hold the request without it
            asked["later_wins"] = settings.later_wins
        found = await step.effect("recall", asked, find, repeatable=True)
        if isinstance(found, list):  # as older journals hold it
            found = {"facts": found, "unknown": False, "notices": []}
        for notice in found["notices"]:
            step.warn(notice)
        if passed_over := [fact for fact in found["facts"] if _GIVES_WAY in fact]:
            step.warn(_passed_over(passed_over))
        shown = [fact for fact in found["facts"] if _GIVES_WAY not in fact]
        step.add_to_environment(FACTS, [fact for fact in step.environment.get(FACTS, ()) if fact not in shown] + shown)
        event = _UNKNOWN if settings.admit and found["unknown"] else "Output"
        self.pass_on(step, "\n".join(map(fact_line, found["facts"])), event)

    async def _winners(self, step: Step, question: Question, facts: list[Fact]) -> tuple[dict[int, int], list[str]]:
        """With notices for the user."""
        settings, service, facts = self.settings, step.service(Ratings), facts[-_MOST_RATED:]
        if len(facts) < 2 or question.answers == "all" or settings.later_wins == "never":
            return {}, []
        if settings.later_wins == "auto" and not service.runs_here(settings.model, step.request.models):
            return {}, []
        try:
            ratings, notices = await service.ratings(question.text, [fact.text for fact in facts]), []
        except ModelError as error:
            ratings, notices = None, [f"Which facts answer was judged by their wording alone. {error}"]
        return later_answers(facts, question, ratings, step.service(MemoryStore).restored(facts)), notices


def _passed_over(facts: list[Values]) -> str:
    told = "; ".join(f'"{one_line(fact["text"], 120)}" ({fact["told_at"][:10]})' for fact in reversed(facts))
    return f"A later fact was preferred to {told}. If it is still true, mark it so in the memory."


async def recall(step: Step, question: Question, kind: str | None, count: int) -> tuple[Recalled, list[str]]:
    store, user = step.service(MemoryStore), step.request.user
    if not store.facts(user, limit=1):  # an empty memory needs no model to be downloaded
        return Recalled([], relevant=False), []
    keywords = " ".join(question.keywords) or question.text
    meaning, notices = await meaning_of(step, store.search, user, question.text, keywords)
    return store.recall(user, question, kind, count, meaning), notices
