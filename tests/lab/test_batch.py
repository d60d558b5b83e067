import json
import threading
from pathlib import Path

import pytest
from building import chain, flow
from labwork import asking, interrupt_at, read_csv, texts, write_csv
from scripted import Plain, Stream, last_message

from promptblocks.lab.dataset.files import read_dataset

NUMBERS = [["Message", "id"], *([f"m{n}", f"{n:03}"] for n in range(8))]


def test_rows_run_at_once_and_come_out_in_order(command, endpoint, saved):
    together = threading.Barrier(4, timeout=30)
    endpoint.script = lambda body: Stream([together.wait, 0.2 * ("0" in last_message(body)), f"={last_message(body)}"])
    command("batch", saved(asking()), write_csv(NUMBERS), "-o", "out.csv", "--concurrency", 4)
    assert [(row["id"], row["output"]) for row in read_csv("out.csv")] == [(f"{n:03}", f"'=m{n}") for n in range(8)]
    command("batch", "flow.json", "rows.csv", "-o", "out.csv")
    Path("out.csv").write_text(Path("out.csv").read_text() + "a note of my own")
    assert "already there" in command("batch", "flow.json", "rows.csv", "-o", "out.csv", status=2).stderr


def test_a_failed_row_is_recorded_and_alone_is_tried_again(command, endpoint, saved):
    endpoint.script = lambda body: Plain(400, "no") if last_message(body) == "m2" else "fine"
    arguments = ("batch", saved(asking()), write_csv(NUMBERS), "-o", "out.jsonl")
    assert "Row 3: ask:" in command(*arguments, status=1).stderr
    rows = read_dataset(Path("out.jsonl")).rows
    assert [n for n, row in enumerate(rows) if row["error"]] == [2]
    endpoint.requests.clear()
    endpoint.reply_with("mended")
    command(*arguments)
    assert endpoint.prompts == ["m2"]
    assert [row["output"] for row in read_dataset(Path("out.jsonl")).rows] == ["fine"] * 2 + ["mended"] + ["fine"] * 5


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_killed_batch_repeats_no_call_even_within_a_row(command, endpoint, saved, how):
    twice = chain(first="Basic", second="Basic")
    arguments = ("batch", saved(twice), write_csv(NUMBERS), "-o", "out.csv", "--concurrency", 1)
    before = interrupt_at(command, endpoint, arguments, 7, how)
    assert not Path("out.csv").exists()
    command(*arguments)
    prompts = [last_message(body) for body in before] + endpoint.prompts
    assert len(prompts) == len(set(prompts)) == 16
    assert [row["output"] for row in read_csv("out.csv")] == [f"echo: echo: m{n}" for n in range(8)]


def test_a_changed_flow_does_not_take_over_old_rows(command, endpoint, saved):
    arguments = ("batch", saved(asking()), write_csv(NUMBERS), "-o", "out.csv", "--concurrency", 1)
    interrupt_at(command, endpoint, arguments, 3)
    saved(asking(system="New."))
    command(*arguments)
    assert len(endpoint.requests) == 8


def test_rows_see_neither_each_other_nor_the_user(command, endpoint, home):
    command("run", "recall", "-m", "My bike is mauve.")
    endpoint.requests.clear()
    rows = write_csv([["message"], ["My bike is ochre."], ["Where is my bike?"]])
    command("batch", "recall", rows, "-o", "out.csv", "--concurrency", 1)
    assert not any("mauve" in text or "ochre" in text for text in texts(endpoint.requests[2:]))
    assert [fact["text"] for fact in json.loads(command("memory", "list", "--json").stdout)] == ["My bike is mauve."]
    assert not list((home / "isolated").iterdir())


def test_columns_feed_fields_and_a_bad_cell_fails_only_its_row(command, saved):
    fields = [{"name": "code"}, {"name": "count", "type": "integer", "default": 1}]
    document = flow(
        {
            "in": ("InputMessage", {"fields": fields}),
            "out": ("OutMessage", {"results": ["code", "count"]}),
        },
        "in.Output -> out.Invoke",
        "in.code -> out.code, in.count -> out.count",
    )
    rows = write_csv([["CODE", "Count", "output"], ["007", "", "x"], ["1e3", "many", ""], ["TRUE", "4", ""]])
    command("batch", saved(document), rows, "-o", "out.jsonl", status=1)
    first, second, third = read_dataset(Path("out.jsonl")).rows
    assert (first["code"], first["count"], first["given output"], third["code"], third["count"]) == (
        "007",
        1,
        "x",
        "TRUE",
        4,
    )
    assert second["error"] == "The column 'Count' must be a whole number, not 'many'."


def test_a_file_with_no_header_is_refused_before_any_call(command, endpoint):
    rows = write_csv([["Hello"], ["Goodbye"]])
    assert "Put `message` above it" in command("batch", "starter", rows, "-o", "out.csv", status=2).stderr
    assert not endpoint.requests


def test_a_run_becomes_a_row(command, endpoint, saved):
    command("run", saved(asking()), "-m", "=hi")
    command("dataset", "add", "cases.xlsx", "last")
    command("dataset", "add", "cases.xlsx", "last", "--expected", "007")
    rows = json.loads(command("dataset", "show", "cases.xlsx", "--json").stdout)
    assert rows == [{"message": "=hi", "expected": "echo: =hi"}, {"message": "=hi", "expected": "007"}]


def test_a_line_of_totals_costs_no_call_and_is_named(command, endpoint, saved):
    result = command("batch", saved(asking()), write_csv([*NUMBERS[:2], ["", "Total"]]), "-o", "out.csv", status=1)
    assert "Row 2: The row was not run, as its column 'Message' is blank." in result.stderr
    assert endpoint.prompts == ["m0"]
