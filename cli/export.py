from pathlib import Path
from typing import Annotated

import typer

from ..flows.registry import Registry
from ..runtime.library import export_flow, open_flow
from .options import FlowArgument, Force, require_free
from .terminal import report


def export(
    flow: FlowArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it.")],
    force: Force = False,
) -> None:
    """Write a copy of a flow or an example as JSON, with keys and passwords left out."""
    require_free(output, force)
    for notice in export_flow(open_flow(flow).flow, Registry.installed(), output):
        report(f"warning: {notice}")
