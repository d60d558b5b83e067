from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ...common.errors import suggest
from ...flows.block import Block, BlockSettings, editor, offering
from ...flows.card import Card
from ...flows.engine.step import Step
from ...flows.forms import EXITS
from ...flows.pins import DataPin, Pins, events
from ...resources import prompt_defaults
from ..asking import ModelAlias
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, message_of
from ..sorting import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins

_DEFAULTS = prompt_defaults("check")


class CheckSettings(BlockSettings):
    classes: Annotated[tuple[Category, ...], editor("names")] = Field(
        default=_DEFAULTS["classes"],
        validate_default=True,
        min_length=1,
        description="Each is an exit.",
    )
    fallback: Annotated[str, offering(EXITS)] = Field(
        default="",
        description="The class for what the model cannot place. Left empty, it is Ask or else the first class.",
    )
    prompt: SortingPrompt = _DEFAULTS["prompt"]
    system: SortingSystem = _DEFAULTS["system"]
    model: ModelAlias = ""
    tell_class: bool = Field(default=False, description="Add the output Class: the word that the model chose.")


class Check(Block[CheckSettings]):
    """Sorts a message into one of your classes, and fires that class's event.

    The examples are sent as chat turns, with a schema that allows only the class names. If the model names no
    class in two tries, the fallback class fires, with a warning. The message is passed on unchanged.
    """

    Settings = CheckSettings
    label = "Sort into classes"
    keywords = ("classify", "classifier", "route", "router", "intent", "category", "triage", "llm")
    family = "Model"
    icon = "call-split"
    can_fail = True

    def interface(self) -> Pins:
        classes = events(*(category.name for category in self.settings.classes))
        outputs = (PASSED_ON, DataPin("Class"))[: 1 + self.settings.tell_class]
        return Pins(events("Invoke"), classes, sorting_pins(self.settings), outputs)

    def card(self) -> Card:
        return Card("Sorts {{InMessage}}", self.settings.model)

    def faults(self) -> Iterator[str]:
        names = [category.name for category in self.settings.classes]
        yield from sorting_faults(self.settings, self.settings.classes)
        if self.settings.fallback and self.settings.fallback not in names:
            yield f"The fallback '{self.settings.fallback}' is not a class.{suggest(self.settings.fallback, names)}"

    async def handle(self, step: Step) -> None:
        settings, text = self.settings, message_of(step)
        names = [category.name for category in settings.classes]
        fallback = settings.fallback or ("Ask" if "Ask" in names else names[0])
        chosen = await sort(step, text, settings, settings.classes, fallback)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        if settings.tell_class:
            step.set("Class", settings.classes[names.index(chosen)].label)
        step.fire(chosen)
