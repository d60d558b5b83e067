from datetime import datetime
from typing import Annotated

import typer

from ..common.text import one_line
from ..flows.engine.events import RunStatus
from ..flows.engine.feedback import Rating
from ..runtime.prices import cost_of, cost_text
from ..runtime.run_json import summary_json
from .options import AsJson
from .session import session
from .terminal import report, say_json, say_table


def runs(
    search: Annotated[
        str, typer.Option(metavar="WORDS", help="Words in the flow's name, message, output, error or comment.")
    ] = "",
    status: Annotated[RunStatus | None, typer.Option(help="Only runs with this status.")] = None,
    marked: Annotated[Rating | None, typer.Option(help="Only runs that their reader marked so.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the newest N.")] = None,
    rows: Annotated[
        bool | None, typer.Option(help="Only the rows of batches, evaluations and cases, or only the other runs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List recorded runs, newest first."""
    with session() as terminal:
        found = terminal.workspace.journal.runs(search=search, status=status, marked=marked, limit=limit, rows=rows)
    if as_json:
        say_json([summary_json(run) for run in found])
    elif not found:
        report("No runs found.")
    else:
        lines = [
            [
                *(
                    run.run[:8],
                    f"{datetime.fromtimestamp(run.started_at):%Y-%m-%d %H:%M}",
                    one_line(run.flow, 20),
                ),
                *(
                    run.status,
                    str(run.tokens),
                    cost_text(cost_of(run)),
                    one_line(run.message, 36),
                    one_line(str(run.error or run.output), 44),
                    one_line(str(run.feedback or ""), 200),
                ),
            ]
            for run in found
        ]
        feedback = "FEEDBACK" if any(run.feedback for run in found) else ""
        say_table([["RUN", "STARTED", "FLOW", "STATUS", "TOKENS", "COST", "MESSAGE", "OUTPUT", feedback], *lines])
