import asyncio
import json
import threading
from pathlib import Path

import pytest
from inference import CALL, MODELS, planning, png, recording, started, task

from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes, with_setting
from promptblocks.runtime.flow_files import open_flow


def step_at(record, path):
    return next(step for step in record.steps if step.block == path)


async def test_independent_tasks_run_at_once_and_the_answer_comes_before_the_account(bench, endpoint, inference):
    both = threading.Barrier(2, timeout=30)
    for name in ("mood", "names"):
        inference.replies[name] = lambda _, name=name: (both.wait(), MODELS[name][1])[1]
    planning(endpoint, CALL)
    record = await started(bench, recording()).run_recorded()
    assert record.end.output.splitlines() == [
        *("Here it is.", "", "How it was done:"),
        "- automatic-speech-recognition, by org/ears: Ann is glad.",
        "- text-classification, by org/mood: POSITIVE (90%); NEGATIVE (10%)",
        "- token-classification, by org/names: Ann (person)",
    ]
    assert inference.requests[0][2] == Path("call.wav").read_bytes()
    assert inference.text_sent_to("mood") == ["Ann is glad."]
    assert len(endpoint.requests) == 2  # each task has one candidate
    assert "Ann (person)" in endpoint.prompts[1]


async def test_the_planner_sees_the_history_the_files_and_only_what_can_run(bench, endpoint, inference):
    planning(endpoint, [])
    engine = started(bench, recording())
    engine.request.history.append({"user": "Earlier", "assistant": "Yes"})
    record = await engine.run_recorded()
    sent = json.dumps(endpoint.requests[0]["messages"])
    assert "text-to-image" in sent and "summarization" not in sent
    assert all(part in endpoint.prompts[0] for part in ("User: Earlier", '"call.wav" (audio)', "Do it."))
    assert (record.end.output, record.steps[2].block, inference.asked) == ("Here it is.", "chat", [])


async def test_a_faulty_plan_goes_back_with_its_fault_and_never_runs(bench, endpoint, inference):
    planning(endpoint, "Sure!", [CALL[0] | {"args": {"audio": "other.wav"}}], CALL)
    assert (await started(bench, recording()).run_recorded()).status == "done"
    assert "no JSON" in endpoint.prompts[1] and "'other.wav' is not a file" in endpoint.prompts[2]
    inference.requests.clear()
    record = await started(bench).run_recorded()
    assert (record.end.error.block, inference.asked) == ("plan", [])
    assert "asked 3 times" in record.end.error.message


async def test_a_failed_task_takes_only_its_dependants_with_it(bench, endpoint, inference):
    inference.replies["ears"] = (503, {"error": "Overloaded"})
    both = task("text-to-image", 5, [2, 3], text="<resource>-2 <resource>-3")
    planning(endpoint, [*CALL, task("text-classification", 3, text="Good"), task("summarization", 4, text="a"), both])
    record = await started(bench, recording()).run_recorded()
    results = step_at(record, "execute").outcome.outputs["Results"]
    assert {each["name"]: each["status"] for each in results} == {
        **{"transcribe": "failed", "sentiment2": "skipped", "entities": "skipped", "draw": "skipped"},
        **{"sentiment": "done", "summarise": "failed"},
    }
    assert "Overloaded" in record.end.output and "No expert for summarization" in record.end.output
    assert sorted(inference.asked) == ["ears", "mood"]


async def test_words_around_a_result_stay_text(bench, endpoint, inference):
    planning(endpoint, [CALL[0], task("text-to-image", 1, text="{{#query#}} {{transcribe}}: <resource>-0")])
    await started(bench, recording()).run_recorded()
    assert inference.text_sent_to("painter") == ["{{#query#}} {{transcribe}}: Ann is glad."]


@pytest.mark.parametrize(
    ("choice", "tried"), [('{"id": "org/c", "reason": "It fits."}', ["c", "a", "b"]), ('{"id": "org/d"}', ["a", "b"])]
)
async def test_the_model_chooses_among_the_top_and_the_next_is_tried(bench, endpoint, inference, home, choice, tried):
    models = {name: ("text-classification", (500, {"error": "down"})) for name in "abcd"}
    inference.offer(home, models | {"b": MODELS["mood"]})
    planning(endpoint, [task("text-classification", 0, text="Good")], choice=choice)
    flow = with_setting(bench, open_flow("hugginggpt").flow, "select", "top", 3)
    record = await started(bench, flow=flow).run_recorded()
    assert "org/c: Is c." in endpoint.prompts[1] and "org/d" not in endpoint.prompts[1]
    assert inference.asked == tried
    assert "by org/b: POSITIVE" in record.end.output
    assert ("It fits." in json.dumps(step_at(record, "execute").outcome.outputs)) == ("c" in tried)


async def test_fork_replay_and_resume_repeat_no_finished_task(bench, endpoint, inference):
    planning(endpoint, CALL[:2])
    release, engine, loop = threading.Event(), started(bench, recording()), asyncio.get_running_loop()
    inference.replies["mood"] = lambda _: (loop.call_soon_threadsafe(engine.stop), release.wait(30), {})[2]
    stopped = await engine.run_recorded()
    release.set()
    inference.replies["mood"] = MODELS["mood"][1]
    record = await (await time_travel.resume(bench, stopped.id)).run_recorded()
    assert (stopped.status, record.status, inference.asked) == ("stopped", "done", ["ears", "mood", "mood"])
    assert (await time_travel.replay(bench, record).run()).output == record.end.output
    number = step_at(record, "execute/sentiment").number
    await (await time_travel.fork(bench, record, number, Changes(inputs={"InMessage": "Awful"}))).run_recorded()
    assert (inference.asked[3:], inference.text_sent_to("mood")[-1]) == (["mood"], "Awful")


def test_a_saved_plan_runs_on_new_input_with_no_planning_call(command, endpoint, inference):
    planning(endpoint, [*CALL, task("text-to-image", 3, text="a barn")])
    first = command("run", "hugginggpt", "-m", "Do it.", "--attach", recording())
    command("plan", "last", "-o", "saved.json")
    assert command("check", "saved.json").stdout == "No problems.\n"
    endpoint.requests.clear()
    second = command("run", "saved.json", "-m", "Do it.", "--attach", recording("new.wav"), "-i", "text=a mill")
    assert (second.stdout, len(endpoint.requests)) == (first.stdout, 1)
    assert inference.text_sent_to("painter") == ["a barn", "a mill"]
    assert Path(command("files", "last", "-o", "made").stdout.strip()).read_bytes() == png()


async def test_a_made_file_feeds_the_next_task_and_goes_with_its_last_run(bench, endpoint, inference, home):
    planning(endpoint, [task("text-to-image", 0, text="a barn"), task("image-to-text", 1, image="<resource>-0")])
    first, second = [await started(bench).run_recorded() for _ in range(2)]
    assert inference.requests[1][2] == png()
    bench.journal.delete([first.id])
    assert bench.journal.files.content(second.made_files[0]) == png()
    bench.journal.delete([second.id])
    assert list((home / "files").iterdir()) == []
