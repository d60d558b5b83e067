from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..common.text import listed
from ..nodes.documents.passages import DEFAULT_COLLECTION
from ..runtime.indexing import Indexing
from .options import AsJson, NamedEncodings, User, encodings_of
from .session import EXIT_RUN_FAILED, exit_status, session
from .terminal import report, say, say_json, say_table

commands = typer.Typer(help="Add, see and delete indexed documents.", invoke_without_command=True)


@commands.callback()
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_sources()


@commands.command("list")
def list_sources(user: User = None, as_json: AsJson = False) -> None:
    """List what a user's collections hold."""
    with session() as terminal:
        user = terminal.workspace.user(user)
        sources = terminal.workspace.documents.sources(user)
    if as_json:
        say_json([asdict(source) for source in sources])
    elif sources:
        say_table([["COLLECTION", "PASSAGES", "SOURCE"], *([s.collection, str(s.passages), s.name] for s in sources)])
    else:
        report(f"Nothing is indexed for '{user}'.")


@commands.command()
def add(
    files: Annotated[list[Path], typer.Argument(metavar="FILE_OR_FOLDER...")],
    collection: Annotated[str, typer.Option(metavar="NAME")] = DEFAULT_COLLECTION,
    user: User = None,
    encoding: NamedEncodings = None,
) -> None:
    """Read files and folders into a collection. What it has already, and is unchanged, is not read again."""
    with session() as terminal:
        indexing = Indexing(terminal.workspace, user, collection, files, encodings_of(encoding, *files))
        for engine in indexing.engines():
            indexing.take(record := terminal.quietly(engine))
            if record.status == "stopped":
                say(indexing.outcome)
                raise typer.Exit(exit_status(record.status))
            if not indexing.is_done:
                report(indexing.progress)
    for fault in indexing.faults:
        report(f"error: {fault}")
    say(indexing.outcome)
    if indexing.left_out:
        report(f"Not added: {listed(indexing.left_out, 100)}.")
        raise typer.Exit(EXIT_RUN_FAILED)


@commands.command()
def delete(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...")],
    collection: Annotated[str, typer.Option(metavar="NAME")] = DEFAULT_COLLECTION,
    user: User = None,
) -> None:
    """Take sources out of a collection. The runs that read them stay in the run history."""
    with session() as terminal:
        terminal.workspace.documents.delete(terminal.workspace.user(user), collection, sources)
