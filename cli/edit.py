from typing import Annotated

import typer

from .options import Model, User


def edit(
    flow: Annotated[
        str | None, typer.Argument(metavar="[FLOW]", help="A flow file, or the name of an example.")
    ] = None,
    user: User = None,
    model: Model = None,
) -> None:
    """Open the editor."""
    from ..gui.launch import launch  # Qt is slow to import.

    raise typer.Exit(launch(flow, user, model))
