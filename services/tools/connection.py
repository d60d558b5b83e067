"""Connects to one MCP server: to a program, or to an address by either of the protocol's HTTP transports."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

from ...common.errors import UserError, describe
from ...common.text import one_line
from ..settings.tools import SECRET_IN_ADDRESS, Server
from .access import Access
from .redaction import Redactor, mute_library_logs
from .sign_in import SIGN_IN_NEEDED, SignIn, http_client

if TYPE_CHECKING:
    import httpx2
    from mcp import Client
    from mcp.client.oauth import Challenge

MAX_RESULT_LENGTH = 5_000_000
# The protocol has a client try the older transport after these statuses.
_OF_AN_OLDER_SERVER = (400, 404, 405)


@dataclass
class Exchange:
    """Records the HTTP status of one piece of work, since the library turns it into an error that does not name it."""

    status: int = 0
    phrase: str = ""
    deadline: asyncio.Timeout | None = None

    def was_turned_away(self, error: BaseException) -> bool:
        """Tell whether the request was refused outright, in which case the server has not acted on it."""
        from mcp.client.oauth import OAuthError

        return (400 <= self.status < 500 and self.status != 408) or isinstance(_innermost(error), OAuthError)


# The library sends each request in the context of the task that made it.
_EXCHANGE: ContextVar[Exchange] = ContextVar("exchange")


class Connection:
    """Holds one server's connection in a task, since the library's context must be left by the task that entered it."""

    def __init__(self, server: Server, access: Access, sign_in: SignIn) -> None:
        self.server, self._access, self._sign_in = server, access, sign_in
        # A short value is a switch such as DEBUG=1, and redacting it would garble results.
        self._secrets = {value for name in server.variables if len(value := os.environ.get(name, "")) >= 8}
        self.redactor = Redactor(self._secrets)
        # This is the server's last demand for a sign-in.
        self.challenge: Challenge | None = None
        self._calls, self._is_sse = 0, False
        self._opened: asyncio.Future[Client | UserError] = asyncio.get_running_loop().create_future()
        self.task = asyncio.ensure_future(self._hold())
        closed = UserError(f"The server '{server.name}' was closed as it started.")
        self.task.add_done_callback(lambda _: self._settle(closed))

    async def client(self) -> "Client":
        # A program's first start may have to fetch it, so that gets longer than a short call does.
        if not (await asyncio.wait([self._opened], timeout=max(self.server.timeout, 60)))[0]:
            self._settle(UserError(f"The server '{self.server.name}' did not start in time."))
        if isinstance(client := self._opened.result(), UserError):
            raise client
        return client

    @asynccontextmanager
    async def calling(self, exchange: Exchange) -> AsyncIterator[None]:
        """Wrap a call, noting its HTTP status in `exchange`. Raise TimeoutError at the server's time limit."""
        self._calls += 1
        token = _EXCHANGE.set(exchange)
        try:
            async with asyncio.timeout(self.server.timeout) as exchange.deadline:
                yield
        finally:
            exchange.deadline = None
            _EXCHANGE.reset(token)
            self._calls -= 1

    async def is_alive(self) -> bool:
        """Probe the server before a call, as a call that meets a dead one cannot be told from a call that kills it."""
        if not self._opened.done():
            return True
        if self.task.done() or isinstance(client := self._opened.result(), UserError):
            return False
        if self._calls:  # A busy server may be slow to answer, and closing it would cut its calls off.
            return True
        try:
            async with self.calling(Exchange()):
                await (client.list_tools() if client.server_capabilities.tools else client.list_resources())
        except Exception:
            return False
        return True

    def error(
        self, kind: type[UserError], what: str, cause: BaseException, exchange: Exchange, said: str = ""
    ) -> UserError:
        from mcp.client.oauth import AuthorizationRequiredError

        name, secret, cause = self.server.name, self.server.secret, _innermost(cause)
        needs_sign_in = not secret and (exchange.status == 401 or isinstance(cause, AuthorizationRequiredError))
        if needs_sign_in:
            wish = "more rights than you gave it" if exchange.status == 403 else "a sign-in or a key"
            reason = (
                f"it wants {wish} ({exchange.status or 401}). Sign in with `promptblocks tools login {name}`, or in "
                "Tools and access. Or keep a key as a secret, and name that secret in the server's settings."
            )
        elif exchange.status == 401:
            reason = f"it refused the key in the secret '{secret}' (401)."
        else:
            reason = f"it answered {exchange.status} {exchange.phrase}. " if exchange.status else ""
            reason += "" if isinstance(cause, TimeoutError) and reason else f"{describe(cause).rstrip('.')}."
        reason += f" It said: {one_line(said, 200)}" if said else ""
        error = kind(f"The server '{name}' {what}: {self.redactor.text(reason).strip()}")
        error.code = SIGN_IN_NEEDED if needs_sign_in else ""
        return error

    def _settle(self, outcome: "Client | UserError") -> None:
        if not self._opened.done():
            self._opened.set_result(outcome)

    async def _hold(self) -> None:
        _EXCHANGE.set(exchange := Exchange())
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                try:
                    await self._stay_connected(log)
                except Exception:
                    if self._opened.done() or exchange.status not in _OF_AN_OLDER_SERVER:
                        raise
                    self._is_sse = True
                    await self._stay_connected(log)
            except Exception as error:
                log.seek(0)
                said = self.redactor.text(log.read()).strip().rpartition("\n")[2]
                self._settle(self.error(UserError, "cannot be reached", error, exchange, said))

    async def _stay_connected(self, log: IO[str]) -> None:
        from mcp import Client

        mute_library_logs()
        async with AsyncExitStack() as stack:
            transport = await self._over_http(stack) if self.server.url else self._over_pipes(log)
            self._settle(await stack.enter_async_context(Client(transport, cache=None)))
            await asyncio.Event().wait()

    def _over_pipes(self, log: IO[str]) -> Any:
        from mcp import StdioServerParameters
        from mcp.client.stdio import stdio_client

        program, *arguments = self.server.command
        passed = {name: os.environ[name] for name in self.server.variables if name in os.environ}
        started = StdioServerParameters(command=program, args=arguments, env=passed)
        return stdio_client(started, errlog=log)  # pyright: ignore[reportArgumentType]

    async def _over_http(self, stack: AsyncExitStack) -> Any:
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        server, most = self.server, 2 * MAX_RESULT_LENGTH
        secret = await self._access.secret(server.secret, None) if server.secret else ""
        self._hide(secret)
        address = server.url.replace(SECRET_IN_ADDRESS, quote(secret, safe=""))
        headers = {"Authorization": f"Bearer {secret}"} if secret and address == server.url else {}
        auth = await self._sign_in.auth() if self._sign_in.exists and not secret else None
        http = http_client(server, headers=headers, auth=auth, timeout=None, event_hooks={"response": [self._note]})
        if self._is_sse:
            return sse_client(address, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=most)
        await stack.enter_async_context(http)
        return streamable_http_client(address, http_client=http, max_sse_event_size=most)

    def _hide(self, secret: str) -> None:
        if secret not in self._secrets:
            self._secrets.add(secret)
            self.redactor = Redactor(self._secrets)

    async def _note(self, response: "httpx2.Response") -> None:
        from mcp.client.oauth import Challenge

        self._hide(response.request.headers.get("Authorization", "").removeprefix("Bearer "))
        # On the newer transport, a server is free to refuse a stream of its own events.
        if response.request.method != "POST" and not self._is_sse:
            return
        if challenge := Challenge.from_response(response, self.server.url):
            self.challenge = challenge
            self._sign_in.note(challenge)
        if exchange := _EXCHANGE.get(None):
            exchange.status = response.status_code if response.is_error else 0
            exchange.phrase = response.reason_phrase
            # On the older transport the library would wait on for a reply. A challenge may yet be met by a new token.
            will_be_retried = challenge and self._sign_in.exists
            if self._is_sse and exchange.status and exchange.deadline and not will_be_retried:
                exchange.deadline.reschedule(0)


def _innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
