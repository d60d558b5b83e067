"""A workbench behind the real MCP client, and a model that plays the assistant from a list of calls."""

import json
import os
import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters
from scripted import Stream, sensible


class Refused(Exception):
    pass


@asynccontextmanager
async def workbench(folder, *flags):
    arguments = ["-m", "promptblocks.cli", "mcp", "--workbench", str(folder), *flags]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as client:

        async def call(tool, **given):
            result = await client.call_tool(tool, given)
            if result.is_error:
                raise Refused(result.content[0].text)
            return getattr(result.content[0], "text", result.content[0])

        call.client = client
        yield call


def assistant(*calls, says="I did it.", otherwise=sensible):
    def script(body):
        if "tools" not in body:
            return otherwise(body)
        if (done := sum(message["role"] == "tool" for message in body["messages"])) == len(calls):
            return says
        function = {"name": calls[done][0], "arguments": json.dumps(calls[done][1])}
        call = {"index": 0, "id": f"call{done}", "type": "function", "function": function}
        return Stream([{"tool_calls": [call]}], finish="tool_calls")

    return script
