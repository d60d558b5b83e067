"""The connections to one endpoint."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from ...common.addresses import is_loopback
from ..settings.named_models import PRESETS
from ..settings.store import ModelSettings
from .chat import ModelError

# A client goes through all of its connections at each request, so many calls at once are spread over several.
_CALLS_A_CLIENT = 16


class Clients:
    def __init__(self, settings: ModelSettings, key: str) -> None:
        self._settings, self._key = settings, key
        self._slots = asyncio.Semaphore(settings.max_in_flight)
        try:
            self._certificates = httpx2.create_ssl_context()
        except OSError as error:
            raise ModelError(f"The certificates that SSL_CERT_FILE names cannot be read: {error}.") from None
        self._in_flight = {self._opened(): 0}

    @asynccontextmanager
    async def one(self) -> AsyncIterator[openai.AsyncOpenAI]:
        """Waits for a place among the calls that may be in flight."""
        async with self._slots:
            free = (client for client, calls in self._in_flight.items() if calls < _CALLS_A_CLIENT)
            client = next(free, None) or self._opened()
            self._in_flight[client] = self._in_flight.get(client, 0) + 1
            try:
                yield client
            finally:
                self._in_flight[client] -= 1

    async def close(self) -> None:
        for client in self._in_flight:
            await client.close()

    def _opened(self) -> openai.AsyncOpenAI:
        settings = self._settings
        address, _, query = settings.base_url.partition("?")
        host = urlsplit(address).hostname or ""
        try:
            http = openai.DefaultAsyncHttpxClient(verify=self._certificates, trust_env=not is_loopback(host))
        except (ValueError, httpx2.InvalidURL):  # its text would show the proxy's password
            raise ModelError(
                "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must start with http://, https:// or socks5://."
            ) from None
        client = openai.AsyncOpenAI(
            base_url=address,
            # Left empty, the client would send OPENAI_API_KEY to an endpoint that it was not meant for.
            api_key=self._key or "none",
            timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, 10)),
            max_retries=settings.retries,
            default_query=dict(parse_qsl(query)),
            http_client=http,
        )
        # The client also takes headers from OPENAI_* variables, which belong to the endpoint that those name.
        if settings.base_url != os.environ.get("OPENAI_BASE_URL", PRESETS["openai"][0]).rstrip("/"):
            client.organization = client.project = None
            client._custom_headers = {}
        client._custom_headers = {**client._custom_headers, **self._providers_headers(host, is_versioned=bool(query))}
        return client

    def _providers_headers(self, host: str, *, is_versioned: bool) -> dict[str, str]:
        if self._key and (is_versioned or host.endswith(".azure.com")):
            return {"api-key": self._key}
        if host == "api.anthropic.com":  # its list of models is no part of its OpenAI-compatible API
            return {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
        return {}
