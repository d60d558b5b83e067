"""Each model has one profile: from its settings, from what its server tells, and from what it refuses."""

from pathlib import Path

import pytest
from building import chain, python
from inference import png
from providers import calling
from scripted import Plain

from promptblocks.runtime.turn import Turn, begin_turn
from promptblocks.services.models.chat import ChatRequest
from promptblocks.services.models.llama_cpp import with_thinking_if_asked

AGENT = chain(agent=("Agent", {"tools": [{"name": "double", "settings": python("2 * n", "n: int")[1]}]}))
NO_IMAGES = [
    "Invalid content type. image_url is only supported by certain models.",
    "Failed to deserialize the JSON body into the target type: unknown variant `image_url`, expected `text`",
    "No endpoints found that support image input",
]


def refusal(words):
    return Plain(400, {"error": {"message": words}})


@pytest.fixture
def stating(command, endpoint, bench, monkeypatch):
    def stated(*flags):
        monkeypatch.delenv("OPENAI_BASE_URL")
        monkeypatch.delenv("PROMPTBLOCKS_MODEL")
        command("models", "add", "mine", "--url", endpoint.url, "--model", "m", *flags)
        bench.reload_settings()

    return stated


async def with_a_picture(bench):
    Path("a.png").write_bytes(png())
    turn = Turn("What is it?", files=[Path("a.png")])
    return await begin_turn(bench, chain(ask="Basic"), bench.conversation("ann"), turn).run_recorded()


def has_image(body):
    return not isinstance(body["messages"][-1]["content"], str)


async def test_what_the_settings_state_is_not_tried(stating, bench, endpoint, command):
    stating("--no-tools", "--no-images", "--no-reasoning", "--context", "4096")
    endpoint.reply_with('{"tool": "none"}')
    await bench.run(AGENT)
    await with_a_picture(bench)
    await bench.run(chain(ask=("Basic", {"reasoning_effort": "low"})))
    assert not any("tools" in body or "reasoning_effort" in body or has_image(body) for body in endpoint.requests)
    assert "Its profile: 4,096 tokens." in command("models", "test").stdout


async def test_a_model_that_is_said_to_think_gets_room_at_its_first_call(stating, bench, endpoint):
    stating("--reasoning")
    await bench.run(chain(ask=("Basic", {"max_tokens": 5, "room_to_think": True})))
    assert "max_tokens" not in endpoint.requests[0]


@pytest.mark.parametrize("words", NO_IMAGES)
async def test_a_refused_image_corrects_the_profile(bench, endpoint, words):
    endpoint.script = lambda body: refusal(words) if has_image(body) else "I see none."
    for _ in range(2):
        assert "takes no images" in (await with_a_picture(bench)).step(2).outcome.warnings[0]
    assert list(map(has_image, endpoint.requests)) == [True, False, False]


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
        "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
        "prompt is too long: 9000 tokens > 8192 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    ],
)
async def test_a_refused_prompt_tells_the_context(bench, endpoint, words):
    endpoint.reply_with(refusal(words))
    await bench.run(chain(ask="Basic"))
    assert (await bench.models.profile("")).context == 8192


def properties(tools):
    told = {"chat_template_caps": {"supports_tools": tools}, "modalities": {"vision": False}}
    return told | {"default_generation_settings": {"n_ctx": 2048}}


async def test_llama_cpp_is_asked_as_it_would_drop_tools_unsaid(bench, endpoint):
    endpoint.properties = properties(tools=False)
    endpoint.reply_with('{"tool": "none"}')
    await bench.run(AGENT)
    assert ("tools" in endpoint.requests[0], str(await bench.models.profile(""))) == (False, "2,048 tokens")


async def test_llama_cpp_gets_no_limit_that_it_would_force_a_value_into(bench, endpoint):
    endpoint.properties = properties(tools=True)
    endpoint.reply_with(calling(("heat", {"degrees": 200})))
    tool = {"name": "heat", "input_schema": {"properties": {"degrees": {"type": "integer", "maximum": 30}}}}
    document = chain(ask="Basic")
    chooser = document.blocks["ask"].model_copy(update={"type": "ChooseTool", "settings": {"tools": [tool]}})
    events = ("in.Output -> ask.Invoke", "ask.Unclear -> out.Invoke")
    record = await bench.run(document.changed(blocks=document.blocks | {"ask": chooser}, events=events))
    sent = endpoint.requests[0]["tools"][0]["function"]["parameters"]["properties"]["degrees"]
    assert sent == {"type": "integer", "description": "(maximum: 30)"}
    assert "cannot be 200" in record.step(2).outcome.outputs["Question"]


@pytest.mark.parametrize(("effort", "thinks"), [(None, False), ("none", False), ("low", True)])
def test_a_local_model_thinks_only_if_a_block_asks(effort, thinks):
    parameters = {"max_tokens": 50} | ({"reasoning_effort": effort} if effort else {})
    sent = with_thinking_if_asked(ChatRequest([], parameters, room_to_think=True)).parameters
    assert (sent["chat_template_kwargs"], sent["max_tokens"] > 50) == ({"enable_thinking": thinks}, thinks)
