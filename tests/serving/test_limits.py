"""The limit on runs, and callers who leave, on each route that starts a run."""

import asyncio
import json
import uuid

import pytest
from building import asking_first, chain, until
from mcp import Client
from mcp.shared.exceptions import MCPError
from scripted import Stream

from promptblocks.serving.chat_page.visitors import PAGE_HEADER

TITLE = '### Task:\nName it, as { "title": "..." }\n<chat_history>\nx\n</chat_history>'
TOOL_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}


def said(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def plain_and_streamed(path, body):
    return [(path, body), (path, body | {"stream": True})]


STARTS = [
    ("/Request", {"Method": "SendMessage", "Message": "x"}),
    ("/mcp", TOOL_CALL | {"params": {"name": "served", "arguments": {"message": "x"}}}),
    *plain_and_streamed("/runs", {}),
    *plain_and_streamed("/v1/chat/completions", {"messages": said("x")}),
    *plain_and_streamed("/v1/chat/completions", {"messages": said(TITLE)}),
    *plain_and_streamed("/v1/responses", {"input": "x"}),
]


async def answers(client):
    """Each to a question of its own."""
    found = []
    for stream in (False, True):
        run = (await client.post("/runs", json={})).json()["run"]
        response = (await client.openai.responses.create(model="m", input="r")).id
        asked = await client.openai.chat.completions.create(model="m", messages=said(f"c{stream}"))
        history = said(f"c{stream}", asked.choices[0].message.content, "yes")
        found += [
            (f"/runs/{run}/answer", {"answer": "yes", "stream": stream}),
            ("/v1/responses", {"input": "yes", "previous_response_id": response, "stream": stream}),
            ("/v1/chat/completions", {"messages": history, "stream": stream}),
        ]
    return found


async def holding(client, endpoint, path, body):
    """A call whose run is waiting on the model."""
    before = len(endpoint.requests)
    endpoint.hung_up.clear()
    call = asyncio.ensure_future(client.post(path, json=body))
    await until(lambda: len(endpoint.requests) > before or call.done())
    assert not call.done(), call.result().text
    return call


async def test_past_the_limit_every_route_gives_429_and_no_question_is_lost(serve, endpoint):
    client = await serve(asking_first(), max_runs=1)
    first, *others = await answers(client)
    client.headers[PAGE_HEADER] = "1"
    await client.post("/chat/visit")
    on_the_page = (f"/chat/conversations/{uuid.uuid4()}", {"after": None, "message": "x"})
    endpoint.reply_with(Stream(["a"], stall=True), Stream(["sent"]))
    call, runs = await holding(client, endpoint, *first), len(client.journal.runs())
    for path, body in [*STARTS, on_the_page, *others]:
        reply = await client.post(path, json=body)
        assert (path, reply.status_code, reply.headers.get("Retry-After")) == (path, 429, "1")
        assert "limit of 1 " in reply.json()["error"]["message"]
    async with Client(f"{client.url}/mcp") as tools:
        with pytest.raises(MCPError, match="limit of 1 "):
            await tools.call_tool("served", {"message": "x"})
    assert (len(client.journal.runs()), (await client.get("/health")).status_code) == (runs, 200)
    call.cancel()
    await until(lambda: not client.service.live)
    for path, body in others:
        assert "sent" in (await client.post(path, json=body)).text


@pytest.mark.parametrize("pieces", [[], ["a"]], ids=["before the first word", "after it"])
@pytest.mark.parametrize("answering", [False, True])
async def test_a_caller_who_leaves_leaves_nothing_running(serve, endpoint, answering, pieces):
    client = await serve(asking_first() if answering else chain(ask="Basic"))
    calls = await answers(client) if answering else STARTS
    await client.get("/health")
    await asyncio.sleep(0)
    tasks = asyncio.all_tasks()
    endpoint.reply_with(Stream(pieces, stall=True))
    for path, body in calls:
        call = await holding(client, endpoint, path, body)
        await until(lambda: not pieces or any(live.answer.text for live in client.service.live))
        call.cancel()
        await until(lambda: endpoint.hung_up.is_set() and not client.service.live)
    await until(lambda: asyncio.all_tasks() <= tasks | {asyncio.current_task()})
    recorded = [body for _, body in calls if json.dumps(TITLE) not in json.dumps(body)]
    assert [run.status for run in client.journal.runs()] == ["stopped"] * len(recorded)
