import json

import pytest
from labwork import asking
from scripted import Plain

from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.optimising.generation import Generated, generator, with_generated

PROMPT = '<text>{{text}}</text>\n<instructions>Put it into {{ language }}, as {"a": 1}.</instructions>'


async def generated(bench, with_variables=True):
    return Generated.of(await generator(bench, "Translate", with_variables=with_variables).run_recorded())


def test_the_command_gives_all_four_results_and_wires_the_block(command, endpoint, saved, tmp_path):
    endpoint.reply_with(f"```xml\n{PROMPT}\n```", "Hello!")
    result = json.loads(command("generate", "Translate", "--json", "--flow", saved(asking()), "-o", "new.json").stdout)
    assert result == {"prompt": PROMPT, "variables": ["text", "language"], "opening_statement": "Hello!", "error": ""}
    assert all(body["temperature"] <= 0.1 for body in endpoint.requests)
    assert FlowFile.open(tmp_path / "new.json").flow.opening_statement == "Hello!"
    command("run", "new.json", "-m", "Go", "-i", "text=tea", "-i", "language=Dutch")
    assert "<text>tea</text>\n<instructions>Put it into Dutch" in endpoint.requests[-1]["messages"][0]["content"]


async def test_without_variables_it_makes_one_call(bench, endpoint):
    endpoint.reply_with("<instructions>\nSay {{word}}.")
    assert await generated(bench, False) == Generated("<instructions>\nSay [word].\n</instructions>")
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("reply", "names"), [("{{first name}} {{2nd}}", ["first_name", "_2nd"]), ("Do it.", ["input"])]
)
async def test_the_variables_are_always_ones_that_a_template_reads(bench, endpoint, reply, names):
    endpoint.reply_with(reply)
    assert (await generated(bench)).variables == names


async def test_a_failed_step_is_named_and_the_others_are_kept(bench, endpoint):
    endpoint.reply_with(PROMPT, Plain(400, "no"))
    result = await generated(bench)
    assert (result.prompt, result.variables) == (PROMPT, ["text", "language"])
    assert result.error.startswith("The opening statement step failed.")
    endpoint.reply_with(Plain(400, "no"), "Hello!")
    result = await generated(bench)
    assert (result.prompt, result.opening_statement) == ("", "Hello!")
    assert result.error.startswith("The prompt step failed.")


async def test_what_fed_the_old_prompt_still_does(bench):
    flow = with_generated(bench, asking(prompt="Shorten: {{InMessage}}"), "ask", Generated("To {{size}}:", ["size"]))
    assert flow.blocks["ask"].settings["prompt"] == "To {{size}}:\n{{InMessage}}"
    assert {"in.OutMessage -> ask.InMessage", "in.size -> ask.size"} < set(flow.data)


async def test_a_bare_block_gets_the_task_and_the_examples_as_turns(bench):
    prompt = (
        "<instructions>\nRhyme a word.\n</instructions>\n<example><input>cat</input> <output>hat</output></example>"
    )
    settings = with_generated(bench, asking(), "ask", Generated(prompt)).blocks["ask"].settings
    assert (settings["system"], settings["prompt"]) == (prompt, "Rhyme a word: {{InMessage}}")
    assert settings["examples"] == [{"user": "Rhyme a word: cat", "assistant": "hat"}]
    own = [{"user": "a", "assistant": "b"}]
    assert (
        with_generated(bench, asking(examples=own), "ask", Generated(prompt)).blocks["ask"].settings["examples"] == own
    )


@pytest.mark.embedded
@pytest.mark.timeout(900)
@pytest.mark.parametrize("with_variables", [True, False])
async def test_the_embedded_model_writes_a_prompt_that_it_can_follow(bench, with_variables):
    engine = generator(bench, "Translate a sentence into French", with_variables=with_variables)
    result = Generated.of(await engine.run_recorded())
    assert "<instructions>" in result.prompt
    assert bool(result.opening_statement) == with_variables and not result.error
    flow = with_generated(bench, asking(temperature=0, max_tokens=60), "ask", result)
    record = await bench.run(flow, "The cat sleeps.", inputs=dict.fromkeys(result.variables, "The cat sleeps."))
    assert "chat" in record.end.output and "<instructions>" not in record.end.output
