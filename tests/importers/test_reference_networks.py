"""Against Eclipse 4diac's own types, networks and recorded traces, which are kept outside the repository."""

import asyncio
import json
import os
from functools import cache
from pathlib import Path

import pytest
from building import errors_of, flow, registry, run
from driven_time import in_driven_time
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from promptblocks.cli.app import build
from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.block import Block
from promptblocks.flows.blocks.pins import DataPin, Pins, events
from promptblocks.flows.blocks.request import Request
from promptblocks.importers.reading import import_file

DATA = Path(os.environ.get("PROMPTBLOCKS_TEST_DATA", "/nonexistent")) / "iec61499"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="PROMPTBLOCKS_TEST_DATA does not hold iec61499")
EXPECTED = json.loads((DATA / "networks/expected.json").read_text()) if DATA.is_dir() else {"traces": [], "stated": []}


def name_of(row):
    return f"{row['system'].partition('/')[0]}/{row['network']}"


def value_of(literal):
    text = literal.removeprefix("INT#")
    return text == "TRUE" if text in ("TRUE", "FALSE") else int(text[3:], 16) if text.startswith("16#") else float(text)


def same(got, wanted):
    return all(
        got[pin] == value_of(v) and isinstance(got[pin], bool) == (v in ("TRUE", "FALSE")) for pin, v in wanted.items()
    )


def steps_of(row):
    for arguments in (
        ["import", str(DATA / "networks" / row["system"]), "--network", row["network"], "-o", "flow.json"],
        ["run", "flow.json", "--fire", row["trigger"], "--json"],
    ):
        result = CliRunner().invoke(build(), arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["steps"]


def emitted(step):
    values = step["fired_with"] or [step["outputs"]] * len(step["fired"])
    return [(f"{step['block']}.{event}", outputs) for event, outputs in zip(step["fired"], values, strict=True)]


def test_all_rows_are_there():
    assert (len(EXPECTED["traces"]), len(EXPECTED["stated"])) == (24, 29)


@pytest.mark.parametrize("row", EXPECTED["traces"], ids=name_of)
def test_a_recorded_trace_matches_event_by_event_and_value_by_value(row):
    steps = steps_of(row)
    assert [f"{step['block']}.{step['event']}" for step in steps] == [step["input"] for step in row["steps"]]
    for step, wanted in zip(steps, row["steps"], strict=True):
        for (event, values), output in zip(emitted(step), wanted["outputs"], strict=True):
            assert (event, values.keys()) == (output["event"], output["values"].keys())
            assert same(values, output["values"])


@pytest.mark.parametrize("row", EXPECTED["stated"], ids=name_of)
def test_a_stated_result_holds_or_needs_an_adapter(row):
    if "Adapter" in row["network"]:
        with pytest.raises(UserError, match="the adapter adp"):
            steps_of(row)
        return
    listed = {output["event"] for output in row["outputs"]}
    got = [firing for step in steps_of(row) for firing in emitted(step) if firing[0] in listed or not listed]
    for (event, values), output in zip(got, row["outputs"], strict=True):
        assert event == output["event"] and same(values, output["values"])


@cache
def standard(kind):
    return import_file(next((DATA / "types").rglob(f"{kind}.fbt")), registry()).flow


def test_every_standard_type_without_an_adapter_imports_and_can_run():
    kinds = [path.stem for path in (DATA / "types").rglob("*.fbt") if "TimeOut" not in path.stem]
    assert (len(kinds), [error for kind in kinds for error in errors_of(standard(kind))]) == (33, [])


def behaviour(kind, types, script):
    """What a block fires, with its outputs, when each event of the script comes after the last has settled."""
    pins = registry().build(flow({"it": kind}), "it").pins

    class Driver(Block):
        def interface(self):
            outputs = tuple(DataPin(pin.name, "json") for pin in pins.data_in)
            return Pins(events("Next"), events(*pins.names("events", "in"), "Wait"), (), outputs)

        def handle(self, step):
            turn = step.state["turn"] = step.state.get("turn", -1) + 1
            if turn < len(script):
                for pin, value in script[turn][1].items():
                    step.set(pin, value)
                step.fire(script[turn][0])
                step.fire("Wait")

    waits = {f"w{n}": "E_SPLIT" for n in range(6)}
    wires = [f"drive.{event} -> it.{event}" for event in pins.names("events", "in")]
    wires += ["drive.Wait -> w0.EI", *(f"w{n}.EO1 -> w{n + 1}.EI" for n in range(5)), "w5.EO1 -> drive.Next"]
    document = flow(
        {"drive": "Driver", "it": kind, **waits},
        ",".join(wires),
        ",".join(f"drive.{p.name} -> it.{p.name}" for p in pins.data_in),
    )
    record = asyncio.run(run(document.changed(types=types), blocks=[Driver], request=Request(fire="drive.Next")))
    assert record.status == "done"
    return [
        (s.outcome.fired, s.outcome.outputs) if s.block == "it" else "next"
        for s in record.steps
        if s.block == "drive" or (s.block == "it" and s.outcome.fired)
    ]


@pytest.mark.parametrize(
    "kind",
    [
        "E_SPLIT",
        "E_MERGE",
        "E_REND",
        "E_SWITCH",
        "E_PERMIT",
        "E_SELECT",
        "E_DEMUX",
        "E_CTU",
        "E_SR",
        "E_RS",
        "E_R_TRIG",
        "E_F_TRIG",
    ],
)
def test_a_built_in_block_agrees_with_the_standard_type_on_random_events(kind):
    pins, types = registry().build(flow({"it": kind}), "it").pins, standard(kind).types
    values = st.fixed_dictionaries(
        {p.name: st.booleans() if p.type == "boolean" else st.integers(0, 5) for p in pins.data_in}
    )

    @settings(max_examples=30)
    @given(st.lists(st.tuples(st.sampled_from(pins.names("events", "in")), values), min_size=4, max_size=14))
    def agree(script):
        assert behaviour(kind, {}, script) == behaviour(kind, types, script)

    assert kind in types
    agree()


def timed(kind, types, inputs, stop_after):
    blocks = {"it": (kind, {}, inputs), "count": ("E_CTU", {}, {"PV": stop_after}), "enough": "E_PERMIT"}
    document = flow(
        blocks, "it.EO -> count.CU, count.CUO -> enough.EI, enough.EO -> it.STOP", "count.Q -> enough.PERMIT"
    )
    record = in_driven_time(run)(document.changed(types=types), request=Request(fire="it.START"))
    return record.status, sum(step.block == "count" for step in record.steps)


def test_the_standard_timers_run():
    assert (
        timed("E_CYCLE", standard("E_CYCLE").types, {"DT": 0.2}, 3)
        == timed("E_CYCLE", {}, {"DT": 0.2}, 3)
        == ("done", 3)
    )
    assert timed("E_TRAIN", standard("E_TRAIN").types, {"DT": 0.001, "N": 4}, 99) == ("done", 4)
    assert timed("E_TABLE", standard("E_TABLE").types, {"DT": [0.001] * 4, "N": 3}, 99) == ("done", 3)
