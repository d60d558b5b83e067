"""Node F1 and edge F1 of PlanTasks on TaskBench rows, with the default model. See docs/measurements.md.

    python benchmarks/planning.py DATA RESULTS.jsonl [--rows N]

Each result is appended to RESULTS as it comes, and a second start goes on from there.
"""

import argparse
import asyncio
import json
import re
import statistics
import tempfile
import time
from pathlib import Path
from random import Random
from typing import Any

from promptblocks.common.errors import UserError
from promptblocks.flows.document.flow import BlockSpec, Flow
from promptblocks.flows.values.attachments import medium_of
from promptblocks.runtime.workspace import Workspace
from promptblocks.services.experts.pool import Experts
from promptblocks.services.experts.tasks import task_named
from promptblocks.services.models.structured_replies import read_json

Row = dict[str, Any]


def rows_of(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def name_of(task: object) -> str:
    known = task_named(str(task))
    return known.name if known else str(task)


class BenchmarkTasks(Experts):
    """Offers TaskBench's tasks, none of which is run."""

    tasks: tuple[str, ...] = ()

    def available(self) -> tuple[list[str], str]:
        return list(self.tasks), ""


def graph_of(plan: Any) -> Row:
    """Of a plan as it stands, checked or not. An edge is an entry of `dep`."""
    tasks = [task for task in plan if isinstance(task, dict)] if isinstance(plan, list) else []
    names = {str(task.get("id")): name_of(task.get("task")) for task in tasks}
    waits = ((task, task.get("dep") if isinstance(task.get("dep"), list) else []) for task in tasks)
    edges = [[names[str(n)], name_of(task.get("task"))] for task, dep in waits for n in dep if str(n) in names]
    return {"nodes": [name_of(task.get("task")) for task in tasks], "edges": edges}


async def planned(workspace: Workspace, row: Row) -> Row:
    """The files that a request names count as attached. A plan that is refused counts as empty."""
    blocks = {"in": BlockSpec(type="InputMessage"), "plan": BlockSpec(type="PlanTasks")}
    flow = Flow(blocks=blocks, events=("in.Output -> plan.Invoke",), data=("in.OutMessage -> plan.InMessage",))
    names = dict.fromkeys(name for name in re.findall(r"[\w-]+\.\w+", row["instruction"]) if medium_of(name))
    files = [{"name": name, "sha256": "", "size": 0} for name in names]
    request, start = workspace.conversation().request(row["instruction"], files=files), time.perf_counter()
    step = (await workspace.prepare(flow, request).run_recorded()).step(2)
    if failed := next((call.end.error for call in step.calls if call.end and call.end.error), None):
        raise SystemExit(failed)
    result = {"checked": graph_of(step.outcome.outputs.get("Plan")), "error": step.outcome.error}
    try:
        result["unchecked"] = graph_of(read_json(step.calls[0].result["text"], {"type": "array"}))
    except UserError:
        result["unchecked"] = graph_of([])
    return result | {"calls": len(step.calls), "seconds": time.perf_counter() - start}


def f1(pairs: list[tuple[set[Any], set[Any]]]) -> float:
    """Over the sets of names in all rows together."""
    total = sum(len(given) + len(wanted) for given, wanted in pairs)
    return 200 * sum(len(given & wanted) for given, wanted in pairs) / total if total else 0


def with_interval(pairs: list[tuple[set[Any], set[Any]]]) -> str:
    """The 95% interval is from 2,000 samples of the rows, drawn with replacement."""
    order = Random(0)
    scores = sorted(f1(order.choices(pairs, k=len(pairs))) for _ in range(2000))
    return f"{f1(pairs):.0f} ({scores[50]:.0f} to {scores[-51]:.0f})"


def print_table(results: list[Row], rows: dict[str, Row]) -> None:
    found = [(result, rows[result["id"]]) for result in results if result["id"] in rows]
    print("| plan | node F1 | edge F1 |\n|---|---|---|")
    for form in ("unchecked", "checked"):
        nodes = [(set(r[form]["nodes"]), {name_of(n["task"]) for n in row["task_nodes"]}) for r, row in found]
        edges = [
            (
                set(map(tuple, r[form]["edges"])),
                {(name_of(e["source"]), name_of(e["target"])) for e in row["task_links"]},
            )
            for r, row in found
        ]
        print(f"| {form} | {with_interval(nodes)} | {with_interval(edges)} |")
    calls, seconds = (statistics.median(result[key] for result, _ in found) for key in ("calls", "seconds"))
    refused = sum(bool(result["error"]) for result, _ in found)
    print(f"{len(found)} rows, {refused} refused; at the median {calls:g} calls and {seconds:.0f} s")


async def main(data: Path, path: Path, limit: int | None) -> None:
    # By id, which mixes the kinds of row, so that the first N are a fair sample.
    rows = sorted(rows_of(data / "planning" / "taskbench.jsonl"), key=lambda row: row["id"][::-1])[:limit]
    tools = json.loads((data / "planning" / "tool_desc.json").read_bytes())["nodes"]
    BenchmarkTasks.tasks = tuple(name_of(tool["id"]) for tool in tools)
    with tempfile.TemporaryDirectory() as home:
        workspace = Workspace(Path(home))
        workspace.experts = BenchmarkTasks(Path(home), workspace.experts.settings, lambda _: None)
        try:
            done = {result["id"] for result in rows_of(path)}
            for row in (row for row in rows if row["id"] not in done):
                result = {"id": row["id"]} | await planned(workspace, row)
                with path.open("a", encoding="utf-8") as file:
                    print(json.dumps(result), file=file)
        finally:
            await workspace.close()
    print_table(rows_of(path), {row["id"]: row for row in rows})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds planning/")
    parser.add_argument("results", type=Path)
    parser.add_argument("--rows", type=int)
    given = parser.parse_args()
    asyncio.run(main(given.data, given.results, given.rows))
