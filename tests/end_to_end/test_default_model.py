"""A few whole flows on the real default model. Its first use downloads it."""

import pytest
from building import chain
from shopkeeping import kill_and_resume_an_agent

from promptblocks.flows.engine.pending import open_questions
from promptblocks.runtime import time_travel
from promptblocks.runtime.flow_files import open_flow
from promptblocks.runtime.turn import Turn, begin_turn

pytestmark = [pytest.mark.embedded, pytest.mark.default_model, pytest.mark.timeout(1500)]


@pytest.fixture
def talk(bench):
    conversation = bench.conversation("ann")

    async def said(example, text):
        return await begin_turn(bench, open_flow(example).flow, conversation, Turn(text)).run_recorded()

    return said


async def test_recall_remembers_answers_and_asks_before_it_forgets(bench, talk):
    for text in ("My name is Ann.", "My sister's name is Lena.", "My bike is in the shed."):
        await talk("recall", text)
    assert "shed" in (await talk("recall", "Forget it. Where is my bike?")).end.output
    (question,) = open_questions(await talk("recall", "Forget my name"))
    assert "My name is Ann." in question.text and bench.memory.count("ann") == 3


async def test_the_agent_calls_its_tools_as_functions_in_each_turn(bench, talk):
    looked = await talk("agent", "Where is order 1001?")
    assert looked.step(2).calls[0].result["tool_calls"] and "Thursday" in looked.end.output
    waiting = await talk("agent", "Refund order 1003.")
    (question,) = open_questions(waiting)
    assert "1003" in question.text
    assert (await (await time_travel.resume(bench, waiting.id, answers={question.block: "yes"})).run()).status == "done"


def test_an_agent_works_with_no_function_calling(command, saved):
    parcel, _ = kill_and_resume_an_agent(command, saved, calling="chat")
    assert "Lisbon" in parcel["output"]


async def test_it_thinks_only_when_a_block_asks(bench):
    async def reply(**settings):
        record = await bench.run(chain(ask=("Basic", {"max_tokens": 8, "environment": False, **settings})), "2 + 3?")
        return record.step(2).calls[0].result

    assert not (await reply())["reasoning"]
    assert (await reply(reasoning_effort="low"))["reasoning"]
