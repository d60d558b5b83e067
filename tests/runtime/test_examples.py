import json
from pathlib import Path

import pytest
from building import registry
from providers import calling
from scripted import last_message, options_of

from promptblocks.flows.checking.check import check
from promptblocks.resources import examples
from promptblocks.runtime.flow_files import open_flow


async def chat(bench, example, *messages):
    conversation, flow, records = bench.conversation("ann"), open_flow(example).flow, []
    for message in messages:
        engine = bench.prepare(flow, request := conversation.request(message))
        records.append(await engine.run_recorded())
        assert records[-1].status == "done", records[-1].end.error
        conversation.note(request, records[-1].end.output, engine.variables)
    return [record.end.output for record in records]


CALLS = {
    "Turn on the garage light.": ("switch_light", {"room": "garage", "state": "on"}),
    "The kitchen.": ("switch_light", {"room": "kitchen", "state": "on"}),
    "AC to 80": ("set_air_conditioner", {"power": "on", "temperature": 80}),
    "22 degrees": ("set_air_conditioner", {"power": "on", "temperature": 22}),
}


async def test_smart_home_asks_back_about_what_cannot_be_done(bench, endpoint, home):
    endpoint.script = lambda body: calling(CALLS[last_message(body)]) if "tools" in body else options_of(body)[0]
    garage, hot = await chat(bench, "smart-home", "Turn on the garage light.", "AC to 80")
    assert ("Which room" in garage, hot.startswith("The temperature cannot be 80.")) == (True, True)
    assert not (home / "simulated-home.json").exists()
    replies = await chat(bench, "smart-home", "Turn on the garage light.", "The kitchen.", "AC to 80", "22 degrees")
    assert "simulation" in replies[1]
    devices = json.loads((home / "simulated-home.json").read_bytes())
    assert [name for name, state in devices.items() if state["power"] == "on"] == ["kitchen light", "air conditioner"]
    assert devices["air conditioner"]["temperature"] == 22


def test_the_requests_that_measure_smart_home_are_not_in_its_prompts():
    lines = (Path(__file__).parents[2] / "benchmarks/data/home-requests.jsonl").read_text("utf-8").splitlines()
    prompts = json.dumps(open_flow("smart-home").flow.model_dump(include={"blocks"}), ensure_ascii=False).casefold()
    assert [text for line in lines if (text := json.loads(line)["text"].casefold()) in prompts] == []


async def test_the_agent_acts_observes_and_answers(bench, endpoint):
    endpoint.reply_with(
        "Thought: x\nAction: remember[The key [A] is lost.]\nObservation: made up",
        "Answer: Noted.",
        "**Action:** fly(home)",
        "Action: SEARCH[key]",
        "Thought: found\nAnswer: It is lost.",
    )
    assert await chat(bench, "react", "The key is lost.", "Key?") == ["Noted.", "It is lost."]
    assert "made up" not in endpoint.prompts[1]
    assert "Observation: The only tools are: remember, search" in endpoint.prompts[3]
    assert "Observation: [1] The key [A] is lost." in endpoint.prompts[4]


async def test_the_agent_gives_up_at_its_limit_of_rounds(bench, endpoint):
    endpoint.reply_with("Action: search[more]")
    assert await chat(bench, "react", "Key?") == ["I found no answer in 5 rounds."]
    assert len(endpoint.requests) == 5


@pytest.mark.parametrize(("example", "has_all"), [("whole-history", True), ("rag", False)])
async def test_what_the_other_flows_show_the_model(bench, endpoint, example, has_all):
    await chat(bench, example, "I keep bees.", "It rains.", "The bees swarmed.", "And the bees?")
    told = ["I keep bees.", *["It rains."] * has_all, "The bees swarmed."]
    assert "\n".join(f"[{n}] {text}" for n, text in enumerate(told, 1)) + "\n\nMessage" in endpoint.prompts[-1]


async def test_a_word_that_ends_in_action_is_no_action(bench, endpoint):
    endpoint.reply_with("Answer: The transaction was paid, and no action is needed.")
    assert await chat(bench, "react", "Paid?") == ["The transaction was paid, and no action is needed."]


@pytest.mark.parametrize("example", examples())
def test_an_example_has_not_even_a_warning(example):
    assert check(open_flow(example).flow, registry()) == []
