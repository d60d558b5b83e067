from typing import Annotated

import typer

from ..flows.document.paths import without_indexes
from ..runtime import time_travel
from ..runtime.changes import Changes, assigning
from ..runtime.flow_files import open_flow
from ..runtime.run_text import step_lines
from .debugger import TerminalDebugger
from .options import (
    AllowHosts,
    AllowPublic,
    AsJson,
    BreakOnError,
    Breaks,
    FlowFolder,
    MaxSteps,
    Model,
    RunArgument,
    Stepping,
    Trace,
    pairs,
)
from .session import exit_status, session
from .terminal import report, say


def fork(
    run: RunArgument,
    step: Annotated[int, typer.Option("--step", metavar="N", help="The first step to run again.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="BLOCK.PIN=VALUE", help="Change an input, or a setting such as prompt or model."),
    ] = None,
    reply: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Use this in place of the model's reply at step N.")
    ] = None,
    flow: Annotated[str | None, typer.Option("--flow", metavar="FILE", help="Go on with this flow.")] = None,
    alone: Annotated[bool, typer.Option("--alone", help="Try only step N's block, on its recorded inputs.")] = False,
    all_items: Annotated[
        bool, typer.Option("--all-items", help="Begin where the list that step N lies in began, to change every item.")
    ] = False,
    afresh: Annotated[bool, typer.Option("--afresh", help="Reuse no later reply, answer or action.")] = False,
    model: Model = None,
    max_steps: MaxSteps = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
    trace: Trace = False,
    breaks: Breaks = None,
    pause: Stepping = False,
    break_on_error: BreakOnError = False,
    as_json: AsJson = False,
) -> None:
    """Start a new run from step N of another. Earlier steps come from the journal."""
    with session(model, hosts, public, folder) as terminal:
        workspace = terminal.workspace
        recorded = time_travel.load_run(workspace, run)
        document = open_flow(flow).named() if flow else recorded.start.flow
        changes = Changes(document, reply=reply, max_steps=max_steps, afresh=afresh)
        step = time_travel.step_for_all_items(recorded, step) if all_items else step
        for target, text in pairs(assignments, "--set").items():
            changes = assigning(workspace, recorded, step, changes, target, text)
        debugger = TerminalDebugger(document, workspace.registry, breaks, pause, break_on_error)
        if alone:
            engine = time_travel.try_block(workspace, recorded, step, changes)
        else:
            engine = debugger.attached(
                terminal.wait(time_travel.fork(workspace, recorded, step, changes, gate=debugger.gate))
            )
        record = terminal.perform(engine, as_json=as_json, trace=trace)
        live = [s.block for s in record.steps if s.end and s.end.source == "live"]
        ran = {*live, *map(without_indexes, live)}
        for block in {target.partition(".")[0] for target in pairs(assignments, "--set")} - ran:
            report(f"warning: '{block}' did not run in this fork, so setting it changed nothing.")
        if alone and record.steps and not as_json:
            say("\n".join(step_lines(record.steps[0])))
    raise typer.Exit(exit_status(record.status))
