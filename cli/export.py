from ..lab.cases.companions import Companions
from ..runtime.flow_files import export_flow, is_example, open_flow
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
    file = open_flow(flow)
    for notice in export_flow(file.flow, installed_blocks(), output):
        report(f"warning: {notice}")
    # Only an example's: a user's own cases may hold what their customers wrote.
    if is_example(file) and (copied := Companions(file.path).copy_beside(output)):
        report(f"Its cases came with it: {', '.join(path.name for path in copied)}.")
