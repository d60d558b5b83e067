"""Sets up the `openai` client for one endpoint: its key, its proxy and its certificates."""

import os
from urllib.parse import parse_qsl, urlsplit
from urllib.request import getproxies

import httpx2
import openai

from ...common.addresses import is_loopback
from ...common.certificates import trusted_certificates
from ..settings.keys import Credentials
from ..settings.named_models import PRESETS
from ..settings.store import ModelSettings
from .chat import ModelError
from .transport import AiohttpTransport


def client_for(settings: ModelSettings, credentials: Credentials) -> openai.AsyncOpenAI:
    key = credentials.key
    try:
        certificates = trusted_certificates()
    except OSError as error:
        raise ModelError(f"The certificates that SSL_CERT_FILE names cannot be read: {error}.") from None
    address, _, query = settings.base_url.partition("?")
    host = urlsplit(address).hostname or ""
    # Only the client's own transport speaks to every kind of proxy.
    is_direct = is_loopback(host) or not getproxies()
    try:
        http = openai.DefaultAsyncHttpxClient(
            verify=certificates,
            transport=AiohttpTransport(certificates) if is_direct else None,
            trust_env=not is_direct,
            event_hooks={"response": [_leave_waits_to_us]},
        )
    except (ValueError, httpx2.InvalidURL):  # The error's own text would show the proxy's password.
        raise ModelError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must start with http://, https:// or socks5://."
        ) from None
    client = openai.AsyncOpenAI(
        base_url=address,
        # Left empty, the client would send OPENAI_API_KEY to an endpoint that it was not meant for.
        api_key=key or "none",
        timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, 10)),
        max_retries=settings.retries,
        default_query=dict(parse_qsl(query)),
        http_client=http,
    )
    # The client also takes headers from OPENAI_* variables, which belong to the endpoint that those name.
    if settings.base_url != os.environ.get("OPENAI_BASE_URL", PRESETS["openai"][0]).rstrip("/"):
        client.organization = client.project = None
        client._custom_headers = {}
    own = _providers_headers(host, key, is_versioned=bool(query))
    client._custom_headers = {**client._custom_headers, **own, **credentials.headers}
    return client


async def _leave_waits_to_us(response: httpx2.Response) -> None:
    """Stop the client from retrying a rate limit. It would wait unseen, call by call, without reading the body."""
    if response.status_code == 429 or (response.is_server_error and "retry-after" in response.headers):
        response.headers["x-should-retry"] = "false"


def _providers_headers(host: str, key: str, *, is_versioned: bool) -> dict[str, str]:
    if key and (is_versioned or host.endswith(".azure.com")):
        return {"api-key": key}
    if host == "api.anthropic.com":  # Anthropic's list of models is no part of its OpenAI-compatible API.
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}
    return {}
