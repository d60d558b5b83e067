from ..runtime.flow_files import export_flow, open_flow
from .options import FlowArgument, Force, Output, require_free
from .session import installed_blocks
from .terminal import report


def export(
    flow: FlowArgument,
    output: Output,
    force: Force = False,
) -> None:
    """Write a copy of a flow or an example as JSON, with keys and passwords left out."""
    require_free(output, force)
    for notice in export_flow(open_flow(flow).flow, installed_blocks(), output):
        report(f"warning: {notice}")
