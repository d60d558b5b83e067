"""Recall against whole-history prompting, RAG and a ReAct agent, on the default model. See docs/measurements.md.

    python benchmarks/memory_comparison.py DATA RESULTS.jsonl [--rows N] [--long-rows N] [--pairs SET] [--pair-rows N]

Each result is appended to RESULTS as it comes, and a second start goes on from there.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from intervals import share
from memory_cases import Case, cases, pairs, rows, unrelated_turns

from promptblocks.flows.document.flow import Flow
from promptblocks.flows.engine.record import RunRecord
from promptblocks.runtime.conversation import Conversation
from promptblocks.runtime.flow_files import open_flow
from promptblocks.runtime.workspace import Workspace
from promptblocks.services.documents.store import Passage, namespace_of
from promptblocks.services.models.embeddings import ModelEmbedder, Vector

FLOWS = ("recall", "whole-history", "rag", "react")
# The blocks that only reply, and have no say in what is stored.
_REPLYING = {"recall": ("answer",), "whole-history": ("answer",), "rag": ("answer",), "react": ()}
_SETS = {"bAbI": ("babi",), "GoodAI": ("colours", "name_list", "shopping", "locations", "spy_meeting")}
_SETS |= {"both hold": ("both",), "changed": ("changed",), "all pairs": ("both", "changed")}
_PAIRS = ("development", "test", "fresh", "unseen")
Result = dict[str, Any]


class Comparison:
    def __init__(self, workspace: Workspace, path: Path, silent: bool) -> None:
        self._workspace, self._path, self._silent = workspace, path, silent
        self._vectors: dict[str, Vector | None] = {}
        self.results: dict[tuple[str, str, str], Result] = {
            tuple(row["key"]): row for row in (rows(path) if path.exists() else ())
        }

    async def told(self, flow: str, text: str) -> Result:
        """What the flow replies and stores when it is told this, with an empty memory."""
        if (key := (flow, "told", text)) in self.results:
            return self.results[key]
        stubs = {block: ["Noted."] for block in _REPLYING[flow] if self._silent}
        record, result = await self._turn(flow, conversation := Conversation(f"user {len(self.results)}"), text, stubs)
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
        record, result = await self._turn(flow, conversation, case.question)
        right = case.is_answered_by(result["output"])
        fault = "" if right else _fault(case, record, dict(zip(turns, told, strict=True)))
        self._keep(key, result | {"task": case.task, "right": right, "fault": fault})

    async def _as_after(self, turns: list[str], told: list[Result]) -> Conversation:
        """A new user, whose conversation, facts and notes are those that the turns left."""
        workspace, conversation = self._workspace, Conversation(f"user {len(self.results)}")
        user, start, namespaces = conversation.user, datetime.now().astimezone() - timedelta(seconds=len(turns)), set()
        for number, (text, result) in enumerate(zip(turns, told, strict=True)):
            conversation.turns[str(number)] = {"user": text, "assistant": result["output"]}
            for name, items in result["lists"].items():
                conversation.variables.setdefault(name, []).extend(items)
            for fact, kind in result["facts"]:
                workspace.memory.remember(user, fact, kind, start + timedelta(seconds=number), f"{user} {number}")
            for place, (collection, note) in enumerate(result["notes"]):
                workspace.documents.put(user, collection, [Passage(note, f"{number} {place}")] if note else [])
                namespaces.add(namespace_of(user, collection))
        if embedder := await workspace.models.embedder():
            embedder = replace(embedder, encode=partial(self._encoded, embedder))
            await workspace.memory.search.embed_new(user, embedder)
            for namespace in namespaces:
                await workspace.documents.search.embed_new(namespace, embedder)
        return conversation

    async def _encoded(self, embedder: ModelEmbedder, texts: Sequence[str]) -> list[Vector | None]:
        """The unrelated turns are the same in every case."""
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors |= zip(new, await embedder.encode(new), strict=True)
        return [self._vectors[text] for text in texts]

    async def _turn(
        self, flow: str, conversation: Conversation, text: str, stubs: dict[str, list[str]] | None = None
    ) -> tuple[RunRecord, Result]:
        request = replace(conversation.request(text), stubs=stubs or {})
        request.environment["user"] = "user"  # the number only keeps the memories apart
        engine, start = self._workspace.prepare(self._flow(flow), request), time.perf_counter()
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

    def _flow(self, name: str) -> Flow:
        flow = open_flow(name).flow
        if self._silent and name == "recall":  # a fact's kind has no say in any answer, and costs a call
            memory = flow.blocks["memory"].model_copy(update={"settings": {"kinds": [{"name": "memo"}]}})
            return flow.changed(blocks=flow.blocks | {"memory": memory})
        return flow

    def _keep(self, key: tuple[str, str, str], result: Result) -> Result:
        self.results[key] = result
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps({"key": key, **result}, ensure_ascii=False), file=file)
        return result


def _fault(case: Case, record: RunRecord, told: dict[str, Result]) -> str:
    """Where a wrong answer went wrong."""
    if not all(told[text]["facts"] or told[text]["notes"] or told[text]["lists"] for text in case.needed):
        return "not stored"
    calls = [call for step in record.steps for call in step.calls]
    prompt = " ".join(each["content"] for each in calls[-1].start.request["messages"]) if calls else ""
    return "misread" if all(" ".join(text.split()) in prompt for text in case.needed) else "not found"


def print_tables(results: dict[tuple[str, str, str], Result]) -> None:
    for length in ("own", "long", "told"):
        print(
            f"\n{length}\n| flow | {' | '.join(_SETS)} | tokens | calls | seconds | runaway loops | cut off | failed |"
        )
        print("|---" * 12 + "|")
        for flow in FLOWS:
            if not (found := [result for key, result in results.items() if key[:2] == (flow, length)]):
                continue
            marks = [[r["right"] for r in found if r.get("task") in tasks] for tasks in _SETS.values()]
            means = [statistics.median(r[name] for r in found) for name in ("tokens", "calls", "seconds")]
            cells = [f"`{flow}`", *(share(sum(m), len(m)) if m else "" for m in marks)]
            cells += [f"{means[0]:,.0f}", f"{means[1]:.1f}", f"{means[2]:.1f}"]
            cells += [f"{sum(bool(r[name]) for r in found)} of {len(found)}" for name in ("looped", "cut_off", "error")]
            print(f"| {' | '.join(cells)} |")
    faults = Counter((*key[:2], r["task"], r["fault"]) for key, r in results.items() if r.get("fault"))
    print("\nwrong answers", *(f"{', '.join(place)}: {count}" for place, count in sorted(faults.items())), sep="\n")


async def main(given: argparse.Namespace) -> None:
    unrelated = unrelated_turns(given.data)
    found = pairs(given.pairs) if given.pairs else []
    chosen = [("long", case) for case in Random(0).sample(found, len(found))[: given.pair_rows]]
    chosen += [("own", case) for case in cases(given.data, given.rows)]
    chosen += [("long", case) for case in cases(given.data, given.long_rows)]
    asked = [(length, case, case.mixed_with(unrelated if length == "long" else [])) for length, case in chosen]
    with tempfile.TemporaryDirectory() as home:
        comparison = Comparison(workspace := Workspace(Path(home)), given.results, given.silent)
        try:
            await workspace.models.test(workspace.models.choice())  # loading is no part of a turn
            await workspace.models.embedder()
            for flow in given.flow or FLOWS:
                for text in dict.fromkeys(text for _, _, turns in asked for text in turns):
                    await comparison.told(flow, text)
                for length, case, turns in asked:
                    await comparison.asked(flow, length, case, turns)
        finally:
            await workspace.close()
    print_tables(comparison.results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds memory/ and intents/")
    parser.add_argument("results", type=Path)
    parser.add_argument("--rows", type=int, help="the most cases of each set, at their own length")
    parser.add_argument("--long-rows", type=int, help="the most cases of each set, with unrelated turns mixed in")
    parser.add_argument("--pairs", choices=_PAIRS, help="add that set, with unrelated turns mixed in")
    parser.add_argument("--pair-rows", type=int, help="the most pairs")
    parser.add_argument("--flow", action="append", choices=FLOWS, help="only this one; can be repeated")
    parser.add_argument("--silent", action="store_true", help="statements get no reply, which is much quicker")
    asyncio.run(main(parser.parse_args()))
