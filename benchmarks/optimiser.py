"""The optimiser beside a plain prompt and the original SPO rule, on the default model. See docs/prompt-lab.md.

    python benchmarks/optimiser.py DATA RESULTS.jsonl [SET[:Basic] ...] [--seeds 3] [--calls 200]

Each result is appended to RESULTS as it comes, and a second start goes on from there.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path
from random import Random
from typing import Any

from promptblocks.flows.document.flow import BlockSpec, Flow
from promptblocks.flows.document.step import Step
from promptblocks.lab.applying import with_settings
from promptblocks.lab.dataset.files import read_dataset
from promptblocks.lab.dataset.table import EXPECTED_NAMES, Dataset
from promptblocks.lab.evaluation import Evaluation, Variant
from promptblocks.lab.metrics import Metric
from promptblocks.lab.optimisation import Goal, Optimisation, Plan
from promptblocks.lab.rows import RowOptions
from promptblocks.nodes.lab.compare import CompareAnswers, choice_in
from promptblocks.nodes.lab.trial import Trial
from promptblocks.nodes.lab.values import Candidate, Verdict
from promptblocks.runtime.flow_files import shipped
from promptblocks.runtime.workspace import Workspace

PROMPTS = {
    "snips": "Say which intent the user's message has.",
    "clinc": "Say which intent the user's message has.",
    "sentiment": "Say whether the review is positive or negative.",
    "sports_understanding": "Answer the question.",
    "boolean_expressions": "Give the value of the expression.",
    "navigate": "Answer the question.",
}
Result = dict[str, Any]


class OriginalRule(CompareAnswers):
    """Four votes on all of a round's answers, each in a random order. The new prompt needs three."""

    def handle(self, step: Step) -> None:
        trial, best, new = Trial.on(step, "Trial"), Candidate.on(step, "Best"), Candidate.on(step, "Challenger")
        order = Random(f"{trial.seed} {trial.round}")
        new_sides = [order.choice("ab") for _ in range(4)]
        if step.event == "Judged":
            votes = sum(choice_in(reply) == side for reply, side in zip(step.inputs["Replies"], new_sides, strict=True))
            step.set("Verdict", Verdict(challenger=new, won=votes >= 3, reason=f"{votes} of 4 votes.").to_json())
            step.fire("Output")
            return
        asked = trial.questions
        shared = {"question": numbered(q.text for q in asked), "wanted": numbered(q.expected for q in asked)}
        ours, theirs = (numbered(side.answers[q.key].text for q in asked) for side in (new, best))
        step.set("Pairs", [shared | {"a": theirs, "b": theirs} | {side: ours} for side in new_sides])
        step.fire("Judge")


def numbered(texts: Any) -> str:
    return "\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))


def parts(data: Path, name: str) -> tuple[Dataset, Dataset]:
    """The rows for the search, and those for the test. A set with no such files is cut in half."""
    if (data / "intents" / f"{name}-train.jsonl").exists():
        return tuple(read_dataset(data / "intents" / f"{name}-{part}.jsonl") for part in ("train", "test"))
    whole = read_dataset(data / "tasks" / f"{name}.jsonl")
    half = len(whole.rows) // 2
    return Dataset(whole.columns, whole.rows[:half]), Dataset(whole.columns, whole.rows[half:])


def plain_flow(name: str, block: str, train: Dataset) -> Flow:
    """A Check block can only give a label. A Basic block is told the labels, and answers freely."""
    labels = sorted({row[train.column(*EXPECTED_NAMES)] for row in train.rows})
    settings: dict[str, Any] = {"system": PROMPTS[name], "prompt": "{{InMessage}}"}
    blocks = {"in": BlockSpec(type="InputMessage")}
    events, data = ["in.Output -> sort.Invoke"], ["in.OutMessage -> sort.InMessage"]
    if block == "Basic":
        settings["system"] += f" Answer with one of: {', '.join(labels)}."
        settings |= {"temperature": 0, "environment": False, "max_tokens": 16}
        blocks["out"] = BlockSpec(type="OutMessage")
        events.append("sort.Output -> out.Invoke")
        data.append("sort.OutMessage -> out.InMessage")
    else:
        settings["classes"] = [{"name": label} for label in labels]
    blocks["sort"] = BlockSpec(type=block, settings=settings)
    return Flow(name=name, blocks=blocks, events=tuple(events), data=tuple(data))


async def score(workspace: Workspace, flow: Flow, test: Dataset) -> Result:
    metrics = [Metric.parse("label" if "out" in flow.blocks else "event:sort", test, workspace.registry)]
    await (evaluation := Evaluation(workspace, [Variant("", flow)], test, metrics, RowOptions())).run()
    totals = evaluation.columns[0].totals()
    assert not totals["failed"]
    return {"score": totals["score"], "rows": totals["scored"]}


async def search(workspace: Workspace, flow: Flow, train: Dataset, rule: str, seed: int, calls: int) -> Result:
    settings, optimiser = {"rounds": 1000, "max_calls": calls, "seed": seed, "unseen": 0}, shipped("optimize")
    settings["learn"] = False  # this measures prompts; sorting.py measures sorting by meaning
    if rule == "original":
        optimiser = optimiser.changed(blocks=optimiser.blocks | {"compare": BlockSpec(type=OriginalRule.__name__)})
        settings |= {"by": "judge", "votes": 1}
    goal, plan = Goal(flow, "sort", "system", questions=train), Plan(settings, optimiser=optimiser)
    start, report = time.perf_counter(), await Optimisation(workspace, goal, plan, RowOptions()).run()
    assert report.run.status == "done", report.run.error
    found = {key: report.to_json()[key] for key in ("settings", "calls", "tokens")}
    rounds = [[each["kind"], each["won"], each["reason"]] for each in report.rounds]
    return found | {"rounds": rounds, "seconds": time.perf_counter() - start}


def print_table(results: list[Result]) -> None:
    print("| set | test rows | plain prompt | original rule | this optimiser | gain |\n" + "|---" * 6 + "|")
    for name in dict.fromkeys(result["set"] for result in results):
        scores = {
            rule: [100 * r["score"] for r in results if (r["set"], r["rule"]) == (name, rule)]
            for rule in ("plain", "original", "ours")
        }
        means = {rule: statistics.mean(found or [0]) for rule, found in scores.items()}
        cells = [f"{means[r]:.0f}% ({', '.join(f'{s:.0f}' for s in scores[r])})" for r in ("original", "ours")]
        rows, gain = next(r["rows"] for r in results if r["set"] == name), means["ours"] - means["plain"]
        print(f"| {name} | {rows} | {means['plain']:.0f}% | {' | '.join(cells)} | {gain:+.0f} |")


async def main(data: Path, path: Path, sets: list[str], rules: list[str], seeds: int, calls: int) -> None:
    def results() -> list[Result]:
        return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []

    with tempfile.TemporaryDirectory() as home:
        workspace = Workspace(Path(home))
        workspace.registry.types[OriginalRule.__name__] = OriginalRule
        try:
            for title in sets:
                name, _, block = title.partition(":")
                train, test = parts(data, name)
                for rule, seed in [("plain", 0), *((rule, seed) for rule in rules for seed in range(seeds))]:
                    result, flow = {"set": title, "rule": rule, "seed": seed}, plain_flow(name, block or "Check", train)
                    if any(result.items() <= known.items() for known in results()):
                        continue
                    if rule != "plain":
                        result |= await search(workspace, flow, train, rule, seed, calls)
                        flow = with_settings(workspace, flow, "sort", result["settings"])
                    result |= await score(workspace, flow, test)
                    with path.open("a", encoding="utf-8") as file:
                        print(json.dumps(result), file=file)
        finally:
            await workspace.close()
    print_table(results())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds intents/ and tasks/")
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "sets", nargs="*", default=["snips", "clinc", "sentiment", "clinc:Basic"], help=", ".join(PROMPTS)
    )
    parser.add_argument("--rule", action="append", choices=["ours", "original"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--calls", type=int, default=200, help="the budget of each search")
    given = parser.parse_args()
    asyncio.run(
        main(given.data, given.results, given.sets, given.rule or ["ours", "original"], given.seeds, given.calls)
    )
