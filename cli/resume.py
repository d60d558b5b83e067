import sys
from typing import Annotated

import typer

from ..common.errors import UserError
from ..runtime import time_travel
from ..runtime.time_travel import Unsure, UnsureActionsError
from .options import AllowHosts, AllowPublic, AsJson, MaxSteps, Model, Trace, pairs
from .session import exit_status, session
from .terminal import report


def resume(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, the start of one, or 'last'.")],
    answers: Annotated[
        list[str] | None, typer.Option("--answer", metavar="BLOCK=TEXT", help="For a block that waits for one.")
    ] = None,
    again: Annotated[bool, typer.Option("--act-again", help="Repeat an action that may have happened.")] = False,
    done: Annotated[bool, typer.Option("--assume-done", help="Take such an action as done.")] = False,
    model: Model = None,
    max_steps: MaxSteps = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    trace: Trace = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a run that is waiting, or was stopped, failed or killed. Nothing that was recorded is done again."""
    if again and done:
        raise UserError("Give --act-again or --assume-done, not both.")
    unsure: Unsure | None = "again" if again else "done" if done else None
    with session(model, hosts, public) as terminal:
        while True:
            try:
                engine = terminal.wait(
                    time_travel.resume(
                        terminal.workspace, run, answers=pairs(answers, "--answer"), max_steps=max_steps, unsure=unsure
                    )
                )
                break
            except UnsureActionsError as error:
                unsure = _decision(error)
        record = terminal.perform(engine, as_json=as_json, trace=trace)
    raise typer.Exit(exit_status(record))


def _decision(error: UnsureActionsError) -> Unsure:
    if not sys.stdin.isatty():
        raise UserError(f"{error}\nFind out, and resume with --act-again or --assume-done.") from error
    report(f"{error}\nType 'again' to act again, 'done' to take it as done, or nothing to leave it: ", end="")
    answer = sys.stdin.readline().strip().lower()
    if answer not in ("again", "done"):
        raise UserError("The run is left as it was.")
    return answer
