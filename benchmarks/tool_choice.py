"""How often ChooseTool and Agent make exactly the right calls, on rows of the Berkeley Function Calling Leaderboard.

    python benchmarks/tool_choice.py DATA/tools [--block Agent] [--model NAME] [--half building] [--rows 40]

The rows at even places were looked at while Agent was built. The figures in the docs are from the others.
"""

import argparse
import asyncio
import json
import re
import tempfile
import time
from pathlib import Path
from random import Random
from typing import Any

from intervals import share

from promptblocks.api import AsyncRunner, Block, BlockSettings, DataPin, Flow, Pins, RunError, Step, events

Json = dict[str, Any]
SETS = ("multiple", "parallel", "irrelevance")
# The answer is not marked, so one that goes on and on is cut short.
_SETTINGS = {"temperature": 0, "max_tokens": 200, "environment": False}


class ProbeSettings(BlockSettings):
    name: str = ""
    takes: Json = {}  # noqa: RUF012


class Probe(Block[ProbeSettings]):
    """Stands for a row's tool, and gives back how it was called."""

    Settings = ProbeSettings

    def interface(self) -> Pins:
        outputs = (DataPin("OutMessage"), DataPin("Call", "json"))
        return Pins(events("Invoke"), events("Output"), (DataPin("Arguments", "json"),), outputs)

    def arguments_schema(self) -> Json:
        return self.settings.takes

    def inputs_for(self, arguments: Json) -> Json:
        return {"Arguments": arguments}

    def handle(self, step: Step) -> None:
        step.set("Call", {self.settings.name: step.inputs["Arguments"]})
        step.set("OutMessage", "Done.")
        step.fire("Output")


def flow_for(block: str, tools: list[Json]) -> Flow:
    flow = Flow().add("in", "InputMessage")
    probes = {re.sub(r"\W", "_", t["name"]): {"name": t["name"], "takes": t["input_schema"]} for t in tools}
    named = [tool | {"name": name} for name, tool in zip(probes, tools, strict=True)]
    if block == "Agent":
        entries = [
            {"name": t["name"], "description": t["description"], "type": "Probe", "settings": probes[t["name"]]}
            for t in named
        ]
        return flow.add("unwired", Probe).add("it", "Agent", tools=entries, **_SETTINGS).chain("in", "it")
    flow.add("it", "ChooseTool", tools=named, **_SETTINGS).chain("in", "it")
    for name, settings in probes.items():
        flow.add(f"tool {name}", Probe, **settings)
        flow.wire(f"it.{name} -> tool {name}.Invoke", f"it.Arguments -> tool {name}.Arguments")
    return flow


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return [plain(item) for item in value]
    return re.sub(r"[\W_]+", "", value.casefold()) if isinstance(value, str) else value


def fits(given: Json, accepted: Json) -> bool:
    def is_one_of(value: Any, options: list[Any]) -> bool:
        return any(
            fits(value, option)
            if isinstance(value, dict) and isinstance(option, dict)
            else plain(value) == plain(option)
            for option in options
        )

    return given.keys() <= accepted.keys() and all(is_one_of(given.get(n, ""), o) for n, o in accepted.items())


def is_right(made: list[Json], wanted: list[Json]) -> bool:
    left = list(made)
    for call in wanted:
        ((name, accepted),) = call.items()
        match = next((each for each in left if name in each and fits(each[name], accepted)), None)
        if match is None:
            return False
        left.remove(match)
    return not left


async def calls_made(runner: AsyncRunner, block: str, row: Json) -> list[Json] | None:
    """None if the run fails, which is never right."""
    try:
        run = await runner.run(flow_for(block, row["tools"]), row["text"])
    except RunError:
        return None
    return [step["outputs"]["Call"] for step in run.to_json()["steps"] if "Call" in step["outputs"]]


async def main(options: argparse.Namespace) -> None:
    marks: list[bool] = []
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as home:
        async with AsyncRunner(home=home, model=options.model) as runner:
            for name in SETS:
                rows = list(map(json.loads, (options.data / f"bfcl-{name}.jsonl").read_text("utf-8").splitlines()))
                half = rows[options.half != "building" :: 2]
                # The test half has 100 rows, so each set keeps its share.
                rows = Random(0).sample(half, len(half) * options.rows // 100)
                for row in rows:
                    made = await calls_made(runner, options.block, row)
                    marks.append(made is not None and is_right(made, row["calls"]))
                    if options.half == "building" and not marks[-1]:
                        print(f"  {row['text']}\n    made {made}\n    wanted {row['calls']}")
                print(f"{name}: {sum(marks[-len(rows) :])} of {len(rows)}", flush=True)
    print(f"all: {share(sum(marks), len(marks))}, {(time.perf_counter() - start) / len(marks):.1f} s a row")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--block", default="Agent", choices=["Agent", "ChooseTool"])
    parser.add_argument("--model", default="embedded")
    parser.add_argument("--half", default="test", choices=["test", "building"])
    parser.add_argument("--rows", type=int, default=40, help="How many of the half's 100 rows.")
    asyncio.run(main(parser.parse_args()))
