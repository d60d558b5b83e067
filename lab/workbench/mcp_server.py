"""Serves the workbench over MCP."""

import base64
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...common.errors import UserError
from ...flows.values.json_values import copied
from .tools import GUIDE, TOOLS
from .workbench import Workbench


async def serve_workbench(workbench: Workbench) -> None:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.input_schema,
                    annotations=types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=False),
                )
                for tool in TOOLS
            ]
        )

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await workbench.call(call.name, copied(call.arguments or {}))
        except UserError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        if isinstance(answer, bytes):
            picture = types.ImageContent(data=base64.b64encode(answer).decode(), mime_type="image/png")
            return types.CallToolResult(content=[picture])
        return types.CallToolResult(content=[types.TextContent(text=answer)])

    server: Server[Any] = Server(
        "promptblocks workbench",
        version=version("promptblocks"),
        instructions=f"{GUIDE} Runs may spend {workbench.spending_limit.most} in all.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
