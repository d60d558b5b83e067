"""Gives a block labelled examples: from a dataset, or from a step that went wrong."""

from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.checking.check import check
from ..flows.document.file import FlowFile
from ..flows.document.paths import without_indexes
from ..lab.optimising import teaching
from ..runtime.flow_files import open_flow
from ..runtime.time_travel import load_run
from .editing import Elsewhere, write_edited
from .options import (
    DatasetArgument,
    ExpectedColumn,
    FlowArgument,
    Force,
    MessageColumn,
    NamedEncodings,
    RunArgument,
    encodings_of,
)
from .session import Session, session
from .terminal import report, warn


def teach(
    flow: FlowArgument,
    dataset: DatasetArgument,
    block: Annotated[str | None, typer.Option("--block", metavar="BLOCK", help="Where several could learn.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the classes and examples that it has.")] = False,
    message_column: MessageColumn = None,
    expected_column: ExpectedColumn = None,
    encoding: NamedEncodings = None,
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Copy a dataset's labelled messages into a block that sorts, as its classes and their examples."""
    file, encodings = open_flow(flow), encodings_of(encoding, dataset)
    table = teaching.read_examples(dataset, message_column, expected_column, encodings=encodings)
    message, label = teaching.columns_of(table, message_column, expected_column)
    if message is None or label is None:
        what, flag = ("label", "--expected-column") if message else ("message", "--message-column")
        raise UserError(
            f"Cannot tell which column of {table.name} is the {what}. Name it `{what}`, or choose it with {flag}: "
            f"{', '.join(table.columns[:20])}."
        )
    with session() as terminal:
        path = block or teaching.only_teachable_block(file.flow, terminal.workspace.registry)
        learned = teaching.teach_rows(terminal.workspace, file.flow, path, table, message, label, afresh=replace)
        _write(terminal, file, learned, output, force)


def correct(
    flow: FlowArgument,
    run: RunArgument,
    choice: Annotated[str, typer.Argument(metavar="CLASS", help="What the block should have chosen.")],
    number: Annotated[int | None, typer.Option("--step", metavar="N", help="Where the run sorted twice.")] = None,
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Make a message that a run sorted wrongly an example of its right class."""
    file = open_flow(flow)
    with session() as terminal:
        workspace = terminal.workspace
        step = teaching.step_to_correct(file.flow, workspace.registry, load_run(workspace, run), number)
        learned = teaching.correct(workspace, file.flow, without_indexes(step.block), step, choice)
        _write(terminal, file, learned, output, force)


def _write(terminal: Session, file: FlowFile, learned: teaching.Lesson, output: Path | None, force: bool) -> None:
    flow, notes = learned
    write_edited(file, flow, output, force)
    for note in notes:
        report(note)
    registry = terminal.workspace.registry
    before = set(map(str, check(file.flow, registry)))
    warn([text for text in map(str, check(flow, registry)) if text not in before])
