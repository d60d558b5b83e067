import asyncio
import threading

import pytest
from building import chain, engine, errors_of, essence, flow, order, python, registry, run, until

from promptblocks.runtime import time_travel


def code(text, **settings):
    return chain(py=("Python", {"code": text, **settings}))


def jinja(text):
    return chain(t=("Template", {"text": text, "jinja": True}))


async def failure(document):
    record = await run(document)
    assert record.status == "failed"
    return record.end.error.message


async def test_parameters_are_typed_pins_and_a_dict_fills_named_outputs():
    text = "def main(n: int, step=2, *, label: str):\n    print('got', n)\n    return {'sum': n + step, 'text': label}"
    outputs = [{"name": "sum", "type": "integer"}, "text"]
    document = flow(
        {"in": "InputMessage", "py": ("Python", {"code": text, "outputs": outputs}, {"label": 7})},
        "in.Output -> py.Invoke",
        "in.OutMessage -> py.n",
    )
    outcome = (await run(document, " 40 ")).step(2).outcome
    assert (outcome.outputs, outcome.printed) == ({"sum": 42, "text": "7"}, "got 40\n")
    assert "n must be a whole number" in (await run(document, "x")).end.error.message


async def test_a_result_that_json_cannot_hold_fails():
    assert "not a JSON number" in await failure(code("def main(InMessage):\n    return float('nan')"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("import json, requests\ndef main(InMessage): pass", "imports 'requests' (line 1)"),
        ("def main(InMessage):\n    from urllib.request import urlopen", "imports 'urllib.request' (line 2)"),
        ("import socket\ndef main(InMessage): pass", "imports 'socket'"),
        ("from json import nope\ndef main(InMessage): pass", "imports 'json.nope'"),
        ("def main(InMessage):\n    break", "line 2: 'break' outside loop"),
        ("from urllib import parse, request\ndef main(InMessage): pass", "Use an HTTP block"),
        ("import sympy\ndef main(InMessage): pass", "not in the standard library"),
        ("def main(InMessage):\n    return (", "not valid Python: line 2"),
    ],
)
def test_the_check_names_what_the_sandbox_lacks(text, words):
    (error,) = errors_of(code(text))
    assert words in error


async def test_a_future_import_and_a_json_key_named_like_a_method_work():
    assert (await run(code("from __future__ import annotations\ndef main(InMessage): return 1"))).end.output == "1"
    assert (await run(jinja("{{ {'items': InMessage}.items }}"))).end.output == "hi"


def test_checking_runs_nothing():
    assert errors_of(code("while True: pass\ndef main(InMessage): pass")) == []
    assert errors_of(jinja("{{ 9 ** (9 ** 9) }}{{ 'a' | center(10000000000) }}{{ InMessage }}")) == []


async def test_slow_code_holds_up_no_other_branch_and_ends_with_its_run():
    endless = ("Python", {"code": "def main():\n    while True: pass", "seconds": 600})
    running = engine(
        flow({"in": "InputMessage", "py": endless, "other": "Act"}, "in.Output -> py.Invoke, in.Output -> other.Invoke")
    )
    task = asyncio.ensure_future(running.run_recorded())
    await until(lambda: running.step_count == 3 and len(running.running) == 1)
    running.stop()
    assert [step.status for step in (await task).steps] == ["done", "stopped", "done"]
    await until(lambda: "sandbox" not in [thread.name for thread in threading.enumerate()])


async def test_quick_code_runs_in_wire_order():
    blocks = {"in": "InputMessage", "a": python("1", ""), "b": "E_SPLIT", "a2": "E_SPLIT", "b2": "E_SPLIT"}
    document = flow(blocks, "in.Output -> a.Invoke, in.Output -> b.EI, a.Output -> a2.EI, b.EO1 -> b2.EI")
    assert order(await run(document)) == ["in", "a", "b", "a2", "b2"]


async def test_the_clock_and_random_numbers_replay(bench):
    record = await bench.run(
        code(
            "import random\nfrom datetime import datetime\n"
            "def main(InMessage):\n    return [random.random(), str(datetime.now())]"
        )
    )
    replayed = await time_travel.replay(bench, record).run_recorded()
    assert (replayed.status, essence(replayed)) == ("done", essence(record))
    assert (await bench.run(record.start.flow)).end.output[:12] != record.end.output[:12]


async def test_a_conditions_names_are_its_pins():
    condition = "max >= len(text) and re.search('a', text) and \n min(items, key=abs) > 1"
    document = flow(
        {"in": "InputMessage", "if": ("If", {"condition": condition}, {"max": 3, "text": "cat", "items": [2]})},
        "in.Output -> if.Invoke",
    )
    assert registry().build(document, "if").pins.names("data", "in") == ["max", "text", "items"]
    assert (await run(document)).step(2).outcome.fired == ["Then"]


async def test_jinja_loops_and_never_reads_a_value_as_a_template():
    document = jinja(
        "{% for word in InMessage.split(',') %}{{ loop.index }}:{{ word | upper }} {% endfor %}"
        "{{ {'k': '茶'} | tojson }}"
    )
    assert registry().build(document, "t").pins.names("data", "in") == ["InMessage"]
    assert (await run(document, "a,{{ 7*7 }}<")).end.output == '1:A 2:{{ 7*7 }}< {"k": "茶"}'
    assert "not valid Jinja: line 1" in errors_of(jinja("{% for %}"))[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{{ InMessage.__class__.__mro__ }}", "SecurityError"),
        ("{% include 'secret.txt' %}{{ InMessage }}", "no loader"),
        ("{{ InMessage * 10**10 }}", "more memory"),
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{{ InMessage }}",
            "limit of 5 s",
        ),
    ],
)
async def test_jinja_is_confined(text, words):
    assert words in await failure(jinja(text))
    assert (await run(jinja("{{ InMessage }}"))).end.output == "hi"
