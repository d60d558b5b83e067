"""A folder of many files, through `promptblocks batch`; and rows that are written one run at a time."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil

Figures = dict[str, float]
_COMMAND = [sys.executable, "-m", "promptblocks.cli"]


def _chain(**middle: dict[str, object]) -> dict[str, object]:
    blocks = {"in": {"type": "InputMessage"}, **middle, "out": {"type": "OutMessage"}}
    pairs = list(zip(blocks, list(blocks)[1:], strict=False))
    events = [f"{a}.Output -> {b}.Invoke" for a, b in pairs]
    inputs = {"read": None, "write": "Row"}
    data = [f"{a}.OutMessage -> {b}.{pin}" for a, b in pairs if (pin := inputs.get(b, "InMessage"))]
    return {"name": "Rows", "blocks": blocks, "events": events, "data": data}


def write_folder(count: int) -> None:
    Path("in").mkdir()
    for number in range(count):
        Path(f"in/{number:05}.txt").write_text(f"0 3 0 Invoice {number}. " * 20)  # the endpoint reads how to answer


def reading_flow() -> dict[str, object]:
    return _chain(read={"type": "ReadFiles"}, ask={"type": "Basic", "settings": {"environment": False}})


def folder(count: int, url: str) -> Figures:
    write_folder(count)
    Path("flow.json").write_text(json.dumps(reading_flow()))
    command = [*_COMMAND, "batch", "flow.json", "in", "-o", "out.csv", "--model", "m", "--concurrency", "50"]
    began = time.perf_counter()
    environment = os.environ | {"OPENAI_BASE_URL": url, "PROMPTBLOCKS_HOME": "home"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        sizes = [psutil.Process(process.pid).memory_info().rss / 1e6 for line in process.stderr if line[:5] == "Rows:"]
    first, began = time.perf_counter() - began, time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    second = time.perf_counter() - began
    calls = (
        sqlite3.connect("home/journal.db").execute("SELECT count(*) FROM effects WHERE kind = 'model'").fetchone()[0]
    )
    return {"first": first, "second": second, "calls": calls, "early": sizes[1], "late": sizes[-2]}


def written(count: int, suffix: str) -> Figures:
    rows = ({"message": json.dumps({"id": n, "firm": f"Firm {n}", "day": "2026-03-04"})} for n in range(count))
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    write = {"type": "WriteRow", "settings": {"path": f"book.{suffix}", "key": "id"}}
    Path("flow.json").write_text(json.dumps(_chain(write=write)))
    began = time.perf_counter()
    command = [*_COMMAND, "batch", "flow.json", "rows.jsonl", "-o", "out.csv", "--folder", "kept", "--concurrency", "1"]
    Path("kept").mkdir()
    subprocess.run(command, env=os.environ | {"PROMPTBLOCKS_HOME": "home"}, check=True, capture_output=True)
    return {"seconds": time.perf_counter() - began}
