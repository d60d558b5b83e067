import json
import os
import signal
import sys
import time

import pytest
from building import chain, counting_loop, flow
from scripted import Plain, Stream


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_run_runs_and_show_agree(command, endpoint, saved):
    fields = [{"name": "language", "default": "French"}]
    blocks = {
        "in": ("InputMessage", {"fields": fields}),
        "ask": ("Basic", {"prompt": "{{language}}: {{InMessage}}"}),
        "out": "OutMessage",
    }
    path = saved(
        flow(
            blocks,
            ",".join(chain(ask="Basic").events),
            ",".join([*chain(ask="Basic").data, "in.language -> ask.language"]),
        )
    )
    assert command("run", path, "-m", "你好").stdout == "echo: French: 你好\n"
    run = json.loads(command("run", path, "-m", "x", "--input", "language=a=b", "--json").stdout)
    assert (run["status"], run["output"], run["error"]) == ("done", "echo: a=b: x", None)
    step = run["steps"][1]
    assert (step["step"], step["block"], step["event"], step["fired"]) == (2, "ask", "Invoke", ["Output"])
    assert (step["calls"][0]["model"], step["calls"][0]["reply"]) == ("scripted", "echo: a=b: x")
    listed = json.loads(command("runs", "--json").stdout)
    assert (len(listed), listed[0]) == (2, {key: value for key, value in run.items() if key != "steps"})
    assert json.loads(command("show", run["run"], "--json").stdout) == run
    assert "> user: a=b: x" in command("show", "last").stdout


def test_commands_import_no_qt(command, saved):
    result = command("run", saved(chain()), "--fire", "out.Invoke", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "promptblocks.flows" in result.stderr
    assert "PySide6" not in result.stderr and "openai" not in result.stderr


def test_chat_keeps_history_and_memory_outlives_it(command, endpoint):
    lines = command(
        "chat", "recall", "--user", "ann", "--json", typed="\ufeffI keep bees.\r\n\nSing!\n"
    ).stdout.splitlines()
    noted, sung = (json.loads(line)["output"] for line in lines)
    assert (noted, sung.endswith("Sing!")) == ("Noted (preference): I keep bees.", True)
    command("chat", "starter", typed="One\nTwo\n")
    assert endpoint.requests[-1]["messages"][-3]["content"] == "One"
    command("memory", "correct", "1", "--text", "I keep hens.", "--user", "ann")
    command("run", "recall", "-m", "What do I keep?", "--user", "ann")
    assert "I keep hens." in endpoint.prompts[-1]
    command("memory", "delete", "1", "--user", "ann")
    assert json.loads(command("memory", "list", "--user", "ann", "--json").stdout) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "recal", "-m", "x"], "Did you mean 'recall'"),
        (["run", "recall"], "-m TEXT"),
        (["run", "debate", "-m", "x", "--input", "rounds=few"], "whole number"),
        (["run", "starter", "--fire", "ask.Go"], "no such event input"),
        (["run", "starter", "-m", "x", "--model", "nope"], "no model named 'nope'"),
        (["show", "nope"], "no run 'nope'"),
        (["chek", "recall"], "No such command"),
        (["hold", "recall", "answer"], "No such command"),
        (["check", "~draft.json"], "no flow file"),
        (["export", "starter", "-o", "x" * 300], "Cannot write"),
        (["check", "."], "Cannot read"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(command, arguments, words):
    result = command(*arguments, status=2)
    assert words in result.stderr and result.stdout == ""


def test_check_lists_problems_and_runs_nothing(command, saved, home):
    assert command("check", saved(chain(a=("Basic", {"promt": ""}), b="Nope")), status=2).stdout.count("error: ") == 2
    assert command("check", "recall").stdout == "No problems.\n"
    assert not home.exists()


def test_a_refused_key_fails_the_run_and_names_the_block(command, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-CANARY")
    endpoint.reply_with(Plain(401, {"error": {"message": "sk-CANARY is wrong"}}))
    result = command("run", "starter", "-m", "x", "--json", status=1)
    assert json.loads(result.stdout)["error"]["block"] == "ask"
    assert "refused the key" in result.stderr and "CANARY" not in result.stdout + result.stderr


def test_one_command_switches_the_model(command, endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("PROMPTBLOCKS_MODEL")
    assert command("models").stdout.split()[:3] == ["*", "embedded", "SmolLM3-3B,"]
    command("models", "add", "big", "--url", endpoint.url, "--model", "large")
    assert command("models", "test").stdout.startswith("large answered")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_or_killed_run_resumes_without_repeating_a_call(command, endpoint, saved, how):
    endpoint.reply_with("first", Stream(["a"], stall=True), "second")
    with command.start("run", saved(chain(one="Basic", two="Basic")), "-m", "hi") as process:
        wait_for(lambda: len(endpoint.requests) == 2)
        assert "still running" in command("resume", "last", status=2).stderr
        process.send_signal(getattr(signal, how))
        assert "Traceback" not in process.communicate()[1]
    run = json.loads(command("show", "last", "--json").stdout)
    assert (run["status"], [step["status"] for step in run["steps"]]) == ("stopped", ["done", "done", "stopped"])
    assert command("resume", run["run"]).stdout == "second\n"
    assert endpoint.prompts == ["hi", "first", "first"]


def test_fork_diff_export_and_replay_elsewhere(command, endpoint, saved, tmp_path, monkeypatch):
    first = json.loads(command("run", saved(chain(one="Basic", two="Basic")), "-m", "red tea", "--json").stdout)["run"]
    assert (
        command("fork", first, "--step", 3, "--set", "two.InMessage=echo: green tea").stdout
        == "echo: echo: green tea\n"
    )
    difference = command("diff", first, "last").stdout
    assert "part at step 3 (two)" in difference and "[-red-]{+green+} tea" in difference
    assert (
        command("fork", first, "--step", 2, "--reply", "x", "--set", "two.prompt=<{{InMessage}}>").stdout
        == "echo: <x>\n"
    )
    assert "no input or setting 'promt'" in command("fork", first, "--step", 2, "--set", "two.promt=x", status=2).stderr
    command("show", "last", "-o", tmp_path / "run.json")
    monkeypatch.setenv("PROMPTBLOCKS_HOME", str(tmp_path / "someone else"))
    assert command("replay", tmp_path / "run.json").stdout == "echo: <x>\n"
    assert len(endpoint.requests) == 4


def test_breakpoints_in_a_terminal(command, saved):
    result = command("run", saved(counting_loop(9)), "-m", "", "--break", "done hit 2", typed="set G=true\ns\nc\n")
    assert result.stdout == "2\n" and "next done.EI  G=false" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="about X11")
@pytest.mark.parametrize("display", ["", "nonsense"])
def test_with_no_display_the_editor_says_what_is_missing(command, display):
    environment = {k: v for k, v in os.environ.items() if k not in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY")}
    assert "The editor cannot open" in command(status=2, env=environment | {"DISPLAY": display}).stderr
