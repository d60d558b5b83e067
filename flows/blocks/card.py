"""Defines how a block describes itself on the canvas and in the palette."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Card:
    # The text says what the block does, such as its prompt or its address. Each {{variable}} is drawn as a chip.
    text: str = ""
    # The detail is one more line, such as the block's model.
    detail: str = ""
    # This maps an event's name to plain words for it.
    events: Mapping[str, str] = field(default_factory=dict)
    # The items are what the block holds, such as its tools. Each gets a line.
    items: tuple[str, ...] = ()


@dataclass(frozen=True)
class Starter:
    """Describes a further palette entry for a block type, with settings for one common use."""

    label: str
    settings: Mapping[str, Any]
    keywords: tuple[str, ...] = ()
