from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from ...common.errors import suggest
from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.forms import EXITS
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import (
    AnswersWithoutModel,
    Example,
    HasCatchAll,
    HasChoiceLabels,
    PairsValuesWithExits,
    TakesExamples,
    Taught,
    Teachable,
)
from ...flows.blocks.settings import BlockSettings, editor, offering
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values
from ...resources import prompt_defaults
from ..answer_matching import plain
from ..asking import ModelAlias
from ..classification import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, message_of
from .class_examples import ANY_OTHER, fit_a_prompt, for_a_prompt, names_by_label, with_labelled
from .embedding_classifier import MAX_CLASSES, MAX_EXAMPLES, Learner

_DEFAULTS = prompt_defaults("check")
_CLASS, _CONFIDENCE, _NEAREST = "Class", "Confidence", "Nearest"


class CheckSettings(BlockSettings):
    classes: Annotated[tuple[Category, ...], editor("names")] = Field(
        default=_DEFAULTS["classes"],
        validate_default=True,
        min_length=1,
        description="Each is an exit. A small model needs two or three examples of each: put the cursor on its line.",
    )
    method: Literal["model", "meaning"] = Field(
        default="model",
        description="model asks the model. meaning learns from the examples, in milliseconds, and suits many classes.",
    )
    when_unsure: Literal["guess", "ask", "fallback"] = Field(
        default="guess",
        description="By meaning: take the likeliest class, ask the model among the best three, or take the fallback.",
    )
    sure_from: float = Field(default=0.6, ge=0, le=1, description="By meaning: with less confidence, it is unsure.")
    fallback: Annotated[str, offering(EXITS)] = Field(
        default="",
        description="The class for what cannot be placed. Left empty, it is the first, or one named Ask.",
    )
    prompt: SortingPrompt = _DEFAULTS["prompt"]
    system: SortingSystem = _DEFAULTS["system"]
    model: ModelAlias = ""
    tell_class: bool = Field(default=False, description="Add the output Class: the word that the model chose.")


class Check(
    Block[CheckSettings],
    HasCatchAll,
    PairsValuesWithExits,
    HasChoiceLabels,
    AnswersWithoutModel,
    TakesExamples,
    Teachable,
):
    """Sorts a message into one of your classes, and fires that class's event.

    The examples are sent as chat turns, with a schema that allows only the class names. If the model names no
    class in two tries, the fallback class fires, with a warning. The message is passed on unchanged.

    With the method `meaning`, it learns the classes from their examples with embeddings, and makes no chat call. It
    then also gives Class, Confidence (from 0 to 1) and the Nearest examples, and the wires of its exit Output carry
    every class that has no wire of its own. What the embeddings cannot read goes to the model, with a warning.
    """

    Settings = CheckSettings
    label = "Sort into classes"
    keywords = ("classify", "classifier", "route", "router", "intent", "category", "triage", "llm")
    family = "Model"
    icon = "call-split"
    can_fail = True
    taught_input = IN_MESSAGE
    revision = 1

    def interface(self) -> Pins:
        exits = events(*self._names, *filter(None, [self.catch_all]))
        outputs = (PASSED_ON, DataPin(_CLASS), DataPin(_CONFIDENCE, "number"), DataPin(_NEAREST, "list"))
        count = len(outputs) if self._by_meaning else 1 + self.settings.tell_class
        return Pins(events("Invoke"), exits, sorting_pins(self.settings), outputs[:count])

    @property
    def catch_all(self) -> str | None:
        return ANY_OTHER if self._by_meaning and ANY_OTHER not in self._names else None

    def card(self) -> Card:
        if not self._by_meaning:
            return Card("Sorts {{InMessage}}", self.settings.model)
        words = {ANY_OTHER: "Any other class"} if self.catch_all else {}
        return Card("Sorts {{InMessage}} by meaning", f"Classes: {len(self.settings.classes):,}", words)

    def value_with(self, event: str) -> str | None:
        return _CLASS if event == self.catch_all else None

    def choice_labels(self) -> dict[str, str]:
        return {category.label: category.name for category in self.settings.classes}

    def without_model(self) -> Values:
        return {"method": "meaning"}

    def with_examples(self, examples: Sequence[Example]) -> Values:
        classes = [category.model_dump(mode="json") for category in self.settings.classes]
        for entry in classes:
            fitting = (each for each in examples if plain(each.answer) == plain(entry["name"]))
            entry["examples"] += [" ".join(each.message.split()) for each in fitting]
        return {"classes": classes}

    def taught(self, examples: Sequence[Example], *, afresh: bool = False) -> Taught:
        own = self.settings.classes
        # The classes that a new block comes with are only a sample, unless the examples speak of them.
        is_sample = own == CheckSettings().classes and names_by_label(own).keys().isdisjoint(
            plain(example.answer) for example in examples
        )
        classes, notes = with_labelled(() if afresh or is_sample else own, examples)
        settings: Values = {
            "classes": [category.model_dump(mode="json", exclude_defaults=True) for category in classes]
        }
        for entry, category in zip(settings["classes"], classes, strict=True):
            entry.setdefault("name", category.name)
        if self.settings.fallback and self.settings.fallback not in (category.name for category in classes):
            settings["classes"].append({"name": self.settings.fallback})
            notes.append(f"The fallback '{self.settings.fallback}' stays as a further class.")
        if not self._by_meaning and len(examples) > 1 and not fit_a_prompt(classes):
            settings |= self.without_model()
            notes.append("The examples are too many for a prompt, so the block now sorts by meaning.")
        return Taught(settings, tuple(notes))

    def faults(self) -> Iterator[str]:
        settings, names = self.settings, self._names
        yield from sorting_faults(settings, settings.classes)
        if settings.fallback and settings.fallback not in names:
            yield f"The fallback '{settings.fallback}' is not a class.{suggest(settings.fallback, names)}"
        examples = sum(len(category.examples) for category in settings.classes)
        if self._by_meaning and (examples > MAX_EXAMPLES or len(names) > MAX_CLASSES):
            yield (
                f"By meaning it takes at most {MAX_CLASSES:,} classes and {MAX_EXAMPLES:,} examples, "
                f"and it has {len(names):,} with {counted(examples, 'example')}."
            )

    async def handle(self, step: Step) -> None:
        settings, text = self.settings, message_of(step)
        if self._by_meaning:
            chosen, guesses = await self._sort_by_meaning(step, text)
        else:
            chosen, guesses = await sort(step, text, settings, settings.classes, self._fallback), []
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        if settings.tell_class or self._by_meaning:
            step.set(_CLASS, self._class(chosen).label)
        if self._by_meaning:
            step.set(_CONFIDENCE, next((guess["confidence"] for guess in guesses if guess["class"] == chosen), 0))
            step.set(_NEAREST, next((guess["nearest"] for guess in guesses if guess["class"] == chosen), []))
        step.fire(chosen)

    async def _sort_by_meaning(self, step: Step, text: str) -> tuple[str, list[Values]]:
        settings = self.settings
        if not text.strip():
            return await sort(step, text, settings, settings.classes, self._fallback), []
        ranking = await self._learner.rank(step, text)
        if not (guesses := ranking.guesses):
            step.warn(f"The model was asked instead. {ranking.unread}")
            return await sort(step, text, settings, for_a_prompt(settings.classes, text), self._fallback), []
        if guesses[0]["confidence"] >= settings.sure_from or settings.when_unsure == "guess":
            return guesses[0]["class"], guesses
        if settings.when_unsure == "fallback":
            unsure = f"'{guesses[0]['class']}' has a confidence of only {guesses[0]['confidence']}"
            step.warn(f"{unsure}, so the message counts as '{self._fallback}'.")
            return self._fallback, guesses
        best = [self._class(guess["class"]).model_copy(update={"examples": guess["nearest"]}) for guess in guesses]
        return await sort(step, text, settings, best, self._fallback), guesses

    def _class(self, name: str) -> Category:
        return self.settings.classes[self._names.index(name)]

    @property
    def _by_meaning(self) -> bool:
        return self.settings.method == "meaning"

    @property
    def _fallback(self) -> str:
        names = self._names
        return self.settings.fallback or ("Ask" if "Ask" in names else names[0])

    @cached_property
    def _names(self) -> list[str]:
        return [category.name for category in self.settings.classes]

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self.settings.classes)
