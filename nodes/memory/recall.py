from dataclasses import asdict

from pydantic import Field

from ...flows.engine.effects import Effect
from ...flows.engine.step import Step
from ...flows.values import Values
from ...memory.store import MemoryStore
from ...resources import prompt_defaults
from ..prompting import FACTS, fact_line, message_of
from ..sorting import Category, SortingPrompt, SortingSystem
from .kinds import KindBlock, KindSettings

_DEFAULTS = prompt_defaults("recall")


class RecallSettings(KindSettings):
    count: int = Field(default=5, ge=1, le=200, description="The most facts to recall. Small models do best with few.")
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

    It sorts the question into a kind, then ranks facts by the words they share with it and by that kind, so a
    fact that was sorted wrongly is still found. The facts go into the environment, dated and oldest first,
    and out of `Facts` as text. The message is passed on unchanged.
    """

    Settings = RecallSettings
    icon = "database-search-outline"
    own_output = "Facts"

    async def handle(self, step: Step) -> None:
        settings, text, user = self.settings, message_of(step), step.request.user
        kind = await self.kind_of(step, text)

        async def find(_: Effect) -> list[Values]:
            return [asdict(fact) for fact in step.service(MemoryStore).recall(user, text, kind, settings.count)]

        facts = await step.effect(
            "recall", {"user": user, "question": text, "kind": kind, "count": settings.count}, find
        )
        earlier = [fact for fact in step.environment.get(FACTS, ()) if fact not in facts]
        step.add_to_environment(FACTS, earlier + facts)
        self.pass_on(step, "\n".join(map(fact_line, facts)))
