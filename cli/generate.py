from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.document.file import FlowFile
from ..lab.evaluating.applying import only_model_block, subject_at
from ..lab.optimising.generation import Generated, generator, with_generated
from ..runtime.flow_files import open_flow
from .options import AsJson, Force, Model, require_free
from .session import EXIT_RUN_FAILED, session
from .terminal import report, say, say_json


def generate(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What the prompt is for, in any language.")],
    no_variables: Annotated[bool, typer.Option("--no-variables", help="Write one with examples instead.")] = False,
    flow: Annotated[str | None, typer.Option("--flow", metavar="FLOW", help="Put it into a copy of this flow.")] = None,
    block: Annotated[str | None, typer.Option("--block", metavar="BLOCK", help="The block that gets it.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="For that copy.")] = None,
    force: Force = False,
    using: Annotated[str | None, typer.Option(metavar="FLOW", help="Your own version of the flow `generate`.")] = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Write a prompt from a description of its task."""
    if bool(flow) != bool(output) or (block and not flow):
        raise UserError("To put the prompt into a flow, give both --flow FLOW and -o FILE.")
    target, own = (open_flow(name).flow if name else None for name in (flow, using))
    with session(model) as terminal:
        workspace = terminal.workspace
        if target and output:
            require_free(output, force)
            subject_at(workspace, target, block := block or only_model_block(target, workspace.registry))
        result = Generated.of(terminal.quietly(generator(workspace, task, with_variables=not no_variables, flow=own)))
        if as_json:
            say_json(asdict(result))
        elif result.prompt:
            say(result.prompt)
        for title, text in (
            ("Variables", ", ".join(result.variables)),
            ("Opening statement", result.opening_statement),
        ):
            if text and not as_json:
                say(f"\n{title}: {text}")
        if target and output and block and result.prompt:
            FlowFile.create(output, with_generated(workspace, target, block, result))
    if result.error:
        report(f"error: {result.error}")
        raise typer.Exit(EXIT_RUN_FAILED)
