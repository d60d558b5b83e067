"""Saves what a run made: its plan and its files."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.files import write_atomically
from ..flows.document.file import FlowFile
from ..runtime.plans import saved_plan
from ..runtime.time_travel import load_run
from .options import Force, Output, RunArgument, require_free
from .session import session
from .terminal import say


def plan(
    run: RunArgument,
    output: Output,
    block: Annotated[str | None, typer.Option("--block", metavar="BLOCK", help="Where several ran a plan.")] = None,
    force: Force = False,
) -> None:
    """Save the plan that a run made as an ordinary flow, which needs no planning call."""
    require_free(output, force)
    with session() as terminal:
        FlowFile.create(output, saved_plan(load_run(terminal.workspace, run), block))


def files(
    run: RunArgument,
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where to put them.")] = Path(),
    force: Force = False,
) -> None:
    """Save the pictures, recordings and videos that a run made, and print their paths."""
    with session() as terminal:
        record, targets = load_run(terminal.workspace, run), dict[Path, bytes]()
        for number, file in enumerate(record.made_files, 1):
            path = folder / Path(file["name"]).name
            path = path.with_stem(f"{path.stem}-{number}") if path in targets else path
            require_free(path, force)
            targets[path] = terminal.workspace.journal.files.content(file)
    if not targets:
        raise UserError(f"Run {record.id[:8]} made no files.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for path, content in targets.items():
        write_atomically(path, content)
        say(str(path))
