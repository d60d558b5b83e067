"""Runs flows from a program, either on the program's event loop or from synchronous code."""

import asyncio
import atexit
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self, TypedDict, TypeVar, Unpack

from anyio.from_thread import start_blocking_portal

from ..common.errors import UserError
from ..common.files import user_path
from ..common.folders import names_within
from ..common.text import checked_encodings
from ..flows.blocks.block import AnyBlock
from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.values.json_values import as_text, copied
from ..runtime import time_travel
from ..runtime.live_run import LiveRun
from ..runtime.turn import Turn, begin_turn
from ..runtime.workspace import Workspace
from .flow import Flow
from .results import Event, Run, RunError

ResultT = TypeVar("ResultT")
PathLike = str | os.PathLike[str]


class RunOptions(TypedDict, total=False):
    inputs: Mapping[str, Any]
    user: str
    # This is the previous turn's run, or its id. It supplies the user, the history and the variables.
    after: Run | str | None
    files: Iterable[PathLike]
    # Text files that are not Unicode are read in this encoding. A mapping gives one for each file's name.
    encoding: str | Mapping[str, str]


class AsyncRunner:
    """Holds the models, the memory and the journal open. Use it on one event loop."""

    def __init__(
        self,
        *,
        home: PathLike | None = None,
        model: str | None = None,
        allow_hosts: Iterable[str] = (),
        folder: PathLike | None = None,
    ) -> None:
        self._workspace = Workspace(user_path(os.fspath(home)) if home else None, model=model)
        self._workspace.access.allow(allow_hosts)
        self._workspace.access.how_to_allow = 'Allow it by giving the runner allow_hosts=["{}"].'
        self._workspace.folders.give(user_path(os.fspath(folder)) if folder else None)
        self._workspace.folders.how_to_give = 'Give the runner one, as folder="results".'
        self._live: set[LiveRun] = set()
        self._classes: dict[str, type[AnyBlock]] = {}

    async def run(self, flow: Flow, message: str = "", **options: Unpack[RunOptions]) -> Run:
        """Run the flow, and raise RunError if it fails. Cancelling the call stops the run."""
        return await self._finished(self._prepared(flow, message, options))

    async def stream(self, flow: Flow, message: str = "", **options: Unpack[RunOptions]) -> AsyncGenerator[Event, None]:
        """Yield the run's events. The last one has the run, even if it failed. Closing the generator stops the run."""
        live = self._started(self._prepared(flow, message, options), reporting=True)
        try:
            async for kind, data in live.updates():
                yield Event(kind, copied(data), Run(live.record, self._classes) if kind == "ended" else None)
        finally:
            live.engine.stop()
            await asyncio.wait([live.task])

    async def answer(self, run: Run | str, answer: str, *, flow: Flow | None = None) -> Run:
        """Answer a waiting run's first question, and go on. `flow` brings your own blocks to another process."""
        record = self._recorded(run)
        self._define((flow._classes if flow else run._classes if isinstance(run, Run) else {}).values())
        if not (questions := open_questions(record)):
            raise UserError(f"Run {record.id[:8]} is {record.status}, and waits for no answer.")
        answers, asked_at = {questions[0].block: answer}, run._record.step_count if isinstance(run, Run) else None
        return await self._finished(
            await time_travel.resume(self._workspace, record, answers=answers, asked_at=asked_at)
        )

    async def close(self) -> None:
        for live in self._live:
            live.engine.stop()
        await asyncio.gather(*(live.task for live in self._live), return_exceptions=True)
        await self._workspace.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _prepared(self, flow: Flow, message: str, options: RunOptions) -> Engine:
        if not isinstance(flow, Flow):
            raise TypeError(f"A run takes a Flow, such as Flow.load({flow!r}).")
        for name in options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"There is no option '{name}'. Give the flow's fields as inputs={{'{name}': ...}}.")
        workspace, after, paths = self._workspace, options.get("after"), options.get("files") or ()
        self._define(flow._classes.values())
        conversation = workspace.conversation(str(options.get("user") or ""), self._recorded(after) if after else None)
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = [user_path(os.fspath(path)) for path in paths]
        named = options.get("encoding") or {}
        encodings = checked_encodings({"": named} if isinstance(named, str) else named, names_within(files))
        turn = Turn(as_text(message), copied(dict(options.get("inputs") or {})), files, encodings=encodings)
        return begin_turn(workspace, flow._document, conversation, turn)

    def _recorded(self, run: Run | str) -> RunRecord:
        return self._workspace.journal.load(run.id if isinstance(run, Run) else run)

    def _define(self, classes: Iterable[type[AnyBlock]]) -> None:
        for block_type in classes:
            self._workspace.registry.define(block_type)
            self._classes[block_type.__name__] = block_type

    def _started(self, engine: Engine, *, reporting: bool = False) -> LiveRun:
        self._live.add(live := LiveRun(self._workspace, engine, reporting=reporting))
        live.task.add_done_callback(lambda _: self._live.discard(live))
        return live

    async def _finished(self, engine: Engine) -> Run:
        run = Run(await self._started(engine).finished(), self._classes)
        if run.status == "failed":
            raise RunError(run)
        return run


class Runner:
    """Wraps AsyncRunner for synchronous code. Its loop has its own thread, so it works in notebooks and threads."""

    def __init__(
        self,
        *,
        home: PathLike | None = None,
        model: str | None = None,
        allow_hosts: Iterable[str] = (),
        folder: PathLike | None = None,
    ) -> None:
        self._runner = AsyncRunner(home=home, model=model, allow_hosts=allow_hosts, folder=folder)
        self._open = ExitStack()
        self._portal = self._open.enter_context(start_blocking_portal())
        self._open.callback(self._wait, self._runner.close)
        atexit.register(self.close)

    def run(self, flow: Flow, message: str = "", **options: Unpack[RunOptions]) -> Run:
        return self._wait(partial(self._runner.run, flow, message, **options))

    def stream(self, flow: Flow, message: str = "", **options: Unpack[RunOptions]) -> Generator[Event, None, None]:
        events = self._runner.stream(flow, message, **options)
        try:
            while event := self._wait(lambda: anext(events, None)):
                yield event
        finally:
            # If it is still running, it was interrupted and is closing itself.
            with suppress(RuntimeError):
                self._wait(events.aclose)

    def answer(self, run: Run | str, answer: str, *, flow: Flow | None = None) -> Run:
        return self._wait(partial(self._runner.answer, run, answer, flow=flow))

    def close(self) -> None:
        atexit.unregister(self.close)
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _wait(self, work: Callable[[], Awaitable[ResultT]]) -> ResultT:
        try:
            future = self._portal.start_task_soon(work)
        except RuntimeError:
            raise RuntimeError("The Runner is closed. Use it inside its `with` block.") from None
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl+C, this stops the run.
