from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.registry import Registry
from ..runtime.library import export_flow, open_flow
from .options import FlowArgument
from .terminal import report


def export(
    flow: FlowArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it.")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it is there.")] = False,
) -> None:
    """Write a copy of a flow or an example as JSON, with keys and passwords left out."""
    if output.exists() and not force:
        raise UserError(f"{output} is already there. Add --force to replace it.")
    for notice in export_flow(open_flow(flow).flow, Registry.installed(), output):
        report(f"warning: {notice}")
