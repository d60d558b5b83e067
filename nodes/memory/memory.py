from collections.abc import Iterator

from pydantic import Field

from ...flows.block import Block, BlockSettings
from ...flows.engine.effects import Effect
from ...flows.engine.step import Step
from ...flows.pins import DataPin, Pins, events
from ...flows.values import digest
from ...memory.store import MemoryStore
from ...resources import prompt_defaults
from ..asking import ModelAlias
from ..prompting import IN_MESSAGE, OUT_MESSAGE, message_of
from ..sorting import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins

_DEFAULTS = prompt_defaults("memory")


class MemorySettings(BlockSettings):
    kinds: tuple[Category, ...] = Field(
        default=_DEFAULTS["kinds"],
        validate_default=True,
        min_length=1,
        description="What the model cannot place gets the last kind.",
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
    family = "Memory"
    icon = "database-plus-outline"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin(OUT_MESSAGE), DataPin("Kind"))
        return Pins(events("Invoke"), events("Output"), sorting_pins(self.settings), outputs)

    def faults(self) -> Iterator[str]:
        return sorting_faults(self.settings, self.settings.kinds)

    async def handle(self, step: Step) -> None:
        settings, text, user = self.settings, message_of(step), step.request.user
        kind = await sort(step, text, settings, settings.kinds, settings.kinds[-1].name)
        told_at = step.now()
        # One message stores one text once, however often it is resumed or forked.
        key = digest([step.request.id, user, text])

        async def store(_: Effect) -> int:
            return step.service(MemoryStore).remember(user, text, kind, told_at, key)

        await step.effect("remember", {"user": user, "text": text, "kind": kind}, store)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        step.set("Kind", kind)
        step.fire("Output")
