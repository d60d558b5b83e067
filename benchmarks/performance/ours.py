"""promptblocks without a window, as its front ends run it. The journal is always on."""

import io
import json
import os
import resource
import sys
import time
from collections import defaultdict
from contextlib import redirect_stdout, suppress
from pathlib import Path

import workloads
from sides import Figures

from promptblocks import api, cli
from promptblocks.flows.document.flow import Flow
from promptblocks.flows.engine.events import RunEnded
from promptblocks.runtime.flow_files import shipped
from promptblocks.runtime.live_run import LiveRun
from promptblocks.runtime.turn import Turn, begin_turn
from promptblocks.runtime.workspace import Workspace
from promptblocks.services.settings.named_models import save_model
from promptblocks.services.settings.store import ModelSettings


def workspace_for(url: str = "") -> Workspace:
    workspace = Workspace()
    if url:
        model = ModelSettings(base_url=url, model="scripted", max_in_flight=workloads.CALLS)
        save_model(workspace.settings_file, "scripted", model, make_default=True)
        workspace.reload_settings()
    return workspace


async def timed(workspace: Workspace, flow: Flow, message: str = "") -> tuple[float, RunEnded]:
    """As the server and the Python API run a turn."""
    start = time.perf_counter()
    engine = begin_turn(workspace, flow, workspace.conversation("Ann"), Turn(message))
    ended = (await LiveRun(workspace, engine).finished()).end
    assert ended and ended.status == "done", ended
    return time.perf_counter() - start, ended


def _by_command(steps: int) -> str:
    with suppress(SystemExit), redirect_stdout(printed := io.StringIO()):
        sys.argv = ["promptblocks", "run", f"{steps}.json", "-m", ""]
        cli.main()
    return printed.getvalue().strip()


def _by_api(steps: int) -> str:
    with api.Runner() as runner:
        return runner.run(api.Flow.load(f"{steps}.json")).output


def loop(steps: int, front_end: str = "command") -> Figures:
    """The whole of `promptblocks run`, or of a Runner's life, but for Python's own start and its imports."""
    run = {"command": _by_command, "api": _by_api}[front_end]
    for length in (100, steps):
        Path(f"{length}.json").write_text(json.dumps(workloads.counting_loop(length)))
    run(100)
    start = time.perf_counter()
    assert run(steps) == str(steps // 2 - 1)
    seconds = time.perf_counter() - start
    return {"us": 1e6 * seconds / steps, "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000}


async def journal_size() -> Figures:
    value, workspace = os.urandom(50_000).hex(), workspace_for()
    seconds, ended = await timed(workspace, Flow(**workloads.chain(1000)), value)
    assert ended.output == value
    await workspace.close()
    return {"bytes": sum(path.stat().st_size for path in workspace.home.glob("journal.db*")), "seconds": seconds}


async def branches(url: str, shape: list[list[float]]) -> Figures:
    workspace, flow = workspace_for(url), Flow(**workloads.calls(shape))
    await timed(workspace, flow)
    return {"seconds": min([(await timed(workspace, flow))[0] for _ in range(3)])}


async def recall_turns() -> Figures:
    """Six turns after four that use each block's prompt once."""
    workspace, flow = workspace_for(), shipped("recall")
    facts = ["My bike is behind the library.", "My sister lives in Oslo.", "I am allergic to nuts.", "My desk is oak."]
    others = ["Where is my bike?", "Write a line about rain.", "Where does my sister live?", "What am I allergic to?"]
    messages = [facts[0], *others[:2], facts[1], others[2], facts[2], "Name a colour.", others[3], facts[3], others[0]]
    total = in_calls = in_model = 0.0
    cached: dict[str, list[float]] = defaultdict(list)
    for number, message in enumerate(messages):
        start = time.perf_counter()
        record = await workspace.prepare(flow, workspace.conversation("Ann").request(message)).run_recorded()
        if number >= 4:
            total += time.perf_counter() - start
            for block, call in [(step.block, call) for step in record.steps for call in step.calls]:
                in_calls += call.end.time - call.start.time
                in_model += call.result["seconds_in_model"]
                cached[block].append(call.result["tokens_cached"] / call.result["tokens_in"])
    await workspace.close()
    reused = {f"reused {block}": sum(shares) / len(shares) for block, shares in cached.items()}
    parts = {"outside": total - in_calls, "around": in_calls - in_model}
    return {"seconds": total / 6} | {name: seconds / total for name, seconds in parts.items()} | reused
