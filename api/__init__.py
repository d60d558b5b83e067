"""Loads, builds and runs flows, and defines blocks. These names are stable; all other modules are internal."""

from ..common.errors import UnsureError, UserError
from ..flows.blocks.block import Block, Need
from ..flows.blocks.card import Card
from ..flows.blocks.outcome import Outcome
from ..flows.blocks.pins import DataPin, EventPin, Pins, events
from ..flows.blocks.protocols import Example, Taught
from ..flows.blocks.settings import BlockSettings, LongText, Prompt
from ..flows.blocks.step import Step
from ..flows.engine.pending import Question
from ..nodes.asking import ModelAlias, ask
from ..nodes.prompting import filled, variable_pins
from .flow import Flow
from .results import Event, Run, RunError
from .runners import AsyncRunner, Runner

__all__ = [
    "AsyncRunner",
    "Block",
    "BlockSettings",
    "Card",
    "DataPin",
    "Event",
    "EventPin",
    "Example",
    "Flow",
    "LongText",
    "ModelAlias",
    "Need",
    "Outcome",
    "Pins",
    "Prompt",
    "Question",
    "Run",
    "RunError",
    "Runner",
    "Step",
    "Taught",
    "UnsureError",
    "UserError",
    "ask",
    "events",
    "filled",
    "variable_pins",
]
