"""Recall against whole-history prompting, RAG and a ReAct agent, on the default model. See docs/comparison.md.

    python benchmarks/memory_comparison.py DATA RESULTS.jsonl [--rows N] [--long-rows N]

Each result is appended to RESULTS as it comes, and a second start goes on from there.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from memory_cases import Case, cases, rows, unrelated_turns

from promptblocks.flows.engine.record import RunRecord
from promptblocks.runtime.conversation import Conversation
from promptblocks.runtime.flow_files import open_flow
from promptblocks.runtime.workspace import Workspace
from promptblocks.services.memory.documents import Passage, shelf_of

FLOWS = ("recall", "whole-history", "rag", "react")
Result = dict[str, Any]


class Comparison:
    def __init__(self, workspace: Workspace, path: Path) -> None:
        self._workspace, self._path = workspace, path
        self.results: dict[tuple[str, str, str], Result] = {
            tuple(row["key"]): row for row in (rows(path) if path.exists() else ())
        }

    async def told(self, flow: str, text: str) -> Result:
        """What the flow replies and stores when it is told this, with an empty memory."""
        if (key := (flow, "told", text)) in self.results:
            return self.results[key]
        record, result = await self._turn(flow, conversation := Conversation(f"user {len(self.results)}"), text)
        effects = [(step, effect.start) for step in record.steps for effect in step.effects.values()]
        facts = [[e.request["text"], e.request["kind"]] for _, e in effects if e.kind == "remember"]
        notes = [[e.request["collection"], step.start.inputs["Passages"]] for step, e in effects if e.kind == "index"]
        return self._keep(key, result | {"facts": facts, "notes": notes, "lists": conversation.variables})

    async def asked(self, flow: str, length: str, case: Case, turns: list[str]) -> None:
        if (key := (flow, length, case.id)) in self.results:
            return
        told = [await self.told(flow, text) for text in turns]
        conversation = await self._as_after(turns, told)
        if conversation.variables:  # in a real chat, the turn before would have left the history in the model's cache
            await self._turn(flow, replace(conversation, variables=deepcopy(conversation.variables)), "Thanks.")
        _, result = await self._turn(flow, conversation, case.question)
        self._keep(key, result | {"task": case.task, "right": case.is_answered_by(result["output"])})

    async def _as_after(self, turns: list[str], told: list[Result]) -> Conversation:
        """A new user, whose conversation, facts and notes are those that the turns left."""
        workspace, conversation = self._workspace, Conversation(f"user {len(self.results)}")
        user, start, shelves = conversation.user, datetime.now().astimezone() - timedelta(seconds=len(turns)), set()
        for number, (text, result) in enumerate(zip(turns, told, strict=True)):
            conversation.turns[str(number)] = {"user": text, "assistant": result["output"]}
            for name, items in result["lists"].items():
                conversation.variables.setdefault(name, []).extend(items)
            for fact, kind in result["facts"]:
                workspace.memory.remember(user, fact, kind, start + timedelta(seconds=number), f"{user} {number}")
            for place, (collection, note) in enumerate(result["notes"]):
                workspace.documents.put(user, collection, [Passage(note, f"{number} {place}")] if note else [])
                shelves.add(shelf_of(user, collection))
        if embedder := await workspace.models.embedder():
            await workspace.memory.search.embed_new(user, embedder)
            for shelf in shelves:
                await workspace.documents.search.embed_new(shelf, embedder)
        return conversation

    async def _turn(self, flow: str, conversation: Conversation, text: str) -> tuple[RunRecord, Result]:
        request = conversation.request(text)
        request.environment["user"] = "user"  # the number only keeps the memories apart
        engine, start = self._workspace.prepare(open_flow(flow).flow, request), time.perf_counter()
        record = await engine.run_recorded()
        seconds, conversation.variables = time.perf_counter() - start, engine.variables
        summary, calls = record.summary(), [call for step in record.steps for call in step.calls]
        return record, {
            "output": summary.output,
            "error": summary.error and summary.error.message,
            "tokens": summary.tokens,
            "calls": len(calls),
            "seconds": seconds,
            "looped": any("GaveUp" in step.outcome.fired for step in record.steps),
            "cut_off": any(call.result.get("cut_off") for call in calls),
        }

    def _keep(self, key: tuple[str, str, str], result: Result) -> Result:
        self.results[key] = result
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps({"key": key, **result}, ensure_ascii=False), file=file)
        return result


def print_tables(results: dict[tuple[str, str, str], Result]) -> None:
    for length in ("own", "long", "told"):
        print(f"\n{length}\n| flow | bAbI | GoodAI | tokens | calls | seconds | runaway loops | cut off | failed |")
        print("|---" * 9 + "|")
        for flow in FLOWS:
            if not (found := [result for key, result in results.items() if key[:2] == (flow, length)]):
                continue
            marks = [[r["right"] for r in found if "task" in r and (r["task"] == "babi") == b] for b in (True, False)]
            means = [statistics.mean(r[name] for r in found) for name in ("tokens", "calls", "seconds")]
            cells = [f"`{flow}`", *(f"{sum(m)} of {len(m)}" if m else "" for m in marks)]
            cells += [f"{means[0]:,.0f}", f"{means[1]:.1f}", f"{means[2]:.1f}"]
            cells += [f"{sum(bool(r[name]) for r in found)} of {len(found)}" for name in ("looped", "cut_off", "error")]
            print(f"| {' | '.join(cells)} |")


async def main(data: Path, path: Path, limits: dict[str, int | None]) -> None:
    unrelated = unrelated_turns(data)
    with tempfile.TemporaryDirectory() as home:
        comparison = Comparison(workspace := Workspace(Path(home)), path)
        try:
            await workspace.models.test(workspace.models.choice())  # loading is no part of a turn
            await workspace.models.embedder()
            for length, limit in limits.items():
                for flow in FLOWS:
                    for case in cases(data, limit):
                        await comparison.asked(flow, length, case, case.mixed_with(unrelated * (length == "long")))
        finally:
            await workspace.close()
    print_tables(comparison.results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds memory/ and intents/")
    parser.add_argument("results", type=Path)
    parser.add_argument("--rows", type=int, help="the most cases of each set, at their own length")
    parser.add_argument("--long-rows", type=int, help="the most cases of each set, with unrelated turns mixed in")
    given = parser.parse_args()
    asyncio.run(main(given.data, given.results, {"own": given.rows, "long": given.long_rows}))
