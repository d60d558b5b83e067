import pytest
from building import registry
from hypothesis import given
from hypothesis import strategies as st
from inference import CALL, task

from promptblocks.flows.checking.check import check
from promptblocks.nodes.planning.plan import PlanError, checked_plan
from promptblocks.nodes.planning.plan_flow import plan_flow
from promptblocks.services.experts.tasks import TASKS

FILES = [{"name": "call.wav"}, {"name": "cat.png"}]


def mended(raw):
    return [each.to_json() for each in checked_plan(raw, FILES, "Why?")[0]]


@pytest.mark.parametrize(
    "raw",
    [
        {"tasks": CALL[:2]},
        CALL[1::-1],
        [CALL[0], task("Text Classification", "1", text="<GENERATED>-0")],
        [task("speech_to_text", 0, audio="CALL.WAV", image=None), task("text-classification", 1, [-1, "0"])],
        [{"task": "automatic-speech-recognition", "id": 0}, CALL[1] | {"dep": 0, "args": {"audio": "<resource>-0"}}],
    ],
)
def test_what_is_certain_is_mended(raw):
    assert mended(raw) == CALL[:2]


def test_a_question_is_the_text_or_else_the_request():
    assert mended([task("visual-question-answering", 0, text="Who?")])[0]["args"] == {
        "image": "cat.png",
        "question": "Who?",
    }
    assert mended([task("question-answering", 0, text="Because.")])[0]["args"]["question"] == "Why?"


@pytest.mark.parametrize(
    ("raw", "fault"),
    [
        ([task("mind-reading", 0)], "no task 'mind-reading'"),
        ([task("summarization", n, [1 - n], text=f"<resource>-{1 - n}") for n in (0, 1)], "wait for each other"),
        ([task("summarization", 0, text="<resource>-0")], "wait for each other"),
        ([task("summarization", 0, text="<resource>-7")], "task 7, and no task has that id"),
        ([CALL[0], CALL[0], CALL[1]], "an id of its own"),
        ([CALL[0], task("image-classification", 1, [0], image="<resource>-0")], "takes an image, and task 0"),
        ([task("image-classification", 0, image="../cat.png")], "not a file that the user attached"),
        ([task("image-classification", 0, image="call.wav")], "takes an image, and call.wav is not"),
        ([task("summarization", 0, text="call.wav")], "takes text"),
        ([task("summarization", 0)], 'needs "text"'),
        ([task("summarization", n, text="a") for n in range(41)], "at most 40"),
        (["summarization"], "a list of objects"),
    ],
)
def test_any_other_fault_is_named(raw, fault):
    with pytest.raises(PlanError, match=fault):
        mended(raw)


values = st.sampled_from(
    ["<resource>-0", "<GENERATED>-1", "a {{b}} <resource>-0 <resource>-0", "cat.png", "call.wav", "hi", 3]
)
tasks = st.fixed_dictionaries(
    {"task": st.sampled_from(list(TASKS))},
    optional={
        "id": st.integers(-1, 2) | st.text(max_size=2),
        "dep": st.lists(st.integers(-1, 1), max_size=2) | st.none(),
        "args": st.dictionaries(st.sampled_from(["text", "image", "audio", "language", "other"]), values),
    },
)


@given(st.lists(tasks, min_size=1, max_size=3))
def test_a_plan_is_refused_or_gives_a_sound_flow_and_needs_no_more_mending(raw):
    try:
        plan = checked_plan(raw, FILES, "Why?")[0]
    except PlanError:
        return
    assert check(plan_flow(plan, FILES), registry()) == []
    again, repairs = checked_plan([each.to_json() for each in plan], FILES, "Why?")
    assert ({each.id: each for each in again}, repairs) == ({each.id: each for each in plan}, [])
