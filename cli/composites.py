"""Packing, unpacking and replacing blocks, and the personal library."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.files import parse_json
from ..common.text import one_line
from ..flows import grouping
from ..flows.document import BlockSpec, Flow
from ..flows.file import FlowFile
from ..flows.own_types import edited_at
from ..flows.replacing import replace_block
from ..runtime.block_library import BlockLibrary
from ..runtime.library import is_example, open_flow
from ..settings import folders
from .options import AsJson, FlowArgument, Force, require_free
from .session import installed_blocks
from .terminal import report, say, say_json, say_table

commands = typer.Typer(help="Your own blocks, kept for use in any flow.", no_args_is_help=True)
Block = Annotated[str, typer.Argument(metavar="BLOCK", help="Its name, or a path such as review/ask.")]
TypeName = Annotated[str, typer.Argument(metavar="NAME")]
Elsewhere = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to FLOW.")]


def pack(
    flow: FlowArgument,
    blocks: Annotated[list[str], typer.Argument(metavar="BLOCK...", help="Names, or paths into one composite.")],
    name: Annotated[str, typer.Option("--name", metavar="TYPE", help="The new type's name.")],
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Make one composite block of several."""
    file, registry = open_flow(flow), installed_blocks()
    if len({path.rpartition("/")[0] for path in blocks}) > 1:
        raise UserError("The blocks must all lie in the same flow or composite.")
    keys = [path.rpartition("/")[2] for path in blocks]
    _write(
        file,
        edited_at(file.flow, blocks[0], lambda home, _: grouping.pack(home, registry, keys, name)[0]),
        output,
        force,
    )


def unpack(flow: FlowArgument, block: Block, output: Elsewhere = None, force: Force = False) -> None:
    """Put a composite's blocks in its place."""
    file, registry = open_flow(flow), installed_blocks()
    warning = grouping.unpacking_warning(file.flow, registry, block)
    _write(file, grouping.unpack(file.flow, registry, block)[0], output, force)
    if warning:
        report(f"warning: {warning}")


def replace(
    flow: FlowArgument,
    block: Block,
    kind: Annotated[str, typer.Argument(metavar="TYPE", help="An installed type, or one of the flow's own.")],
    settings: Annotated[str, typer.Option(metavar="JSON", help="The new block's settings.")] = "{}",
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Put another block in a block's place, and keep its wires."""
    file, registry, notices = open_flow(flow), installed_blocks(), []
    if not isinstance(given := parse_json(settings, "--settings"), dict):
        raise UserError('--settings takes a JSON object, such as {"text": "Hello"}.')

    def edit(home: Flow, name: str) -> Flow:
        home, notices[:] = replace_block(home, registry, name, BlockSpec(type=kind, settings=given))
        notices.extend(registry.build(home, name).faults)
        return home

    _write(file, edited_at(file.flow, block, edit), output, force)
    for notice in notices:
        report(f"note: {notice}")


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
    _write(file, edited, output, force)
    say(block)


@commands.command()
def remove(name: TypeName) -> None:
    """Delete an entry. Flows that use it keep their own copy."""
    _library().remove(name)


def _library() -> BlockLibrary:
    return BlockLibrary(folders.home(), installed_blocks())


def _write(file: FlowFile, flow: Flow, output: Path | None, force: bool) -> None:
    if output:
        require_free(output, force)
        FlowFile.create(output, flow)
    elif is_example(file):
        raise UserError("An example cannot be changed. Name a file to write with -o.")
    else:
        file.save(flow)
