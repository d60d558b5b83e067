"""What a plugin needs to define a block. These names are kept for good; all other modules are internal."""

from ..common.errors import UserError
from ..flows.block import Block, BlockSettings, LongText, Prompt
from ..flows.engine.step import Step
from ..flows.pins import DataPin, EventPin, Pins, events

__all__ = ["Block", "BlockSettings", "DataPin", "EventPin", "LongText", "Pins", "Prompt", "Step", "UserError", "events"]
