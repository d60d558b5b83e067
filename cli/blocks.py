from ..flows.document.file import flow_schema
from ..flows.document.reference import block_reference
from .session import installed_blocks
from .terminal import say, say_json


def blocks() -> None:
    """Print the reference of every installed block type, as Markdown."""
    say(block_reference(installed_blocks()), end="")


def schema() -> None:
    """Print the JSON Schema of flow files."""
    say_json(flow_schema())
