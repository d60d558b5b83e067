"""Defines the commands that edit a flow file: patch, pack, unpack, replace and equip."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.files import parse_json, read_bytes
from ..flows.document.file import MAX_FILE_BYTES, FlowFile
from ..flows.document.flow import BlockSpec, Flow
from ..flows.document.own_types import edited_at
from ..flows.editing import agent_tools, grouping, looping
from ..flows.editing.replacing import replace_block
from ..runtime.flow_files import is_example, open_flow
from .options import AsJson, FlowArgument, Force, require_free
from .session import installed_blocks
from .terminal import report, say, say_json

Block = Annotated[str, typer.Argument(metavar="BLOCK", help="Its name, or a path such as review/ask.")]
Elsewhere = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to FLOW.")]


def patch(
    flow: FlowArgument,
    edits: Annotated[
        str, typer.Argument(metavar="EDITS", help="A file with a JSON list of edits; - reads standard input.")
    ],
    output: Elsewhere = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Apply a list of edits, all or none. It prints what changed, the new pins and the flow's problems."""
    from ..runtime.patching import patch_flow

    file = open_flow(flow)
    if edits.lstrip().startswith("[") and not os.path.exists(edits):
        given = parse_json(edits, "EDITS")
    else:
        content = sys.stdin.read() if edits == "-" else read_bytes(Path(edits), MAX_FILE_BYTES)
        given = parse_json(content, "Standard input" if edits == "-" else edits)
    result = patch_flow(file.flow, installed_blocks(), given)
    write_edited(file, result.flow, output, force)
    if as_json:
        say_json(result.to_json())
    else:
        say(str(result))


def pack(
    flow: FlowArgument,
    blocks: Annotated[list[str], typer.Argument(metavar="BLOCK...", help="Names, or paths into one composite.")],
    name: Annotated[str, typer.Option("--name", metavar="TYPE", help="The new type's name.")] = "",
    for_each: Annotated[
        bool, typer.Option("--for-each", help="Run them for each item of the list that they read.")
    ] = False,
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Make one composite block of several, or a loop of them."""
    file, registry = open_flow(flow), installed_blocks()
    if len({path.rpartition("/")[0] for path in blocks}) > 1:
        raise UserError("The blocks must all lie in the same flow or composite.")
    keys = [path.rpartition("/")[2] for path in blocks]
    if bool(name) == for_each:
        raise UserError("Give either --name or --for-each.")

    def packed(home: Flow, _: str) -> Flow:
        return (looping.wrap(home, registry, keys) if for_each else grouping.pack(home, registry, keys, name))[0]

    write_edited(file, edited_at(file.flow, blocks[0], packed), output, force)


def unpack(flow: FlowArgument, block: Block, output: Elsewhere = None, force: Force = False) -> None:
    """Put a composite's blocks in its place."""
    file, registry = open_flow(flow), installed_blocks()
    warning = grouping.unpacking_warning(file.flow, registry, block)
    write_edited(file, grouping.unpack(file.flow, registry, block)[0], output, force)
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

    write_edited(file, edited_at(file.flow, block, edit), output, force)
    for notice in notices:
        report(f"note: {notice}")


def equip(
    flow: FlowArgument,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A block that takes tools.")],
    block: Annotated[str, typer.Argument(metavar="BLOCK", help="A block beside it.")],
    approve: Annotated[bool, typer.Option("--approve", help="Ask the user before each call.")] = False,
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Make a block into a tool of an agent."""
    file, registry = open_flow(flow), installed_blocks()

    def edit(home: Flow, name: str) -> Flow:
        return agent_tools.equip(home, registry, name, block.rpartition("/")[2], approve=approve)

    write_edited(file, edited_at(file.flow, agent, edit), output, force)


def write_edited(file: FlowFile, flow: Flow, output: Path | None, force: bool) -> None:
    if output:
        require_free(output, force)
        FlowFile.create(output, flow, file)
    elif is_example(file):
        raise UserError("An example cannot be changed. Name a file to write with -o.")
    else:
        file.save(flow)
