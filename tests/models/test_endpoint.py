import asyncio
import socket
import threading

import pytest
from scripted import Plain, Stream

from promptblocks.services.models.chat import ChatRequest, ModelError, message
from promptblocks.services.models.endpoint import Endpoint
from promptblocks.services.models.structured_replies import choice_schema
from promptblocks.services.settings.keys import Credentials
from promptblocks.services.settings.store import ModelSettings

HELLO = ChatRequest([message("user", "hello")])


@pytest.fixture
async def connect(endpoint):
    opened = []

    def connected(key="", **settings):
        opened.append(
            Endpoint(
                "m",
                ModelSettings(**{"base_url": endpoint.url, "model": "m", "retries": 0} | settings),
                Credentials(key),
            )
        )
        return opened[-1]

    yield connected
    for client in opened:
        await client.close()


async def test_a_reply_streams_with_its_reasoning_apart_and_its_tokens(endpoint, connect):
    endpoint.reply_with(
        Stream([{"reasoning_content": "a"}, {"reasoning_content": ""}, {"reasoning_content": "b"}, "o", "k"])
    )
    chunks = []
    reply = await connect().chat(HELLO, lambda *chunk: chunks.append(chunk))
    assert (reply.text, reply.reasoning, reply.tokens_in, reply.tokens_out, reply.cut_off) == ("ok", "ab", 10, 5, None)
    assert chunks == [("a", True), ("b", True), ("o", False), ("k", False)]


async def test_an_endpoint_that_does_not_stream_is_understood(endpoint, connect):
    endpoint.reply_with(Plain(200, {"choices": [{"message": {"content": "ok \ud83d"}, "finish_reason": "stop"}]}))
    assert (await connect().chat(HELLO)).text == "ok \ufffd"


@pytest.mark.parametrize("finish", ["length", "content_filter", "abort", None])
async def test_a_reply_that_is_not_whole_is_marked(endpoint, connect, finish):
    endpoint.reply_with(Stream(["half"], finish))
    assert (await connect().chat(HELLO)).cut_off


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Plain(401, {"error": {"message": "Bad key sk-CANARY"}}), r"refused the key \(401: Bad key \[key\]\)"),
        (Plain(404, {"error": "model 'm' not found"}), "answered 404: model 'm' not found"),
        (Plain(500, ""), "answered 500: Internal Server Error"),
        (Plain(200, "<html>Log in</html>"), "sent no reply"),
        (Plain(200, {"choices": []}), "sent no reply"),
        (Plain(200, [1]), "not an OpenAI-compatible reply"),
        (Stream([b"data: {broken\n\n"]), "not an OpenAI-compatible reply"),
        (Stream([b'data: {"error": {"message": "overloaded"}}\n\n']), "reported an error: overloaded"),
        (Stream(["a"], drop=True), "closed the connection"),
        (Stream(["a"], stall=True), "sent nothing for 1 seconds"),
    ],
)
async def test_each_fault_is_one_clear_message(endpoint, connect, reply, words):
    endpoint.reply_with(reply)
    with pytest.raises(ModelError, match=words) as failure:
        await connect("sk-CANARY", timeout=1).chat(HELLO)
    assert endpoint.url in str(failure.value) and "CANARY" not in str(failure.value)


async def test_a_dead_endpoint(connect):
    with socket.socket() as unheard, pytest.raises(ModelError, match="cannot be reached"):
        unheard.bind(("127.0.0.1", 0))
        await connect(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1").chat(HELLO)


async def test_rate_limits_and_server_errors_are_retried(endpoint, connect):
    soon = {"Retry-After": "0.01"}
    endpoint.reply_with(Plain(429, {}, soon), Plain(503, {}, soon), "ok")
    assert ((await connect(retries=2).chat(HELLO)).text, len(endpoint.requests)) == ("ok", 3)


async def test_options_that_an_endpoint_refuses_are_left_out_from_then_on(endpoint, connect):
    refusals = {
        "response_format": "This response_format type is unavailable now",
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    }
    endpoint.script = lambda body: next(
        (Plain(400, {"error": {"message": m}}) for o, m in refusals.items() if o in body), "ok"
    )
    client, request = connect(), ChatRequest(HELLO.messages, {"max_tokens": 9}, choice_schema("a", ["b"]))
    assert [(await client.chat(request)).text for _ in range(2)] == ["ok", "ok"]
    assert (len(endpoint.requests), endpoint.requests[-1]["max_completion_tokens"]) == (4, 9)


async def test_calls_in_flight_are_capped(endpoint, connect):
    both, seen = threading.Barrier(2, timeout=10), []
    endpoint.reply_with(Stream([both.wait, 0.05, lambda: seen.append(len(endpoint.requests)), both.wait, "ok"]))
    client = connect(max_in_flight=2)
    await asyncio.gather(*(client.chat(HELLO) for _ in range(6)))
    assert sorted(seen) == [2, 2, 4, 4, 6, 6]


async def test_the_default_key_never_goes_to_another_endpoint(endpoint, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-CANARY")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer CANARY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    await connect().chat(HELLO)
    assert endpoint.keys == ["Bearer none"]


async def test_with_no_model_named_the_only_one_offered_is_used(endpoint, connect):
    assert (await connect(model="").chat(HELLO)).model == "scripted"
    endpoint.models = ["a", "b"]
    with pytest.raises(ModelError, match="It offers: a, b"):
        await connect(model="").chat(HELLO)


async def test_an_endpoint_that_embeds_ten_texts_at_once_gets_smaller_requests(endpoint, connect):
    def script(body):
        if len(body["input"]) > 10:
            return Plain(400, {"error": {"message": "batch size is invalid, it should not be larger than 10."}})
        return Plain(200, {"data": [{"embedding": [1, int(text)]} for text in body["input"]]})

    endpoint.script, client = script, connect()
    for _ in range(2):
        assert await client.embed(list(map(str, range(33)))) == [[1, number] for number in range(33)]
    assert sum(len(body["input"]) > 10 for body in endpoint.requests) == 2
