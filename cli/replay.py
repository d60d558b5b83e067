from typing import Annotated

import typer

from ..runtime import time_travel
from ..runtime.flow_files import open_flow
from .options import AsJson, RunArgument, Trace
from .session import exit_status, session


def replay(
    run: RunArgument,
    flow: Annotated[
        str | None, typer.Option("--flow", metavar="FILE", help="See whether this flow still gives the run.")
    ] = None,
    trace: Trace = False,
    as_json: AsJson = False,
) -> None:
    """Play a run again from its record, with no model. It fails at the first step that differs."""
    document = open_flow(flow).flow if flow else None
    with session() as terminal:
        recorded = time_travel.load_run(terminal.workspace, run)
        record = terminal.perform(
            time_travel.replay(terminal.workspace, recorded, document), as_json=as_json, trace=trace
        )
    raise typer.Exit(exit_status(record.status))
