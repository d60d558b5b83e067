"""The Responses protocol, with the official client. What is sent is checked against that client's own types."""

import asyncio
import base64
import io
import json

import openai
import pytest
from building import asking_first, asking_twice, chain, listing_messages, python, until, with_fields
from jsonschema import validate
from openai.types.responses import Response, ResponseStreamEvent
from PIL import Image
from pydantic import TypeAdapter
from scripted import Plain, Stream, last_message

from promptblocks.runtime.flow_files import shipped

CHATTING = chain(ask=("Basic", {"history": 5, "environment": False}))
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


async def respond(client, given, after=None, stream=False, **more):
    options = {"model": "any", "input": given, **more} | ({"previous_response_id": after.id} if after else {})
    if not stream:
        return await client.openai.responses.create(**options)
    async with client.openai.responses.stream(**options) as events:
        pieces = [event.delta async for event in events if event.type == "response.output_text.delta"]
        response = await events.get_final_response()
    assert "".join(pieces) == response.output_text
    return response


async def checked_events(client, **body):
    """The client does not validate, and would let a missing field pass."""
    reply = await client.post("/v1/responses", json=body | {"stream": True})
    frames = [frame.split("\n") for frame in reply.text.strip().split("\n\n")]
    events = [TypeAdapter(ResponseStreamEvent).validate_json(data.removeprefix("data: ")) for _, data in frames]
    assert [name for name, _ in frames] == [f"event: {event.type}" for event in events]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    return events


def contents(request):
    return [message["content"] for message in request["messages"]]


@both_ways
async def test_a_text_is_answered_and_the_instructions_stay_out_of_the_flow(serve, endpoint, stream):
    response = await respond(await serve(CHATTING), "Hi", stream=stream, instructions="Be a pirate.", temperature=2)
    assert (response.output_text, response.status, response.model) == ("echo: Hi", "completed", "served")
    assert (response.instructions, response.usage.total_tokens) == ("Be a pirate.", 15)
    assert contents(endpoint.requests[0]) == ["Hi"] and "temperature" not in endpoint.requests[0]


async def test_what_is_sent_fits_the_clients_types_and_the_openapi_document(serve, endpoint):
    client = await serve(CHATTING)
    endpoint.reply_with(Stream([{"reasoning_content": "hm"}, "a", " b"]))
    events = await checked_events(client, input="x")
    assert [event.type.removeprefix("response.") for event in events] == [
        *("created", "in_progress", "output_item.added", "content_part.added"),
        *("output_text.delta", "output_text.delta", "output_text.done"),
        *("content_part.done", "output_item.done", "completed"),
    ]
    assert events[6].text == events[7].part.text == events[-1].response.output_text == "a b"
    assert events[0].response.id == events[-1].response.id and events[2].item.id == events[4].item_id
    document = (await client.get("/openapi.json")).json()
    made = (await client.post("/v1/responses", json={"input": "x"})).json()
    retrieved = (await client.get(f"/v1/responses/{made['id']}")).json()
    for path, method, body in (("/v1/responses", "post", made), ("/v1/responses/{response}", "get", retrieved)):
        assert Response.model_validate(body).output_text == "a b"
        described = document["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
        validate(body, described | {"components": document["components"]})


async def test_items_are_the_history_and_an_earlier_output_can_be_sent_back(serve, endpoint):
    client = await serve(listing_messages())
    items = [{"role": "developer", "content": "x"}, {"role": "user", "content": [{"type": "input_text", "text": "a"}]}]
    thought = {"type": "reasoning", "id": "r", "summary": [], "content": [{"type": "reasoning_text", "text": "hm"}]}
    items += [thought, *(await respond(client, items)).output, {"type": "message", "role": "user", "content": "b"}]
    assert (await respond(client, items)).output_text == '["a", "b"]'
    await respond(await serve(CHATTING), items)
    assert contents(endpoint.requests[0]) == ["a", '["a"]', "b"]


async def test_images_and_files_are_attached(serve, endpoint):
    client = await serve(CHATTING)
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    image, text = (base64.b64encode(content).decode() for content in (picture.getvalue(), b"Notes."))
    parts = [
        {"type": "input_text", "text": "What?"},
        {"type": "input_image", "image_url": f"data:image/png;base64,{image}"},
        {"type": "input_file", "filename": "a.txt", "file_data": f"data:text/plain;base64,{text}"},
        {"type": "input_file", "filename": "b.txt", "file_data": text},
    ]
    endpoint.reply_with("black")
    await respond(client, [{"role": "user", "content": parts}])
    assert last_message(endpoint.requests[0])[1]["type"] == "image_url"
    files = client.journal.load("last").start.request.files
    assert [file["name"] for file in files] == ["attachment2.png", "a.txt", "b.txt"]
    assert [file["size"] for file in files[1:]] == [6, 6]


@both_ways
async def test_the_previous_response_brings_history_and_variables_to_another_server_too(serve, endpoint, stream):
    first = await respond(await serve(listing_messages()), "a", stream=stream, user="ann")
    client = await serve(listing_messages())
    assert (await respond(client, "b", first, stream)).output_text == '["a", "b"]'
    branch = await respond(client, "c", first, stream)
    assert (branch.output_text, branch.previous_response_id) == ('["a", "c"]', first.id)
    request = client.journal.load("last").start.request
    assert (request.user, request.history) == ("ann", [{"user": "a", "assistant": '["a"]'}])
    with pytest.raises(openai.BadRequestError, match="another user's"):
        await respond(client, "d", first, stream, user="bob")


async def test_each_user_has_a_memory(serve, endpoint):
    client = await serve(shipped("recall"))
    await respond(client, "My bike is at the library.", safety_identifier="ann")
    assert "has told you" not in (await respond(client, "Where is my bike?", user="bob")).output_text
    await respond(client, "Where is my bike?", user="ann")
    assert "library" in str(endpoint.requests[-1])


@both_ways
async def test_each_question_takes_one_answer_and_each_response_is_retrieved_as_it_was(serve, stream):
    client = await serve(asking_twice())
    first = await respond(client, "it", stream=stream)
    second = await respond(client, "yes", first, stream)
    with pytest.raises(openai.ConflictError, match="has been answered"):
        await respond(client, "yes", first, stream)
    third = await respond(client, "yes", second, stream)
    expected = [("First? (yes / no)", 0), ("echo: it\nSecond? (yes / no)", 15), ("Both.", 0)]
    retrieved = [await client.openai.responses.retrieve(response.id) for response in (first, second, third)]
    for responses in ([first, second, third], retrieved):
        assert [(response.output_text, response.usage.total_tokens) for response in responses] == expected
    assert {response.status for response in retrieved} == {"completed"} and len(client.journal.runs()) == 1
    assert (await respond(client, "again", third, stream)).output_text == "First? (yes / no)"


async def test_of_two_answers_at_once_only_one_acts(serve, endpoint):
    client = await serve(asking_first())
    body = {"input": "yes", "previous_response_id": (await respond(client, "it")).id}
    replies = await asyncio.gather(*(client.post("/v1/responses", json=body) for _ in range(2)))
    assert (sorted(reply.status_code for reply in replies), len(endpoint.requests)) == ([200, 409], 1)


async def test_fields_are_taken_and_results_are_the_text(serve):
    client = await serve(with_fields())
    response = await respond(client, "", stream=True, extra_body={"inputs": {"times": 2}})
    assert (await client.openai.responses.retrieve(response.id)).output_text == response.output_text
    assert json.loads(response.output_text) == {"times": 2, "tone": "dry"}


async def test_a_response_is_retrieved_while_it_runs_and_after_its_caller_has_left(serve, endpoint):
    client = await serve(CHATTING)
    endpoint.reply_with(Stream(["a"], stall=True))
    async with await client.openai.responses.create(model="m", input="x", stream=True) as events:
        begun = (await anext(events)).response
        assert (await client.openai.responses.retrieve(begun.id)).status == "in_progress"
    await until(lambda: not client.service.live)
    assert (await client.openai.responses.retrieve(begun.id)).status == "cancelled"


@both_ways
async def test_a_run_that_fails_before_its_first_word_raises_and_is_not_sent_again(serve, endpoint, stream):
    endpoint.reply_with(Plain(400, {"error": "no such model"}))
    for count, (flow, status) in enumerate(((CHATTING, 502), (chain(code=python("1 / 0")), 500)), 1):
        client = await serve(flow)
        with pytest.raises(openai.InternalServerError) as raised:
            await respond(client, "x", stream=stream)
        assert (raised.value.status_code, len(client.journal.runs())) == (status, count)


async def test_a_run_that_fails_midway_is_told_as_failed_and_raises(serve, endpoint):
    client = await serve(CHATTING)
    endpoint.reply_with(Stream(["half", 0.1], drop=True))
    with pytest.raises(openai.APIError, match="before the reply was whole"):
        await respond(client, "x", stream=True)
    *_, delta, failed, error = await checked_events(client, input="x")
    assert (delta.delta, failed.type, error.code) == ("half", "response.failed", "upstream_failed")
    retrieved = Response.model_validate((await client.get(f"/v1/responses/{failed.response.id}")).json())
    assert (retrieved.status, retrieved.error.message) == ("failed", error.message)


async def test_what_cannot_be_done_is_refused_with_its_cause(serve, endpoint):
    client = await serve(CHATTING)
    known = (await respond(client, "x")).id

    def showing(part):
        return {"input": [{"role": "user", "content": [part]}]}

    for body, status, words in (
        ({}, 400, "input"),
        ({"input": []}, 400, "must be the user's"),
        ({"input": [{"role": "assistant", "content": "x"}]}, 400, "must be the user's"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, 400, "Item 1"),
        (showing({"type": "input_audio"}), 400, "part of item 1"),
        (showing({"type": "input_image", "image_url": f"{endpoint.url}/a.png"}), 400, "fetches no address"),
        (showing({"type": "input_file", "file_id": "file-1"}), 400, "data: URL"),
        (showing({"type": "input_file", "file_data": "?"}), 400, "not valid base64"),
        ({"input": "x", "background": True}, 400, "background"),
        ({"input": "x", "conversation": "conv_1"}, 400, "previous_response_id"),
        ({"input": "x", "previous_response_id": "resp_1"}, 404, "no response"),
        ({"input": "x", "previous_response_id": f"{known[:-1]}1"}, 404, "no such reply"),
    ):
        reply = await client.post("/v1/responses", json=body)
        assert reply.status_code == status and words in reply.json()["error"]["message"], reply.text
    with pytest.raises(openai.NotFoundError):
        await client.openai.responses.retrieve(f"resp_{'0' * 32}_0")
    with pytest.raises(openai.BadRequestError, match="streamed again"):
        await client.openai.responses.retrieve(known, stream=True)
    assert len(client.journal.runs()) == 1
