"""What Memory and Recall share: both sort the message into a kind of fact."""

from collections.abc import Iterator
from typing import ClassVar, Generic, TypeVar

from ...flows.document.block import Block, BlockSettings
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Step
from ..asking import ModelAlias
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON
from ..sorting import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins


class KindSettings(BlockSettings):
    kinds: tuple[Category, ...] = ()
    prompt: SortingPrompt = ""
    system: SortingSystem = ""
    model: ModelAlias = ""


SettingsT = TypeVar("SettingsT", bound=KindSettings)


class KindBlock(Block[SettingsT], Generic[SettingsT]):
    family = "Memory"
    reaches = "memory"
    can_fail = True
    own_output: ClassVar[str]

    def interface(self) -> Pins:
        outputs = (PASSED_ON, DataPin(self.own_output))
        return Pins(events("Invoke"), events("Output"), sorting_pins(self.settings), outputs)

    def faults(self) -> Iterator[str]:
        return sorting_faults(self.settings, self.settings.kinds)

    async def kind_of(self, step: Step, text: str) -> str:
        return await sort(step, text, self.settings, self.settings.kinds, self.settings.kinds[-1].name)

    def pass_on(self, step: Step, own_value: str, event: str = "Output") -> None:
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, ""))
        step.set(self.own_output, own_value)
        step.fire(event)
