"""How well the default model routes sentences, and answers from remembered facts.

    python benchmarks/recall.py [FOLDER]

FOLDER holds sentences.jsonl ({"text", "label"}) and conversation.jsonl ({"say", "expect"}). It is
benchmarks/data if left out: the model-labelled cases on which the default prompts were developed.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SORTING_FLOW = {
    "blocks": {"in": {"type": "InputMessage"}, "check": {"type": "Check"}},
    "events": ["in.Output -> check.Invoke"],
    "data": ["in.OutMessage -> check.InMessage"],
}
Score = tuple[int, int]


def chat(flow: str | Path, lines: list[str], home: str) -> list[Any]:
    """One process of the command line."""
    command = [sys.executable, "-P", "-m", "promptblocks.cli", "chat", str(flow), "--json"]
    environment = os.environ | {"PROMPTBLOCKS_HOME": home}
    done = subprocess.run(
        [*command, "--user", "Ann"],
        input="\n".join(lines),
        env=environment,
        encoding="utf-8",
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def routing(folder: Path) -> Score:
    cases = rows(folder / "sentences.jsonl")
    with tempfile.TemporaryDirectory() as home:
        (flow := Path(home, "sort.json")).write_text(json.dumps(SORTING_FLOW))
        runs = chat(flow, [case["text"] for case in cases], home)
    fired = [run["steps"][1]["fired"][0] for run in runs]
    misses = [f"{case['text']} -> {got}" for case, got in zip(cases, fired, strict=True) if got != case["label"]]
    return reported("routed", misses, len(cases))


def answering(folder: Path) -> Score:
    """The facts are told in one process, and asked about in another."""
    turns = rows(folder / "conversation.jsonl")
    questions = [turn for turn in turns if "expect" in turn]
    with tempfile.TemporaryDirectory() as home:
        chat("recall", [turn["say"] for turn in turns if "expect" not in turn], home)
        runs = chat("recall", [turn["say"] for turn in questions], home)
    misses = [
        f"{turn['say']} -> {[step['block'] for step in run['steps']]}: {run['output']}"
        for turn, run in zip(questions, runs, strict=True)
        if not all(text.casefold() in run["output"].casefold() for text in turn["expect"])
    ]
    return reported("answered", misses, len(questions))


def reported(what: str, misses: list[str], total: int) -> Score:
    print(f"{what} {total - len(misses)} of {total}", *misses, sep="\n  missed: ", flush=True)
    return total - len(misses), total


if __name__ == "__main__":
    cases = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("data")
    routing(cases)
    answering(cases)
