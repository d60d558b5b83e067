from pathlib import Path
from typing import Annotated

import typer

from ..flows.journal.run_file import export_run
from ..runtime.run_json import run_json
from ..runtime.run_text import run_lines
from ..runtime.time_travel import load_run
from .options import AsJson, Force, RunArgument, require_free
from .session import session
from .terminal import say, say_json


def show(
    run: RunArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Export the run with its flow instead.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Show one run: each step's inputs, prompts, replies, outputs and events."""
    with session() as terminal:
        record = load_run(terminal.workspace, run)
    if output:
        require_free(output, force)
        export_run(record, terminal.workspace.registry, output)
    elif as_json:
        say_json(run_json(record))
    else:
        say("\n".join(run_lines(record)))
