from pydantic import Field

from ...flows.document.card import Card
from ...flows.document.outcome import Outcome
from ...flows.document.step import Effect, Step
from ...flows.document.values import digest
from ...resources import prompt_defaults
from ...services.memory.store import MemoryStore
from ..prompting import message_of
from ..sorting import Category, SortingPrompt, SortingSystem
from .kinds import KindBlock, KindSettings

_DEFAULTS = prompt_defaults("memory")


class MemorySettings(KindSettings):
    kinds: tuple[Category, ...] = Field(
        default=_DEFAULTS["kinds"],
        validate_default=True,
        min_length=1,
        description="What the model cannot place gets the last kind.",
    )
    prompt: SortingPrompt = _DEFAULTS["prompt"]
    system: SortingSystem = _DEFAULTS["system"]


class Memory(KindBlock[MemorySettings]):
    """Remembers a statement for this user.

    It sorts the statement into a kind (profile, preference, event or memo) and stores it with the time. The
    message is passed on unchanged.
    """

    Settings = MemorySettings
    label = "Remember"
    keywords = ("memory", "store", "save", "fact")
    icon = "database-plus-outline"
    own_output = "Kind"

    def card(self) -> Card:
        return Card("Keeps {{InMessage}}", self.settings.model)

    def answer(self, outcome: Outcome) -> str:
        return outcome.outputs.get("Kind", "")

    async def handle(self, step: Step) -> None:
        text, user = message_of(step), step.request.user
        kind = await self.kind_of(step, text)
        told_at = step.now()
        # One message stores one text once, however often it is resumed or forked.
        key = digest([step.request.id, user, text])

        async def store(_: Effect) -> int:
            return step.service(MemoryStore).remember(user, text, kind, told_at, key)

        await step.effect("remember", {"user": user, "text": text, "kind": kind}, store, repeatable=True)
        self.pass_on(step, kind)
