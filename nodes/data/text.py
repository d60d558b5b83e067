"""Defines the blocks that split a text into a list and join a list into a text."""

import re
from typing import Annotated

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.json_values import as_text, convert, require_short
from ..prompting import IN_MESSAGE, OUT_MESSAGE, message_of, required

ITEMS = "Items"
_BULLET = re.compile(r"^(?:(?:[-*•]|\d{1,3}[.)])\s+|\d{1,3}、)")
Separator = Annotated[str, Field(description="Write \\n for a line break and \\t for a tab.")]


def _unescaped(separator: str) -> str:
    return separator.replace("\\n", "\n").replace("\\t", "\t")


class SplitSettings(BlockSettings):
    separator: Separator = Field(default="\\n", min_length=1)
    trim: bool = Field(default=True, description="Strip spaces from each item, and drop the empty ones.")
    bullets: bool = Field(default=False, description="Strip a list mark such as `-` or `1.` from each item.")


class SplitText(Block[SplitSettings]):
    """Cuts a text into a list."""

    Settings = SplitSettings
    label = "Split text"
    keywords = ("list", "lines")
    family = "Data"
    icon = "content-cut"

    def interface(self) -> Pins:
        outputs = (DataPin(ITEMS, "list"), DataPin("Count", "integer"))
        return Pins(events("Invoke"), events("Output"), (DataPin(IN_MESSAGE, needed=True),), outputs)

    def card(self) -> Card:
        return Card("{{InMessage}} as a list")

    def handle(self, step: Step) -> None:
        items = message_of(step).replace("\r\n", "\n").split(_unescaped(self.settings.separator))
        if self.settings.bullets:
            items = [_BULLET.sub("", item.lstrip()) for item in items]
        if self.settings.trim:
            items = [item.strip() for item in items if item.strip()]
        step.set(ITEMS, items)
        step.set("Count", len(items))
        step.fire("Output")


class JoinTextSettings(BlockSettings):
    separator: Separator = "\\n"


class JoinText(Block[JoinTextSettings]):
    """Joins a list into one text. An item that is not text is written as JSON."""

    Settings = JoinTextSettings
    label = "Join a list"
    keywords = ("concatenate", "text")
    family = "Data"
    icon = "format-list-text"
    can_fail = True

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), (DataPin(ITEMS, "list", needed=True),), (DataPin(OUT_MESSAGE),))

    def card(self) -> Card:
        return Card("{{Items}} as one text")

    def handle(self, step: Step) -> None:
        items = convert(required(step, ITEMS), "list", ITEMS)
        texts, separator = list(map(as_text, items)), _unescaped(self.settings.separator)
        require_short(sum(map(len, texts)) + len(separator) * (len(texts) - 1), "The joined text")
        step.set(OUT_MESSAGE, separator.join(texts))
        step.fire("Output")
