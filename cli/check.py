import os

import typer

from ..common.text import counted
from ..flows.checking.check import Problem
from ..flows.checking.check import check as find_problems
from ..runtime.flow_files import open_flow
from ..runtime.needs import needs_of, unmet_needs
from .options import AsJson, FlowArgument
from .session import session
from .terminal import say, say_json


def check(flow: FlowArgument, as_json: AsJson = False) -> None:
    """List every problem of a flow, and what it needs that this machine lacks. Exits with 2 if any is an error."""
    document = (file := open_flow(flow)).flow
    with session() as terminal:
        workspace = terminal.workspace
        problems = find_problems(document, workspace.registry)
        unmet = unmet_needs(
            workspace, needs_of(document, workspace.registry), workspace.user(), os.path.abspath(file.path)
        )
    # A missing plugin is among the errors already.
    problems += [Problem("warning", str(missing)) for missing in unmet if missing.need.kind != "plugin"]
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        say_json([problem.to_json() for problem in problems])
    else:
        for problem in problems:
            say(f"{problem.severity}: {problem}")
        totals = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}."
        say(totals if problems else "No problems.")
    raise typer.Exit(2 if errors else 0)
