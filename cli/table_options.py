"""Holds what the commands for a table of results share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..flows.document.flow import Flow
from ..flows.engine.network import typed_inputs
from ..lab.dataset.files import require_writable
from ..lab.running.rows import RowOptions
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


@dataclass(frozen=True)
class TableOptions:
    """Holds the options that decide a table's rows and columns. `batch`, `watch` and `table` must agree on them."""

    columns: list[str] | None
    message: str
    inputs: list[str] | None
    message_column: str | None
    attached: list[Path] | None
    encoding: list[str] | None
    user: str | None

    def applied(
        self, terminal: Session, flow: Flow, source: Path | None, output: Path | None
    ) -> tuple[SourceOptions, RowOptions]:
        """Return how the source is to be read, and how its rows are to be run."""
        if source and not source.exists():
            raise UserError(f"There is no file or folder {source}.")
        if source and source.is_file() and (self.message or self.inputs):
            raise UserError("A dataset's columns give the message and the inputs, so it takes neither -m nor --input.")
        workspace, attached = terminal.workspace, self.attached or ()
        given = CaseTurn(self.message, typed_inputs(flow, workspace.registry, pairs(self.inputs, "--input")))
        encodings = encodings_of(self.encoding, source, *attached)
        files = workspace.journal.files.attach(attached, encodings)
        reading = SourceOptions(self.message_column, encodings, given, [output] if output else [])
        return reading, RowOptions(self.user, self.message_column, files=files)


def require_output(terminal: Session, output: Path, source: Path | None, force: bool) -> None:
    """Refuse an output file that may not be written. An earlier export that is still untouched may be replaced."""
    require_writable(output)
    if source and output.exists() and output.samefile(source) and not force:
        raise UserError(f"{output} is the source of the rows. Name another file, or add --force to replace it.")
    require_free(output, force or terminal.workspace.ledger.is_ours(output))
