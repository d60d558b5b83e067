"""Starts MCP servers on first use, and keeps them until the program ends."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ...common.errors import UnsureError, UserError, suggest
from ..settings.tools import Server
from ..workers.launching import module_command, promptblocks_command
from .access import Access
from .connection import MAX_RESULT_LENGTH, Connection, Exchange
from .sign_in import OpenAddress, SignIn

if TYPE_CHECKING:
    from mcp import Client

ResultT = TypeVar("ResultT")
# Until the user sets up a server of this name, it is the simulated home.
HOME = "home"
_MAX_PAGES, _MAX_RESOURCES, _MAX_ERROR_LENGTH = 100, 10, 200_000

WORKBENCH = "workbench"
# The workbench is promptblocks itself, and runs flows on the same model.
_OUR_VARIABLES = (
    "PROMPTBLOCKS_HOME",
    "PROMPTBLOCKS_MODEL",
    "PROMPTBLOCKS_EMBEDDINGS",
    "OPENAI_BASE_URL",
    "OPENAI_API_KEY",
)


class Servers:
    def __init__(self, access: Access, home: Path) -> None:
        self._access, self._home = access, home
        simulation = module_command(f"{__package__}.simulated_home", home / "simulated-home.json")
        self._simulation = Server(name=HOME, command=tuple(simulation))
        self._workbench = Server(
            name=WORKBENCH,
            command=tuple(promptblocks_command("mcp", "--workbench", home / WORKBENCH)),
            variables=_OUR_VARIABLES,
            timeout=3600,
        )
        self._connections: dict[str, Connection] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def known(self) -> dict[str, Server]:
        return {HOME: self._simulation, WORKBENCH: self._workbench} | {
            server.name: server for server in self._access.settings.servers
        }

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
            raise UserError(f"The tool {tool} failed: {result['text'][:_MAX_ERROR_LENGTH]}")
        return result

    async def state(self, name: str) -> dict[str, str]:
        """Return the text of the server's first few resources."""

        async def read(client: "Client") -> dict[str, str]:
            offered = (await client.list_resources()).resources if client.server_capabilities.resources else []
            return {
                resource.title or resource.name: "\n".join(
                    getattr(part, "text", "") for part in (await client.read_resource(str(resource.uri))).contents
                )
                for resource in offered[:_MAX_RESOURCES]
            }

        return await self._using(name, read, UserError)

    async def sign_in(self, name: str, open_address: OpenAddress | None = None) -> str:
        """Have the user sign in, in their browser. Return what they must know about where the tokens are kept."""
        sign_in = self._sign_in(name)
        self._drop(name)
        with suppress(UserError):  # The refusal says where to sign in.
            await self.tools(name)
        try:
            return await sign_in.begin(self._connections[name].challenge, open_address)
        finally:
            self._drop(name)

    async def sign_out(self, name: str) -> None:
        self._drop(name)
        await self._sign_in(name).end()

    async def forget_sign_ins(self, servers: Iterable[Server]) -> None:
        """End the sign-ins of those among these servers whose address is no longer set up."""
        kept = {server.url for server in self.known.values()}
        for server in servers:
            if server.url not in kept:
                await SignIn(self._home, server).end()

    def is_signed_in(self, name: str) -> bool:
        return SignIn(self._home, self._server(name)).exists

    async def close(self) -> None:
        for name in list(self._connections):
            self._drop(name)
        await asyncio.gather(*self._closing, return_exceptions=True)

    async def _using(
        self, name: str, work: Callable[["Client"], Awaitable[ResultT]], failure: type[UserError]
    ) -> ResultT:
        connection = await self._connection(name)
        client = await connection.client()
        exchange = Exchange()
        try:
            async with connection.calling(exchange):
                result = await work(client)
        except Exception as error:
            if isinstance(error, TimeoutError) and not exchange.status:
                raise failure(f"The server '{name}' did not answer within {connection.server.timeout:g} s.") from None
            kind = UserError if exchange.was_turned_away(error) else failure
            raise connection.error(kind, "failed", error, exchange) from None
        if len(json.dumps(result, ensure_ascii=False)) > MAX_RESULT_LENGTH:
            raise failure(f"The server '{name}' sent more than the limit of {MAX_RESULT_LENGTH:,} characters.")
        return connection.redactor.value(result)

    def _server(self, name: str) -> Server:
        if (server := self.known.get(name)) is None:
            raise UserError(
                f"No MCP server named '{name}' is set up.{suggest(name, self.known)} See `promptblocks tools add`."
            )
        return server

    def _sign_in(self, name: str) -> SignIn:
        if not (server := self._server(name)).url or server.secret:
            raise UserError(f"The server '{name}' takes no sign-in, as it is a program or has a secret.")
        return SignIn(self._home, server)

    async def _connection(self, name: str) -> Connection:
        server = self._server(name)
        old = self._connections.get(name)
        # Another call may replace it while this one asks.
        if old and not (old.server == server and await old.is_alive()) and self._connections.get(name) is old:
            self._drop(name)
        if name not in self._connections:
            self._connections[name] = Connection(server, self._access, SignIn(self._home, server))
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
