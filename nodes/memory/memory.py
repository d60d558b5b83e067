from collections.abc import Iterator

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_values import digest
from ...resources import prompt_defaults
from ...services.memory.store import MemoryStore
from ..asking import ModelAlias
from ..classification import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, message_of
from . import FAMILY

_DEFAULTS = prompt_defaults("memory")


class MemorySettings(BlockSettings):
    kinds: tuple[Category, ...] = Field(
        default=_DEFAULTS["kinds"],
        validate_default=True,
        min_length=1,
        description="What the model cannot place gets the last kind. With one kind, it is not asked.",
    )
    prompt: SortingPrompt = _DEFAULTS["prompt"]
    system: SortingSystem = _DEFAULTS["system"]
    model: ModelAlias = ""


class Memory(Block[MemorySettings]):
    """Remembers a statement for this user.

    It sorts the statement into a kind (profile, preference, event or memo) and stores it with the time. The
    message is passed on unchanged.
    """

    Settings = MemorySettings
    label = "Remember"
    keywords = ("memory", "store", "save", "fact")
    icon = "database-plus-outline"
    family = FAMILY
    reaches = "memory"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), sorting_pins(self.settings), (PASSED_ON, DataPin("Kind")))

    def faults(self) -> Iterator[str]:
        return sorting_faults(self.settings, self.settings.kinds)

    def card(self) -> Card:
        return Card("Keeps {{InMessage}}", self.settings.model)

    def answer(self, outcome: Outcome) -> str:
        return outcome.outputs.get("Kind", "")

    async def handle(self, step: Step) -> None:
        text, user = message_of(step), step.request.user
        kinds = self.settings.kinds
        kind = await sort(step, text, self.settings, kinds, kinds[-1].name) if kinds[1:] else kinds[0].name
        told_at = step.now()
        # One message stores one text once, however often it is resumed or forked.
        key = digest([step.request.id, user, text])

        async def store(_: Effect) -> int:
            return step.service(MemoryStore).remember(user, text, kind, told_at, key)

        await step.effect("remember", {"user": user, "text": text, "kind": kind}, store, repeatable=True)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, ""))
        step.set("Kind", kind)
        step.fire("Output")
