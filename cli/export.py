from typing import Annotated

import typer

from ..lab.cases.sidecar_files import SidecarFiles
from ..runtime.flow_files import export_flow, is_example, open_flow
from .options import FlowArgument, Force, Output, require_free
from .session import installed_blocks
from .terminal import report


def export(
    flow: FlowArgument,
    output: Output,
    with_cases: Annotated[bool, typer.Option("--with-cases", help="Copy its cases and their recordings too.")] = False,
    force: Force = False,
) -> None:
    """Write a copy of a flow or an example as JSON, with keys and passwords left out."""
    require_free(output, force)
    file = open_flow(flow)
    for notice in export_flow(file.flow, installed_blocks(), output):
        report(f"warning: {notice}")
    # A user's own cases may hold what their customers wrote, so they go only when that is asked for.
    files = SidecarFiles(file.path)
    if not (with_cases or is_example(file)):
        if files.cases.is_file():
            report("Its cases were left behind. --with-cases takes them along.")
    elif copied := files.copy_beside(output):
        report(f"Its cases came with it: {', '.join(path.name for path in copied)}.")
    elif with_cases:
        report("No cases were copied, as it has none, or there are some beside the copy already.")
