"""Starts and controls a tab's runs on the engine's thread, and brings their events back once a frame."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from ..common.errors import UserError
from ..common.text import Encodings
from ..flows.blocks.outcome import Outcome
from ..flows.checking.check import InvalidFlowError, problem_line
from ..flows.document.paths import item_of
from ..flows.engine.events import RunEvent
from ..flows.engine.pausing import Gate
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.values.json_values import Values
from ..runtime import time_travel
from ..runtime.changes import Changes
from ..runtime.time_travel import Unsure
from ..runtime.turn import Turn, begin_turn
from .backend import Backend
from .document import Document
from .run_view import RunView

_FRAME_MS = 33
_EVENTS_A_FRAME = 3000
# This pause lets the window draw and take input between two batches of a backlog.
_BREATH_SECONDS = 0.003
Stepping = Literal["into", "over", "out"]
Prepare = Callable[[Gate, Mapping[str, Outcome]], Awaitable[Engine]]


class RunController(QObject):
    started = Signal(object)  # This signal carries the record.
    advanced = Signal(object, list)  # This signal carries the record, and the events that it has just taken.
    state_changed = Signal()

    def __init__(self, backend: Backend, document: Document, view: RunView, user: str | None) -> None:
        super().__init__(document)
        self._backend, self._workspace = backend, backend.workspace
        self._document, self._view = document, view
        self.conversation = self._workspace.conversation(user)
        self.break_on_error = False
        # A pause has been asked for, and the steps in flight have yet to end.
        self.pausing = False
        # The next pause shows what has just run, and not what is about to.
        self.is_stepping = False
        # This is awaited before a message is sent. If it returns False, the message is not sent.
        self.may_send: Callable[[], Awaitable[bool]] | None = None
        self.record: RunRecord | None = None
        self.start_state = document.state
        self._engine: Engine | None = None
        self._stop_wanted = False
        self._idle = asyncio.Event()
        self._idle.set()
        self._gate = Gate()
        self._events: deque[RunEvent] = deque()
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._drain)
        document.changed.connect(self.update_breakpoints)

    @property
    def busy(self) -> bool:
        return not self._idle.is_set()

    @property
    def paused(self) -> bool:
        return self.busy and self.record is not None and self.record.paused is not None

    async def send(
        self,
        message: str,
        inputs: Values,
        files: Sequence[Path] = (),
        *,
        paused: bool = False,
        until: str | None = None,
        fire: str | None = None,
        encodings: Encodings | None = None,
    ) -> None:
        if self.may_send and not await self.may_send():
            return
        flow, conversation = self._document.flow_for(self._workspace), self.conversation
        turn = Turn(message, inputs, files, fire, encodings=encodings)

        async def prepare(gate: Gate, pinned: Mapping[str, Outcome]) -> Engine:
            if until:
                gate.resume(until)
            return begin_turn(self._workspace, flow, conversation, turn, gate=gate, pinned=pinned)

        await self._perform(prepare, paused)

    async def fork(self, record: RunRecord, number: int, changes: Changes) -> None:
        if self.paused:  # The fork takes over from the run that was being debugged.
            await self.stopped()
        conversation = self.conversation

        async def prepare(gate: Gate, pinned: Mapping[str, Outcome]) -> Engine:
            engine = await time_travel.fork(self._workspace, record, number, changes, gate=gate, pinned=pinned)
            return conversation.following(engine)

        await self._perform(prepare)

    async def resume(
        self, run: str, answers: Values | None = None, unsure: Unsure | None = None, asked_at: int | None = None
    ) -> None:
        conversation = self.conversation

        async def prepare(gate: Gate, _: object) -> Engine:
            engine = await time_travel.resume(
                self._workspace, run, answers=answers, gate=gate, unsure=unsure, asked_at=asked_at
            )
            return conversation.following(engine)

        await self._perform(prepare)

    async def try_block(self, record: RunRecord, number: int, changes: Changes) -> RunRecord:
        async def prepared() -> Engine:
            return time_travel.try_block(self._workspace, record, number, changes)

        async with self._occupied(prepared) as engine:
            return await self._backend.run(engine.run_recorded())

    def pause(self) -> None:
        self._backend.post(self._gate.pause)
        self.pausing = True
        self.state_changed.emit()

    def step(self, how: Stepping = "into") -> None:
        """Run one step of the paused run, in the shown item if that has an event waiting."""
        gate, view, paused = self._gate, self._view, self.record.paused if self.record else None
        item = view.item.path if view.item and view.record is self.record else ""
        if not view.waits_in(item) or (view.cursor is None and view.followed is not None):
            item = item_of(paused.pending[0].block) if paused and paused.pending else ""
        if view.record is self.record:
            view.leave_for_live(item)
        self.is_stepping = True

        def go() -> None:
            gate.follow(item)
            {"into": gate.step, "over": gate.step_over, "out": gate.step_out}[how]()

        self._backend.post(go)

    def follow(self, item: str) -> None:
        """Turn to another item of a paused run."""
        gate, self.is_stepping = self._gate, True
        self._view.follow(item)
        self._backend.post(lambda: gate.follow(item))

    def go_on(self, until: str | None = None) -> None:
        self._view.follow(None)
        self.pausing = self.is_stepping = False
        gate, old_path = self._gate, self.start_state.paths_since(self._document.state)
        self._backend.post(lambda: gate.resume(until and old_path(until)))

    def stop(self) -> None:
        self._stop_wanted = True
        if self._engine:
            self._backend.post(self._engine.stop)

    async def stopped(self) -> None:
        self.stop()
        await self._idle.wait()

    async def edit_inputs(self, values: Values) -> None:
        await self._backend.call(lambda: self._gate.edit_inputs(values))

    def update_breakpoints(self) -> None:
        # A run knows its blocks by the names they had when it started. Plain assignments are safe across threads.
        old_path = self.start_state.paths_since(self._document.state)
        self._gate.breakpoints = tuple(point.renamed(old_path) for point in self._document.state.breakpoints)
        self._gate.break_on_error = self.break_on_error

    async def _perform(self, prepare: Prepare, paused: bool = False) -> None:
        state, gate = self._document.state, Gate(paused=paused)

        async def prepared() -> Engine:
            return await prepare(gate, state.pinned)

        async with self._occupied(prepared) as engine:
            self.start_state, self._gate = state, gate
            self.update_breakpoints()
            engine.listeners.append(self._events.append)
            record = self.record = RunRecord(engine.started)
            self._view.show(record, state)
            self.started.emit(record)
            self._timer.start()
            await self._backend.run(engine.run())
            while len(self._events) > _EVENTS_A_FRAME:
                self._drain()
                await asyncio.sleep(_BREATH_SECONDS)
            self._drain()

    @asynccontextmanager
    async def _occupied(self, prepared: Callable[[], Coroutine[Any, Any, Engine]]) -> AsyncIterator[Engine]:
        if self.busy:
            raise UserError("A run is under way in this tab. Let it end, or stop it.")
        self._idle.clear()
        self._stop_wanted = self.pausing = self.is_stepping = False
        self.state_changed.emit()
        try:
            self._engine = await self._prepared(prepared())
            if self._stop_wanted:
                self.stop()
            yield self._engine
        finally:
            self._timer.stop()
            self._engine = None
            self._idle.set()
            self.state_changed.emit()
        self._backend.data_changed.emit()

    async def _prepared(self, preparing: Coroutine[Any, Any, Engine]) -> Engine:
        try:
            return await self._backend.run(preparing)
        except InvalidFlowError as error:
            lines = (problem_line(error.flow, self._document.registry, problem) for problem in error.errors)
            raise UserError("\n  ".join(["The flow cannot run:", *lines])) from error

    def _drain(self) -> None:
        record = self.record
        if record is None or not self._events:
            return
        events = [self._events.popleft() for _ in range(min(len(self._events), _EVENTS_A_FRAME))]
        was_paused = record.paused
        for event in events:
            record.apply(event)
        if self._view.record is record:
            self._view.extend(events)
        self.advanced.emit(record, events)
        if record.paused is not was_paused:
            self.pausing = False
            self.state_changed.emit()
