import typer

from ..common.text import counted
from ..flows.document.check import check as find_problems
from ..runtime.flow_files import open_flow
from .options import AsJson, FlowArgument
from .session import installed_blocks
from .terminal import say, say_json


def check(flow: FlowArgument, as_json: AsJson = False) -> None:
    """List every problem of a flow, without running it. Exits with 2 if any is an error."""
    registry = installed_blocks()
    problems = find_problems(open_flow(flow).flow, registry)
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        say_json([{"severity": p.severity, "block": p.block, "pin": p.pin, "message": p.message} for p in problems])
    else:
        for problem in problems:
            say(f"{problem.severity}: {problem}")
        totals = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}."
        say(totals if problems else "No problems.")
    raise typer.Exit(2 if errors else 0)
