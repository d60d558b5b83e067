import asyncio
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ..common.errors import UserError
from ..lab.running.spending_limit import Spent
from ..runtime.flow_files import open_flow
from ..services.tools.servers import WORKBENCH
from ..serving.limits import DEFAULT_PAGE_LIMITS, MAX_BODY_MB, MAX_RUNS, PageLimits
from ..serving.service import Service
from .options import AllowHosts, AllowPublic, FlowArgument, FlowFolder, Model, User
from .session import Session, session, until_signal
from .terminal import report

MaxRuns = Annotated[int, typer.Option(min=1, metavar="N", help="Runs at once. Further callers are refused.")]


def _daily(what: str) -> Any:
    return typer.Option(min=0, metavar="N", help=f"{what} in a day, at the chat page. 0 is no limit.")


def serve(
    flow: FlowArgument,
    port: Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="0 takes a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs PROMPTBLOCKS_SERVE_KEY.")
    ] = "127.0.0.1",
    origins: Annotated[
        list[str] | None,
        typer.Option("--origin", metavar="URL", help="A web page that may call, or a proxy's address."),
    ] = None,
    trusts_open_webui: Annotated[
        bool, typer.Option("--trust-open-webui", help="Refuse a chat in which Open WebUI names no user.")
    ] = False,
    max_runs: MaxRuns = MAX_RUNS,
    max_body: Annotated[
        float, typer.Option(min=0.001, max=1000, metavar="MB", help="The largest request.")
    ] = MAX_BODY_MB,
    open_page: Annotated[
        bool, typer.Option("--open-page", help="Anyone may use the chat page without the key.")
    ] = False,
    visitor_messages: Annotated[int, _daily("One visitor's messages")] = DEFAULT_PAGE_LIMITS.visitor_messages,
    visitor_tokens: Annotated[int, _daily("One visitor's tokens")] = DEFAULT_PAGE_LIMITS.visitor_tokens,
    page_messages: Annotated[int, _daily("All visitors' messages")] = DEFAULT_PAGE_LIMITS.page_messages,
    page_tokens: Annotated[int, _daily("All visitors' tokens")] = DEFAULT_PAGE_LIMITS.page_tokens,
    user: User = None,
    model: Model = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
) -> None:
    """Serve a flow over HTTP: a chat page, OpenAI's protocol, MCP, and routes of its own."""
    from ..serving.server import HttpServer

    with session(model, hosts, public, folder) as terminal:
        service = _service(terminal, flow, user, max_runs)
        server = HttpServer(
            service,
            host,
            port,
            origins or (),
            max_body,
            trusts_open_webui=trusts_open_webui,
            open_page=open_page,
            page_limits=PageLimits(visitor_messages, visitor_tokens, page_messages, page_tokens),
        )
        report(f"Serving {flow} at {server.url} (Ctrl+C lets the runs finish; a second stops them)")
        terminal.wait(until_signal(server.run(), server.finish))


def mcp(
    flows: Annotated[
        list[str] | None, typer.Argument(metavar="[FLOW]...", help="Flow files, or the names of examples.")
    ] = None,
    workbench: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Offer tools that build and test the flows in this folder.")
    ] = None,
    calls: Annotated[int, typer.Option("--max-calls", min=0, metavar="N", help="The workbench's model calls.")] = 500,
    cost: Annotated[float, typer.Option("--max-cost", min=0, metavar="USD", help="The workbench's dollars.")] = 2,
    max_runs: MaxRuns = MAX_RUNS,
    user: User = None,
    model: Model = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
) -> None:
    """Offer flows as tools to an MCP client, or a workbench to a coding agent, on standard input and output."""
    if bool(flows) == bool(workbench):
        raise UserError("Give either the flows to offer, or --workbench FOLDER.")
    if workbench and (hosts or public or folder):
        raise UserError("A workbench's runs are sealed, so it takes no host and no --folder.")
    with session(model, hosts, public, folder) as terminal:
        workspace = terminal.workspace
        if workbench:
            from ..lab.workbench.mcp_server import serve_workbench
            from ..lab.workbench.workbench import Workbench

            if workbench == workspace.home / WORKBENCH:
                workbench.mkdir(parents=True, exist_ok=True)
            serving, close = serve_workbench(Workbench(workspace, workbench, Spent(calls, cost))), None
        else:
            from ..serving.mcp_tools import FlowTools

            tools = FlowTools([_service(terminal, flow, user, max_runs) for flow in flows or ()])
            serving, close = tools.serve_standard_streams(), tools.close

        async def leave() -> None:
            if close:
                await close()
            await workspace.close()
            os._exit(0)  # The MCP library reads standard input on a thread that nothing can interrupt.

        terminal.wait(until_signal(serving, lambda: asyncio.ensure_future(leave())))


def _service(terminal: Session, reference: str, user: str | None, max_runs: int) -> Service:
    file = open_flow(reference)
    terminal.workspace.models.choice()  # This reports a wrongly set up model at startup, and not to each caller.
    terminal.warn_of_problems(file.flow)
    terminal.workspace.note_source(file.flow, file.path)
    return Service(terminal.workspace, file.flow, file.path.stem, user, max_runs)
