"""Defines the commands for MCP servers, allowed hosts, secrets and web search."""

import sys
from collections.abc import Callable
from getpass import getpass
from typing import Annotated, Any

import typer

from ..common.errors import UserError, suggest
from ..common.text import one_line
from ..flows.document.flow import name_for
from ..nodes.tools.mcp import block_for
from ..services.settings import folders
from ..services.settings.keys import KeyStore
from ..services.settings.tools import Secret, Server, ToolAccessSettings, checked
from ..services.tools.sign_in import SIGN_IN_NEEDED
from .options import AsJson
from .session import session
from .terminal import report, say, say_json, say_table

commands = typer.Typer(help="What flows may reach: MCP servers, hosts, secrets and web search.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="The name by which flows know it.")]
Hosts = Annotated[list[str], typer.Argument(metavar="HOST...", help="Such as api.example.com or localhost:8080.")]


@commands.command("settings")
def show_settings() -> None:
    """Print the servers, hosts and secrets' names, as JSON."""
    with session() as terminal:
        say_json(terminal.workspace.access.settings.model_dump())


@commands.command("list")
def list_tools(name: Annotated[str, typer.Argument(metavar="SERVER")], as_json: AsJson = False) -> None:
    """Ask a server for its tools, which also renews them in the palette. With --json, as blocks for a flow."""
    with session() as terminal:
        tools = terminal.wait(terminal.workspace.tool_listing.refresh(name))
    if as_json:
        say_json(
            {name_for(tool["name"], ()): block_for(name, tool).model_dump(exclude_defaults=True) for tool in tools}
        )
    else:
        say_table([[tool["name"], one_line(tool["description"])] for tool in tools])


@commands.command()
def state(name: Annotated[str, typer.Argument(metavar="SERVER")]) -> None:
    """Print a server's first resources, such as the state of its devices."""
    with session() as terminal:
        for title, text in terminal.wait(terminal.workspace.servers.state(name)).items():
            say(f"{title}: {text}")


@commands.command()
def add(
    name: Name,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="The program to start.")
    ] = None,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="Or the address of a running server.")] = "",
    variable: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable to pass to the program.")
    ] = None,
    secret: Annotated[
        str,
        typer.Option(metavar="NAME", help="The secret to send as a bearer token, or where the address has {secret}."),
    ] = "",
    timeout: Annotated[float, typer.Option(help="Seconds that a call may take.")] = 60,
) -> None:
    """Add or replace an MCP server, and list its tools."""
    given = {"command": command or (), "url": url, "variables": variable or (), "secret": secret, "timeout": timeout}
    server = checked(Server, f"The server '{name}'", name=name, **given)
    _change_tools(lambda tools: {"servers": (*(each for each in tools.servers if each.name != name), server)})
    report(f"Saved '{name}'.")
    try:
        list_tools(name)
    except UserError as error:
        if error.code != SIGN_IN_NEEDED or not sys.stdin.isatty():
            raise
        login(name)


@commands.command()
def login(name: Annotated[str, typer.Argument(metavar="SERVER")]) -> None:
    """Sign in to a server in your browser, and list its tools. The sign-in is kept and renewed."""
    with session() as terminal:
        notice = terminal.wait(terminal.workspace.servers.sign_in(name))
    report(f"Signed in to '{name}'. {notice}".strip())
    list_tools(name)


@commands.command()
def logout(name: Annotated[str, typer.Argument(metavar="SERVER")]) -> None:
    """End the sign-in to a server, and delete its tokens."""
    with session() as terminal:
        terminal.wait(terminal.workspace.servers.sign_out(name))


def _change_tools(changes: Callable[[ToolAccessSettings], dict[str, Any]]) -> None:
    with session() as terminal:
        workspace, before = terminal.workspace, terminal.workspace.access.settings.servers
        workspace.settings_file.change_tools(changes)
        workspace.reload_settings()
        terminal.wait(workspace.servers.forget_sign_ins(before))


@commands.command()
def allow(hosts: Hosts) -> None:
    """Let every flow reach these hosts."""
    added = checked(ToolAccessSettings, "Cannot allow that", hosts=hosts).hosts
    _change_tools(lambda tools: {"hosts": tuple(dict.fromkeys((*tools.hosts, *added)))})


@commands.command()
def secret(
    name: Name,
    host: Annotated[list[str] | None, typer.Option("--host", metavar="HOST", help="Where flows may send it.")] = None,
    variable: Annotated[
        str, typer.Option(metavar="NAME", help="The variable that holds it. Without this, it is asked for.")
    ] = "",
) -> None:
    """Add or replace a secret. Its value stays in an environment variable or in the system keyring."""
    entry = checked(Secret, f"The secret '{name}'", name=name, variable=variable, hosts=host or ())
    if not variable:
        value = getpass("Value: ") if sys.stdin.isatty() else sys.stdin.readline()
        if notice := KeyStore(folders.home()).store_secret(name, value):
            report(notice)
    _change_tools(lambda tools: {"secrets": (*(each for each in tools.secrets if each.name != name), entry)})
    if variable:
        KeyStore(folders.home()).forget_secret(name)


@commands.command()
def searxng(url: Annotated[str, typer.Argument(metavar="URL")]) -> None:
    """Set the SearXNG instance that WebSearch uses."""
    address = checked(ToolAccessSettings, "Cannot use that", searxng=url).searxng
    _change_tools(lambda _: {"searxng": address})


@commands.command()
def remove(
    kind: Annotated[str, typer.Argument(metavar="server|host|secret|public-block")],
    name: Annotated[str, typer.Argument(metavar="NAME")],
) -> None:
    """Remove an entry that `tools settings` shows."""
    key = f"{kind.replace('-', '_')}s"
    if key not in ToolAccessSettings.model_fields:
        raise UserError(f"Cannot remove a '{kind}'. Choose from: server, host, secret, public-block.")

    def without(tools: ToolAccessSettings) -> dict[str, object]:
        names = [getattr(entry, "name", entry) for entry in getattr(tools, key)]
        if name not in names:
            raise UserError(f"There is no {kind} '{name}'.{suggest(name, names)}")
        return {key: tuple(entry for entry in getattr(tools, key) if getattr(entry, "name", entry) != name)}

    _change_tools(without)
    if kind == "secret":
        KeyStore(folders.home()).forget_secret(name)
