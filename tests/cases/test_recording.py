import itertools
from datetime import datetime
from pathlib import Path

import pytest
from building import chain, flow
from casework import DESK_CASES, desk, report_of, results_of, verdicts
from labwork import asking
from scripted import Plain, last_message, sensible
from website import Website

from promptblocks.lab.cases.last_result import LastResult
from promptblocks.lab.cases.sidecar_files import SidecarFiles

RECORDING, PASSES = Path("desk.recording.jsonl"), Path("desk.passed.jsonl")
PASSED = ["passed", "passed"]
ONE = "- {name: a, message: hi, expect: {contains: hi}}"


async def test_only_requests_that_changed_are_paid_for(bench, endpoint):
    assert await verdicts(bench, desk(), DESK_CASES) == PASSED
    assert len(endpoint.requests) == 3
    written = [(path.read_bytes(), path.stat().st_mtime_ns) for path in (RECORDING, PASSES)]
    report = await report_of(bench, desk())
    assert (report.passed, report.models[0].paid.calls, report.models[0].used.calls) == (True, 0, 3)
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in (RECORDING, PASSES)] == written
    assert await verdicts(bench, desk("Answer: {{InMessage}} Be brief.")) == PASSED
    assert endpoint.prompts[3:] == ["Answer: Where? Be brief."]


async def test_cases_that_ask_the_same_at_once_pay_once(bench, endpoint):
    cases = "".join(f"- {{name: c{n}, message: hi, expect: {{contains: hi}}}}\n" for n in range(8))
    assert await verdicts(bench, asking(), cases) == ["passed"] * 8
    assert len(endpoint.requests) == 1


async def test_a_request_that_one_case_makes_twice_has_two_replies(bench, endpoint):
    endpoint.reply_with("heads", "tails")
    document = chain(
        one=("Basic", {"prompt": "Toss.{{InMessage}}"}),
        blank=("Template", {"text": "{{InMessage}}"}),
        two=("Basic", {"prompt": "Toss.{{InMessage}}"}),
    )
    cases = "- {name: a, message: x, stubs: {blank: x}, expect: {exact: tails, outputs: {one.OutMessage: heads}}}"
    assert await verdicts(bench, document, cases) == await verdicts(bench, document, offline=True) == ["passed"]


async def test_a_recording_is_the_same_wherever_it_is_made_and_tells_nothing_of_the_place(
    bench, endpoint, monkeypatch, tmp_path
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    await report_of(bench, desk(), DESK_CASES)
    first = RECORDING.read_text("utf-8") + PASSES.read_text("utf-8")
    RECORDING.unlink(), PASSES.unlink()
    await report_of(bench, desk(), concurrency=1)
    assert RECORDING.read_text("utf-8") + PASSES.read_text("utf-8") == first
    assert [
        word for word in ("sk-very", "127.0.0.1", str(tmp_path), f"{datetime.now():%Y-%m-%d}") if word in first
    ] == []
    assert "2026-01-15" in first


async def test_offline_names_the_block_and_what_changed(bench, endpoint):
    await report_of(bench, desk(), DESK_CASES)
    asks, tells = await results_of(bench, desk("Reply: {{InMessage}}"), offline=True)
    assert (asks.status, tells.status, len(endpoint.requests)) == ("failed", "passed", 3)
    assert asks.error.startswith("draft: Its model request was never recorded.")
    assert "the prompt was 'Answer: Where?' and is now 'Reply: Where?'" in asks.error


async def test_a_failure_shows_where_it_parts_from_the_last_pass(bench, endpoint):
    await report_of(bench, desk(), DESK_CASES)
    asks, _ = await results_of(bench, desk("Reply: {{InMessage}}"))
    assert [(miss.expected, miss.got) for miss in asks.failures] == [("Answer: Where?", "echo: Reply: Where?")]
    assert [(each.step, each.block) for each in asks.differences] == [(3, "draft")]
    assert bench.journal.load(asks.run).step(asks.step).block == "draft"
    assert len(bench.journal.runs()) == 1


async def test_an_error_wire_hides_neither_a_miss_nor_an_outage(bench, endpoint):
    document = flow(
        {"in": "InputMessage", "ask": "Basic", "out": ("OutMessage", {"text": "hi"})},
        "in.Output -> ask.Invoke, ask.Output -> out.Invoke, ask.Error -> out.Invoke",
        "in.OutMessage -> ask.InMessage",
    )
    assert await verdicts(bench, document, ONE, offline=True) == ["failed"]
    endpoint.reply_with(Plain(401, {"error": {"message": "no"}}))
    assert (await verdicts(bench, document), RECORDING.exists()) == (["failed"], False)
    endpoint.script = sensible
    assert await verdicts(bench, document) == ["passed"]


async def test_recording_afresh_and_pruning(bench, endpoint):
    await report_of(bench, asking(), ONE)
    endpoint.reply_with("hi again")
    await report_of(bench, asking(), afresh=True)
    assert (len(endpoint.requests), RECORDING.read_text().count("\n"), "hi again" in RECORDING.read_text()) == (
        2,
        1,
        True,
    )
    await report_of(bench, asking(system="New."), offline=True, prune=True)
    await report_of(bench, asking(system="New."))
    assert RECORDING.read_text().count("\n") == 2
    await report_of(bench, asking(system="New."), offline=True, prune=True)
    assert (RECORDING.read_text().count("\n"), "New." in RECORDING.read_text()) == (1, True)


@pytest.mark.parametrize(
    ("damage", "named", "lost"),
    [
        (
            lambda a, b, c: ["<<<<<<< HEAD\n", a, "=======\n", b, ">>>>>>> other\n", c],
            "merge conflict (lines 1, 3, 5)",
            0,
        ),
        (lambda a, b, c: [a, b, c[:40]], "1 damaged line (line 3)", 1),
        (lambda a, b, c: [a.replace('"text"', '"txet"'), b, c, "[1]\n"], "2 damaged lines (lines 1, 4)", 1),
    ],
)
async def test_damage_is_named_and_the_rest_serves(bench, endpoint, damage, named, lost):
    await report_of(bench, desk(), DESK_CASES)
    whole = RECORDING.read_text()
    RECORDING.write_text("".join(damage(*whole.splitlines(keepends=True))), newline="\r\n")
    report = await report_of(bench, desk())
    assert (report.passed, len(endpoint.requests)) == (True, 3 + lost)
    assert str(RECORDING) in report.warnings[0] and named in report.warnings[0]
    await report_of(bench, desk(), offline=True, prune=True)
    assert RECORDING.read_text() == whole


async def test_the_clock_and_random_numbers_are_the_same_in_every_run(bench, endpoint):
    document = chain(roll="Dice", ask="Basic")
    assert await verdicts(
        bench, document, "- {name: a, message: x, now: 2031-05-06, expect: {contains: 2031-05-06}}"
    ) == ["passed"]
    assert await verdicts(bench, document, offline=True) == ["passed"]


async def test_each_case_has_a_memory_of_its_own(bench, endpoint, home):
    bench.memory.add_all("user", [("My bike is blue.", "memo", datetime.now())])
    cases = """
        - name: given
          facts: [My bike is red.]
          message: What colour is my bike?
          expect: {outputs: {find.Facts: {contains: red, not_contains: blue}}}
        - name: empty
          message: What colour is my bike?
          expect: {outputs: {find.Facts: ""}}
    """
    assert await verdicts(bench, chain(find="Recall", keep="Memory"), cases, concurrency=1) == PASSED
    assert (bench.memory.count("user"), list((home / "isolated").glob("*"))) == (1, [])


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_nothing_reaches_the_world(bench, method):
    with Website() as site:
        bench.access.allow([site.host], [])
        document = flow(
            {
                "in": "InputMessage",
                "send": ("HTTP", {"url": site.url, "method": method}),
                "out": ("OutMessage", {"text": "ok"}),
            },
            "in.Output -> send.Invoke, send.Output -> out.Invoke, send.Error -> out.Invoke",
        )
        cases = """
            - {name: bare, message: x, expect: {exact: ok}}
            - {name: hoping, message: x, expect: {status: failed}}
            - {name: stubbed, message: x, stubs: {send: {OutMessage: fine}}, expect: {fired: send.Output}}
            - {name: down, message: x, stubs: {send: {error: down}}, expect: {fired: send.Error}}
        """
        results = await results_of(bench, document, cases)
    assert ([each.status for each in results], site.seen) == (["failed", "failed", *PASSED], [])
    assert results[0].error.startswith("send: ") and "no stub" in results[0].error


async def test_repeat_finds_the_unsteady_and_leaves_the_recording(bench, endpoint):
    await report_of(bench, asking(), cases := ONE + "\n- {name: b, message: coin, expect: {contains: coin}}")
    before, tosses = RECORDING.read_bytes(), itertools.cycle(["coin", "lost"])
    endpoint.script = lambda body: next(tosses) if last_message(body) == "coin" else sensible(body)
    results = await results_of(bench, asking(), cases, repeat=4)
    assert [(each.status, each.passes) for each in results] == [("passed", 4), ("unsteady", 2)]
    assert (RECORDING.read_bytes(), len(endpoint.requests)) == (before, 10)


async def test_another_model_stands_beside_the_default_and_has_its_own_recording(bench, endpoint):
    await report_of(bench, asking(), ONE)
    before = RECORDING.read_bytes() + PASSES.read_bytes()
    endpoint.script = lambda body: "what" if body["model"] == "org/cheap" else sensible(body)
    for offline in (False, True):
        report = await report_of(bench, asking(), models=["org/cheap"], offline=offline)
        assert [(each.title, each.pass_rate) for each in report.models] == [("default (scripted)", 1), ("org/cheap", 0)]
        assert report.models[1].used.seconds > 0
    assert (RECORDING.read_bytes() + PASSES.read_bytes(), len(endpoint.requests)) == (before, 2)


async def test_coverage_and_going_stale(bench, endpoint, home):
    await report_of(bench, document := desk(), DESK_CASES)
    standing = LastResult.load(files := SidecarFiles(Path("desk.json")), home)
    assert (standing.report.unreached_blocks, standing.report.unreached_exits) == (
        [],
        ["sort.Request", "approve.Rejected"],
    )
    settings = bench.models.settings
    assert not standing.is_stale(document.changed(layout={"in": (5, 5)}, description="New."), files, settings, None)
    assert standing.is_stale(desk(temperature=1), files, settings, None)
    assert standing.is_stale(document, files, settings, "another")
    files.cases.write_text(ONE)
    assert standing.is_stale(document, files, settings, None)
