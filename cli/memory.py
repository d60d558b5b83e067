from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted, one_line
from ..services.memory.export import export_memory
from .options import AsJson, Force, Output, User, require_free
from .session import session
from .terminal import report, say_json, say_table

commands = typer.Typer(help="See, correct, delete, export and import remembered facts.", invoke_without_command=True)


@commands.callback()
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_facts()


@commands.command("list")
def list_facts(
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only facts that contain this.")] = "",
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """List a user's facts, newest first."""
    with session() as terminal:
        user = terminal.workspace.user(user)
        facts = terminal.workspace.memory.facts(user, search)
    if as_json:
        say_json([asdict(fact) for fact in facts])
    elif facts:
        rows = [[str(f.id), f.told_at[:16].replace("T", " "), f.kind, one_line(f.text, 200)] for f in facts]
        say_table([["ID", "TOLD", "KIND", "FACT"], *rows])
    else:
        report(f"No facts found for '{user}'.")


@commands.command()
def correct(
    fact: Annotated[int, typer.Argument(metavar="ID")],
    text: Annotated[str | None, typer.Option(help="The fact's new text.")] = None,
    kind: Annotated[str | None, typer.Option(help="The fact's new kind.")] = None,
    user: User = None,
) -> None:
    """Change a fact's text or kind."""
    if text is None and kind is None:
        raise UserError("Give the fact's new --text or --kind.")
    with session() as terminal:
        terminal.workspace.memory.correct(terminal.workspace.user(user), fact, text=text, kind=kind)


@commands.command()
def delete(facts: Annotated[list[int], typer.Argument(metavar="ID...")], user: User = None) -> None:
    """Delete facts. The runs that told them stay in the run history."""
    with session() as terminal:
        terminal.workspace.memory.forget(terminal.workspace.user(user), facts)


@commands.command()
def export(output: Output, user: User = None, force: Force = False) -> None:
    """Write a user's facts to a JSON file."""
    require_free(output, force)
    with session() as terminal:
        count = export_memory(terminal.workspace.memory, terminal.workspace.user(user), output)
    report(f"Wrote {counted(count, 'fact')} to {output}.")


@commands.command("import")
def import_(file: Annotated[Path, typer.Argument(metavar="FILE")], user: User = None) -> None:
    """Add the facts of an exported file to a user's memory."""
    with session() as terminal:
        report(terminal.wait(terminal.workspace.import_memory(terminal.workspace.user(user), file)))
