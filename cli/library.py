"""Defines the commands for the user's library of blocks."""

from typing import Annotated

import typer

from ..common.text import one_line
from ..runtime.block_library import BlockLibrary
from ..runtime.flow_files import open_flow
from ..services.settings import folders
from .editing import Block, Elsewhere, write_edited
from .options import AsJson, FlowArgument, Force
from .session import installed_blocks
from .terminal import report, say, say_json, say_table

commands = typer.Typer(help="Your own blocks, kept for use in any flow.", no_args_is_help=True)
TypeName = Annotated[str, typer.Argument(metavar="NAME")]


@commands.command("list")
def list_entries(as_json: AsJson = False) -> None:
    """List the library."""
    library = _library()
    entries = [(name, file.flow.types[name], file.path) for name, file in library.entries().items()]
    for fault in library.unreadable:
        report(f"warning: {fault}")
    if as_json:
        say_json(
            [{"name": n, "base": own.base, "description": own.description, "file": str(p)} for n, own, p in entries]
        )
    elif entries:
        say_table([[name, own.base or "composite", one_line(own.description)] for name, own, _ in entries])
    else:
        report("The library is empty. `promptblocks library keep FLOW BLOCK` adds to it.")


@commands.command()
def keep(
    flow: FlowArgument,
    block: Block,
    name: Annotated[str | None, typer.Option("--name", metavar="TYPE", help="If not its type's name.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an entry of that name.")] = False,
) -> None:
    """Keep a composite, or any block with its settings, in the library."""
    for notice in _library().keep(open_flow(flow).flow, block, name, replace=force):
        report(f"warning: {notice}")


@commands.command()
def use(name: TypeName, flow: FlowArgument, output: Elsewhere = None, force: Force = False) -> None:
    """Add a block from the library to a flow, and print the block's name."""
    file = open_flow(flow)
    below = max((y + 260 for _, y in file.flow.layout.values()), default=0)
    edited, block = _library().add_to(file.flow, name, (0, below))
    write_edited(file, edited, output, force)
    say(block)


@commands.command()
def remove(name: TypeName) -> None:
    """Delete an entry. Flows that use it keep their own copy."""
    _library().remove(name)


def _library() -> BlockLibrary:
    return BlockLibrary(folders.home(), installed_blocks())
