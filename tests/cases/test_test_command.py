import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from building import chain
from casework import DESK_CASES, beside, desk
from labwork import asking, interrupt_at, texts, write_csv
from website import Website

from promptblocks.flows.document.behaviour import same_behaviour
from promptblocks.flows.journal.run_file import import_run
from promptblocks.resources import FOLDER, examples, recorded_run
from promptblocks.runtime import time_travel
from promptblocks.runtime.flow_files import shipped

WRONG = '    - {name: wrong, message: "Hm <\\a>.", expect: {contains: Sorry}}\n'


def on_another_machine(monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("PROMPTBLOCKS_MODEL", raising=False)
    monkeypatch.setenv("PROMPTBLOCKS_HOME", str(tmp_path / "other"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("TZ", "Pacific/Kiritimati")


def test_a_fresh_clone_passes_offline_and_a_failure_is_told_in_every_form(command, endpoint, monkeypatch, tmp_path):
    beside(desk(), DESK_CASES, "flows/desk")
    beside(desk(), DESK_CASES + WRONG, "flows/other")
    shown = command("test", "flows", status=1).stdout
    assert "FAIL wrong (other.cases.yaml, line 8)" in shown and "4 of 5 pass" in shown
    assert "expected: Sorry\n    got:      Thanks." in shown
    shutil.copytree("flows", "clone")
    on_another_machine(monkeypatch, tmp_path)
    assert "2 of 2 pass. Made no call." in command("test", "clone/desk.json", "--offline").stdout
    found = json.loads(command("test", "clone", "--offline", "--json", "--junit", "out.xml", status=1).stdout)
    assert (found["status"], found["passed"], found["failed"], found["paid"]["calls"]) == ("failed", 4, 1, 0)
    failed = ElementTree.parse("out.xml").findall(".//testcase[failure]")
    assert [(case.get("name"), case.get("line")) for case in failed] == [("wrong", "8")]
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q", "clone"], capture_output=True, text=True)
    assert "1 failed, 4 passed" in ran.stdout and "expected: Sorry" in ran.stdout


def test_one_bad_file_in_a_folder_stops_all_before_any_call(command, endpoint):
    beside(desk(), DESK_CASES, "a")
    beside(desk(), "- {name: a, message: x, expect: {fired: srot}}", "b")
    assert "b.cases.yaml, line 1: There is no block 'srot'" in command("test", ".", status=2).stderr
    assert endpoint.requests == []


def test_a_killed_run_keeps_what_it_paid_for(command, endpoint):
    beside(asking(), "".join(f"- {{name: c{n}, message: m{n}, expect: {{contains: m}}}}\n" for n in range(6)))
    answered = interrupt_at(command, endpoint, ["test", "desk.json", "--concurrency", "1"], 3)
    command("test", "desk.json")
    assert len(endpoint.requests) == 3 and not set(texts(answered)) & set(texts(endpoint.requests))


def test_every_example_passes_offline_on_its_recording(command, monkeypatch, tmp_path):
    on_another_machine(monkeypatch, tmp_path)
    before = {path: path.stat().st_mtime_ns for path in (FOLDER / "examples").iterdir()}
    found = json.loads(command("test", *examples(), "--offline", "--json").stdout)
    assert ({case["flow"] for case in found["cases"]}, found["warnings"]) == (set(examples()), [])
    assert {path: path.stat().st_mtime_ns for path in (FOLDER / "examples").iterdir()} == before


def test_an_exported_example_takes_its_cases_along(command):
    command("export", "documents", "-o", "mine.json")
    command("test", "mine.json", "--offline")


def test_a_kept_run_passes_with_no_call_and_sends_nothing(command, endpoint):
    Path("note.txt").write_text("The gate code is 12.")
    with Website() as site:
        blocks = {
            "ask": "Basic",
            "sure": ("AskUser", {}),
            "send": ("HTTP", {"url": site.url, "method": "POST", "body": "{{InMessage}}"}),
        }
        files = beside(chain(**blocks))
        files.cases.write_bytes(b"# ours\r\n  - {name: no, message: x, stubs: {ask: y}, expect: {status: waiting}}")
        command("run", "desk.json", "-m", "no", "--attach", "note.txt", "--user", "kim", status=3)
        command("resume", "last", "--answer", "sure=007", "--allow-host", site.host)
        command("show", "last", "-o", "run.json")
        command("keep", "run.json", "desk.json")
        assert "2 of 2 pass. Made no call." in command("test", "desk.json", "--offline").stdout
        assert (len(site.seen), len(endpoint.requests)) == (1, 1)
    assert (kept := files.cases.read_bytes()).startswith(b"# ours\r\n")
    assert "no key 'contans'" in command("keep", "last", "desk.json", "--expect", "contans=x", status=2).stderr
    assert files.cases.read_bytes() == kept
    command("keep", "last", "desk.json", "--name", "wanted", "--expect", "contains=better")
    assert "expected: better" in command("test", "desk.json", "--offline", "--case", "want", status=1).stdout


def test_a_kept_run_brings_the_facts_that_it_recalled(command, endpoint):
    beside(chain(find="Recall", ask="Basic"))
    command("run", "recall", "-m", "My bike is red.")
    command("run", "desk.json", "-m", "What colour is my bike?")
    assert "My bike is red." in command("keep", "last", "desk.json").stdout
    assert "Made no call" in command("test", "desk.json").stdout


def test_an_evaluation_takes_stubs_and_answers_and_acts_only_when_told_to(command, endpoint):
    write_csv([["message", "expected"], ["a", "ok"], ["b", "ok"]])
    with Website() as site:
        files = beside(
            chain(sure=("AskUser", {}), send=("HTTP", {"url": site.url, "method": "POST", "body": "{{InMessage}}"}))
        )
        arguments = ["eval", "desk.json", "rows.csv", "--json", "--allow-host", site.host]
        assert json.loads(command(*arguments, status=1).stdout)["score"] == 0
        assert "--act" in command(*arguments, "--answer", "yes", status=1).stderr
        files.cases.write_text("- defaults: {answers: {sure: yes}, stubs: {send: ok}}")
        assert (json.loads(command(*arguments).stdout)["score"], site.seen) == (1, [])
        files.cases.unlink()
        assert json.loads(command(*arguments, "--answer", "sure=yes", "--act").stdout)["score"] == 1
        assert [seen.body for seen in site.seen] == ['"yes"'] * 2


@pytest.mark.parametrize("name", examples())
async def test_an_examples_recorded_run_is_of_the_flow_as_it_stands_and_replays(bench, name):
    """`tests/record_example_runs.py` writes them again."""
    record = import_run(recorded_run(examples()[name]))
    assert same_behaviour(record.start.flow, shipped(name))
    assert (await time_travel.replay(bench, record).run()).status == "done"
