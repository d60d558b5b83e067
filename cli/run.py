import sys
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.engine.network import typed_inputs
from ..runtime.flow_files import open_flow
from ..runtime.turn import Turn, begin_turn
from .debugger import TerminalDebugger
from .options import (
    AllowHosts,
    AllowPublic,
    AsJson,
    Attached,
    BreakOnError,
    Breaks,
    FlowArgument,
    FlowFolder,
    Inputs,
    MaxSteps,
    Model,
    NamedEncodings,
    Stepping,
    Trace,
    User,
    encodings_of,
    pairs,
)
from .session import exit_status, session


def run(
    flow: FlowArgument,
    message: Annotated[
        str | None,
        typer.Option("--message", "-m", metavar="TEXT", help="The message; - reads standard input."),
    ] = None,
    fire: Annotated[str | None, typer.Option(metavar="BLOCK.EVENT", help="Start at this event input instead.")] = None,
    inputs: Inputs = None,
    attached: Attached = None,
    encoding: NamedEncodings = None,
    user: User = None,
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
    """Run a flow once, and print its output."""
    file, encodings = open_flow(flow), encodings_of(encoding, *attached or ())
    if message is None and fire is None and not inputs and not attached:
        raise UserError("Give the flow a message with -m TEXT, or start it at an event with --fire BLOCK.EVENT.")
    text = sys.stdin.read().removesuffix("\n") if message == "-" else message or ""
    with session(model, hosts, public, folder) as terminal:
        workspace = terminal.workspace
        document = workspace.flow_of(file)
        values = typed_inputs(document, workspace.registry, pairs(inputs, "--input"))
        turn = Turn(text, values, attached or (), fire, max_steps, encodings)
        debugger = TerminalDebugger(document, workspace.registry, breaks, pause, break_on_error)
        engine = debugger.attached(
            begin_turn(workspace, document, workspace.conversation(user), turn, gate=debugger.gate)
        )
        terminal.warn_of_problems(document, fired=fire is not None)
        record = terminal.perform(engine, as_json=as_json, trace=trace)
    raise typer.Exit(exit_status(record.status))
