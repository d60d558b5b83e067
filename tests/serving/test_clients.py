"""The official openai and mcp clients."""

import asyncio
import base64
import io
import os
import sys

import openai
import pytest
from building import asking_first, asking_twice, chain, flow, listing_messages, with_fields
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult
from PIL import Image
from scripted import Plain, Stream, last_message

from promptblocks.runtime.flow_files import shipped


async def say(client, *texts, stream=False, **more):
    messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]
    reply = await client.openai.chat.completions.create(model="any", messages=messages, stream=stream, **more)
    if not stream:
        return reply.choices[0].message.content
    return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])


def over_stdio(*flows):
    program = ["-m", "promptblocks.cli", "mcp", *map(str, flows)]
    return StdioServerParameters(command=sys.executable, args=program, env=dict(os.environ))


async def test_openai_talks_to_recall_and_each_user_has_a_memory(serve, endpoint):
    client = await serve(shipped("recall"))
    assert [model.id async for model in client.openai.models.list()] == ["served"]
    await say(client, "My bike is at the library.", user="ann")
    assert "has told you" not in await say(client, "Where is my bike?", user="bob")
    assert await say(client, "Where is my bike?", user="ann", stream=True) == f"echo: {endpoint.prompts[-1]}"
    assert "library" in str(endpoint.requests[-1])


async def test_earlier_messages_are_the_history_and_an_image_is_attached(serve, endpoint):
    client = await serve(chain(ask=("Basic", {"history": 5, "environment": False})))
    await say(client, "one", "two", "three")
    assert [message["content"] for message in endpoint.requests[0]["messages"]] == ["one", "two", "three"]
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    address = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    endpoint.reply_with("black")
    assert (
        await say(client, [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": address}}])
        == "black"
    )
    assert last_message(endpoint.requests[-1])[1]["type"] == "image_url"
    with pytest.raises(openai.BadRequestError, match="fetches no address"):
        await say(client, [{"type": "image_url", "image_url": {"url": f"{endpoint.url}/a.png"}}])


async def test_a_stream_comes_piece_by_piece_and_ends_with_its_usage(serve, endpoint):
    client = await serve(chain(ask="Basic"))
    endpoint.reply_with(Stream([{"reasoning_content": "hm"}, "\n a", " b ", "c\n"]))
    options = {"messages": [{"role": "user", "content": "x"}], "stream_options": {"include_usage": True}}
    *chunks, last = [c async for c in await client.openai.chat.completions.create(model="m", stream=True, **options)]
    assert [chunk.choices[0].delta.content for chunk in chunks] == ["a", " b", " c", None]
    assert (chunks[-1].choices[0].finish_reason, last.usage.total_tokens) == ("stop", 15)


async def test_two_models_that_stream_at_once_are_not_mixed(serve, endpoint):
    blocks = {"in": "InputMessage", "out": "OutMessage"} | {name: ("Basic", {"prompt": name}) for name in "ab"}
    events = ",".join(f"in.Output -> {name}.Invoke, {name}.Output -> out.Invoke" for name in "ab")
    client = await serve(flow(blocks, events, "a.OutMessage -> out.InMessage, b.OutMessage -> out.InMessage"))
    scripts = {"a": ["a", 0.2, "a", 0.2, "a"], "b": [0.1, "b", 0.15, "bb"]}
    endpoint.script = lambda body: Stream(scripts[last_message(body)])
    assert sorted((await say(client, "x", stream=True)).split("\n")) == ["aaa", "bbb"]


async def test_a_failed_run_raises_and_is_not_sent_again(serve, endpoint):
    client = await serve(chain(ask="Basic"))
    endpoint.reply_with(Plain(400, {"error": "no such model"}), Stream(["half", 0.1], drop=True))
    with pytest.raises(openai.InternalServerError, match="no such model"):
        await say(client, "x")
    with pytest.raises(openai.APIError, match="before the reply was whole"):
        await say(client, "x", stream=True)
    assert len(client.journal.runs()) == 2


async def test_variables_and_questions_follow_the_messages(serve):
    listing, asking = await serve(listing_messages()), await serve(asking_first())
    first = await say(listing, "a", stream=True)
    assert await say(listing, "a", first, "b") == '["a", "b"]'
    assert await say(listing, "a", first, "b", user="bob") == '["b"]'
    (question,) = {await say(asking, "it", stream=stream) for stream in (False, True)}
    assert question == "One moment.\nSend it? (yes / no)"
    answers = await asyncio.gather(*(say(asking, "it", question, answer) for answer in ("yes", "no")))
    assert sorted(answers) == ["Not sent.", "echo: it"]
    with pytest.raises(openai.ConflictError, match="waits for no answer"):
        await say(asking, "it", question, "yes")


async def test_an_answer_that_is_sent_twice_does_not_approve_the_next_question(serve):
    client = await serve(asking_twice())
    first = await say(client, "it")
    second = await say(client, "it", first, "yes")
    with pytest.raises(openai.ConflictError, match="has been answered"):
        await say(client, "it", first, "yes")
    assert await say(client, "it", first, "yes", second, "yes") == "Both."


async def test_mcp_offers_several_flows_with_their_inputs(endpoint, saved):
    async with Client(over_stdio("recall", saved(with_fields(), "my form.json"), saved(asking_first()))) as client:
        tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert (tools["recall"]["required"], tools["my_form"]["properties"]["times"]) == (
            ["message"],
            {"type": "integer"},
        )
        await client.call_tool("recall", {"message": "My bike is at the library."})
        assert not (await client.call_tool("recall", {"message": "Where is my bike?"})).is_error
        assert "library" in str(endpoint.requests[-1])
        assert (await client.call_tool("my_form", {"times": 2, "message": "x"})).structured_content["results"][
            "times"
        ] == 2
        for name, arguments, words in (
            ("my_form", {"times": "x", "message": "x"}, "whole number"),
            ("recal", {}, "Did you mean"),
            ("recall", {}, "required"),
        ):
            wrong = await client.call_tool(name, arguments)
            assert wrong.is_error and words in wrong.content[0].text
        assert "promptblocks resume" in (await client.call_tool("flow", {"message": "it"})).content[-1].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_puts_a_question_to_the_clients_user(mode, endpoint, saved):
    asked = []

    async def user(_, form):
        asked.append(form.message)
        return ElicitResult(action="accept", content={"answer": "yes"})

    async with Client(over_stdio(saved(asking_first())), elicitation_callback=user, mode=mode) as client:
        result = await client.call_tool("flow", {"message": "it"})
    assert (asked, result.content[0].text) == (["Send it?"], "One moment.\necho: it")


async def test_mcp_reaches_a_served_recall_over_http(serve):
    async with Client(f"{(await serve(shipped('recall'))).url}/mcp") as client:
        assert "Message: Where?" in (await client.call_tool("served", {"message": "Where?"})).content[0].text
