"""Asks a model which of several classes a text belongs to, in the way that a small model manages."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import Annotated, Protocol

from pydantic import Field

from ..flows.blocks.pins import DataPin
from ..flows.blocks.settings import BlockSettings, PinName, Prompt
from ..flows.blocks.step import Step
from ..flows.values.templates import variables
from ..services.models.chat import Message, message
from ..services.models.structured_replies import UnreadableReplyError, choice_schema
from .asking import ask
from .prompting import IN_MESSAGE, filled, variable_pins

_KEY = "type"
# The start of a long text says what kind it is, and a small model's context is short.
MAX_SORTED_LENGTH = 4000

SortingSystem = Annotated[Prompt, Field(description="The instruction. The list to choose from is added after it.")]
SortingPrompt = Annotated[Prompt, Field(description="How the message, and each example, is put to the model.")]


class Category(BlockSettings):
    name: PinName = "New"
    word: str = Field(
        default="", description="What the model calls it, if not its name. Small models need a plain word."
    )
    description: str = Field(default="", description="Shown to the model.")
    examples: tuple[str, ...] = Field(default=(), description="One a line. Examples teach more than descriptions.")

    @property
    def label(self) -> str:
        return self.word.strip() or self.name


class SortingSettings(Protocol):
    @property
    def system(self) -> str: ...
    @property
    def prompt(self) -> str: ...
    @property
    def model(self) -> str: ...


def sorting_pins(settings: SortingSettings) -> tuple[DataPin, ...]:
    return variable_pins("{{InMessage}}", settings.prompt, settings.system)


def sorting_faults(settings: SortingSettings, categories: Sequence[Category]) -> Iterator[str]:
    if IN_MESSAGE not in variables(settings.prompt):
        yield "The prompt must hold {{InMessage}}, or the model would not see what it is to sort."
    for label, count in Counter(category.label.casefold() for category in categories).items():
        if count > 1:
            yield f"{count} entries are called '{label}', so the model cannot tell them apart."


async def sort(
    step: Step,
    text: str,
    settings: SortingSettings,
    categories: Sequence[Category],
    fallback: str,
) -> str:
    """Return the name of the text's class. If the model names none, warn and return the fallback."""
    if not text.strip():
        step.warn(f"The message is empty, so it counts as '{fallback}'.")
        return fallback

    def put(sentence: str) -> Message:
        return message("user", filled(settings.prompt, step, {IN_MESSAGE: sentence}))

    listing = "\n".join(f"- {c.label}: {c.description}".removesuffix(": ") for c in categories)
    messages = [message("system", f"{filled(settings.system, step)}\n{listing}".strip())]
    for example, label in _mixed_examples(categories):
        messages += [put(example), message("assistant", json.dumps({_KEY: label}, ensure_ascii=False))]
    messages.append(put(text[:MAX_SORTED_LENGTH]))
    names = {category.label: category.name for category in categories}
    synonyms = {name: label for label, name in names.items()}
    try:
        schema = choice_schema(_KEY, list(names))
        choice = await ask(step, messages, model=settings.model, schema=schema, synonyms=synonyms)
        return names[choice[_KEY]]
    except UnreadableReplyError as error:
        step.warn(f"{error} The message counts as '{fallback}'.")
        return fallback


def _mixed_examples(categories: Sequence[Category]) -> list[tuple[str, str]]:
    """Return the examples with their labels, shuffled.

    A small model continues any pattern that it finds in the labels, be it a run, a rotation or a round. The order is
    the same every time, so that an endpoint can reuse the prompt and a run can be replayed.
    """
    order = Random(2)
    pairs = [(example, category.label) for category in categories for example in category.examples]
    return sorted(pairs, key=lambda _: order.random())
