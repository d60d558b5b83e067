"""The real editor, started as the command starts it, and driven by mouse and key events."""

import asyncio
import gc
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import workloads

if TYPE_CHECKING:
    from promptblocks.gui.window import MainWindow

Figures = dict[str, float]


def in_editor(work: Callable[["MainWindow"], Awaitable[Figures]]) -> None:
    gc.disable()  # as the command does before its imports, some of which come early here
    # The command imports this before Qt, whose hook on imports can otherwise trip over pydantic.
    import promptblocks.gui.launch  # noqa: F401
    from promptblocks.cli import main
    from promptblocks.gui.commands.files import FileCommands

    start = FileCommands.start

    async def measure(window: "MainWindow") -> None:
        try:
            window.resize(1600, 1000)
            painted()
            print(json.dumps(await work(window)), flush=True)
        except Exception:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)

    def started(files: FileCommands, opening: None) -> None:
        start(files, opening)
        files.parent().backend.spawn(measure(files.parent()))

    FileCommands.start, sys.argv = started, ["promptblocks"]
    main()


def painted() -> None:
    """All that is waiting to be laid out and drawn."""
    from PySide6.QtWidgets import QApplication

    for _ in range(3):
        QApplication.sendPostedEvents()


def cost(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    painted()
    return time.perf_counter() - began


def start() -> None:
    async def nothing(_: "MainWindow") -> Figures:
        return {}

    in_editor(nothing)


def large_flow() -> None:
    in_editor(_large_flow)


async def _large_flow(window: "MainWindow") -> Figures:
    from PySide6.QtCore import QPoint, QPointF, Qt
    from PySide6.QtTest import QTest

    from promptblocks.flows.document.file import FlowFile
    from promptblocks.flows.editing.wiring import End

    Path("large.json").write_text(json.dumps(workloads.chain(1000)))
    figures = {"open": cost(lambda: window.files.show(FlowFile.open(Path("large.json"))))}
    tab, canvas, surface = window.tab, window.tab.canvas, window.tab.canvas.viewport()

    def dragged(button: Qt.MouseButton, at: QPoint) -> tuple[float, float]:
        QTest.mousePress(surface, button, pos=at)
        frames = [cost(lambda n=n: QTest.mouseMove(surface, at + QPoint(4 * n, 2 * n))) for n in range(1, 31)]
        return sorted(frames)[-2], cost(lambda: QTest.mouseRelease(surface, button, pos=at + QPoint(120, 60)))

    canvas.zoom_to_fit()
    for zoom in (canvas.zoom, 0.21, 0.56, 1.0):
        block = canvas.drawing.blocks["b511"]
        canvas.look_at(block.scene_rect.center(), zoom)
        painted()
        before = tab.document.flow
        frame, drop = dragged(Qt.MouseButton.LeftButton, canvas.mapFromScene(block.pos() + QPointF(70, 50)))
        assert tab.document.flow.layout != before.layout
        figures |= {f"drag at {zoom:.0%}": frame, "edit: move": drop}
        tab.undo_stack.undo()
        figures[f"pan at {zoom:.0%}"] = dragged(Qt.MouseButton.MiddleButton, QPoint(200, 200))[0]
        await asyncio.sleep(0.05)
    canvas.select(["b511"], reveal=True)
    box, undo = tab.inspector.settings.form.boxes["text"], window.commands["Undo"].trigger
    typing = box.focusProxy() or box
    edits = {
        "type": lambda: QTest.keyClick(typing, "x"),
        "add": lambda: canvas.adding.add_block("Basic"),
        "add after": lambda: canvas.adding.add_block("Basic", None, End("b511", "Output", "events", "out")),
        "rename": lambda: tab.document.rename("b511", "renamed"),
        "delete": window.commands["Delete"].trigger,
        "duplicate": window.commands["Duplicate"].trigger,
    }
    for name, edit in edits.items():
        times = []
        for _ in range(5):
            canvas.select(["b511"])
            typing = tab.inspector.settings.form.boxes["text"]
            typing, before = typing.focusProxy() or typing, tab.document.flow
            painted()
            times.append(cost(edit))
            assert tab.document.flow is not before, name
            times.append(cost(undo))
            await asyncio.sleep(0.05)
        figures |= {f"edit: {name}": median(times[::2]), f"edit: undo {name}": median(times[1::2])}
    before, began, ticks = tab.document.flow, time.perf_counter(), ticking(window)
    window.commands["Arrange"].trigger()
    while tab.document.flow is before:
        await asyncio.sleep(0.005)
    painted()
    ticks.append(time.perf_counter())
    return figures | {"arrange": ticks[-1] - began, "arrange: longest stall": longest_gap([began, *ticks])}


def ticking(window: "MainWindow") -> list[float]:
    """Fills with the times at which a 1 ms timer fires. A stall is the gap between two of them."""
    from PySide6.QtCore import Qt, QTimer

    ticks: list[float] = []
    timer = QTimer(window, interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    return ticks


def longest_gap(ticks: list[float]) -> float:
    return max(later - earlier for earlier, later in pairwise(ticks))


def streams(url: str) -> None:
    os.environ |= {"OPENAI_BASE_URL": url, "PROMPTBLOCKS_MODEL": "scripted"}
    in_editor(lambda window: _streams(window, url))


async def _streams(window: "MainWindow", url: str) -> Figures:
    """50 blocks stream 400 pieces each into the chat, as fast as they can."""
    from promptblocks.flows.document.flow import Flow
    from promptblocks.services.settings.store import ModelSettings

    window.backend.workspace.models.settings.models["scripted"] = ModelSettings(
        base_url=url, model="m", max_in_flight=50
    )
    await window.add_tab(Flow(**workloads.calls([[0.0]])), None).runner.send("to load the client", {})
    tab = window.add_tab(Flow(**workloads.calls([[0.0]] * 50, 400, to_chat=True)), None)
    await asyncio.sleep(0.5)
    ticks = ticking(window)
    await tab.runner.send("go", {})
    await asyncio.sleep(0.3)
    assert tab.runner.record.end.output.split() == ["word"] * 50 * 400
    return {"stall": longest_gap(ticks), "seconds": ticks[-1] - ticks[0] - 0.3}


def long_run() -> None:
    import ours

    ours.loop(100_000, "api")
    in_editor(_long_run)


async def _long_run(window: "MainWindow") -> Figures:
    from random import Random

    window.raise_dock("Runs")
    while not (item := window.history.table.topLevelItem(0)):
        await asyncio.sleep(0.05)
    item.setSelected(True)
    before, began = window.tab.view.record, time.perf_counter()
    window.history.buttons["open"].click()
    while not window.tab.view.record or window.tab.view.record is before:
        await asyncio.sleep(0.002)
    painted()
    opened, view = time.perf_counter() - began, window.tab.view
    assert len(view.record.steps) == 100_000
    jumps = []
    for number in Random(0).sample(range(1, 100_001), 30):
        jumps.append(cost(lambda number=number: view.go_to(number)))
        await asyncio.sleep(0.02)
    return {"open": opened, "jump": max(jumps)}


def items(count: int) -> None:
    in_editor(lambda window: _items(window, count))


async def _items(window: "MainWindow", count: int) -> Figures:
    from promptblocks.flows.document.flow import Flow

    tab = window.add_tab(Flow(**workloads.over_items(count)), None)
    await tab.runner.send("go", {})
    journal, run = window.backend.workspace.journal, tab.runner.record.id
    record = await window.backend.call(lambda: journal.load(run, lazily=True))
    tab.view.show(None)
    await asyncio.sleep(0.3)
    opened = cost(lambda: tab.view.show(record))
    assert tab.items.isVisible() and tab.items.model.rowCount() == count
    bar = tab.items.table.verticalScrollBar()
    frames = [cost(lambda n=n: bar.setValue(n * bar.maximum() // 60)) for n in range(1, 61)]
    return {"open": opened, "frame": sorted(frames)[-2]}


def table(count: int) -> None:
    in_editor(lambda window: _table(window, count))


async def _table(window: "MainWindow", count: int) -> Figures:
    from promptblocks.flows.document.flow import Flow

    record = '{"firm": "{{InMessage}}", "day": "2026-03-04", "total": 12.5, "tax": 1.5, "paid": true}'
    blocks = {"in": {"type": "InputMessage"}, "out": {"type": "OutMessage", "settings": {"text": record}}}
    wires = {"events": ["in.Output -> out.Invoke"], "data": ["in.OutMessage -> out.InMessage"]}
    tab = window.add_tab(Flow.model_validate({"blocks": blocks, **wires}), None)
    Path("rows.csv").write_text("message\n" + "".join(f"Firm {number}\n" for number in range(count)))
    await window.lab.open_dataset(tab, Path("rows.csv"))
    page = tab.lab.dataset
    await page.rows.run()
    assert page.model.results.counts() == {"done": count}
    bar = page.table.verticalScrollBar()
    frames = [cost(lambda n=n: bar.setValue(n * bar.maximum() // 60)) for n in range(1, 61)]
    return {"frame": sorted(frames)[-2]}
