import sys
from typing import Annotated

import typer

from ..common.errors import UserError
from ..runtime import time_travel
from ..runtime.time_travel import Unsure, UnsureActionsError, changed_source
from .options import ActAgain, AllowHosts, AllowPublic, AsJson, AssumeDone, FlowFolder, MaxSteps, Model, Trace, pairs
from .session import exit_status, session
from .terminal import report
from .uncertain_actions import decided_at_terminal, decided_by_flags


def resume(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, the start of one, or 'last'.")],
    answers: Annotated[
        list[str] | None, typer.Option("--answer", metavar="BLOCK=TEXT", help="For a block that waits for one.")
    ] = None,
    again: ActAgain = False,
    done: AssumeDone = False,
    as_recorded: Annotated[
        bool, typer.Option("--as-recorded", help="Answer though the flow's file has changed since the question.")
    ] = False,
    model: Model = None,
    max_steps: MaxSteps = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
    trace: Trace = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a run that is waiting, or was stopped, failed or killed. Nothing that was recorded is done again."""
    unsure, given = decided_by_flags(again, done), pairs(answers, "--answer")
    with session(model, hosts, public, folder) as terminal:
        record = terminal.workspace.journal.load(run)
        if record.status == "waiting" and not as_recorded and (file := changed_source(terminal.workspace, record)):
            _confirm_old_flow(f"{file} has changed since run {record.id[:8]} began. The run goes on with the old flow.")
        while True:
            try:
                engine = terminal.wait(
                    time_travel.resume(terminal.workspace, record, answers=given, max_steps=max_steps, unsure=unsure)
                )
                break
            except UnsureActionsError as error:
                unsure = _decision(error)
        record = terminal.perform(engine, as_json=as_json, trace=trace)
    raise typer.Exit(exit_status(record.status))


def _confirm_old_flow(notice: str) -> None:
    if not sys.stdin.isatty():
        raise UserError(f"{notice} Nothing was done. To go on all the same, add --as-recorded.")
    report(f"{notice} Go on? [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("The run is left as it was.")


def _decision(error: UnsureActionsError) -> Unsure:
    if not sys.stdin.isatty():
        raise UserError(f"{error}\nFind out, and resume with --act-again or --assume-done.") from error
    if (answer := decided_at_terminal(str(error))) is None:
        raise UserError("The run is left as it was.")
    return answer
