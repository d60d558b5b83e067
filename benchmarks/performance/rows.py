"""Each topic measures its sides, and says what it found."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import recorded
import workloads
from peers import LANGGRAPH_RUN
from sides import HERE, endpoint, side_by_side, whole_processes


def step() -> Iterator[str]:
    sides = {"promptblocks": ("ours.loop", 10_000), "Burr": ("peers.burr_loop", 5000)}
    sides |= {
        "LangGraph": ("peers.langgraph_loop", 2000),
        "pydantic-graph, unsaved": ("peers.pydantic_graph_loop", 5000),
    }
    found = {name: figures["us"] for name, figures in side_by_side(sides).items()}
    for name, cost in found.items():
        yield f"{name}: {cost:.1f} µs a step, {cost / found['promptblocks']:.1f} times ours"


def scale() -> Iterator[str]:
    sizes = [(steps, front_end) for front_end in ("command", "api") for steps in (10_000, 100_000, 300_000)]
    sides = {f"{front_end}, {steps:,} steps": ("ours.loop", steps, front_end) for steps, front_end in sizes}
    for name, figures in side_by_side(sides, 3).items():
        yield f"{name}: {figures['us']:.1f} µs a step, {figures['mb']:.0f} MB at most"


def size() -> Iterator[str]:
    figures = side_by_side({"ours": ("ours.journal_size",)}, 1)["ours"]
    yield f"100 KB through 1,000 steps: {figures['bytes'] / 1e6:.2f} MB, in {figures['seconds']:.2f} s"


def _calls(shape: object) -> dict[str, float]:
    names = {"promptblocks": "ours.branches", "asyncio.gather": "peers.gather_branches"}
    names |= {"LangGraph": "peers.langgraph_branches", "pydantic-graph": "peers.pydantic_graph_branches"}
    with endpoint() as url:
        found = side_by_side({name: (function, url, shape) for name, function in names.items()})
    return {name: figures["seconds"] for name, figures in found.items()}


def branches() -> Iterator[str]:
    path = max(map(sum, workloads.BRANCHES))
    for name, seconds in _calls(workloads.BRANCHES).items():
        yield f"{name}: {seconds:.3f} s, {seconds / path - 1:+.1%} on the critical path"


def calls() -> Iterator[str]:
    found = _calls([[workloads.CALL_SECONDS]] * workloads.CALLS)
    for name, seconds in found.items():
        yield f"{name}: {seconds:.3f} s, {seconds / found['asyncio.gather'] - 1:+.1%} on asyncio.gather"


def command() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        (flow := Path(folder, "flow.json")).write_text(json.dumps(workloads.chain(3)))
        found = whole_processes(
            {"promptblocks": ["-m", "promptblocks.cli", "run", flow, "-m", "hi"], "LangGraph": ["-c", LANGGRAPH_RUN]}
        )
    for name, seconds in found.items():
        yield f"{name}: {seconds:.3f} s, {seconds / found['LangGraph']:.2f} of LangGraph's"


def start() -> Iterator[str]:
    sides = {"promptblocks": "editor.start", "NodeGraphQt": "stock_canvas.start"}
    found = whole_processes({name: [HERE / "sides.py", function, "[]"] for name, function in sides.items()})
    for name, seconds in found.items():
        yield f"{name}: {seconds:.3f} s, {seconds / found['NodeGraphQt']:.2f} times a bare window"


def canvas() -> Iterator[str]:
    found = side_by_side({"ours": ("editor.large_flow",), "stock": ("stock_canvas.open_large",)}, 3)
    ours, stock = found["ours"].pop("open"), found["stock"]["open"]
    yield f"open: {ours:.2f} s, and stock NodeGraphQt {stock:.2f} s, which is {stock / ours:.1f} times as long"
    yield from (f"{name}: {1000 * seconds:.0f} ms" for name, seconds in found["ours"].items())


def streams() -> Iterator[str]:
    with endpoint() as url:
        figures = side_by_side({"ours": ("editor.streams", url)})["ours"]
    yield f"longest stall: {1000 * figures['stall']:.0f} ms, in a run of {figures['seconds']:.1f} s"


def long_run() -> Iterator[str]:
    figures = side_by_side({"ours": ("editor.long_run",)}, 3)["ours"]
    yield f"100,000 steps open in {figures['open']:.2f} s; slowest of 30 jumps: {1000 * figures['jump']:.0f} ms"


def items() -> Iterator[str]:
    found = side_by_side({"long": ("editor.items", 2000), "short": ("editor.items", 20)}, 3)
    for name, seconds in found["long"].items():
        yield f"{name}: {1000 * seconds:.0f} ms at 2,000 items, {seconds / found['short'][name]:.1f} times that at 20"


def recall() -> Iterator[str]:
    figures = side_by_side({"ours": ("ours.recall_turns",)})["ours"]
    yield f"a turn: {figures.pop('seconds'):.2f} s, of which {figures.pop('outside'):.1%} is outside the models"
    yield f"a further {figures.pop('around'):.1%} is inside the calls, and is not spent on tokens"
    yield from (f"{name}: {share:.0%} of the prompt" for name, share in figures.items())


def cases() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, endpoint() as url:
        flows = {f"{count:,}": recorded.record(Path(folder), count, url) for count in (1, 200, 2000)}
        found = side_by_side({count: ("recorded.offline", str(flow)) for count, flow in flows.items()})
    for count, figures in found.items():
        ratio = figures["seconds"] / found["1"]["seconds"]
        yield f"{count}: {figures['seconds']:.2f} s, {ratio:.1f} times one; {figures['mb']:.0f} MB at most"


def table() -> Iterator[str]:
    found = side_by_side({"long": ("editor.table", 10_000), "short": ("editor.table", 200)}, 1)
    long, short = (figures["frame"] for figures in found.values())
    yield f"a frame of scrolling: {1000 * long:.0f} ms at 10,000 rows, {long / short:.1f} times that at 200"


def folder() -> Iterator[str]:
    with endpoint() as url:
        figures = side_by_side({"ours": ("tables.folder", 10_000, url)}, 1)["ours"]
    yield f"10,000 files: {figures['first']:.0f} s, and again in {figures['second']:.1f} s"
    yield f"{figures['calls']:,} calls in the two passes"
    yield f"memory: {figures['early']:.0f} MB after a tenth of them, {figures['late']:.0f} MB after nine tenths"


def writing() -> Iterator[str]:
    for suffix in ("csv", "db", "xlsx"):
        found = side_by_side({str(count): ("tables.written", count, suffix) for count in (2500, 10_000)}, 1)
        short, long = (figures["seconds"] for figures in found.values())
        yield f"{suffix}: {long:.0f} s for 10,000 rows, {long / short:.1f} times as long as for 2,500"


def conversation() -> Iterator[str]:
    with endpoint() as url:
        found = side_by_side({str(turns): ("conversations.long_chat", turns, url) for turns in (200, 2000)}, 1)
    for turns, figures in found.items():
        opening = f"opens in {figures['seconds']:.2f} s, {figures['seconds'] / found['200']['seconds']:.1f} times 200's"
        yield f"{turns} turns: {opening}; {figures['bytes'] / 1e6:.1f} MB for {figures['words'] / 1e6:.1f} MB of words"


TOPICS = {
    t.__name__: t
    for t in (step, scale, size, branches, calls, command, start, canvas, streams, long_run, items, recall, cases)
} | {topic.__name__: topic for topic in (table, folder, writing, conversation)}
