import json
from pathlib import Path

import pytest
from building import chain, flow
from labwork import Cast, write_csv
from routing import MANY, TOPICS, chats, embed_at, router, rows_of

from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.dataset.table import Dataset
from promptblocks.lab.optimising.teaching import teach_rows

NEW = flow({"in": "InputMessage", "sort": "Check"}, "in.Output -> sort.Invoke", "in.OutMessage -> sort.InMessage")
THREE = ("billing", "delivery", "login")
LABELLED = [("text", "label"), *((f"{TOPICS[name][0]} n{n}", name) for n in range(14) for name in THREE)]


def classes_of(document):
    return {entry["name"]: entry.get("examples", []) for entry in document.blocks["sort"].settings["classes"]}


def taught(bench, document, *rows, **options):
    dataset = Dataset(["m", "l"], [{"m": message, "l": label} for message, label in rows])
    document, notes = teach_rows(bench, document, "sort", dataset, "m", "l", **options)
    return document, " ".join(notes)


def test_a_spreadsheet_makes_a_router_that_the_lab_can_score(command, saved, endpoint, home, monkeypatch):
    embed_at(endpoint, home, monkeypatch)
    topics = {name: [f"{text} and a good many more words" for text in texts] for name, texts in MANY.items()}
    rows, path = write_csv(rows_of(topics)), saved(NEW)
    assert "now sorts by meaning" in command("teach", path, rows).stderr
    assert classes_of(FlowFile.open(path).flow) == topics
    before = path.read_bytes()
    assert "Added 0 examples" in command("teach", path, rows).stderr
    assert path.read_bytes() == before
    asked = write_csv([("text", "label"), ("word5 other5", "topic_5"), ("word6 other6", "topic_9")], "asked.csv")
    assert json.loads(command("eval", path, asked, "--metric", "event:sort", "--json").stdout)["score"] == 0.5


def test_a_wrong_step_becomes_an_example_and_is_then_sorted_rightly(command, saved, endpoint, home, monkeypatch):
    embed_at(endpoint, home, monkeypatch)
    path, message = saved(router()), "parcel tariff surcharge"
    assert command("run", path, "-m", message).stdout == "delivery\n"
    assert "Did you mean 'billing'" in command("correct", path, "last", "biling", status=2).stderr
    assert "does not learn" in command("correct", path, "last", "billing", "--step", 1, status=2).stderr
    command("correct", path, "last", "Billing")
    assert command("run", path, "-m", message).stdout == "billing\n"
    assert "out of another class" in command("correct", path, "last", "login").stderr
    assert [name for name, texts in classes_of(FlowFile.open(path).flow).items() if message in texts] == ["login"]


async def test_a_few_examples_leave_the_method_and_known_classes_as_they_are(bench):
    document, _ = taught(bench, NEW, ("Is it far?", "question"), ("Hello", "Greeting"))
    assert list(classes := classes_of(document)) == ["Ask", "Statement", "Request", "Greeting"]
    assert (classes["Ask"][-1], len(classes["Ask"])) == ("Is it far?", 3)
    assert "method" not in document.blocks["sort"].settings


async def test_a_block_in_a_hop_stays_in_it(bench):
    document = NEW.changed(blocks=router().blocks | NEW.blocks, events=(*NEW.events, "sort.Ask -> out.Invoke"))
    document, notes = taught(bench, document, *((f"{text} {'and so on ' * 3}", name) for text, name in rows_of(MANY)))
    assert (document.events[-1], "Removed Ask, Statement, Request." in notes) == ("sort.Output -> out.Invoke", True)


async def test_replacing_keeps_the_fallback(bench):
    document, _ = taught(bench, router(fallback="praise"), ("x", "a"), ("y", "b"), afresh=True)
    assert classes_of(document) == {"a": ["x"], "b": ["y"], "praise": []}


async def test_any_label_makes_a_class_and_stays_its_value(bench, endpoint, home, monkeypatch):
    embed_at(endpoint, home, monkeypatch)
    bench.reload_settings()
    labels = ["cards/lost", "cards.lost", "Error", "Output", "New", "...", 1.5, "x" * 99, "x" * 98]
    document, _ = taught(bench, router(), *((f"word{n}", label) for n, label in enumerate(labels)), afresh=True)
    replies = [(await bench.run(document, f"word{n}")).end.output for n in range(len(labels))]
    assert replies == list(map(str, labels))


def test_the_labels_that_taught_a_block_also_score_and_correct_it(command, saved, endpoint, home, monkeypatch):
    embed_at(endpoint, home, monkeypatch)
    labels = ["Log-in / password", "Error", "Output"]
    rows, path = (
        write_csv([("text", "label"), *((f"word{n}", label) for n, label in enumerate(labels))]),
        saved(router()),
    )
    command("teach", path, rows, "--replace")
    assert json.loads(command("eval", path, rows, "--metric", "event:sort", "--json").stdout)["score"] == 1
    command("run", path, "-m", "word1")
    command("correct", path, "last", labels[0])
    assert command("run", path, "-m", "word1").stdout == f"{labels[0]}\n"


async def test_what_is_left_out_is_told(bench):
    rows = [*((f"a {n}", "a") for n in range(5001)), ("last", "b"), ("last", "c"), ("", "b"), ("no label", None)]
    document, notes = taught(bench, router(), *rows, afresh=True)
    assert {name: len(texts) for name, texts in classes_of(document).items()} == {"a": 4999, "b": 0, "c": 1}
    assert all(part in notes for part in ("Left out 2 examples", "Left out 2 rows", "last label of 1 message"))


@pytest.mark.parametrize(
    ("document", "rows", "fault"),
    [
        (router(), [(str(n), f"label {n}") for n in range(1001)], "more than 1,000 classes"),
        (router(), [(f"{n} {'é' * 3000}", "a") for n in range(4000)], "limit of 20 MB"),
        (router(), [("a", " ")], "No row"),
        (router(classes="typed wrongly"), [("a", "b")], "Setting classes"),
        (chain(sort="Basic"), [("a", "b")], "does not learn"),
    ],
    ids=range(5),
)
async def test_what_cannot_be_taught_is_refused(bench, document, rows, fault):
    with pytest.raises(UserError, match=fault):
        taught(bench, document, *rows)


def test_columns_are_told_apart_or_asked_for(command, saved):
    path = saved(router())
    command("teach", path, write_csv([("Intent", "What they said"), ("login", "no entry")]))
    rows = write_csv([("id", "said", "team"), (1, "rude", "praise")])
    assert "--message-column" in command("teach", path, rows, status=2).stderr
    command("teach", path, rows, "--message-column", "said", "--expected-column", "team")
    classes = classes_of(FlowFile.open(path).flow)
    assert (classes["login"][-1], classes["praise"][-1]) == ("no entry", "rude")


@pytest.mark.parametrize(("method", "kinds"), [("model", ["examples", "learn"]), ("meaning", ["learn"])])
def test_the_optimiser_tries_meaning(command, saved, endpoint, home, monkeypatch, method, kinds):
    embed_at(endpoint, home, monkeypatch, Cast([], answer=lambda _: '{"type": "billing"}'))
    settings = {"classes": [{"name": name} for name in THREE], "method": method}
    path = saved(flow({"in": "InputMessage", "sort": ("Check", settings)}, *map(", ".join, (NEW.events, NEW.data))))
    result = json.loads(command("optimize", path, "--dataset", write_csv(LABELLED), "--json", "-o", "best.json").stdout)
    assert [record["kind"] for record in result["rounds"][1:]] == kinds
    assert (result["unseen"]["after"], result["rounds"][-1]["calls"]) == (1, 0)
    assert [record["settings"]["method"] for record in result["rounds"]] == [method] * len(kinds) + ["meaning"]
    endpoint.requests.clear()
    command("eval", "best.json", "rows.csv", "--metric", "event:sort", "--min-score", 1)
    assert chats(endpoint) == []
    assert FlowFile.open(Path("best.json")).flow.blocks["sort"].settings["method"] == "meaning"
    command("replay", result["run"])
