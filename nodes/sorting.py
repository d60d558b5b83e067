"""Asks a model which of several classes a text belongs to, in the way that a small model manages."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from pydantic import Field

from ..flows.block import BlockSettings, PinName
from ..flows.engine.step import Step
from ..flows.pins import DataPin
from ..models.chat import message
from ..models.reader import UnreadableReplyError, choice_schema
from .asking import ask_json
from .prompting import filled, variable_pins

_KEY = "class"
# The start of a long text says what kind it is, and a small model's context is short.
_MAX_SORTED_LENGTH = 4000


class Category(BlockSettings):
    name: PinName = "New"
    description: str = ""
    examples: tuple[str, ...] = Field(default=(), description="One a line. Examples teach more than descriptions.")


def sorting_pins(prompt: str) -> tuple[DataPin, ...]:
    return variable_pins("{{InMessage}}", prompt)


def twin_names(categories: Sequence[Category]) -> Iterator[str]:
    for name, count in Counter(category.name.casefold() for category in categories).items():
        if count > 1:
            yield f"The name '{name}' is used {count} times; a model cannot tell them apart."


async def sort(step: Step, text: str, categories: Sequence[Category], prompt: str, model: str, fallback: str) -> str:
    """The class's name. Where the model gives none, the fallback, with a warning."""
    if not text.strip():
        step.warn(f"The message is empty, so it counts as '{fallback}'.")
        return fallback
    listing = "\n".join(f"- {c.name}: {c.description}".removesuffix(": ") for c in categories)
    instruction = f'{filled(prompt, step)}\n{listing}\nReply with JSON only: {{"{_KEY}": "<name>"}}'
    messages = [message("system", instruction)]
    # Taking turns between the classes keeps the model from favouring the one it saw last.
    for examples in zip_longest(*(category.examples for category in categories)):
        for category, example in zip(categories, examples, strict=True):
            if example:
                answer = json.dumps({_KEY: category.name}, ensure_ascii=False)
                messages += [message("user", example), message("assistant", answer)]
    messages.append(message("user", text[:_MAX_SORTED_LENGTH]))
    try:
        return (await ask_json(step, model, messages, choice_schema(_KEY, [c.name for c in categories])))[_KEY]
    except UnreadableReplyError as error:
        step.warn(f"{error} The message counts as '{fallback}'.")
        return fallback
