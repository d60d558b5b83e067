from typing import Annotated

import typer

from ..runtime import time_travel
from .options import AsJson, MaxSteps, Model, Trace, pairs
from .session import exit_status, session


def resume(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, the start of one, or 'last'.")],
    answers: Annotated[
        list[str] | None, typer.Option("--answer", metavar="BLOCK=TEXT", help="For a block that waits for one.")
    ] = None,
    model: Model = None,
    max_steps: MaxSteps = None,
    trace: Trace = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a run that was stopped, failed or killed. Nothing that was recorded is done again."""
    with session(model) as terminal:
        engine = terminal.wait(
            time_travel.resume(terminal.workspace, run, answers=pairs(answers, "--answer"), max_steps=max_steps)
        )
        record = terminal.perform(engine, as_json=as_json, trace=trace)
    raise typer.Exit(exit_status(record))
