"""MCP servers, started on first use and kept until the program ends."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from ...common.addresses import is_loopback
from ...common.errors import UnsureError, UserError, describe, suggest
from ...common.text import one_line
from ..settings.tools import Server
from .access import Access
from .hiding import Hider, mute_library_logs

if TYPE_CHECKING:
    import httpx2
    from mcp import Client

ResultT = TypeVar("ResultT")
# Until the user sets up a server of this name, it is the simulated home.
HOME = "home"
MAX_RESULT_LENGTH = 5_000_000
_MAX_PAGES, _MAX_RESOURCES = 100, 10


class _Connection:
    """The library's context must be left by the task that entered it, so each server has a task."""

    def __init__(self, server: Server, access: Access) -> None:
        self.server = server
        # A short value is a switch such as DEBUG=1, and hiding it would garble results.
        self.hider = Hider(value for name in server.variables if len(value := os.environ.get(name, "")) >= 8)
        self.calls = 0
        self._refused = False
        # The client, or why there is none.
        self.opened: asyncio.Future[Client | str] = asyncio.get_running_loop().create_future()
        self.task = asyncio.ensure_future(self._hold(access))
        self.task.add_done_callback(lambda _: self._settle(f"The server '{server.name}' was closed as it started."))

    async def client(self) -> "Client":
        # A program's first start may have to fetch it, so that gets longer than a short call does.
        if not (await asyncio.wait([self.opened], timeout=max(self.server.timeout, 60)))[0]:
            self._settle(f"The server '{self.server.name}' did not start in time.")
        if isinstance(client := self.opened.result(), str):
            raise UserError(client)
        return client

    async def is_alive(self) -> bool:
        """Asked before a call, because a call that meets a dead server cannot be told from one that killed it."""
        if not self.opened.done():
            return True
        if self.task.done() or isinstance(client := self.opened.result(), str):
            return False
        if self.calls:  # a busy server may be slow to answer, and closing it would cut those calls off
            return True
        try:
            async with asyncio.timeout(self.server.timeout):
                await (client.list_tools() if client.server_capabilities.tools else client.list_resources())
        except Exception:
            return False
        return True

    def _settle(self, outcome: "Client | str") -> None:
        if not self.opened.done():
            self.opened.set_result(outcome)

    async def _hold(self, access: Access) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with AsyncExitStack() as stack:
                    self._settle(await self._connected(stack, access, log))
                    await asyncio.Event().wait()
            except Exception as error:
                log.seek(0)
                said = self.hider.text(log.read()).strip().rpartition("\n")[2]
                reason = f"The server '{self.server.name}' cannot be reached: {self.cause_of(error)}"
                self._settle(f"{reason} It said: {one_line(said, 200)}" if said else reason)

    def cause_of(self, error: BaseException) -> str:
        if not self._refused:
            return self.hider.text(_cause(error))
        if self.server.secret:
            return f"it refused the key in the secret '{self.server.secret}' (401)."
        return "it wants a key (401). Keep the key as a secret, and name that secret in the server's settings."

    async def _note_refusal(self, response: "httpx2.Response") -> None:
        """The library turns the status into an error that does not name it."""
        if response.request.method == "POST":
            self._refused = response.status_code == 401

    async def _connected(self, stack: AsyncExitStack, access: Access, log: IO[str]) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        mute_library_logs()
        server = self.server
        if server.url:
            token = await access.secret(server.secret, None) if server.secret else ""
            self.hider = Hider([token])
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            http = httpx2.AsyncClient(
                headers=headers,
                timeout=None,
                verify=httpx2.create_ssl_context(),
                trust_env=not is_loopback(urlsplit(server.url).hostname or ""),
                event_hooks={"response": [self._note_refusal]},
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http, max_sse_event_size=2 * MAX_RESULT_LENGTH)
        else:
            passed = {name: os.environ[name] for name in server.variables if name in os.environ}
            started = StdioServerParameters(command=server.command[0], args=list(server.command[1:]), env=passed)
            transport = stdio_client(started, errlog=log)  # pyright: ignore[reportArgumentType]
        return await stack.enter_async_context(Client(transport, cache=None))


class Servers:
    def __init__(self, access: Access, home: Path) -> None:
        self._access = access
        script = Path(__file__).with_name("simulated_home.py")
        self._simulation = Server(
            name=HOME, command=(sys.executable, "-P", str(script), str(home / "simulated-home.json"))
        )
        self._connections: dict[str, _Connection] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def known(self) -> dict[str, Server]:
        return {HOME: self._simulation} | {server.name: server for server in self._access.settings.servers}

    @property
    def connected(self) -> list[str]:
        known = self.known
        return [name for name, c in self._connections.items() if known.get(name) == c.server and not c.task.done()]

    async def tools(self, name: str) -> list[dict[str, Any]]:
        async def listed(client: "Client") -> list[dict[str, Any]]:
            found, cursor = [], None
            for _ in range(_MAX_PAGES):
                page = await client.list_tools(cursor=cursor)
                found += [
                    {
                        "name": tool.name,
                        "description": tool.description or "",
                        "input_schema": tool.input_schema,
                        "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
                    }
                    for tool in page.tools
                ]
                if not (cursor := page.next_cursor):
                    return found
            raise UserError(f"it lists more than {_MAX_PAGES} pages of tools")

        return await self._using(name, listed, UserError)

    async def call(self, name: str, tool: str, arguments: dict[str, Any], *, read_only: bool = False) -> dict[str, Any]:
        async def called(client: "Client") -> dict[str, Any]:
            result = await client.call_tool(tool, arguments)
            texts = [_text_of(part) for part in result.content]
            said = "\n".join(text for text in texts if text is not None)
            if not said and result.structured_content is not None:
                said = json.dumps(result.structured_content, ensure_ascii=False)
            return {
                "text": said,
                "structured": result.structured_content,
                "left_out": [part.type for part, text in zip(result.content, texts, strict=True) if text is None],
                "failed": result.is_error,
            }

        result = await self._using(name, called, UserError if read_only else UnsureError)
        if result.pop("failed"):
            raise UserError(f"The tool {tool} failed: {one_line(result['text'], 500)}")
        return result

    async def state(self, name: str) -> dict[str, str]:
        """The text of the server's first few resources."""

        async def read(client: "Client") -> dict[str, str]:
            offered = (await client.list_resources()).resources if client.server_capabilities.resources else []
            return {
                resource.title or resource.name: "\n".join(
                    getattr(part, "text", "") for part in (await client.read_resource(str(resource.uri))).contents
                )
                for resource in offered[:_MAX_RESOURCES]
            }

        return await self._using(name, read, UserError)

    async def close(self) -> None:
        for name in list(self._connections):
            self._drop(name)
        await asyncio.gather(*self._closing, return_exceptions=True)

    async def _using(
        self, name: str, work: Callable[["Client"], Awaitable[ResultT]], failure: type[UserError]
    ) -> ResultT:
        connection = await self._connection(name)
        client = await connection.client()
        connection.calls += 1
        try:
            async with asyncio.timeout(connection.server.timeout):
                result = await work(client)
        except TimeoutError:
            raise failure(f"The server '{name}' did not answer within {connection.server.timeout:g} s.") from None
        except Exception as error:
            raise failure(f"The server '{name}' failed: {connection.cause_of(error)}") from None
        finally:
            connection.calls -= 1
        if len(json.dumps(result, ensure_ascii=False)) > MAX_RESULT_LENGTH:
            raise failure(f"The server '{name}' sent more than the limit of {MAX_RESULT_LENGTH:,} characters.")
        return connection.hider.value(result)

    async def _connection(self, name: str) -> _Connection:
        if (server := self.known.get(name)) is None:
            raise UserError(
                f"No MCP server named '{name}' is set up.{suggest(name, self.known)} See `promptblocks tools add`."
            )
        old = self._connections.get(name)
        # Another call may replace it while this one asks.
        if old and not (old.server == server and await old.is_alive()) and self._connections.get(name) is old:
            self._drop(name)
        if name not in self._connections:
            self._connections[name] = _Connection(server, self._access)
        return self._connections[name]

    def _drop(self, name: str) -> None:
        if connection := self._connections.pop(name, None):
            connection.task.cancel()
            self._closing.add(connection.task)
            connection.task.add_done_callback(self._closing.discard)


def _text_of(part: Any) -> str | None:
    if part.type == "resource_link":
        return f"{part.title or part.name}: {part.uri}"
    return getattr(getattr(part, "resource", part), "text", None)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return describe(error).rstrip(".") + "."
