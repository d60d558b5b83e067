import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.services.models.chat import ModelError, Reply
from promptblocks.services.models.reasoning import ReasoningSplitter
from promptblocks.services.models.structured_replies import UnreadableReplyError, ask_for_json, choice_schema, read_json

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def split(*pieces):
    splitter = ReasoningSplitter()
    for piece in pieces:
        splitter.add_content(piece)
    return splitter.finish()


@pytest.mark.parametrize(
    ("text", "answer", "reasoning"),
    [
        ('<think>perhaps {"n": 1}</think>{"n": 2}', '{"n": 2}', 'perhaps {"n": 1}'),
        ("\n<think>a < b</think>\n\nok", "ok", "a < b"),
        ("<think>never closed </thi", "", "never closed </thi"),
        ("opened by the template\n</think>\nok", "ok", "opened by the template"),
        ("Write <think> and </think> around it", "Write <think> and </think> around it", ""),
        ("<thin", "<thin", ""),
    ],
)
@given(st.lists(st.integers(0, 45), max_size=6))
def test_reasoning_is_set_apart_wherever_the_chunks_break(text, answer, reasoning, cuts):
    edges = [0, *sorted(cuts), len(text) + 45]
    assert split(*(text[a:b] for a, b in itertools.pairwise(edges))) == (answer, reasoning)


@pytest.mark.parametrize(
    "text", ['{"n": 2}', 'Sure [see 1]: {"n": 2}. Bye {', '```json\n{"n": 2}\n```', "{'n': 2,}", '{"x": 1} or {"n": 2}']
)
def test_json_is_found_in_fences_and_prose(text):
    assert read_json(text, NUMBER) == {"n": 2}


@pytest.mark.parametrize("wrapper", ["{}", "```json\n{}\n```"])
def test_a_fence_inside_a_value_is_kept(wrapper):
    value = {"md": "```sh\nls\n```"}
    assert read_json(wrapper.format(json.dumps(value)), {"type": "object"}) == value


@pytest.mark.parametrize(
    "text", ['{"n": 2', '{"n": "two"}', "two", '{"outer": {"n": 2}, "cut', "[" * 100_000, "9" * 5000], ids=range(6)
)
def test_what_is_not_the_json_asked_for_is_refused(text):
    with pytest.raises(UnreadableReplyError):
        read_json(text, NUMBER)


@pytest.mark.parametrize("text", ["Tea", '"tea"', "**Tea**.", '{"label": "TEA"}'])
def test_a_bare_choice_is_understood(text):
    assert read_json(text, choice_schema("kind", ["Tea", "Coffee"])) == {"kind": "Tea"}


@given(st.text(alphabet="{}[]\":,n2 '`\\"))
def test_any_reply_is_read_or_refused(text):
    try:
        assert isinstance(read_json(text, NUMBER)["n"], int)
    except UnreadableReplyError as error:
        assert str(error)


async def test_it_asks_again_once_with_the_fault_and_never_trusts_a_cut_off_reply():
    asked = []

    def model(*replies):
        async def ask(messages):
            asked.append(messages)
            return replies[len(asked) - 1]

        asked.clear()
        return ask

    assert await ask_for_json(model(Reply('{"n": "x"}'), Reply('{"n": 3}')), [], NUMBER) == {"n": 3}
    assert "'x' is not of type 'integer'" in asked[1][-1]["content"]
    with pytest.raises(UnreadableReplyError, match="asked twice"):
        await ask_for_json(model(Reply("no"), Reply("never")), [], NUMBER)
    with pytest.raises(ModelError, match="cut off"):
        await ask_for_json(model(Reply('{"n": 3}', cut_off="too long")), [], NUMBER)
