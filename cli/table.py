"""Shows a table of results, and corrects, reviews and learns from its rows. Only `batch` and `watch` run new rows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import one_line
from ..flows.document.file import FlowFile
from ..flows.values.json_values import as_text
from ..lab.cases.sidecar_files import companions_of
from ..lab.table import review as reviewing
from ..lab.table.batch import counts_text, estimate_text
from ..lab.table.export import as_dataset, export
from ..lab.table.results import Results
from ..lab.table.source import read_source
from ..runtime.flow_files import open_flow
from .editing import Elsewhere, write_edited
from .options import (
    AllowHosts,
    AllowPublic,
    AsJson,
    Attached,
    FlowArgument,
    FlowFolder,
    Force,
    Inputs,
    MessageColumn,
    Model,
    NamedEncodings,
    User,
    pairs,
)
from .session import EXIT_WAITING, Session, session
from .table_options import Columns, SharedMessage, SourceArgument, TableOptions, require_output
from .terminal import report, say, say_json, say_table, warn

commands = typer.Typer(no_args_is_help=True)
RowArgument = Annotated[str, typer.Argument(metavar="ROW", help="A file's path in the folder, or a row's number.")]


@commands.callback()
def table(
    context: typer.Context,
    columns: Columns = None,
    message: SharedMessage = "",
    inputs: Inputs = None,
    message_column: MessageColumn = None,
    attached: Attached = None,
    encoding: NamedEncodings = None,
    user: User = None,
    model: Model = None,
) -> None:
    """See, correct and review the rows of a batch. Give these options as the batch had them, before the command."""
    context.obj = (TableOptions(columns, message, inputs, message_column, attached, encoding, user), model)


@commands.command()
def show(
    context: typer.Context,
    flow: FlowArgument,
    source: SourceArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Export it there.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Print or export the table as it stands. A stale cell is marked with ~, and a corrected one with *."""
    with _opened(context, flow, source, output=output) as (terminal, _, results):
        if output:
            require_output(terminal, output, source, force)
            terminal.wait(export(results, output, force=force))
        elif as_json:
            say_json(as_dataset(results).rows)
        else:
            say_table([["", "status", *results.columns], *(_line(results, at) for at in range(len(results.rows)))])
        report(f"{counts_text(results)}. {estimate_text(results)}".strip())


@commands.command()
def correct(
    context: typer.Context,
    flow: FlowArgument,
    source: SourceArgument,
    row: RowArgument,
    cells: Annotated[list[str] | None, typer.Argument(metavar="COLUMN=VALUE...")] = None,
    undo: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Take this correction back.")] = None,
) -> None:
    """Correct cells of a row. The corrections outlast later runs, and go into the export."""
    with _opened(context, flow, source) as (_, _, results):
        index, given = results.index_of(row), pairs(cells, "A correction")
        typed = {column: reviewing.typed_cell(results, index, column, text) for column, text in given.items()}
        results.correct(index, typed, undone=undo or ())
        say_table([["", "status", *results.columns], _line(results, index)])


@commands.command()
def review(
    context: typer.Context,
    flow: FlowArgument,
    source: SourceArgument,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
) -> None:
    """Answer the waiting rows, one after another. COLUMN=VALUE mends a field first, and an empty line skips a row."""
    with _opened(context, flow, source, (hosts, public, folder)) as (terminal, _, results):
        for index in results.having(["waiting"]):
            while results.rows[index].status == "waiting" and _reviewed(terminal, results, index):
                report(f"{results.source.title(index)}: {results.rows[index].status}. {results.rows[index].error}")
        report(f"{counts_text(results)}.")
        raise typer.Exit(EXIT_WAITING if results.having(["waiting"]) else 0)


@commands.command()
def keep(context: typer.Context, flow: FlowArgument, source: SourceArgument, row: RowArgument) -> None:
    """Keep a row as one of the flow's cases, which expects its cells as they are corrected."""
    with _opened(context, flow, source) as (_, file, results):
        files = companions_of(flow, file.path)
        case = reviewing.keep_as_case(results, results.index_of(row), results.flow, files)
    report(f"Kept as '{case.name}', on line {case.line} of {files.cases}.")


@commands.command()
def teach(
    context: typer.Context,
    flow: FlowArgument,
    source: SourceArgument,
    row: RowArgument,
    column: Annotated[str, typer.Argument(metavar="COLUMN", help="A corrected cell of that row.")],
    output: Elsewhere = None,
    force: Force = False,
) -> None:
    """Give the row as an example to the block that made a corrected cell."""
    with _opened(context, flow, source) as (_, file, results):
        taught, notes = reviewing.as_example(results, file.flow, results.index_of(row), column)
    write_edited(file, taught, output, force)
    report(" ".join(notes))


@contextmanager
def _opened(
    context: typer.Context,
    flow: str,
    source: Path,
    allowed: tuple[list[str] | None, list[str] | None, Path | None] = (None, None, None),
    output: Path | None = None,
) -> Iterator[tuple[Session, FlowFile, Results]]:
    given, model = context.obj
    file = open_flow(flow)
    with session(model, *allowed) as terminal:
        workspace = terminal.workspace
        document = workspace.flow_of(file)
        reading, options = given.applied(terminal, document, source, output)
        found = terminal.wait(read_source(workspace, document, source, reading))
        yield terminal, file, Results(workspace, document, found, options, given.columns or ())


def _line(results: Results, index: int) -> list[str]:
    def cell(column: str) -> str:
        mark = "*" if column in results.corrections.get(index, ()) else ("~" if results.is_stale(index, column) else "")
        return mark + ("" if (value := results.value(index, column)) is None else one_line(as_text(value), 40))

    return [one_line(results.source.title(index), 50), results.rows[index].status, *map(cell, results.columns)]


def _reviewed(terminal: Session, results: Results, index: int) -> bool:
    """Return whether the row was answered."""
    asked = reviewing.review_of(results, index)
    draft, question = asked.draft, asked.question
    say(f"\n{results.source.title(index)}\n{question.text}")
    while True:
        if isinstance(draft, dict):
            say_table([[f"  {name}", as_text(value)] for name, value in draft.items()])
        elif question.draft is not None:
            say(question.draft)
        offered = [*question.choices, *(["COLUMN=VALUE"] if isinstance(draft, dict) else [])]
        report(f"{' / '.join(offered) or 'Your answer'}, or nothing to skip: ", end="")
        if not (line := sys.stdin.readline().strip()):
            return False
        name, equals, text = (part.strip() for part in line.partition("="))
        try:
            if equals and isinstance(draft, dict) and name in draft:
                draft = draft | {name: reviewing.typed_cell(results, index, name, text)}
                continue
            terminal.wait(reviewing.answer(results, asked, line, results.options, draft))
        except UserError as error:
            warn([str(error)])
        return True
