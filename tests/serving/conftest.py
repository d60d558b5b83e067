import asyncio
from contextlib import AsyncExitStack

import httpx2
import openai
import pytest

from promptblocks.serving.server import HttpServer
from promptblocks.serving.service import Service


@pytest.fixture
async def serve(endpoint, open_bench, site):
    """Starts a real server on loopback, and gives an HTTP client that also has `service` and `openai`."""
    async with AsyncExitStack() as stack:

        async def start(flow, *, max_runs=512, max_body=10, origins=(), **options):
            bench = open_bench()
            stack.push_async_callback(bench.close)
            bench.access.allow([site.host])
            service = Service(bench, flow, "served", "host", max_runs)
            server = HttpServer(service, "127.0.0.1", 0, origins, max_body, **options)
            stack.push_async_callback(asyncio.wait_for, asyncio.ensure_future(server.run()), 20)
            stack.callback(server.finish)
            client = httpx2.AsyncClient(base_url=server.url, timeout=60, trust_env=False, verify=False)
            client.url, client.service, client.journal = server.url, service, bench.journal
            client.openai = await stack.enter_async_context(
                openai.AsyncOpenAI(
                    base_url=f"{server.url}/v1", api_key="k", http_client=httpx2.AsyncClient(verify=False)
                )
            )
            return await stack.enter_async_context(client)

        yield start


@pytest.fixture
def serve_openly(serve, monkeypatch):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    return lambda document, **options: serve(document, open_page=True, **options)
