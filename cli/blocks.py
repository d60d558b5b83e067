from typing import Annotated

import typer

from ..flows.document.file import flow_schema
from ..runtime.block_reference import block_json, block_lines, block_page, block_reference, block_type
from .options import AsJson
from .session import installed_blocks
from .terminal import say, say_json


def blocks(
    name: Annotated[str | None, typer.Argument(metavar="[TYPE]", help="Describe this one in full.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="Describe every one in full.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the installed block types, a line each, or describe one."""
    registry = installed_blocks()
    if name and as_json:
        say_json(block_json(registry, block_type(registry, name), whole=True))
    elif name:
        say(block_page(registry, block_type(registry, name)))
    elif as_json:
        say_json([block_json(registry, kind, whole=whole) for kind in registry.by_family()])
    else:
        say(block_reference(registry).rstrip("\n") if whole else "\n".join(block_lines(registry)))


def schema() -> None:
    """Print the JSON Schema of flow files."""
    say_json(flow_schema())
