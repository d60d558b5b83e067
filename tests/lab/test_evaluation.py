import json
from pathlib import Path

import pytest
from building import chain, flow
from labwork import asking, system_of, write_csv
from scripted import Plain, last_message

from promptblocks.common.errors import UserError
from promptblocks.lab.dataset.table import Dataset
from promptblocks.lab.evaluating.evaluation import Evaluation, Variant, wilson
from promptblocks.lab.running.rows import RowOptions
from promptblocks.lab.scoring.metrics import Metric

SORTER = flow({"in": "InputMessage", "sort": "Check"}, "in.Output -> sort.Invoke", "in.OutMessage -> sort.InMessage")


async def evaluated(bench, document, pairs, metric):
    dataset = Dataset(["message", "expected"], [{"message": message, "expected": wanted} for message, wanted in pairs])
    work = Evaluation(
        bench, [Variant("", document)], dataset, [Metric.parse(metric, dataset, bench.registry)], RowOptions()
    )
    await work.run()
    return work.to_json()["variants"][0]


@pytest.mark.parametrize(
    ("metric", "right", "wrong"),
    [
        (
            "exact",
            [(" **Paris**. ", "paris"), ("4.0", "4"), ('{"a": 1, "b": 2}', '{"a": 1}')],
            [("7", "007"), ("Paris!?", "Paris"), ("-4", "4")],
        ),
        ("contains", [("It is PARIS, I think", "Paris")], [("Par is", "Paris")]),
        ("regex", [("order 123", r"\d{3}$")], [("order 12", r"\d{3}$"), ("a" * 60 + "!", "^(a|aa)+$")]),
        (
            "label",
            [("It is not spam.", "not spam"), ("No. <answer>spam</answer>", "spam")],
            [("not spam", "spam"), ("spam or ham", "ham")],
        ),
        ("json:a[0].b", [('Here: ```json\n{"a": [{"b": false}]}```', "false")], [('{"a": []}', "1"), ("no", "1")]),
    ],
)
async def test_metrics(bench, endpoint, metric, right, wrong):
    endpoint.script = last_message
    result = await evaluated(bench, asking(), right + wrong, metric)
    assert [row["right"] for row in result["rows"]] == [True] * len(right) + [False] * len(wrong)


def test_a_blank_expectation_is_unscored_and_the_gate_holds(command, endpoint, saved):
    endpoint.reply_with("1")
    rows = write_csv([["q", "expected"], ["one", "1"], ["two", ""]])
    (result,) = json.loads(command("eval", saved(asking()), rows, "--json", "--min-score", "1").stdout)["variants"]
    assert (result["score"], result["unscored"], [row["right"] for row in result["rows"]]) == (1, 1, [True, None])
    endpoint.reply_with("2")
    assert (
        "scored 0.0%, which is below 90.0%"
        in command("eval", "flow.json", rows, "--min-score", "90%", "--restart", status=1).stderr
    )


async def test_a_failed_run_counts_as_wrong(bench, endpoint):
    endpoint.script = lambda body: Plain(400, "no") if last_message(body) == "b" else "a"
    result = await evaluated(bench, asking(), [("a", "a"), ("b", "a")], "exact")
    assert (result["score"], result["failed"]) == (0.5, 1)


async def test_events_give_a_confusion_matrix(bench, endpoint):
    result = await evaluated(
        bench, SORTER, [("a?", "ask"), ("b", "ask"), ("c", "Statement"), ("d!", "Statement")], "event:sort"
    )
    assert result["confusion"] == {
        "ask": {"ask": 1, "Statement": 1, "Request": 0},
        "Statement": {"ask": 0, "Statement": 1, "Request": 1},
    }
    assert bench.journal.load(result["rows"][1]["run"]).steps[-1].outcome.fired == ["Statement"]


async def test_python_and_a_judge_decide_in_runs_of_their_own(bench, endpoint):
    Path("short.py").write_text("def main(output, expected):\n    return len(output) <= int(expected)\n")
    result = await evaluated(bench, asking(), [("a", "7"), ("ab", "7"), ("a", "x")], "python:short.py")
    assert [row["right"] for row in result["rows"]] == [True, False, False]
    assert "ValueError" in result["rows"][2]["marks"][0]["note"]
    endpoint.script = lambda body: last_message(body).rpartition("Answer: ")[2]
    replies = ["Right.", "That is not right", "Wrong; right would be 4", "Hmm"]
    result = await evaluated(bench, asking(), [(reply, "x") for reply in replies], "judge")
    assert [row["right"] for row in result["rows"]] == [True, False, False, False]
    assert "not understood" in result["rows"][3]["marks"][0]["note"]


@pytest.mark.parametrize(
    ("metric", "expected", "fault"),
    [
        ("event:sort", "Aks", "row 1: 'sort' has no event 'Aks'. Did you mean 'Ask'"),
        ("event:srt", "Ask", "no block 'srt'"),
        ("regex", "(", "row 1: .* is not a regular expression"),
        ("exact", " ", "nothing to score"),
        ("json", "1", "json:PATH"),
        ("wanted=exact", "1", "no column 'wanted'"),
    ],
)
async def test_a_mistake_is_refused_before_any_call(bench, endpoint, metric, expected, fault):
    with pytest.raises(UserError, match=fault):
        await evaluated(bench, SORTER, [("a", expected)], metric)
    assert not endpoint.requests


def test_prompts_and_models_stand_side_by_side(command, endpoint, saved):
    endpoint.script = lambda body: "yes" if (body["model"], system_of(body)) == ("large", "Agree.") else "no"
    rows = write_csv([["message", "expected"], ["a", "yes"], ["b", "yes"]])
    flags = ("--vary", "ask.system=Agree.", "--model", "small", "--model", "large")
    variants = json.loads(command("eval", saved(asking()), rows, *flags, "--json").stdout)["variants"]
    assert [(variant["score"], variant["tokens"]) for variant in variants] == [(0, 30), (0, 30), (0, 30), (1, 30)]
    assert "ask.system: Agree. on large  100% (34% to 100%)" in command("eval", "flow.json", rows, *flags).stdout


def test_the_interval_matches_published_values():
    # Newcombe 1998, Statistics in Medicine 17:857, table II, method 3.
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


async def test_a_row_that_fails_after_the_right_exit_is_wrong(bench, endpoint):
    blocks = {"in": "InputMessage", "sort": "Check", "sure": "Question"}
    document = flow(blocks, "in.Output -> sort.Invoke, sort.Ask -> sure.Invoke", "in.OutMessage -> sort.InMessage")
    result = await evaluated(bench, document, [("a?", "Ask"), ("b", "Statement")], "event:sort")
    assert ([row["right"] for row in result["rows"]], result["score"], result["failed"]) == ([False, True], 0.5, 1)


@pytest.mark.parametrize("allowed", [True, False])
async def test_it_asks_once_before_any_row_acts(bench, endpoint, allowed):
    asked = []

    async def may_act(failure):
        asked.append((failure.block, len(bench.world.acts)))
        return allowed

    dataset = Dataset(["message", "expected"], [{"message": f"m{n}", "expected": f"m{n}"} for n in range(12)])
    metrics = [Metric.parse("contains", dataset, bench.registry)]
    work = Evaluation(
        bench,
        [Variant("", chain(ask="Basic", act=("Act", {"repeatable": False})))],
        dataset,
        metrics,
        RowOptions(may_act=may_act),
    )
    await work.run()
    assert (asked, len(bench.world.acts), len(endpoint.requests)) == ([("act", 0)], 12 * allowed, 12)
    assert work.to_json()["score"] == allowed
