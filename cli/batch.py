import typer

from ..lab.batch import Batch
from ..lab.feed import read_for
from ..lab.rows import RowOptions
from ..runtime.flow_files import open_flow
from .options import (
    AllowHosts,
    AllowPublic,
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
from .session import EXIT_RUN_FAILED, session, until_signal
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
    attached: Attached = None,
    encoding: NamedEncodings = None,
    user: User = None,
    model: Model = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
) -> None:
    """Run a flow once for each row. Started again, it goes on where it was, and tries the rows that failed."""
    document, encodings = open_flow(flow).named(), encodings_of(encoding, dataset, *attached or ())
    with session(model, hosts, public, here=not scheduler) as terminal:
        workspace = terminal.workspace
        table = read_for(dataset, document, workspace.registry, message_column, encodings=encodings)
        files = workspace.journal.files.attach(attached or (), encodings)
        options = RowOptions(user, message_column, concurrency, files, restart, terminal.cluster(scheduler))
        work = Batch(workspace, document, table, output, options, force=force)
        warn(table.notices)
        terminal.warn_of_problems(document)
        with row_progress(work.total, work.resumed, terminal.progress) as advance:
            terminal.wait(until_signal(work.run(advance), work.stop))
    report(work.report())
    raise typer.Exit(0 if work.succeeded else EXIT_RUN_FAILED)
