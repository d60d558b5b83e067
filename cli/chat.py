import sys
from collections.abc import Iterator

import typer

from ..flows.check import require_runnable
from ..flows.network import typed_inputs
from ..runtime.library import open_flow
from .options import (
    AllowHosts,
    AllowPublic,
    AsJson,
    Attached,
    FlowArgument,
    Inputs,
    MaxSteps,
    Model,
    Trace,
    User,
    pairs,
)
from .session import exit_status, session
from .terminal import report


def chat(
    flow: FlowArgument,
    inputs: Inputs = None,
    attached: Attached = None,
    user: User = None,
    model: Model = None,
    max_steps: MaxSteps = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    trace: Trace = False,
    as_json: AsJson = False,
) -> None:
    """Run a flow for each line typed or piped, as one conversation. Attached files go with the first."""
    document = open_flow(flow).named()
    status = 0
    with session(model, hosts, public) as terminal:
        workspace = terminal.workspace
        require_runnable(document, workspace.registry)
        terminal.warn_of_problems(document)
        values = typed_inputs(document, workspace.registry, pairs(inputs, "--input"))
        conversation = workspace.conversation(user)
        files = workspace.journal.files.attach(attached or ())
        if sys.stdin.isatty():
            report(f"{document.opening_statement or document.name} (Ctrl+D ends the chat.)")
        for line in (lines := _lines()):
            request, files = conversation.request(line, values, max_steps=max_steps, files=files), []
            engine = workspace.prepare(document, request)
            record = terminal.perform(engine, as_json=as_json, trace=trace, one_line=True, answers=lines)
            status = max(status, exit_status(record))
            if record.end and record.status == "done":
                conversation.note(request, record.end.output, terminal.variables)
            elif record.status == "stopped" and not sys.stdin.isatty():
                break
    raise typer.Exit(status)


def _lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            report("> ", end="")
        line = sys.stdin.readline()
        if not line:
            return
        if line.strip():
            yield line.rstrip("\r\n")
