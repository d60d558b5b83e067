from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted
from ..flows.checking.check import check
from ..flows.document.file import FlowFile
from ..importers.reading import import_file, placeholders_in
from ..importers.result import MissingTypesError
from .options import Force, Output, require_free
from .session import installed_blocks
from .terminal import report


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A Dify workflow (.yml), or a 4diac type or system.")],
    output: Output,
    network: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a system: Application, or Application/SubApp.")
    ] = None,
    types: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="A further folder to look for block types in.")
    ] = None,
    force: Force = False,
) -> None:
    """Turn another tool's file into a flow."""
    require_free(output, force)
    registry = installed_blocks()
    try:
        flow, notices = import_file(file, registry, network, types or ())
    except MissingTypesError as error:
        raise UserError(f"{error}\nIf the types are in another folder, name it with --types.") from error
    FlowFile.create(output, flow)
    for notice in notices:
        report(f"note: {notice}")
    left = placeholders_in(flow)
    for problem in check(flow, registry):
        if problem.severity == "error" and not any(line.startswith(f"{problem.block}: ") for line in left):
            report(f"warning: it cannot run yet. {problem}")
    report(f"Wrote {output}: {counted(len(flow.blocks), 'block')} and {counted(len(flow.types), 'type')}.")
    if left:
        heading = f"To run it, replace {counted(len(left), 'placeholder')}, in the editor or by `promptblocks replace`:"
        report("\n  ".join([heading, *left]))
