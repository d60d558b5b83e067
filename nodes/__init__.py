"""The built-in blocks. They register through the same entry point as a plugin's."""

from .chat.basic import Basic
from .chat.check import Check
from .chat.interface import InputMessage, OutMessage
from .chat.template import Template
from .events.counting import E_CTU
from .events.routing import E_MERGE, E_REND, E_SPLIT, E_SWITCH
from .memory.memory import Memory
from .memory.recall import Recall

BLOCKS = [
    InputMessage,
    OutMessage,
    Basic,
    Template,
    Check,
    Memory,
    Recall,
    E_SPLIT,
    E_MERGE,
    E_REND,
    E_SWITCH,
    E_CTU,
]
