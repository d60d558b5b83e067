"""Many conversations stream at once through `promptblocks serve`, beside a few that call its endpoint directly.

    uv run python benchmarks/performance/load.py [OPTIONS]

It exits with 1 if a reply is lost or crossed, or a run is left over. It needs Linux.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from callers import CHAT, RESPONSES, RUNS, TURNS, Caller, Pace, Tally
from sides import endpoint

from promptblocks.flows.journal.store import Journal
from promptblocks.services.settings.store import ModelSettings, SettingsFile

_FLOW = {
    "name": "Load",
    "blocks": {
        "in": {"type": "InputMessage"},
        "ask": {"type": "Basic", "settings": {"history": TURNS, "environment": False}},
        "out": {"type": "OutMessage"},
    },
    "events": ["in.Output -> ask.Invoke", "ask.Output -> out.Invoke"],
    "data": ["in.OutMessage -> ask.InMessage", "ask.OutMessage -> out.InMessage"],
}
_ROUTES = (CHAT, RESPONSES, RUNS)
_DIRECT_CALLERS, _LEAVES, _SAMPLES = 10, 0.05, 10
_WAIT_SECONDS = 0.2


@contextmanager
def served(home: Path, model_url: str) -> Iterator[tuple[str, int]]:
    """Its address and its process id."""
    model = ModelSettings(base_url=model_url, model="scripted", max_in_flight=1000)
    SettingsFile(home).change(lambda settings: settings.models.update(scripted=model))
    (flow := home / "load.json").write_text(json.dumps(_FLOW))
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI", "PROMPTBLOCKS"))}
    command = [sys.executable, "-m", "promptblocks.cli", "serve", str(flow), "--port", "0"]
    command += ["--model", "scripted"]
    with (log := home / "log").open("w") as errors:
        process = subprocess.Popen(command, env=environment | {"PROMPTBLOCKS_HOME": str(home)}, stderr=errors)
    try:
        while "\n" not in log.read_text() and process.poll() is None:
            time.sleep(0.05)
        yield log.read_text().split(" at ")[1].split()[0], process.pid
    finally:
        process.kill()
        process.wait()
        print(f"the server's log:\n{log.read_text()[-3000:]}" if log.read_text().count("\n") != 1 else "", end="")


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def processor_seconds(pid: int) -> tuple[float, float]:
    """Those that its main thread has worked, and those that it has waited for a core."""
    worked, waited, _ = map(int, Path(f"/proc/{pid}/schedstat").read_text().split())
    return worked / 1e9, waited / 1e9


async def watch(pid: int, tally: Tally, seconds: float) -> None:
    print("seconds  streaming  replies   MB  open files  working  waiting for a core  machine's load")
    start, period = time.monotonic(), seconds / _SAMPLES
    for number in range(1, _SAMPLES + 1):
        before = processor_seconds(pid)
        await asyncio.sleep(start + number * period - time.monotonic())
        worked, waited = ((now - then) / period for now, then in zip(processor_seconds(pid), before, strict=True))
        print(
            f"{number * period:7.0f} {tally.streaming:10} {tally.outcomes.total():8} {megabytes(pid):4.0f}"
            f" {len(os.listdir(f'/proc/{pid}/fd')):11} {worked:8.0%} {waited:19.0%} {os.getloadavg()[0]:15.1f}",
            flush=True,
        )


def percentiles(tally: Tally) -> list[float]:
    cuts = statistics.quantiles(tally.first_token_seconds, n=100, method="inclusive")
    return [1000 * cuts[share - 1] for share in (50, 95, 99)]


async def measure(home: Path, url: str, pid: int, model_url: str, options: argparse.Namespace) -> bool:
    warm, ours, bare = Tally(), Tally(), Tally()
    # The first call loads the model's client.
    await Caller("warm", url, CHAT, Pace(0, 1, 0), warm).talk(time.monotonic() + 0.1)
    pace = Pace(_WAIT_SECONDS, options.pieces, 1 / options.pieces_a_second)
    callers = [Caller(f"user{n}", url, _ROUTES[n % 3], pace, ours, _LEAVES) for n in range(options.conversations)]
    callers += [Caller(f"direct{n}", model_url, CHAT, pace, bare) for n in range(_DIRECT_CALLERS)]
    deadline = time.monotonic() + options.seconds
    await asyncio.gather(watch(pid, ours, options.seconds), *(caller.talk(deadline) for caller in callers))
    await asyncio.sleep(1)  # for the last caller who left
    with closing(Journal(home / "journal.db")) as journal:
        runs = Counter(run.status for run in journal.runs() if run.user != "warm")
    print(f"replies: {dict(ours.outcomes)}\nruns in the journal: {dict(runs)}")
    added = [through - direct for through, direct in zip(percentiles(ours), percentiles(bare), strict=True)]
    for name, figures in {"served": percentiles(ours), "bare": percentiles(bare), "added": added}.items():
        print("first token, {}: median {:.0f} ms, 95% {:.0f} ms, 99% {:.0f} ms".format(name, *figures))
    # A short reply may be done by the time that its caller has left.
    all_ended = runs["done"] + runs["stopped"] == runs.total() == ours.outcomes.total()
    return ours.outcomes.keys() <= {"right", "left"} and all_ended and runs["done"] >= ours.outcomes["right"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--pieces", type=int, default=60, help="Of each reply.")
    parser.add_argument("--pieces-a-second", type=float, default=10, help="Of each reply.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, endpoint() as model_url, served(Path(home), model_url) as (url, pid):
        is_sound = asyncio.run(measure(Path(home), url, pid, model_url, options))
    sys.exit(0 if is_sound else "A reply was lost or crossed, or a run was left over.")


if __name__ == "__main__":
    main()
