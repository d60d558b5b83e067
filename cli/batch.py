import asyncio
import shlex
import sys
from dataclasses import replace
from typing import Annotated, get_args

import typer

from ..common.errors import UserError, suggest
from ..common.text import counted
from ..flows.checking.check import require_runnable
from ..lab.table.batch import Batch, counts_text, estimate_text
from ..lab.table.export import export
from ..lab.table.results import UNFINISHED, Results, Status
from ..lab.table.source import read_source
from ..runtime.flow_files import open_flow
from ..runtime.time_travel import Unsure
from ..services.models.chat import Progress
from .options import (
    ActAgain,
    AllowHosts,
    AllowPublic,
    AssumeDone,
    Attached,
    Concurrency,
    FlowArgument,
    FlowFolder,
    Force,
    Inputs,
    MessageColumn,
    Model,
    NamedEncodings,
    Output,
    Restart,
    Scheduler,
    User,
)
from .row_progress import row_progress
from .session import exit_status, session, until_signal
from .table_options import Columns, SharedMessage, SourceArgument, TableOptions, require_output
from .terminal import report, warn
from .uncertain_actions import decided_at_terminal, decided_by_flags

Several = list[str] | None


def batch(
    flow: FlowArgument,
    source: SourceArgument,
    output: Output,
    force: Force = False,
    first: Annotated[
        int | None, typer.Option("--try", min=1, metavar="N", help="Run only N rows, and estimate the rest.")
    ] = None,
    rows: Annotated[
        Several, typer.Option("--row", metavar="ROW", help="Run only this row: a file or a number.")
    ] = None,
    only: Annotated[Several, typer.Option(metavar="STATUS", help="Run only the new, failed or stale rows.")] = None,
    columns: Columns = None,
    message: SharedMessage = "",
    inputs: Inputs = None,
    message_column: MessageColumn = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
    restart: Restart = False,
    again: ActAgain = False,
    done: AssumeDone = False,
    attached: Attached = None,
    encoding: NamedEncodings = None,
    user: User = None,
    model: Model = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
) -> None:
    """Run a flow once for each row or file. Started again, it runs only those that are new, changed or not yet done."""
    file, decided = open_flow(flow), decided_by_flags(again, done)

    async def on_repeat(doubt: str) -> Unsure | None:
        if decided:
            return decided
        terminal.progress(Progress(""))
        if sys.stdin.isatty():
            return await asyncio.to_thread(decided_at_terminal, f"{doubt}\nYour answer holds for every such row.")
        report("An action may repeat an earlier one. Add --act-again to send all such, or --assume-done to skip them.")
        return None

    with session(model, hosts, public, folder, here=not scheduler) as terminal:
        workspace = terminal.workspace
        require_runnable(document := workspace.flow_of(file), workspace.registry)
        given = TableOptions(columns, message, inputs, message_column, attached, encoding, user)
        reading, options = given.applied(terminal, document, source, output)
        require_output(terminal, output, source, force)
        found = terminal.wait(read_source(workspace, document, source, reading))
        cluster = terminal.cluster(scheduler)
        options = replace(options, concurrency=concurrency, restart=restart, cluster=cluster, on_repeat=on_repeat)
        results = Results(workspace, document, found, options, columns or ())
        work = Batch(results, _chosen(results, first, rows, only))
        warn(found.dataset.notices)
        terminal.warn_of_problems(document)
        with row_progress(work.total, work.resumed, terminal.progress) as advance:
            terminal.wait(until_signal(work.run(lambda _: advance()), work.stop))
        if work.status != "stopped":
            if kept := terminal.wait(export(results, output, force=force)):
                warn([f"{output} was changed meanwhile. That version is kept as {kept.name}."])
            report(f"Wrote {counted(len(results.rows), 'row')} to {output}: {counts_text(results)}.")
        for line in filter(None, [*work.report(), "" if work.status == "stopped" else estimate_text(results)]):
            report(line)
        if work.status != "stopped" and results.having(["waiting"]):
            command = shlex.join(["promptblocks", "table", "review", flow, str(source)])
            report(f"To answer the waiting rows, run `{command}`, or resume their runs. Then start the batch again.")
    raise typer.Exit(exit_status(work.status))


def _chosen(results: Results, first: int | None, rows: Several, only: Several) -> list[int] | None:
    if not (first or rows or only):
        return None
    for status in (status for status in only or () if status not in get_args(Status)):
        raise UserError(f"There is no status '{status}'.{suggest(status, get_args(Status))}")
    chosen = list(dict.fromkeys(map(results.index_of, rows))) if rows else list(range(len(results.rows)))
    wanted = only or (UNFINISHED if first and not results.options.restart else get_args(Status))
    return [index for index in chosen if results.rows[index].status in wanted][:first]
