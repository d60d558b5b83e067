"""What the commands that work on a table of results share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.document.flow import Flow
from ..flows.engine.network import typed_inputs
from ..lab.dataset.files import require_writable
from ..lab.scoring.case import CaseTurn
from ..lab.table.source import SourceOptions
from .options import encodings_of, pairs, require_free
from .session import Session

SourceArgument = Annotated[
    Path, typer.Argument(metavar="SOURCE", help="A folder, or a CSV, TSV, xlsx or JSON Lines file.")
]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="BLOCK.OUTPUT", help="Make this output a column too.")
]
SharedMessage = Annotated[
    str, typer.Option("--message", "-m", metavar="TEXT", help="The message that goes with each file or time.")
]


def reading_of(
    terminal: Session,
    flow: Flow,
    source: Path | None,
    message: str,
    inputs: list[str] | None,
    message_column: str | None,
    encoding: list[str] | None,
    *,
    attached: Sequence[Path] = (),
    output: Path | None = None,
) -> SourceOptions:
    if source and not source.exists():
        raise UserError(f"There is no file or folder {source}.")
    if source and source.is_file() and (message or inputs):
        raise UserError("A dataset's columns give the message and the inputs, so it takes neither -m nor --input.")
    given = CaseTurn(message, typed_inputs(flow, terminal.workspace.registry, pairs(inputs, "--input")))
    return SourceOptions(message_column, encodings_of(encoding, source, *attached), given, [output] if output else [])


def require_output(terminal: Session, output: Path, source: Path | None, force: bool) -> None:
    """A table that was exported before, and has not been touched since, may be replaced."""
    require_writable(output)
    if source and output.exists() and output.samefile(source) and not force:
        raise UserError(f"{output} is the source of the rows. Name another file, or add --force to replace it.")
    require_free(output, force or terminal.workspace.ledger.is_ours(output))
