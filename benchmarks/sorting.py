"""How well `Check` sorts by meaning, and whether it helps to ask the default model when it is unsure.

    python benchmarks/sorting.py DATA [--development] [--ask ROWS]

DATA holds intents/NAME-train.jsonl and intents/NAME-test.jsonl, with {"text", "label"} on each line. The block gets the
first ten training rows of each class. With --development the test rows are not read: the training rows are cut into
five parts, and each is sorted by the other four. With --ask, so many of the unsure rows of each set go to the model.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from promptblocks.flows.document.flow import Flow
from promptblocks.lab.evaluating.evaluation import wilson
from promptblocks.nodes.chat.check import CheckSettings
from promptblocks.runtime.workspace import Workspace

SETS = ("banking", "snips", "clinc")
_EXAMPLES, _PARTS = 10, 5
Row = dict[str, str]


@dataclass
class Sorted:
    row: Row
    examples: list[Row]
    right: bool
    confidence: float
    among_best: bool
    asked_model: bool
    seconds: float


def router(examples: list[Row], **settings: Any) -> Flow:
    labels = dict.fromkeys(row["label"] for row in examples)
    classes = [{"name": name, "examples": [r["text"] for r in examples if r["label"] == name]} for name in labels]
    check = {"type": "Check", "settings": {"method": "meaning", "classes": classes, **settings}}
    wires = {"events": ["in.Output -> sort.Invoke"], "data": ["in.OutMessage -> sort.InMessage"]}
    return Flow.model_validate({"blocks": {"in": {"type": "InputMessage"}, "sort": check}, **wires})


def splits(folder: Path, name: str, development: bool) -> Iterator[tuple[list[Row], list[Row]]]:
    """Examples, with the rows that they sort."""

    def read(part: str) -> list[Row]:
        return list(map(json.loads, (folder / "intents" / f"{name}-{part}.jsonl").read_text("utf-8").splitlines()))

    if not development:
        yield [row for place, row in numbered(read("train")) if place < _EXAMPLES], read("test")
        return
    rows = list(numbered(read("train")))
    for part in range(_PARTS):
        others = [row for place, row in rows if place % _PARTS != part]
        examples = [row for place, row in numbered(others) if place < _EXAMPLES]
        yield examples, [row for place, row in rows if place % _PARTS == part]


def numbered(rows: list[Row]) -> Iterator[tuple[int, Row]]:
    """Each with its place in its class."""
    seen: Counter[str] = Counter()
    for row in rows:
        yield seen[row["label"]], row
        seen[row["label"]] += 1


async def sort(workspace: Workspace, flow: Flow, examples: list[Row], row: Row) -> Sorted:
    began = time.perf_counter()
    record = await workspace.prepare(flow, workspace.conversation().request(row["text"])).run_recorded()
    seconds, step = time.perf_counter() - began, record.steps[-1]
    assert record.status == "done", record.end
    best = [guess["class"] for guess in step.effects[0].result.get("guesses", ())]
    right, confidence = step.outcome.fired == [row["label"]], step.outcome.outputs["Confidence"]
    return Sorted(row, examples, right, confidence, row["label"] in best, bool(step.calls), seconds)


def share(marks: list[bool]) -> str:
    if not marks:
        return "no rows"
    low, high = wilson(sum(marks), len(marks))
    return f"{sum(marks) / len(marks):.1%} ({low:.0%} to {high:.0%}), {sum(marks)} of {len(marks)}"


async def measure(workspace: Workspace, folder: Path, name: str, development: bool, asked: int) -> None:
    results = []
    for examples, rows in splits(folder, name, development):
        flow = router(examples)
        results += [await sort(workspace, flow, examples, row) for row in rows]
    threshold, seconds = CheckSettings().sure_from, statistics.median(each.seconds for each in results)
    unsure = [each for each in results if each.confidence < threshold]
    surest = sorted(results, key=lambda each: -each.confidence)[: round(0.7 * len(results))]
    print(f"{name}: {share([each.right for each in results])}")
    print(f"  the surest 70%: {share([each.right for each in surest])}")
    print(f"  sure: {share([each.right for each in results if each.confidence >= threshold])}")
    print(f"  unsure: {share([each.right for each in unsure])}")
    print(f"  among the best three: {share([each.among_best for each in results])}")
    print(f"  taken for another language: {sum(each.asked_model for each in results)}")
    print(f"  a run: {1000 * seconds:.1f} ms; the first, {results[0].seconds:.1f} s", flush=True)
    if sample := Random(0).sample(unsure, min(asked, len(unsure))):
        again = [await sort(workspace, router(s.examples, when_unsure="ask"), s.examples, s.row) for s in sample]
        changes = Counter((before.right, after.right) for before, after in zip(sample, again, strict=True))
        print(f"  unsure, guessing: {share([each.right for each in sample])}")
        print(f"  unsure, asking: {share([each.right for each in again])}")
        print(f"  asking mended {changes[False, True]} and spoilt {changes[True, False]}")
        print(f"  asking takes {statistics.median(each.seconds for each in again) / seconds:.0f} times as long")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--ask", type=int, default=0, metavar="ROWS")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        workspace = Workspace(data=Path(data))
        try:
            for name in SETS:
                await measure(workspace, options.data, name, options.development, options.ask)
        finally:
            await workspace.close()


if __name__ == "__main__":
    asyncio.run(main())
