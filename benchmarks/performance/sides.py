"""Runs one side of a comparison in a fresh process and a fresh home."""

import asyncio
import importlib
import inspect
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Figures = dict[str, float]


def measured(function: str, *arguments: Any) -> Figures:
    """`function` is 'module.name'. It returns its figures."""
    with tempfile.TemporaryDirectory() as home:
        return json.loads(output_of([HERE / "sides.py", function, json.dumps(arguments)], home).splitlines()[-1])


def output_of(arguments: list[Any], home: str) -> str:
    environment = {"QT_QPA_PLATFORM": "offscreen"} | os.environ | {"PROMPTBLOCKS_HOME": home}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=environment, cwd=home, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{arguments[:2]} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def side_by_side(sides: dict[str, tuple[Any, ...]], rounds: int = 5) -> dict[str, Figures]:
    """In turn, so that a busy moment hits all sides alike."""
    found = [{name: measured(*call) for name, call in sides.items()} for _ in range(rounds)]
    return {name: {key: statistics.median(r[name][key] for r in found) for key in found[0][name]} for name in sides}


def whole_processes(sides: dict[str, list[Any]], rounds: int = 9) -> Figures:
    """Seconds from start to exit. A first round is left out: it compiles the imports, and makes the home."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    with tempfile.TemporaryDirectory() as home:
        for _ in range(rounds + 1):
            for name, arguments in sides.items():
                start = time.perf_counter()
                output_of(arguments, home)
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


@contextmanager
def endpoint() -> Iterator[str]:
    with subprocess.Popen([sys.executable, HERE / "endpoint.py"], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


if __name__ == "__main__":
    module, _, name = sys.argv[1].partition(".")
    result = getattr(importlib.import_module(module), name)(*json.loads(sys.argv[2]))
    print(json.dumps(asyncio.run(result) if inspect.iscoroutine(result) else result), flush=True)
    os._exit(0)  # tidying up is not measured
