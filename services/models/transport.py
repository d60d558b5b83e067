"""Carries the `openai` client's requests over aiohttp, which takes half the processor time when many run at once.

The client has such a transport of its own, but that one reports a refused connection as a timeout.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from ssl import SSLContext

import aiohttp
import httpx2
from yarl import URL

# Many servers close an idle connection after five seconds, and a request must not meet that.
_KEEP_ALIVE_SECONDS = 4
_MAX_HEADER_BYTES = 65_536


class AiohttpTransport(httpx2.AsyncBaseTransport):
    def __init__(self, certificates: SSLContext) -> None:
        self._certificates = certificates
        self._session: aiohttp.ClientSession | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._session = self._session or self._new_session()
        limits = request.extensions["timeout"]
        # aiohttp's clock for reading starts only once the request is sent, which a stalled server can prevent.
        waits = [limits["connect"], limits["write"], limits["read"]]
        with _as_httpx_errors():
            sending = self._session.request(
                request.method,
                URL(str(request.url), encoded=True),
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=limits["connect"], sock_read=limits["read"]),
            )
            response = await asyncio.wait_for(sending, None if None in waits else sum(waits))
        reason = {"reason_phrase": (response.reason or "").encode(errors="replace")}
        return httpx2.Response(response.status, headers=response.raw_headers, stream=_Body(response), extensions=reason)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    def _new_session(self) -> aiohttp.ClientSession:
        """Open a session that leaves cookies, redirects and decompression to the httpx client above it."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._certificates, limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_field_size=_MAX_HEADER_BYTES,
        )


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self._response.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        # This closes the connection if the body has not all come, which tells the model to stop.
        self._response.release()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise httpx2.TimeoutException(str(error)) from error
    except aiohttp.ClientConnectorError as error:
        raise httpx2.ConnectError(str(error.os_error)) from error
    except aiohttp.ClientError as error:
        raise httpx2.ReadError(str(error)) from error
