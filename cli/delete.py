from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted
from .session import session
from .terminal import report


def delete(runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Ids, or the starts of them.")]) -> None:
    """Delete runs from the journal. Their forks, and remembered facts, stay."""
    with session() as terminal:
        report(f"Deleted {counted(terminal.workspace.journal.delete(runs), 'run')}.")


def prune(
    keep: Annotated[int | None, typer.Option(min=0, max=10**9, metavar="N", help="Keep the newest N.")] = None,
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Delete only runs older than this.")
    ] = None,
) -> None:
    """Delete old runs. Running and waiting ones stay."""
    if keep is None and older_than is None:
        raise UserError("Say which runs to delete, with --keep N or --older-than DAYS.")
    with session() as terminal:
        report(
            f"Deleted {counted(terminal.workspace.journal.prune(keep=keep or 0, older_than_days=older_than), 'run')}."
        )
