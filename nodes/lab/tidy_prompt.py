import re

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.templates import PLACEHOLDER, variables
from ..prompting import IN_MESSAGE, OUT_MESSAGE, message_of
from . import FAMILY

_FENCED = re.compile(r"```[\w-]*\n(.*)\n```", re.DOTALL)
_LOOSE_VARIABLE = re.compile(r"\{\{ *([\w][\w .'/-]{0,80}?) *\}\}")
_OWN_LINE_TAG = re.compile(r"^[ \t]*<([\w-]+)>", re.MULTILINE)
_LEAST_REPEATED_LENGTH = 30


class TidyPromptSettings(BlockSettings):
    variables: bool = Field(default=True, description="On, it must have a variable. Off, it must have none.")


class TidyPrompt(Block[TidyPromptSettings]):
    """Mends a prompt that a model has written, and lists its variables as a template reads them.

    It takes off a code fence, closes open tags, drops a line that is said over and over, and makes
    `{{first name}}` a valid variable. A prompt that should have a variable and has none gets `{{input}}`.
    """

    Settings = TidyPromptSettings
    label = "Tidy a prompt"
    family = FAMILY
    icon = "broom"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin(OUT_MESSAGE), DataPin("Variables", "list"))
        return Pins(events("Invoke"), events("Output"), (DataPin(IN_MESSAGE, needed=True),), outputs)

    def card(self) -> Card:
        return Card("Mends its variables")

    def handle(self, step: Step) -> None:
        prompt = _closed(_without_repeats(unfenced(message_of(step))))
        if not prompt:
            raise UserError("The model wrote nothing.")
        prompt = _LOOSE_VARIABLE.sub(_valid_variable, prompt)
        if not self.settings.variables:
            prompt = PLACEHOLDER.sub(r"[\1]", prompt)
        elif not variables(prompt):
            step.warn("The model used no variable, so {{input}} was added.")
            prompt += "\n<input>\n{{input}}\n</input>"
        step.set(OUT_MESSAGE, prompt)
        step.set("Variables", variables(prompt))
        step.fire("Output")


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return (fenced[1] if fenced else text).strip()


def _valid_variable(match: re.Match[str]) -> str:
    name = re.sub(r"\W+|^(?=\d)", "_", match[1])[:30]
    return match[0] if PLACEHOLDER.fullmatch(match[0]) else "{{" + name + "}}"


def _without_repeats(text: str) -> str:
    """Drop a long line from its third occurrence on, since a small model can fall into a loop.

    Twice may be meant, as in two examples with one answer.
    """
    counts: dict[str, int] = {}
    lines = []
    for line in text.splitlines():
        said = line.lstrip(" -*0123456789.)")
        counts[said] = counts.get(said, 0) + 1
        if counts[said] <= 2 or len(said) < _LEAST_REPEATED_LENGTH:
            lines.append(line)
    return "\n".join(lines)


def _closed(text: str) -> str:
    text = re.sub(r"\n?[ \t]*</([\w-]+)>", lambda end: end[0] if f"<{end[1]}" in text else "", text)
    opened = _OWN_LINE_TAG.findall(text)
    unclosed = [tag for tag in dict.fromkeys(reversed(opened)) if opened.count(tag) > text.count(f"</{tag}>")]
    return text + "".join(f"\n</{tag}>" for tag in unclosed)
