import asyncio
import sys
from getpass import getpass
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted, in_gigabytes
from ..services.models.choice import describe_model
from ..services.models.embedded.process import stop_all
from ..services.settings.keys import checked_headers
from ..services.settings.named_models import (
    PRESETS,
    let_stand_in,
    remove_model,
    save_model,
    use_for_embeddings,
    use_model,
)
from ..services.settings.store import YOUR_RESOURCE, ModelSettings, Protocol
from .session import EXIT_RUN_FAILED, session
from .terminal import report, say, say_table

commands = typer.Typer(help="List, add, choose, test and remove models.", invoke_without_command=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="The name by which flows and --model know it.")]
NameOrDefault = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The default model, if left out.")]


@commands.callback()
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_models()


@commands.command("list")
def list_models() -> None:
    """List the models, with a star at the default."""
    with session() as terminal:
        pool = terminal.workspace.models
        default = pool.choice()
        choices = {name: pool.choice(name) for name in pool.settings.model_names} | {default.name: default}
    rows = []
    for name, choice in choices.items():
        download = f"downloads {in_gigabytes(model.download_size)}" if (model := choice.to_download) else ""
        rows.append(["*" if name == default.name else "", name, describe_model(choice.settings), download])
    say_table(
        rows
        + [["", alias, f"stands for {name or 'the default'}", ""] for alias, name in pool.settings.stand_ins.items()]
    )
    if default.from_environment:
        report("The default is set by OPENAI_BASE_URL or PROMPTBLOCKS_MODEL.")


@commands.command()
def add(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help=f"Any name. These know their address: {', '.join(PRESETS)}.")
    ],
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="The endpoint, such as http://localhost:11434/v1.")
    ] = "",
    model: Annotated[str, typer.Option("--model", metavar="ID", help="The model's id at that endpoint.")] = "",
    gguf: Annotated[str, typer.Option(metavar="FILE", help="A GGUF file to run on this machine instead.")] = "",
    key_variable: Annotated[
        str, typer.Option(metavar="NAME", help="The environment variable that holds the key.")
    ] = "",
    ask_key: Annotated[
        bool,
        typer.Option(
            "--ask-key", help="Ask for the key, and keep it in the system keyring, or else in a private file."
        ),
    ] = False,
    header: Annotated[
        list[str] | None, typer.Option(metavar='"NAME: VALUE"', help="Send it with each call. It is kept as a key is.")
    ] = None,
    protocol: Annotated[Protocol | None, typer.Option(help="Call /chat/completions or /responses.")] = None,
    price: Annotated[
        str, typer.Option(metavar="IN/OUT[/CACHED]", help="US dollars for a million tokens, if the list lacks it.")
    ] = "",
    max_wait: Annotated[float, typer.Option(help="The most seconds to wait for a rate limit.")] = 300,
    timeout: Annotated[float, typer.Option(help="Seconds of silence before a call fails.")] = 120,
    retries: Annotated[
        int, typer.Option(help="Further tries after a dead connection or a 5xx. With 0, a 429 fails too.")
    ] = 2,
    max_in_flight: Annotated[int, typer.Option(help="The most calls at once.")] = 16,
    context: Annotated[int | None, typer.Option(metavar="TOKENS", help="The size of its context.")] = None,
    tools: Annotated[bool | None, typer.Option(help="Whether it has function calling.")] = None,
    images: Annotated[bool | None, typer.Option(help="Whether it takes images.")] = None,
    reasoning: Annotated[bool | None, typer.Option(help="Whether it thinks before it answers.")] = None,
    default: Annotated[bool, typer.Option(help="Make it the default model.")] = True,
) -> None:
    """Add or replace a named model, and make it the default."""
    if name in PRESETS and not gguf and (not url or YOUR_RESOURCE in PRESETS[name][0]):
        url, key_variable = url or PRESETS[name][0], key_variable or PRESETS[name][1]
    settings = ModelSettings.checked(
        f"The model '{name}'",
        **{"base_url": url, "model": model, "gguf": gguf, "key_variable": key_variable},
        **{"timeout": timeout, "retries": retries, "max_in_flight": max_in_flight},
        **{"context": context, "tools": tools, "images": images, "reasoning": reasoning},
        **{"protocol": protocol, "price": price, "max_wait": max_wait},
    )
    headers = checked_headers(header or ())
    key = "" if not ask_key else getpass("Key: ") if sys.stdin.isatty() else sys.stdin.readline()
    with session() as terminal:
        if notice := save_model(
            terminal.workspace.settings_file, name, settings, key.strip(), headers, make_default=default
        ):
            report(notice)
    report(f"Saved '{name}'{' as the default model' if default else ''}. Try it with: promptblocks models test {name}")


@commands.command()
def use(name: Name) -> None:
    """Make a model the default."""
    with session() as terminal:
        use_model(terminal.workspace.settings_file, name)


@commands.command("stand-in")
def stand_in(
    alias: Annotated[str, typer.Argument(metavar="MISSING", help="A name that a flow uses, and no model here has.")],
    name: NameOrDefault = None,
) -> None:
    """Have one of your models answer where a flow names one that you lack."""
    with session() as terminal:
        let_stand_in(terminal.workspace.settings_file, alias, name or "")


@commands.command()
def embeddings(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A named endpoint, 'embedded', or 'none' for words alone.")
    ] = None,
) -> None:
    """Show or choose the model that finds facts and passages by their meaning."""
    with session() as terminal:
        if name is None:
            say(terminal.workspace.models.settings.embedding_model)
        else:
            use_for_embeddings(terminal.workspace.settings_file, name)


@commands.command()
def warm(
    minutes: Annotated[
        float | None, typer.Argument(metavar="[MINUTES]", min=0, max=1440, help="0 turns it off.")
    ] = None,
) -> None:
    """Show or set how long a model on this machine stays loaded after a command."""
    with session() as terminal:
        if minutes is None:
            say(f"{terminal.workspace.models.settings.warm_minutes:g}")
        else:
            terminal.workspace.settings_file.change(lambda settings: setattr(settings, "warm_minutes", minutes))


@commands.command()
def stop() -> None:
    """Unload the models that are loaded on this machine."""
    report(f"Unloaded {counted(asyncio.run(stop_all()), 'model')}.")


@commands.command()
def remove(name: Name) -> None:
    """Remove a named model and its key."""
    with session() as terminal:
        remove_model(terminal.workspace.settings_file, name)


@commands.command()
def show(name: NameOrDefault = None) -> None:
    """Show what has been learned from a model's refusals. It makes no call."""
    with session(name) as terminal:
        pool = terminal.workspace.models
        settings = pool.choice().settings
        say(describe_model(settings))
        for learned in pool.learned(settings) or ["Nothing has been learned of it."]:
            say(f"  {learned}")


@commands.command()
def reset(name: NameOrDefault = None) -> None:
    """Forget what has been learned from a model's refusals."""
    with session(name) as terminal:
        pool = terminal.workspace.models
        pool.forget_learned(pool.choice().settings)


@commands.command()
def test(name: NameOrDefault = None) -> None:
    """Make one short call to a model, and show its profile. An embedded model is downloaded for this."""
    with session(name) as terminal:
        pool = terminal.workspace.models
        try:
            reply, profile = terminal.wait(pool.test(pool.choice()))
        except UserError as error:
            report(f"error: {error}")
            raise typer.Exit(EXIT_RUN_FAILED) from None
    say(f"{reply.model} answered: {reply.text}")
    say(f"Its profile: {profile}.")
