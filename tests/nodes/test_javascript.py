import asyncio
import json
import threading

import pytest
from building import chain, engine, errors_of, essence, flow, registry, run, until

from promptblocks.flows.blocks.request import Request
from promptblocks.runtime import time_travel

LONG = 9123456789012345671


def script(code, **settings):
    return chain(js=("JavaScript", {"code": code, **settings}))


def body(text, **settings):
    return script(f"async function main({{InMessage}}) {{\n{text}\n}}", **settings)


async def outcome(code, inputs, /, **settings):
    document = flow(
        {"in": "InputMessage", "js": ("JavaScript", {"code": code, **settings}, inputs)}, "in.Output -> js.Invoke"
    )
    record = await run(document)
    assert record.status == "done", record.end.error
    return record.step(2).outcome


@pytest.mark.parametrize(
    "code",
    [
        "function main({b = 2, a}) { return a - b }",
        "function main(b = Math.max(1, 2), a) { return a - b }",
        "const main = async ({ b: other = 2 /* c, */, a, ...rest }) => a - other",
        "// function main(x)\nconst p = /[{'(]/, t = 'function main(y)';\n"
        "let main = function (b = ',)'.length,\n a) { return a - b }",
        "function f() { function main(x) {} }\nfunction main(b = 2, a) { return a - b } // end",
    ],
)
async def test_mains_names_are_its_pins(code):
    pins = registry().build(script(code), "js").pins.data_in
    assert [(pin.name, pin.needed) for pin in pins] == [("b", False), ("a", True)]
    assert (await outcome(code, {"a": 44})).outputs == {"OutMessage": 42}


async def test_declared_inputs_named_outputs_and_printing():
    code = "function main(given) { console.log('got', given, new Set([1])); return {sum: given.n + 1, text: '茶😀'} }"
    done = await outcome(
        code, {"n": "41"}, one_object=True, inputs=[{"name": "n", "type": "integer"}], outputs=["sum", "text"]
    )
    assert (done.outputs, done.printed) == ({"sum": 42, "text": "茶😀"}, 'got {"n":41} [1]\n')


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("return [btoa('tea'), atob('dGVh'), (1234.5).toLocaleString()]", ["dGVh", "tea", "1,234.5"]),
        ("await new Promise((go) => setTimeout(go, 1e6)); return InMessage", "hi"),
        ("globalThis.seen = (globalThis.seen ?? 0) + 1; return seen", 1),
        ("return [typeof process, typeof require, typeof fetch, typeof WebAssembly]", ["undefined"] * 4),
        ("return new Date('2024-03-01T00:00:00Z')", "2024-03-01T00:00:00.000Z"),
        (
            "return [JSON.stringify({a: [1]}, null, 1), Number('2') + Number.EPSILON > 1]",
            ['{\n "a": [\n  1\n ]\n}', True],
        ),
        ("return", None),
    ],
)
async def test_ordinary_code_runs_afresh_and_records_nothing(text, result):
    for _ in range(2):
        step = (await run(body(text))).step(2)
        assert (step.outcome.outputs["OutMessage"], len(step.effects)) == (result, 0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nreturn InMessage.a.b", "line 3 (return InMessage.a.b): TypeError"),
        ("JSON.parse('{')", "line 2 (JSON.parse('{')): SyntaxError"),
        ("throw 'no'", "The code: no"),
        ("return main({})", "Maximum call stack"),
        ("const all = []; for (;;) all.push(new Array(1e6).fill(1))", "256 MB of memory"),
        ("const all = []; for (let n = 0; n < 10; n++) all.push(new Uint8Array(1e8).fill(1))", "256 MB of memory"),
        ("while (true) {}", "limit of 1 s"),
        ("while (true) await null", "limit of 1 s"),
        ("while (/(a+)+b/.test('a'.repeat(99)));", "limit of 1 s"),
        ("await new Promise(() => {})", "nothing will settle"),
        ("return {n: 0 / 0}", "NaN at 'n'"),
        ("return [new Map()]", "a Map"),
        ("const a = []; a.push(a); return a", "circular"),
    ],
)
async def test_a_failure_says_what_and_where(text, words):
    record = await run(body(text, seconds=1 if "while" in text else 60))
    assert words in record.end.error.message
    assert (await run(body("return InMessage"))).end.output == "hi"


async def test_what_was_printed_before_the_time_ran_out_is_kept():
    record = await run(body("console.log('before'); for (;;);", seconds=0.5))
    assert record.step(2).outcome.printed == "before\n"


async def test_long_numbers_keep_their_digits_or_the_step_warns():
    code = "function main(n, text) { return [n, n + 1n, `${n}`, JSON.parse(text).id, JSON.stringify({n})] }"
    done = await outcome(code, {"n": LONG, "text": f'{{"id": {LONG}}}'})
    assert done.outputs["OutMessage"] == [LONG, LONG + 1, str(LONG), LONG, f'{{"n":{LONG}}}']
    assert not done.warnings
    for lossy in ("String(Number(n))", "String(parseInt(`${n}`))", "+`${n}`"):
        assert "past 2^53" in (await outcome(f"const main = n => {lossy}", {"n": LONG})).warnings[0]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("function main({InMessage}) {\n  return (;\n}", "not valid JavaScript: line 2"),
        ("async function main({InMessage}) {\n  await fetch(InMessage) }", "'fetch' (line 2)"),
        ("const fs = require('fs');\nfunction main({InMessage}) {}", "no modules"),
    ],
)
def test_the_check_names_what_is_wrong_and_keeps_the_pins(code, words):
    (error,) = errors_of(script(code))
    assert words in error


def test_a_parameter_that_no_declared_input_fills_is_named():
    (error,) = errors_of(script("function main(given) {}", inputs=["InMessage"]))
    assert "'given'" in error


def test_checking_runs_nothing_and_lets_code_name_its_own_things():
    assert (
        errors_of(script("for (;;);\nfunction process(x) {}\nfunction main({InMessage}) { process('fetch(1)') }")) == []
    )


async def test_the_clock_and_random_numbers_replay(bench):
    document = body("console.log('once'); try { return [Math.random(), Math.random(), Date.now()] } catch { return 0 }")
    record, other = await bench.run(document), await bench.run(document)
    replayed = await time_travel.replay(bench, record).run_recorded()
    assert (replayed.status, essence(replayed)) == ("done", essence(record))
    assert len({*json.loads(record.end.output), *json.loads(other.end.output)}) == 6
    assert record.step(2).outcome.printed == "once\n"


async def test_local_time_is_that_of_the_steps_clock():
    text = """const now = new Date(), next = new Date(now); next.setDate(now.getDate() + 1);
        return [now.getHours(), now.getTimezoneOffset(), next, new Date(2024, 0, 1), new Date('2024-01-01 08:00'),
            new Date('2024-01-01'), now.toLocaleString('sv'), new Intl.DateTimeFormat('sv').format(), `${now}`,
            now instanceof Date]"""
    record = await run(body(text), request=Request("hi", frozen_at="2024-03-01T01:30:00+05:30"))
    assert json.loads(record.end.output) == [
        *(1, -330, "2024-03-01T20:00:00.000Z", "2023-12-31T18:30:00.000Z", "2024-01-01T02:30:00.000Z"),
        *("2024-01-01T00:00:00.000Z", "2024-03-01 01:30:00", "2024-03-01", "Fri Mar 01 2024 01:30:00 GMT+0530", True),
    ]


@pytest.mark.parametrize(
    "block",
    [
        ("JavaScript", {"code": "function main() { for (;;); }"}),
        ("Python", {"code": "import hmac\ndef main():\n    while True: pass"}),
    ],
)
async def test_endless_code_ends_with_its_run(block):
    endless = (block[0], block[1] | {"seconds": 600})
    running = engine(flow({"in": "InputMessage", "code": endless}, "in.Output -> code.Invoke"))
    task = asyncio.ensure_future(running.run_recorded())
    await until(lambda: running.step_count == 2)
    await asyncio.sleep(0.5)
    running.stop()
    assert (await task).step(2).status == "stopped"
    await until(lambda: "sandbox" not in [thread.name for thread in threading.enumerate()])
