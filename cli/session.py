"""Runs flows in a terminal: opens the workspace, shows a run's events, and stops it cleanly on Ctrl+C."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from ..common.errors import UserError
from ..common.text import counted
from ..flows.blocks.registry import Registry
from ..flows.checking.check import check
from ..flows.checking.file_kinds import kinds_taken, unread_notices
from ..flows.document.flow import Flow
from ..flows.engine.events import EffectChunk, RunEvent, RunStatus, Said, StepEnded, StepStarted
from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.journal.recent import RecentRecord
from ..lab.running.machines import Machines
from ..runtime import time_travel
from ..runtime.conversation import Conversation
from ..runtime.run_json import run_json
from ..runtime.run_text import step_line
from ..runtime.workspace import Workspace
from .terminal import ProgressLine, report, say, say_json, warn

EXIT_RUN_FAILED, EXIT_WAITING = 1, 3
ResultT = TypeVar("ResultT")


class Session:
    def __init__(self, workspace: Workspace, runner: asyncio.Runner, progress: ProgressLine) -> None:
        self.progress = progress
        self.workspace = workspace
        self.wait = runner.run
        self.closing: list[Callable[[], Coroutine[Any, Any, None]]] = [workspace.close]

    def warn_of_problems(self, flow: Flow, *, fired: bool = False) -> None:
        problems = check(flow, self.workspace.registry)
        if not fired and all(problem.severity == "warning" for problem in problems):
            for problem in problems:
                report(f"warning: {problem}")

    def perform(
        self,
        engine: Engine,
        *,
        as_json: bool,
        trace: bool = False,
        one_line: bool = False,
        answers: Iterator[str] | None = None,
        conversation: Conversation | None = None,
    ) -> RunRecord:
        """Run the engine and print its output.

        A question is answered by the next of `answers`, or at the terminal. With neither, the run is left waiting.
        """
        if files := engine.request.files:
            warn(unread_notices(files, kinds_taken(engine.started.flow, self.workspace.registry)))
        record = self._followed(engine, as_json, trace, repeat_past=True)
        answers = answers or (iter(sys.stdin.readline, "") if sys.stdin.isatty() else iter(()))
        while engine.services and (question := next(iter(open_questions(record)), None)):  # A replay has no services.
            report(str(question))
            if (answer := next(answers, None)) is None:
                report(f"To answer: promptblocks resume {record.id[:8]} --answer {shlex.quote(f'{question.block}=…')}")
                break
            given = {question.block: answer.rstrip("\r\n")}
            engine = self.wait(
                time_travel.resume(
                    self.workspace, record.id, answers=given, gate=engine.gate, asked_at=record.step_count
                )
            )
            if conversation:
                conversation.following(engine)
            record = self._followed(engine, as_json, trace, repeat_past=False)
        assert record.end is not None
        if as_json:
            say_json(run_json(record), one_line=one_line)
        elif record.end.unsaid_results:
            say_json(record.end.unsaid_results, one_line=True)
        if (made := record.made_files) and not as_json:
            report(f"To save {counted(len(made), 'file')} that the run made: promptblocks files {record.id[:8]}")
        if record.end.error:
            report(f"error: {record.end.error}")
        elif record.status != "done":
            report(f"Run {record.id[:8]} is {record.status}.")
        return record

    def cluster(self, address: str | None, models: Sequence[str] = ()) -> Machines | None:
        """Connect to the Dask scheduler, if an address is given. The connection lasts as long as the session."""
        if address is None:
            return None
        if find_spec("distributed") is None:
            raise UserError("--scheduler needs Dask. Install promptblocks[cluster], here and on every worker.")
        from ..lab.cluster.caller import Cluster

        cluster = Cluster(self.workspace, address, report)
        self.closing.append(cluster.close)
        self.wait(cluster.connect(models))
        return cluster

    def quietly(self, engine: Engine) -> RunRecord:
        """Run the engine, and show only its warnings."""
        return self._followed(engine, as_json=True, trace=False, repeat_past=False)

    def _followed(self, engine: Engine, as_json: bool, trace: bool, *, repeat_past: bool) -> RunRecord:
        is_replay = not engine.services  # A replay is not journaled.
        record = RunRecord(engine.started) if is_replay else RecentRecord(engine.started, self.workspace.journal.path)
        printer = _Printer(record, None if repeat_past else engine.live, answers=not as_json, trace=trace)
        engine.listeners += [record.apply, printer.take]
        self.wait(until_signal(engine.run(), engine.stop))
        if printer.broken_pipe:
            raise printer.broken_pipe
        return record


def exit_status(status: RunStatus) -> int:
    return {"done": 0, "waiting": EXIT_WAITING}.get(status, EXIT_RUN_FAILED)


def installed_blocks() -> Registry:
    registry = Registry.installed()
    for failure in registry.load_failures:
        report(f"warning: {failure}")
    return registry


@contextmanager
def session(
    model: str | None = None,
    hosts: list[str] | None = None,
    public: list[str] | None = None,
    folder: Path | None = None,
    *,
    here: bool = True,
) -> Iterator[Session]:
    progress = ProgressLine()
    workspace = Workspace(model=model, registry=installed_blocks(), on_progress=progress)
    workspace.access.allow(hosts or (), public or ())
    workspace.folders.give(folder)
    if model and here:
        workspace.models.choice()  # A wrong --model is a bad command, not a failed run.
    with asyncio.Runner() as runner:
        terminal = Session(workspace, runner, progress)
        try:
            yield terminal
        finally:
            for close in reversed(terminal.closing):
                runner.run(close())


async def until_signal(work: Awaitable[ResultT], stop: Callable[[], object]) -> ResultT:
    loop = asyncio.get_running_loop()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        return await work
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Printer:
    def __init__(self, record: RunRecord, live: asyncio.Event | None, answers: bool, trace: bool) -> None:
        """With `live`, nothing is printed until it is set."""
        self._record, self._live = record, live
        self._answers = answers
        self._trace = trace
        # Only a terminal streams: a pipe gets exactly the run's output.
        self._may_stream = answers and not trace and sys.stdout.isatty()
        self._streaming_step: int | None = None
        self._streamed = ""
        self.broken_pipe: BrokenPipeError | None = None

    def take(self, event: RunEvent) -> None:
        if self._is_silent(event) or (self._live and not self._live.is_set()):
            return
        try:
            self._print(event)
        except BrokenPipeError as error:  # The reader has gone, which is no fault of the run.
            self.broken_pipe = error

    def _is_silent(self, event: RunEvent) -> bool:
        """Return whether the event can be skipped at once, as most events of a long run can."""
        if type(event) is StepEnded:
            return not (self._trace or self._streaming_step or event.outcome.warnings)
        return type(event) is StepStarted

    def _print(self, event: RunEvent) -> None:
        if isinstance(event, EffectChunk) and event.to_user and self._may_stream:
            if not self._streamed or self._streaming_step == event.step:
                self._streaming_step, self._streamed = event.step, self._streamed + event.text
                say(event.text, end="")
        elif isinstance(event, StepEnded):
            step = self._record.step(event.step)
            if self._streaming_step == event.step:
                self._streaming_step = None
                say("")
            if self._trace:
                report(step_line(step))
            for warning in event.outcome.warnings or ():
                report(f"warning: {step.block}: {warning}")
        elif isinstance(event, Said) and self._answers:
            if self._streamed and event.text == self._streamed.strip():
                self._streamed = ""
            else:
                say(event.text)
