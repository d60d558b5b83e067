import sys
from collections.abc import Iterator

import typer

from ..flows.checking.check import require_runnable
from ..flows.engine.network import typed_inputs
from ..flows.journal.files import attachable
from ..runtime.flow_files import open_flow
from ..runtime.turn import Turn, begin_turn
from .options import (
    AllowHosts,
    AllowPublic,
    AsJson,
    Attached,
    FlowArgument,
    FlowFolder,
    Inputs,
    MaxSteps,
    Model,
    NamedEncodings,
    Trace,
    User,
    encodings_of,
    pairs,
)
from .session import exit_status, session
from .terminal import report


def chat(
    flow: FlowArgument,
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
    as_json: AsJson = False,
) -> None:
    """Run a flow for each line typed or piped, as one conversation. Attached files go with the first."""
    file, encodings = open_flow(flow), encodings_of(encoding, *attached or ())
    statuses = set[int]()
    with session(model, hosts, public, folder) as terminal:
        workspace = terminal.workspace
        document = workspace.flow_of(file)
        require_runnable(document, workspace.registry)
        terminal.warn_of_problems(document)
        values = typed_inputs(document, workspace.registry, pairs(inputs, "--input"))
        conversation = workspace.conversation(user)
        files = attached or ()
        attachable(files)
        if sys.stdin.isatty():
            report(f"{document.opening_statement or document.name} (Ctrl+D ends the chat.)")
        for line in (lines := _lines()):
            turn = Turn(line, values, files, max_steps=max_steps, encodings=encodings)
            engine = begin_turn(workspace, document, conversation, turn)
            record = terminal.perform(
                engine, as_json=as_json, trace=trace, one_line=True, answers=lines, conversation=conversation
            )
            files = ()
            statuses.add(exit_status(record.status))
            if record.status == "stopped" and not sys.stdin.isatty():
                break
    raise typer.Exit(min(statuses - {0}, default=0))  # A failure takes precedence over an open question.


def _lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            report("> ", end="")
        line = sys.stdin.readline()
        if not line:
            return
        if line.strip():
            yield line.rstrip("\r\n")
