"""llama.cpp's own server, as a second real endpoint. PROMPTBLOCKS_LLAMA_SERVER names the program."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest
from building import chain, order, python
from hosted import use
from shopkeeping import kill_and_resume_an_agent

from promptblocks.runtime.turn import Turn, begin_turn
from promptblocks.services.models.embedded.fetch import fetch
from promptblocks.services.models.embedded.shipped import SHIPPED

pytestmark = [pytest.mark.embedded, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def address(request):
    if "PROMPTBLOCKS_LLAMA_SERVER" not in os.environ:
        pytest.skip("PROMPTBLOCKS_LLAMA_SERVER is not set")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["-m", fetch(SHIPPED["embedded-small"], lambda _: None), "--port", str(port), "--api-key", "right"]
    options += ["-c", "2048", "-np", "1", "-t", os.environ.get("PROMPTBLOCKS_THREADS", "-1")]
    options += ["--jinja", "--chat-template-file", Path(__file__).parents[1] / "helpers" / "tools.jinja"] * getattr(
        request, "param", False
    )
    with subprocess.Popen([os.environ["PROMPTBLOCKS_LLAMA_SERVER"], *options], stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health").is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def in_use(address, home, monkeypatch):
    monkeypatch.delenv("PROMPTBLOCKS_MODEL")
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    monkeypatch.setenv("OPENAI_API_KEY", "right")


async def test_a_reply_streams_is_counted_and_is_marked_when_cut_off(bench):
    events = []
    record = await bench.run(
        chain(ask=("Basic", {"temperature": 0})), "What is the capital of France?", listeners=[events.append]
    )
    streamed = [event.text for event in events if getattr(event, "to_user", False)]
    assert (
        "Paris" in record.end.output == "".join(streamed).strip() and len(streamed) > 1 and record.summary().tokens > 20
    )
    cut = await bench.run(chain(ask=("Basic", {"max_tokens": 2})), "Tell me a long story.")
    assert "cut off" in cut.step(2).outcome.warnings[0]


async def test_a_schema_is_honoured(bench):
    fields = [
        {"name": "city", "choices": ["Oslo", "Lima"], "required": True},
        {"name": "days", "type": "integer", "required": True},
    ]
    record = await bench.run(chain(read=("Extract", {"fields": fields})), "Three days in Oslo.")
    found = record.step(2).outcome.outputs
    assert (found["city"] in fields[0]["choices"], type(found["days"]), len(record.step(2).calls)) == (True, int, 1)


def test_its_refusals_are_explained(command, monkeypatch):
    assert "context" in command("run", "starter", "-m", "word " * 5000, status=1).stderr
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    assert "refused the key" in command("run", "starter", "-m", "x", status=1).stderr


async def test_it_tells_its_profile(bench):
    assert str(await bench.models.profile("")) == "2,048 tokens"


@pytest.mark.parametrize("address", [True], ids=["with a template for tools"], indirect=True)
def test_an_agent_calls_functions(command, saved):
    for run in kill_and_resume_an_agent(command, saved, calling="functions"):
        assert run["steps"][1]["calls"][0]["tool_calls"]


@pytest.mark.parametrize("address", [True], ids=["with a template for tools"], indirect=True)
async def test_an_agent_has_two_turns_through_responses(bench, address, monkeypatch):
    use(bench, monkeypatch, base_url=address, model="", key_variable="OPENAI_API_KEY", protocol="responses")
    tools = [
        {
            "name": "parcel",
            "description": "Says where a parcel is.",
            "settings": python("'In Lisbon.'", "number: int")[1],
        },
        {
            "name": "weather",
            "description": "Says the weather in a city.",
            "settings": python("'Rain.'", "city: str")[1],
        },
    ]
    settings = {"tools": [tool | {"type": "Python"} for tool in tools], "history": 2, "calling": "functions"}
    settings |= {"environment": False, "temperature": 0, "max_tokens": 100, "max_rounds": 2}
    agent, conversation = chain(agent=("Agent", settings)), bench.conversation("ann")
    for message, tool in (
        ("Use the tool parcel for the number 4471.", "parcel"),
        ("Use the tool weather for the city Lisbon.", "weather"),
    ):
        record = await begin_turn(bench, agent, conversation, Turn(message)).run_recorded()
        calls = [call for step in record.steps for call in step.calls]
        assert (record.status, f"agent[0]/{tool}" in order(record), len(calls)) == ("done", True, 2)
        assert calls[0].result["carried"]["response_items"] and all(call.tokens for call in calls)
    assert "In Lisbon." in [each["content"] for each in calls[0].start.request["messages"]]
