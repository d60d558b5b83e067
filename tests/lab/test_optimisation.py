import json
import os
from pathlib import Path

import pytest
from building import chain, flow
from labwork import Cast, asking, interrupt_at, role_of, system_of, texts, write_csv
from scripted import Plain, last_message

from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.dataset.table import Dataset
from promptblocks.lab.optimising.optimisation import Goal, Optimisation, Plan
from promptblocks.lab.optimising.task_file import read_task
from promptblocks.lab.running.rows import RowOptions
from promptblocks.lab.scoring.case import Setting
from promptblocks.nodes.lab.values import TrialQuestion
from promptblocks.runtime import time_travel

QUESTIONS = [TrialQuestion.read(f"q{n}", "") for n in range(6)]
PARITY = Dataset(["text", "label"], [{"text": f"n{n}", "label": ("even", "odd")[n % 2]} for n in range(40)])
TASK = "prompt: |\n  Answer.\nrequirements: |\n  None\ncount: None\nqa:\n" + "".join(
    f"  - question: q{n}\n    answer: |\n      None\n" for n in range(4)
)


async def search(bench, questions=QUESTIONS, document=None, path="ask", **settings):
    goal = Goal(document or asking(system="Answer."), path, questions=questions)
    report = await Optimisation(bench, goal, Plan(settings), RowOptions()).run()
    assert report.run.status == "done", report.run.error
    return report.to_json()


def wins(result):
    return [record["won"] for record in result["rounds"][1:]]


def learns_from_examples(body):
    return ("even", "odd")[int(last_message(body)[1:]) % 2] if len(body["messages"]) > 2 else "It is even."


@pytest.mark.parametrize("choice", ["A", "B", "both"])
async def test_a_judge_that_always_says_the_same_wins_no_round(bench, endpoint, choice):
    endpoint.script = Cast([f"good {n}" for n in range(5)], lambda *_: choice)
    result = await search(bench, rounds=6)
    assert (wins(result), result["prompt"]) == ([False] * 5, "Answer.")
    assert all(len(record["votes"]) == 3 for record in result["rounds"][1:])


async def test_a_judge_who_knows_the_better_answer_is_followed(bench, endpoint):
    endpoint.script = Cast(["good", "bad", "good good", "good again"])
    result = await search(bench, rounds=5)
    assert (wins(result), result["prompt"], result["best_round"]) == ([True, False, True, False], "good good", 4)
    rewritten = [last_message(body).split("\n")[1] for body in endpoint.requests if role_of(body) == "rewriter"]
    assert rewritten == ["Answer.", "good", "good", "good good"]
    answers = [answer for record in result["rounds"] for answer in record["answers"]]
    assert all(answer[side].endswith(answer["question"]) for answer in answers for side in ("answer", "best"))
    assert sum(record["tokens"] for record in result["rounds"]) == result["tokens"] == 15 * len(endpoint.requests)
    assert (await time_travel.replay(bench, bench.journal.load(result["run"])).run()).status == "done"


async def test_a_candidate_must_keep_the_variables_and_the_length(bench, endpoint):
    endpoint.script = Cast(["good", "good {{tone}} {{more}}", "good {{tone}} and far too long", "good {{tone}}"])
    questions = [TrialQuestion(inputs={"InMessage": "q", "tone": "dry"})]
    result = await search(bench, questions, asking(system="Be {{tone}}."), rounds=5, max_words=3)
    faults = ["drops the variable {{tone}}", "adds the variable {{more}}", "has more than 3 words"]
    assert [record["reason"] for record in result["rounds"][1:4]] == [f"It was not tried, as it {f}." for f in faults]
    assert result["prompt"] == "good {{tone}}"


async def test_labels_choose_examples_and_the_report_is_on_unseen_rows(bench, endpoint):
    endpoint.script = Cast(["Other."], answer=learns_from_examples)
    result = await search(bench, PARITY, rounds=3)
    assert wins(result) == [True]
    assert result["rounds"][-1]["ended"].startswith("All 14 scoring questions are right")
    assert [result["unseen"][key] for key in ("rows", "before", "after")] == [12, 0.5, 1]
    unseen, scoring, examples = (
        {each["question"] for each in found}
        for found in (result["unseen"]["answers"], result["rounds"][0]["answers"], result["examples"])
    )
    assert len(unseen | scoring | examples) == 12 + 14 + 8
    search_calls = endpoint.requests[:-24]
    assert not any(f'"{row}"' in text or f": {row}\\n" in text for row in unseen for text in texts(search_calls))
    assert not any(role_of(body) == "judge" for body in endpoint.requests)
    assert [run.flow for run in bench.journal.runs()] == ["Optimise a prompt"]


async def test_more_examples_are_tried_where_the_first_were_not_enough(bench, endpoint):
    def needs_a_dozen(body):
        return learns_from_examples(body) if len(body["messages"]) > 24 or last_message(body)[-1] in "13" else "even"

    endpoint.script = Cast(["Other."], answer=needs_a_dozen)
    result = await search(bench, PARITY, rounds=4, unseen=0)
    assert wins(result) == [True, False, True]
    first, last = ({each["question"] for each in result["rounds"][n]["examples"]} for n in (1, 3))
    assert (len(first), len(last), first < last) == (8, 16, True)


async def test_a_check_block_gets_its_examples_as_it_sees_them_in_its_flow(bench, endpoint):
    def answer(body):
        return json.dumps({"type": ("even", "odd")[int(last_message(body)[2:]) % 2 * (len(body["messages"]) > 2)]})

    endpoint.script = Cast([], answer=answer)
    blocks = {
        "in": "InputMessage",
        "mark": ("Template", {"text": "#{{InMessage}}"}),
        "sort": ("Check", {"classes": [{"name": "even"}, {"name": "odd"}], "prompt": "{{InMessage}}"}),
    }
    wires = (
        "in.Output -> mark.Invoke, mark.Output -> sort.Invoke",
        "in.OutMessage -> mark.InMessage, mark.OutMessage -> sort.InMessage",
    )
    result = await search(bench, PARITY, flow(blocks, *wires), "sort", rounds=2)
    even, odd = (entry["examples"] for entry in result["settings"]["classes"])
    assert [[int(text[2:]) % 2 for text in examples] for examples in (even, odd)] == [[0] * 4, [1] * 4]
    assert len(endpoint.requests) == result["calls"]


async def test_recorded_inputs_serve_with_their_environment_and_message(bench, endpoint):
    document = chain(first="Basic", ask=("Basic", {"system": "On {{#query#}}."}))
    with pytest.raises(UserError, match="No recorded run"):
        await search(bench, None, document)
    await bench.run(document, "tea", user="zoe")
    endpoint.script = Cast(["good on {{#query#}}"])
    result = await search(bench, None, document, rounds=2)
    answer = result["rounds"][1]["answers"][0]["answer"]
    assert answer.startswith("good on tea\n\nUser: zoe") and answer.endswith("echo: tea")
    assert wins(result) == [True]


async def test_the_budget_ends_the_search_and_is_not_passed(bench, endpoint):
    endpoint.script = Cast([f"Other {n}." for n in range(20)], answer=lambda _: "even")
    result = await search(bench, PARITY, rounds=50, max_calls=90)
    assert 90 - 15 - 12 < len(endpoint.requests) <= 90
    assert result["rounds"][-1]["ended"] == "Another round would pass the budget of 90 calls."


async def test_an_outage_is_no_lost_round_and_the_search_goes_on_after_it(bench, endpoint):
    cast = Cast(["good"])
    endpoint.script = lambda body: Plain(400, "down") if system_of(body) == "good" else cast(body)
    goal = Goal(asking(system="Answer."), "ask", questions=QUESTIONS)
    assert (await Optimisation(bench, goal, Plan({"rounds": 2}), RowOptions()).run()).run.status == "failed"
    endpoint.script = cast
    assert wins(await search(bench, rounds=2)) == [True]


@pytest.mark.parametrize("count", [3, 7, 13])
def test_a_killed_search_resumes_without_repeating_a_call(command, endpoint, count):
    """Each count is reached when one stage has ended and the next asks, so no reply is on its way."""
    endpoint.script = Cast(["good", "bad", "good good"])
    Path("task.yaml").write_text(TASK.replace("  - question: q3\n    answer: |\n      None\n", ""))
    arguments = ("optimize", "task.yaml", "--rounds", 4, "--json", "-o", "best.json")
    before = interrupt_at(command, endpoint, arguments, count)
    result = json.loads(command(*arguments).stdout)
    assert wins(result) == [True, False, True]
    assert len(before) + len(endpoint.requests) == result["calls"] == 3 + 3 * 10
    assert FlowFile.open(Path("best.json")).flow.blocks["answer"].settings["system"] == "good good"
    assert command("rounds", "last", "--round", 3).stdout == "bad\n"


def test_the_three_models_are_set_separately(command, endpoint):
    endpoint.script = Cast(["good"])
    Path("task.yaml").write_text(TASK)
    models = ("--rewrite-model", "r", "--answer-model", "a", "--judge-model", "j")
    assert command("optimize", "task.yaml", "--rounds", 2, *models).stdout == "good\n"
    assert {(role_of(b), b["model"]) for b in endpoint.requests} == {
        ("rewriter", "r"),
        ("answerer", "a"),
        ("judge", "j"),
    }


def test_a_flow_and_a_dataset_on_the_command_line(command, endpoint, saved):
    endpoint.script = Cast([], answer=learns_from_examples)
    rows = write_csv([PARITY.columns, *(row.values() for row in PARITY.rows)])
    done = command("optimize", saved(asking(system="Answer.")), "--dataset", rows, "--rounds", 2, "-o", "best.json")
    assert "On 12 unseen rows: 50% right before, and 100% after." in done.stderr
    command("eval", "best.json", rows, "--min-score", 1)


def test_none_means_not_given_and_values_stay_as_typed():
    Path("a.yaml").write_text(TASK + "  - Question: 007\n    Answer: No\n")
    task = read_task(Path("a.yaml"))
    assert (task.requirements, task.max_words) == ("", None)
    assert [(each.text, each.expected) for each in task.questions[-2:]] == [("q3", ""), ("007", "No")]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("prompt: a\n qa: [", "line 2"),
        ("- a", "not a task file"),
        ("promt: a\nqa: [b]", "no `prompt`.*Did you mean 'prompt'"),
        ("prompt: a\ncount: many\nqa: [b]", "`count` must be a number"),
        ("prompt: a\nqa:\n  - answer: b", "item 1 of `qa` has no `question`"),
        ("prompt: " + "[" * 5000, "nests more than"),
    ],
    ids=range(6),
)
def test_a_bad_task_file_is_explained(text, fault):
    Path("a.yaml").write_text(text)
    with pytest.raises(UserError, match=fault):
        read_task(Path("a.yaml"))


@pytest.mark.skipif("PROMPTBLOCKS_TEST_DATA" not in os.environ, reason="needs SPO's own files")
@pytest.mark.parametrize("name", ["Navigate", "Poem"])
def test_the_original_task_files_run_and_are_judged(command, endpoint, name):
    endpoint.script = Cast(["good"])
    path = Path(os.environ["PROMPTBLOCKS_TEST_DATA"], "spo", f"{name}.yaml")
    result = json.loads(command("optimize", path, "--rounds", 2, "--json").stdout)
    assert (wins(result), len(result["rounds"][1]["votes"])) == ([True], 3)
    assert not any("None" in text for text in texts(endpoint.requests))


async def test_rows_on_their_way_to_the_block_get_stubs_and_answers_and_do_not_act(bench, endpoint):
    endpoint.script = Cast([], answer=learns_from_examples)
    document = chain(sure="Question", pay=("Act", {"repeatable": False}), ask=("Basic", {"system": "Answer."}))

    async def refuse(failure):
        return False

    async def optimised(setting):
        options = RowOptions(setting=setting, may_act=refuse)
        return await Optimisation(bench, Goal(document, "ask", questions=PARITY), Plan({"rounds": 1}), options).run()

    with pytest.raises(UserError, match=r"pay: .* no stub"):
        await optimised(Setting(answers={"sure": ["yes"]}))
    report = await optimised(Setting(answers={"sure": ["yes"]}, stubs={"pay": ["n1"]}))
    assert (report.run.status, bench.world.acts) == ("done", [])
