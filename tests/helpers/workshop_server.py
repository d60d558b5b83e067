"""An MCP server whose tools also fail, stall and die. It serves stdio, or with an argument, that loopback port."""

import asyncio
import os
import socket
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ResourceLink, ToolAnnotations

server = MCPServer("Workshop", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def process_id() -> int:
    return os.getpid()


@server.tool()
def variables(names: list[str]) -> str:
    return ", ".join(os.environ.get(name, "unset") for name in names)


@server.tool()
def bearer(context: Context) -> str:
    sent = context.request_context.request.headers["authorization"]
    return f"{sent}, backwards {sent[::-1]}"


@server.tool()
def refuse(reason: str = "the door is locked") -> str:
    raise ToolError(reason)


@server.tool()
async def stall() -> str:
    await asyncio.Event().wait()
    return ""


@server.tool()
def flood() -> str:
    return "x" * 3_000_000


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool(structured_output=False)
def only_structured() -> CallToolResult:
    return CallToolResult(content=[], structured_content={"stock": 3})


@server.tool(structured_output=False)
def link() -> CallToolResult:
    return CallToolResult(content=[ResourceLink(type="resource_link", name="plan", uri="https://shop.test/plan.pdf")])


if sys.argv[1:]:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    if "SHOP_KEY" in os.environ:
        print("starting with", os.environ["SHOP_KEY"], flush=True)  # careless servers write to the protocol's stream
    server.run()
