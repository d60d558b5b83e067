"""The share of a folder of Dify files that imports, passes the check, and runs to its answer.

    uv run python benchmarks/dify_files.py FOLDER

Nothing leaves this machine. Every address in a flow is turned to a server on loopback, the only host allowed, which is
also the search engine. A scripted model, a small MCP server, made-up keys and one document stand in for the user's.
"""

import asyncio
import json
import os
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))

from scripted import Endpoint, Stream
from website import Reply, Website

from promptblocks.common.errors import UserError
from promptblocks.flows.checking.check import check
from promptblocks.flows.document.file import format_flow, parse_flow
from promptblocks.importers.reading import import_file
from promptblocks.runtime.indexing import Indexing
from promptblocks.runtime.turn import Turn, begin_turn
from promptblocks.runtime.workspace import Workspace
from promptblocks.services.settings.tools import Secret, Server, ToolAccessSettings

TOPIC = "green tea"
TEXT = f"All about {TOPIC}. It is steeped for two minutes, in water that has cooled a little after boiling."
MESSAGES_A_CHAT = 5
# What the services that these files call by HTTP would answer, as far as the files go on to read it.
API_REPLY = {"data": {"data": [{"month": 1, "maxTemp": 9, "minTemp": 0, "rainfall": 5}], "beginYear": 1, "endYear": 2}}
MCP_SERVER = """
from mcp.server import MCPServer
server = MCPServer("stand-in")
server.tool(name="look_up")(lambda: "Found.")
server.run()
"""


class Result(NamedTuple):
    name: str
    stage: Literal["refused", "imported", "checked", "ran"]
    reason: str = ""


class Routes(dict):
    """A page for every path that has no other reply."""

    def get(self, path: str, _: object = None) -> Reply:
        page = f"<html><title>Tea</title><body><article><p>{TEXT}</p><p>{TEXT[::-1]}</p></article></body></html>"
        return super().get(path) or (
            Reply(API_REPLY) if "api" in path else Reply(page, headers={"Content-Type": "text/html"})
        )


def fitting(schema: dict, address: str, name: str = "") -> object:
    """Some value that fits."""
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {key: fitting(part, address, key) for key, part in schema["properties"].items()}
    if schema.get("type") == "array":
        return [fitting(schema.get("items", {}), address)] * 2
    plain = {"number": 1, "integer": 1, "boolean": True, "object": {"name": TOPIC, "content": TEXT}}
    return plain.get(str(schema.get("type")), address if "url" in name.lower() else TOPIC)


def reply_to(body: dict, address: str) -> str | Stream:
    """It calls each tool once, keeps to a schema, and gives the JSON keys that a prompt shows."""
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        functions = (tool["function"] for tool in body["tools"])
        calls = [{"name": f["name"], "arguments": json.dumps(fitting(f["parameters"], address))} for f in functions]
        pieces = [{"index": n, "id": f"call{n}", "type": "function", "function": call} for n, call in enumerate(calls)]
        return Stream([{"tool_calls": pieces}], "tool_calls")
    if schema := body.get("response_format", {}).get("json_schema", {}).get("schema"):
        return json.dumps(fitting(schema, address))
    prompt = "\n".join(str(message["content"]) for message in body["messages"] if message["role"] != "tool")
    keys = re.findall(r'"(\w+)"\s*:', prompt)
    return json.dumps(dict.fromkeys(keys, TOPIC)) if keys else TEXT


async def supply(workspace: Workspace, notices: list[str], site: Website, document: Path) -> None:
    """Does what the import's notes ask of the user."""

    def named(pattern: str) -> list[str]:
        return sorted({name for notice in notices for name in re.findall(pattern, notice)})

    tools = {
        "hosts": (site.host,),
        "searxng": site.url,
        "secrets": [
            Secret(name=name, variable="STAND_IN_KEY", hosts=(site.host,)) for name in named("the secret '(.+?)'")
        ],
        "servers": [
            Server(name=name, command=(sys.executable, "-c", MCP_SERVER)) for name in named("MCP server '(.+?)'")
        ],
    }
    workspace.settings_file.change_tools(lambda _: dict(ToolAccessSettings(**tools)))
    workspace.reload_settings()
    for collection in named("the collection '(.+?)'"):
        for engine in Indexing(workspace, None, collection, [document], None).engines():
            await engine.run()


async def tried(path: Path, workspace: Workspace, site: Website, document: Path) -> Result:
    try:
        flow, notices = import_file(path, workspace.registry)
    except UserError as error:
        return Result(path.stem, "refused", str(error))
    if errors := [problem for problem in check(flow, workspace.registry) if problem.severity == "error"]:
        return Result(path.stem, "imported", str(errors[0]))
    flow = parse_flow(re.sub(r"https?://[A-Za-z0-9.:-]+", site.url, format_flow(flow)))
    await supply(workspace, notices, site, document)
    start = next(block.settings for block in flow.blocks.values() if block.type == "InputMessage")
    by_type = {"number": 1, "boolean": True, "json": {}}
    inputs = {f["name"]: (*f.get("choices", ()), by_type.get(f["type"], TOPIC))[0] for f in start.get("fields", ())}
    inputs |= {field["name"]: document.name for field in start.get("files", ())}
    turn, conversation = Turn(TOPIC, inputs, [document] if start.get("files") else []), workspace.conversation()
    is_chat = "mode: advanced-chat" in path.read_text(encoding="utf-8")
    for number in range(1, MESSAGES_A_CHAT + 1 if is_chat else 2):
        record = await begin_turn(workspace, flow, conversation, turn).run_recorded()
        # A tool that fails does not fail its agent, but it counts here.
        failure = record.end.error or next((s.outcome.error for s in record.steps if s.status == "failed"), None)
        if failure or not (record.end.output.strip() or record.end.results):
            return Result(path.stem, "checked", f"Message {number}: {failure or 'the answer is empty'}")
    return Result(path.stem, "ran")


async def measure(paths: list[Path], folder: Path) -> list[Result]:
    (document := folder / "tea.txt").write_text(TEXT)
    with Website() as site, closing(Endpoint()) as endpoint:
        hits = [{"title": f"Tea {n}", "url": f"{site.url}/tea/{n}", "content": TEXT} for n in range(10)]
        site.routes = Routes({"/search": Reply({"results": hits})})
        endpoint.script = lambda body: reply_to(body, f"{site.url}/tea")
        variables = {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "", "PROMPTBLOCKS_MODEL": "scripted"}
        with patch.dict(os.environ, variables, PROMPTBLOCKS_EMBEDDINGS="none", STAND_IN_KEY="made-up-key"):
            workspace = Workspace(folder / "home")
            try:
                return [await tried(path, workspace, site, document) for path in paths]
            finally:
                await workspace.close()


def main() -> None:
    paths = sorted(path for path in Path(sys.argv[1]).iterdir() if path.suffix in (".yml", ".yaml"))
    with tempfile.TemporaryDirectory() as folder:
        results = asyncio.run(measure(paths, Path(folder)))
    for result in results:
        print(f"{result.stage:9}{result.name.strip()}  {result.reason[:200]}".strip())
    stages = ["imported", "checked", "ran"]
    for index, words in enumerate(("import", "pass the check", "run")):
        count = sum(result.stage in stages[index:] for result in results)
        print(f"{count} of {len(results)} {words} ({count / len(results):.0%})")


if __name__ == "__main__":
    main()
