import asyncio
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from building import until
from scripted import Plain, Stream

from promptblocks.api import AsyncRunner, Flow, RunError, Runner, UserError
from promptblocks.flows.journal.store import Journal

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"


def echo():
    return Flow().add("in", "InputMessage").add("ask", "Basic").add("out", "OutMessage").chain("in", "ask", "out")


def test_the_manuals_examples_run_and_load_no_qt(endpoint, command):
    code = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    code.append("import sys\nassert not any(name.startswith('PySide6') for name in sys.modules)")
    code.append("Runner().run(translate, 'never closed')")
    result = subprocess.run([sys.executable, "-c", "\n".join(code)], capture_output=True, text=True, timeout=100)
    assert (result.returncode, result.stderr) == (0, "")
    assert "library" in str(endpoint.requests) and "done echo: User: bob" in result.stdout
    assert result.stdout.endswith("echo: Put into German: Good morning")
    assert command("run", "translate.json", "-m", "Hi").stdout == "echo: Put into French: Hi\n"


async def test_the_plain_runner_works_inside_a_running_loop_and_from_threads(endpoint):
    with Runner() as runner, ThreadPoolExecutor(4) as threads:
        flow = echo()
        assert runner.run(flow, "in a notebook").output == "echo: in a notebook"
        assert [run.output for run in threads.map(lambda m: runner.run(flow, m), "abcd")] == [
            f"echo: {m}" for m in "abcd"
        ]
        endpoint.reply_with(Plain(400, {"error": "out of order"}))
        with pytest.raises(RunError, match="out of order") as caught:
            runner.run(flow, "x")
        assert caught.value.run.to_json()["steps"][1]["status"] == "failed"
        with pytest.raises(TypeError, match="inputs="):
            runner.run(flow, "x", language="French")


def test_the_encoding_of_files_can_be_named(endpoint, tmp_path):
    files = [tmp_path / "a.txt", tmp_path / "b.txt"]
    files[0].write_bytes("Price: £5".encode("cp1252"))
    files[1].write_bytes("Price: €6".encode())
    with Runner() as runner:
        flow = Flow.load("documents")
        runner.run(flow, "Price?", files=files[0], encoding="cp1251", user="ann")
        assert "\N{CYRILLIC CAPITAL LETTER JE}5" in endpoint.prompts[-1]
        runner.run(flow, "Price?", files=files, encoding={"a.txt": "cp1252"}, user="bo")
        assert ("£5" in endpoint.prompts[-1], "€6" in endpoint.prompts[-1]) == (True, True)
        for wrong, cause in (("rot13", "no encoding 'rot13'"), ({"c.txt": "utf-8"}, "c.txt, which is not among")):
            with pytest.raises(UserError, match=cause):
                runner.run(flow, files=files, encoding=wrong)


async def test_cancelling_a_call_or_leaving_a_stream_stops_the_run(endpoint, home):
    endpoint.reply_with(Stream(["a"], stall=True))
    with Runner() as runner:
        for event in runner.stream(echo(), "x"):
            if event.kind == "text":
                break
        assert endpoint.hung_up.wait(20)
    endpoint.hung_up.clear()
    async with AsyncRunner() as runner:
        call = asyncio.ensure_future(runner.run(echo(), "x"))
        await until(lambda: len(endpoint.requests) == 2)
        call.cancel()
        await until(endpoint.hung_up.is_set)
    assert [run.status for run in Journal(home / "journal.db").runs()] == ["stopped"] * 2


def test_a_class_that_is_defined_again_replaces_the_first(tmp_path):
    code = re.search(r"from promptblocks.api import Block.*?fire\(\"Output\"\)", MANUAL.read_text(), re.DOTALL)[0]
    with Runner() as runner:
        for method, wanted in (("upper", "AB"), ("lower", "ab")):
            exec(code.replace("upper", method), names := {})
            flow = Flow().add("in", "InputMessage").add("s", names["Shout"]).add("out", "OutMessage")
            flow.chain("in", "s", "out").save("own.json")
            assert runner.run(Flow.load(tmp_path / "own.json", blocks=[names["Shout"]]), "aB").output == wanted


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda flow: flow.add("ask", "Basic"), "it is taken"),
        (lambda flow: flow.add("b", "Basik"), "Did you mean 'Basic'"),
        (lambda flow: flow.add("b", "Basic", promt="x"), "Did you mean 'prompt'"),
        (lambda flow: flow.add("b", int), "not a subclass of Block"),
        (lambda flow: flow.wire("in.Output -> ask.InMessage"), "Wire like to like"),
        (lambda flow: flow.wire("in.Outpt -> ask.Invoke"), "Did you mean 'Output'"),
        (lambda flow: flow.chain("in", "nowhere"), "no block 'nowhere'"),
    ],
)
def test_a_mistake_in_building_is_told_where_it_is_made(mistake, words):
    with pytest.raises(UserError, match=words):
        mistake(flow := echo())
    assert flow.check() == []
