"""Keys stay out of what is shared, the login's name out of prompts, and what is deleted off the disk."""

import json
from datetime import UTC, datetime

import pytest
from acting import stored
from building import chain, errors_of, flow, registry
from labwork import write_csv
from scripted import Plain, sensible

from promptblocks.flows.checking.check import check
from promptblocks.flows.document.file import format_flow
from promptblocks.flows.sharing.removing_keys import without_secrets
from promptblocks.resources import examples
from promptblocks.runtime.flow_files import shipped

KEY = "Zx81Qm4Tb7Lw2Pn9Rk5v"
URL = "https://shop.invalid"


def code(line):
    return ("Python", {"code": f"{line}\ndef main(InMessage):\n    return 1"})


def warned(document):
    return [problem for problem in check(document, registry()) if "holds a key" in problem.message]


@pytest.mark.parametrize(
    "block",
    [
        ("HTTP", {"url": URL, "headers": {"Cookie": f"session={KEY}"}}),
        ("HTTP", {"url": URL, "headers": {"Cookie": f"user={{{{name}}}}; session={KEY}"}}),
        ("HTTP", {"url": URL, "headers": {"X-Shop-Auth": KEY}}),
        ("HTTP", {"url": f"{URL}/hooks/{KEY}"}),
        ("HTTP", {"url": URL, "query": f"key={KEY}"}),
        ("HTTP", {"url": URL, "method": "POST", "body": f'{{"client_secret": "{KEY}"}}'}),
        ("ReadPage", {}, {"Url": f"{URL}/wiki?share={KEY}"}),
        ("Basic", {"prompt": f"Use sk-{KEY}"}),
        ("Template", {"text": "{{token}}"}, {"token": KEY}),
        ("JavaScript", {"code": f"const apiKey = '{KEY}';\nfunction main() {{ return 1 }}"}),
        ("InputMessage", {"fields": [{"name": "password", "default": KEY}]}),
        ("Agent", {"tools": [{"type": "HTTP", "settings": {"url": URL, "headers": {"Cookie": KEY}}}]}),
        code(f'KEY = "sk-{KEY}"'),
    ],
)
def test_the_check_names_a_key_and_the_export_leaves_it_out(block):
    document = flow({"it": block})
    shared, notices = without_secrets(document, registry())
    assert len(warned(document)) == len(notices) == 1
    assert KEY not in format_flow(shared) and not warned(shared) and not errors_of(shared)


def test_a_key_is_also_taken_from_where_nothing_gives_it_away():
    document = flow({"say": ("Template", {"text": f"It is {KEY}"}), "py": code(f'TOKEN = "{KEY}"')})
    assert KEY not in format_flow(without_secrets(document, registry())[0])


@pytest.mark.parametrize(
    "block",
    [
        ("HTTP", {"url": URL + "/a?sort_key=price&page={{n}}", "headers": {"Authorization": "Bearer {{#secret.a#}}"}}),
        ("HTTP", {"url": URL, "headers": {"Cookie": "session={{id}}", "Accept": "application/json"}}),
        ("Basic", {"prompt": 'Guess {{secret}}. Never print password: "example1".'}, {"secret": "banana"}),
        ("Agent", {"tools": [{"type": "Template", "arguments": {"token": "A word of the text."}}]}),
        code('COLUMNS = {"key": "name", "max_tokens": "200000"}'),
    ],
)
def test_what_only_speaks_of_keys_is_left_alone(block):
    document = flow({"it": block})
    assert without_secrets(document, registry()) == (document, []) and not warned(document)


def test_no_example_is_taken_to_hold_a_key():
    assert [name for name in examples() if without_secrets(shipped(name), registry())[1]] == []


def test_only_a_name_that_was_given_reaches_the_model(command, endpoint, saved, monkeypatch):
    monkeypatch.setenv("LOGNAME", "jdoe1984")
    asking = flow(
        {"in": "InputMessage", "who": "MessageInfo", "ask": "Basic"},
        "in.Output -> who.Invoke, who.Output -> ask.Invoke",
        "who.User -> ask.InMessage",
    )
    rows = write_csv([["message", "expected"], ["hi", "hi"]])
    command("run", "recall", "-m", "My bike is mauve.")
    command("chat", "recall", typed="Which bike?\n")
    command("run", saved(asking), "-m", "hi")
    command("batch", "starter", rows, "-o", "out.csv")
    command("eval", "starter", rows)
    assert "jdoe1984" not in json.dumps(endpoint.requests)
    assert "mauve" in command("memory", "list", "--user", "jdoe1984").stdout
    command("run", "flow.json", "-m", "hi", "--user", "Ann")
    assert endpoint.prompts[-1] == "Ann" and "User: Ann" in str(endpoint.requests[-1])


@pytest.mark.parametrize("how", [("delete", "last"), ("prune", "--keep", 0)])
def test_a_deleted_run_leaves_no_word_though_another_program_has_the_journal_open(
    bench, command, endpoint, home, saved, how
):
    bench.journal.runs()
    endpoint.script = lambda body: sensible(body) if "response_format" in body else Plain(400, "no")
    rows = write_csv([["message"], ["I keep a zebrafish."]])
    command("batch", saved(chain(keep="Memory", ask="Basic")), rows, "-o", "out.csv", status=1)
    assert b"zebrafish" in stored(home / "isolated")
    command(*how)
    assert b"zebrafish" not in stored(home)


def test_a_corrected_fact_leaves_no_word_of_the_old(bench, command, home):
    bench.memory.remember("ann", "I keep a zebrafish.", "memo", datetime(2026, 1, 1, tzinfo=UTC), "1")
    command("memory", "correct", 1, "--text", "I keep a cat.", "--user", "ann")
    assert b"zebrafish" not in stored(home)
