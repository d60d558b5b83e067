import asyncio
import sys

import typer

from ..lab.batch import Batch
from ..lab.feed import read_for
from ..lab.rows import RowOptions
from ..runtime.flow_files import open_flow
from ..runtime.time_travel import Unsure
from ..services.models.chat import Progress
from .doubts import decided_at_terminal, decided_by_flags
from .options import (
    ActAgain,
    AllowHosts,
    AllowPublic,
    AssumeDone,
    Attached,
    Concurrency,
    DatasetArgument,
    FlowArgument,
    Force,
    MessageColumn,
    Model,
    NamedEncodings,
    Output,
    Restart,
    Scheduler,
    User,
    encodings_of,
)
from .row_progress import row_progress
from .session import exit_status, session, until_signal
from .terminal import report, warn


def batch(
    flow: FlowArgument,
    dataset: DatasetArgument,
    output: Output,
    force: Force = False,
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
) -> None:
    """Run a flow once for each row. Started again, it runs only the rows that are new, changed or not yet done."""
    file, encodings = open_flow(flow), encodings_of(encoding, dataset, *attached or ())
    decided = decided_by_flags(again, done)

    async def on_repeat(doubt: str) -> Unsure | None:
        if decided:
            return decided
        terminal.progress(Progress(""))
        if sys.stdin.isatty():
            return await asyncio.to_thread(decided_at_terminal, f"{doubt}\nYour answer holds for every such row.")
        report("An action may repeat an earlier one. Add --act-again to send all such, or --assume-done to skip them.")
        return None

    with session(model, hosts, public, here=not scheduler) as terminal:
        workspace = terminal.workspace
        document = workspace.flow_of(file)
        table = read_for(dataset, document, workspace.registry, message_column, encodings=encodings)
        files = workspace.journal.files.attach(attached or (), encodings)
        cluster = terminal.cluster(scheduler)
        options = RowOptions(user, message_column, concurrency, files, restart, cluster, on_repeat=on_repeat)
        work = Batch(workspace, document, table, output, options, force=force)
        warn(table.notices)
        terminal.warn_of_problems(document)
        with row_progress(work.total, work.resumed, terminal.progress) as advance:
            terminal.wait(until_signal(work.run(advance), work.stop))
    report(work.report())
    raise typer.Exit(exit_status(work.status))
