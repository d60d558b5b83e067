import io
import json

import pytest
from acting import error_of
from building import chain, python
from hosted import (
    answering,
    called,
    calling_back,
    events,
    response,
    said,
    standing_in_for,
    strictly,
    thought,
    use,
    warnings_of,
    whole_response,
)
from PIL import Image
from providers import calling, refusal
from scripted import Plain

from promptblocks.flows.journal.files import Upload
from promptblocks.runtime.time_travel import replay
from promptblocks.runtime.turn import Turn, begin_turn

TOOLS = [
    {"name": name, "description": name, "type": "Python", "settings": python(code, "n: int")[1]}
    for name, code in (("double", "2 * n"), ("halve", "n // 2"))
]
AGENT = chain(agent=("Agent", {"tools": TOOLS, "history": 4, "environment": False}))
ASKING_FOR_RESPONSES = {
    "gpt-5.6": refusal(
        "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. To use function "
        "tools, use /v1/responses or set reasoning_effort to 'none'.",
        param="reasoning_effort",
    ),
    "pro": refusal("This model is only supported in v1/responses and not in v1/chat/completions.", 404),
}


@pytest.fixture
def responding(bench, endpoint, monkeypatch):
    use(bench, monkeypatch, base_url=endpoint.url, protocol="responses")

    def reply_with(*replies):
        endpoint.reply_with(*replies)
        endpoint.script = strictly(endpoint.script)

    return reply_with


def requests_of(record):
    return [call.start.request for step in record.steps for call in step.calls]


async def test_an_agent_sends_its_reasoning_back_and_has_a_second_turn(bench, endpoint, responding):
    responding(
        response(thought(0), called("double", {"n": 4}, 0), called("halve", "{broken", 1)),
        response(thought(2), called("halve", {"n": 8}, 2)),
        response(thought(3), said("It is 4.")),
    )
    conversation = bench.conversation("ann")
    first, second = [
        await begin_turn(bench, AGENT, conversation, Turn(text)).run_recorded() for text in ("Go.", "More.")
    ]
    assert (first.end.output, second.end.output, warnings_of(first, second)) == ("It is 4.", "It is 4.", [])
    assert set(endpoint.paths) == {"/v1/responses"}
    opening, _, last, later = endpoint.requests
    assert (opening["store"], opening["include"]) == (False, ["reasoning.encrypted_content"])
    assert opening["tools"][0].items() >= {"type": "function", "name": "double", "strict": False}.items()
    assert last["input"][-8:-4] == [
        *(thought(0), called("double", {"n": 4}, 0), called("halve", {}, 1)),
        {"type": "function_call_output", "call_id": "id0", "output": "8"},
    ]
    assert [item["output"] for item in later["input"] if "output" in item][::2] == ["8", "4"]
    assert (await replay(bench, bench.journal.load(first.id)).run()).output == "It is 4."


async def test_the_recorded_request_is_the_same_by_either_protocol(bench, endpoint, monkeypatch):
    recorded = []
    for protocol in ("chat", "responses"):
        use(bench, monkeypatch, base_url=endpoint.url, protocol=protocol)
        replies = [lambda body: calling_back(body, "double", {"n": 4}), lambda body: answering(body, "8")]
        endpoint.script = lambda body, replies=replies: replies.pop(0)(body)
        recorded.append(requests_of(await bench.run(AGENT)))
    assert recorded[0] == recorded[1] and len(recorded[0]) == 2


async def test_it_streams_and_takes_schemas_images_and_options(bench, endpoint, responding):
    responding(response(said("A red square.")), response(said('{"hue": "red"}')))
    seen, picture = [], io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "PNG")
    settings = {"max_tokens": 5, "reasoning_effort": "low", "parameters": {"seed": 1, "verbosity": "low"}}
    turn = Turn("What is it?", files=[Upload("a.png", picture.getvalue())])
    seeing = chain(ask=("Basic", settings))
    engine = begin_turn(bench, seeing, bench.conversation("ann"), turn)
    engine.listeners.append(seen.append)
    record = await engine.run_recorded()
    assert [event.text for event in seen if getattr(event, "to_user", False)] == ["A r", "ed square."]
    sent = endpoint.requests[0]
    assert (sent["reasoning"], sent["text"], sent["max_output_tokens"]) == ({"effort": "low"}, {"verbosity": "low"}, 16)
    assert [part["type"] for part in sent["input"][-1]["content"]] == ["input_text", "input_image"]
    assert (record.summary().tokens, "has no 'seed'" in warnings_of(record)[0]) == (15, True)
    record = await bench.run(chain(read=("Extract", {"fields": [{"name": "hue"}]})))
    assert (record.step(2).outcome.outputs["hue"], endpoint.requests[1]["text"]["format"]["strict"]) == ("red", True)


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (response(said("Half"), status="incomplete", incomplete_details={"reason": "max_output_tokens"}), "limit on"),
        (response(said("Half"), status="incomplete", incomplete_details={"reason": "content_filter"}), "filter"),
        (events({"type": "response.output_text.delta", "delta": "Half"}), "stopped sending"),
        (response(status="failed", error={"code": "server_error", "message": "It broke."}), "It broke."),
        (events({"type": "error", "code": "server_error", "message": "It broke."}), "It broke."),
    ],
)
async def test_a_response_that_is_not_whole_says_so(bench, responding, reply, says):
    responding(reply)
    record = await bench.run(chain(ask="Basic"))
    assert says in (error_of(record) if record.end.error else warnings_of(record)[0])


async def test_refused_options_are_left_out_here_too(bench, endpoint, responding):
    refusals = {
        "stream": refusal("Your organization must be verified to stream this model.", param="stream"),
        "include": refusal("Encrypted content is not supported with this model.", param="include"),
    }
    unsealed = {"type": "reasoning", "id": "rs_0", "summary": []}
    replies = [whole_response(unsealed, called("double", {"n": 1})), whole_response(said("2"))]
    endpoint.script = strictly(
        lambda body: next((each for name, each in refusals.items() if name in body), None) or Plain(200, replies.pop(0))
    )
    record = await bench.run(AGENT)
    assert (record.end.output, len(warnings_of(record))) == ("2", 1)


async def test_it_is_the_default_at_openai_unless_an_option_needs_the_other(bench, endpoint, monkeypatch):
    use(bench, monkeypatch, base_url=standing_in_for("api.openai.com", endpoint, monkeypatch))
    endpoint.script = strictly(lambda body: answering(body, "ok"))
    for settings in ({}, {"parameters": {"stop": ["\n"]}}):
        assert (await bench.run(chain(ask=("Basic", settings)))).end.output == "ok"
    assert endpoint.paths == ["/v1/responses", "/v1/chat/completions"]


async def test_azure_has_it_beside_its_deployments(bench, endpoint, monkeypatch):
    address = endpoint.url.replace("/v1", "/openai/deployments/mine?api-version=2025-04-01-preview")
    use(bench, monkeypatch, base_url=address, model="", protocol="responses")
    endpoint.reply_with(response(said("ok")))
    assert (await bench.run(chain(ask="Basic"))).end.output == "ok"
    assert (endpoint.paths, endpoint.requests[0]["model"]) == (["/openai/responses"], "mine")


@pytest.mark.parametrize("model", ASKING_FOR_RESPONSES)
def test_it_is_learned_and_kept_until_it_is_reset(command, endpoint, model):
    endpoint.script = strictly(
        lambda body: response(said("Hello.")) if "input" in body else ASKING_FOR_RESPONSES[model]
    )
    for _ in range(2):
        assert command("run", "agent", "-m", "Hi.").stdout.strip() == "Hello."
    assert endpoint.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert "through /responses" in command("models", "show").stdout
    command("models", "reset")
    assert "Nothing has been learned" in command("models", "show").stdout


async def test_a_protocol_that_the_endpoint_turns_out_to_lack_is_not_kept(bench, endpoint):
    endpoint.reply_with(ASKING_FOR_RESPONSES["pro"], Plain(404, "Not Found"), calling(("double", {"n": 1})), "2")
    assert "404" in error_of(await bench.run(AGENT))
    assert (await bench.run(AGENT)).end.output == "2"


async def test_a_refused_option_is_remembered_and_each_command_says_so_once(open_bench, endpoint, home):
    refused = refusal("`temperature` is deprecated for this model.")
    endpoint.script = lambda body: refused if "temperature" in body else "ok"
    warm = chain(ask=("Basic", {"temperature": 0.5}))
    for expected in ("refused 'temperature'", "models reset", "refused 'temperature'"):
        bench = open_bench()
        (warning,) = warnings_of(await bench.run(warm), await bench.run(warm))
        assert expected in warning
        await bench.close()
        if expected == "models reset":
            next((home / "learned").iterdir()).write_text(json.dumps({"options": 3}))
    assert sum("temperature" in body for body in endpoint.requests) == 2
