import asyncio
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.checking.check import require_runnable
from ..lab.table.results import require_pins
from ..lab.watching.schedule import Schedule, zone_named
from ..lab.watching.state import WatchLimits, watcher_states
from ..lab.watching.watcher import Watch, Watcher
from ..runtime.flow_files import open_flow
from ..services.models.chat import Progress
from ..services.settings import folders
from .options import (
    ActAgain,
    AllowHosts,
    AllowPublic,
    AsJson,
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
    User,
)
from .session import EXIT_RUN_FAILED, Session, session, until_signal
from .table_options import Columns, SharedMessage, TableOptions, require_output
from .terminal import report, say, say_json
from .uncertain_actions import decided_by_flags


def watch(
    flow: FlowArgument,
    source: Annotated[Path | None, typer.Argument(metavar="[SOURCE]", help="A folder or a dataset.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Keep the table here.")] = None,
    cron: Annotated[
        str | None, typer.Option("--schedule", metavar="CRON", help="Run at these times, such as '0 7 * * 1-5'.")
    ] = None,
    zone_name: Annotated[
        str | None, typer.Option("--zone", metavar="NAME", help="Such as Europe/Berlin. The default is this machine's.")
    ] = None,
    calls: Annotated[
        int, typer.Option("--daily-calls", min=0, metavar="N", help="Model calls a day.")
    ] = WatchLimits.calls,
    cost: Annotated[
        float, typer.Option("--daily-cost", min=0, metavar="USD", help="Dollars a day.")
    ] = WatchLimits.cost,
    failures: Annotated[
        int, typer.Option("--max-failures", min=1, metavar="N", help="Stop after this many in a row.")
    ] = WatchLimits.failures,
    force: Force = False,
    columns: Columns = None,
    message: SharedMessage = "",
    inputs: Inputs = None,
    message_column: MessageColumn = None,
    concurrency: Concurrency = None,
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
    """Stay, and run what is new or changed: as it comes, or on a schedule. With no source, run the flow on one."""
    file, zone, decided = open_flow(flow), zone_named(zone_name), decided_by_flags(again, done)
    if source is None and cron is None:
        raise UserError("Give a folder or a dataset to watch, or a --schedule, or both.")
    schedule = None if cron is None else Schedule(cron, zone)
    with session(model, hosts, public, folder) as terminal:
        workspace = terminal.workspace
        require_runnable(document := workspace.flow_of(file), workspace.registry)
        require_pins(workspace, document, columns or ())
        given = TableOptions(columns, message, inputs, message_column, attached, encoding, user)
        reading, options = given.applied(terminal, document, source, output)
        if output:
            require_output(terminal, output, source, force)
            if source and output.exists() and output.samefile(source):
                raise UserError(f"{output} is what is watched, so it cannot hold the results too.")
        options = replace(options, concurrency=concurrency, on_repeat=lambda _: asyncio.sleep(0, decided))
        limits = WatchLimits(calls, cost, failures)
        watched = Watch(zone, source and source.absolute(), output, schedule, reading, columns or (), limits)
        terminal.warn_of_problems(document)
        watcher = Watcher(workspace, lambda: document, watched, options, report)
        was_asked = terminal.wait(until_signal(_shown(watcher, terminal), watcher.stop))
    raise typer.Exit(0 if was_asked else EXIT_RUN_FAILED)


async def _shown(watcher: Watcher, terminal: Session) -> bool:
    running = asyncio.ensure_future(watcher.run())
    try:
        while not (await asyncio.wait([running], timeout=1))[0]:
            if sys.stderr.isatty():
                terminal.progress(Progress(watcher.state.summary))
        return running.result()
    finally:
        terminal.progress(Progress(""))


def watchers(as_json: AsJson = False) -> None:
    """List what is or was being watched, each with its last good check. Exits with 1 if one is in trouble."""
    found = watcher_states(folders.home())
    if as_json:
        say_json([state.model_dump(exclude={"times"}) | {"running": is_running} for state, is_running in found])
    for state, is_running in () if as_json else found:
        told = state.summary if is_running else f"Not running. {state.check_text}."
        say(f"{state.title}: {told} {state.trouble}".strip())
    if not found:
        report("Nothing has been watched.")
    raise typer.Exit(EXIT_RUN_FAILED if any(state.trouble for state, _ in found) else 0)
