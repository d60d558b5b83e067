from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field

from ...common.errors import suggest
from ...flows.document.block import Block, BlockSettings, Example, editor, offering
from ...flows.document.card import Card
from ...flows.document.forms import EXITS
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Step
from ...flows.document.values import Values
from ...resources import prompt_defaults
from ..asking import ModelAlias
from ..marking import plain
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, message_of
from ..sorting import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins

_DEFAULTS = prompt_defaults("check")


class CheckSettings(BlockSettings):
    classes: Annotated[tuple[Category, ...], editor("names")] = Field(
        default=_DEFAULTS["classes"],
        validate_default=True,
        min_length=1,
        description="Each is an exit. A small model needs about six examples of each: put the cursor on its line.",
    )
    fallback: Annotated[str, offering(EXITS)] = Field(
        default="",
        description="The class for what the model cannot place. Left empty, it is the first, or one named Ask.",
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

    def with_examples(self, examples: Sequence[Example]) -> Values:
        classes = [category.model_dump(mode="json") for category in self.settings.classes]
        for entry in classes:
            fitting = (each for each in examples if plain(each.answer) == plain(entry["name"]))
            entry["examples"] += [" ".join(each.message.split()) for each in fitting]
        return {"classes": classes}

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
