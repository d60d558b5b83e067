"""Load, build and run flows, and define blocks. These names are kept for good; all other modules are internal."""

from ..common.errors import UserError
from ..flows.block import Block, BlockSettings, LongText, Prompt
from ..flows.card import Card
from ..flows.engine.step import Step
from ..flows.pending import Question
from ..flows.pins import DataPin, EventPin, Pins, events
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
    "Flow",
    "LongText",
    "Pins",
    "Prompt",
    "Question",
    "Run",
    "RunError",
    "Runner",
    "Step",
    "UserError",
    "events",
]
