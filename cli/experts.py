"""Defines the commands for the catalogue of expert models, and for where they may run."""

from typing import Annotated

import typer

from ..common.errors import UserError, suggest
from ..services.experts import hub
from ..services.experts.tasks import TASKS, task_named
from .options import AsJson
from .session import session
from .terminal import report, say, say_json, say_table

commands = typer.Typer(help="Expert models: their catalogue, and where they may run.", invoke_without_command=True)


@commands.callback()
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_experts()


@commands.command("list")
def list_experts(task: Annotated[str | None, typer.Argument(metavar="[TASK]")] = None, as_json: AsJson = False) -> None:
    """List the catalogue, and where each model can run."""
    wanted = task_named(task) if task else None
    if task and not wanted:
        raise UserError(f"There is no task '{task}'.{suggest(task, TASKS)}")
    with session() as terminal:
        offers = [
            offer for offer in terminal.workspace.experts.by_task() if not wanted or offer.entry.task == wanted.name
        ]
    if as_json:
        say_json([offer.entry.model_dump() | {"place": offer.place, "obstacle": offer.obstacle} for offer in offers])
        return
    rows = ([o.entry.task, o.place or "no", f"{o.entry.downloads:,}", o.entry.name] for o in offers)
    say_table([["TASK", "RUNS", "DOWNLOADS", "MODEL"], *rows])
    for obstacle in dict.fromkeys(offer.obstacle for offer in offers if offer.obstacle):
        report(obstacle)


@commands.command()
def catalogue() -> None:
    """Print the path of your own catalogue, to edit. It starts as a copy of the shipped one."""
    with session() as terminal:
        say(str(terminal.workspace.experts.catalogue.editable()))


@commands.command()
def refresh(top: Annotated[int, typer.Option(min=1, max=50, help="Models for each task.")] = hub.TOP) -> None:
    """Add the Hugging Face Hub's most downloaded models to your catalogue."""
    with session() as terminal:
        report(hub.refresh(terminal.workspace.experts.catalogue, top))


@commands.command("set")
def set_(
    memory_gb: Annotated[float | None, typer.Option(metavar="GB", help="The cap for all local experts.")] = None,
    remote: Annotated[bool | None, typer.Option(help="Send text and files to remote experts.")] = None,
    token_variable: Annotated[str | None, typer.Option(metavar="NAME", help="It holds their token.")] = None,
    address: Annotated[str | None, typer.Option(metavar="URL", help="An inference server of your own.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="For a remote task.")] = None,
) -> None:
    """Change where experts may run, and print the settings."""
    given = dict(memory_gb=memory_gb, remote=remote, token_variable=token_variable, address=address, timeout=timeout)  # noqa: C408
    with session() as terminal:
        file = terminal.workspace.settings_file
        if changes := {name: value for name, value in given.items() if value is not None}:
            file.change_experts(changes)
        say_json(file.load().experts.model_dump())
