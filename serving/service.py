"""Serves one flow. Every protocol starts its runs here."""

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from ..common.errors import UserError
from ..flows.blocks.request import MAX_MESSAGE_LENGTH, MESSAGE
from ..flows.document.behaviour import behaviour_digest
from ..flows.document.file import format_flow
from ..flows.document.flow import UNTITLED, Flow
from ..flows.engine.earlier_actions import done_by
from ..flows.engine.network import Network, input_fields
from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.journal.files import Upload
from ..flows.journal.store import NoSuchRunError
from ..flows.values.json_values import Values
from ..nodes.asking import value_schema
from ..runtime import time_travel
from ..runtime.conversation import Conversation
from ..runtime.live_run import LiveRun
from ..runtime.turn import Turn, begin_turn
from ..runtime.workspace import Workspace
from .callers import Caller
from .errors import RefusedError

MAX_UPLOADS = 100


class Service:
    def __init__(self, workspace: Workspace, flow: Flow, name: str, user: str | None, max_runs: int) -> None:
        """A caller who names nobody gets the memory of `user`."""
        self.workspace, self.flow = workspace, flow
        # The name is reduced to what a tool's name may hold.
        self.name = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:64] or "flow"
        self.fields = input_fields(flow, workspace.registry)
        self.reads_message = any(
            wire.pin == MESSAGE and workspace.registry.role_of(flow, wire.source) == "entry"
            for wire in flow.wires("data")
            if wire.source in flow.blocks
        )
        self._version = behaviour_digest(flow)
        self.live: set[LiveRun] = set()
        self._file_name, self._user, self._max_runs = name, user, max_runs
        if not any(node.block.role == "entry" for node in workspace.network(flow).nodes.values()):
            raise UserError(f"The flow '{flow.name}' has no InputMessage block, so no caller could start it.")

    def inputs_schema(self) -> Values:
        properties = {
            field.name: (
                {"type": "array", "items": {}} if field.type == "list" else value_schema(field.type, field.choices)
            )
            | ({} if field.default is None else {"default": field.accept(field.default)})
            for field in self.fields
        }
        required = [field.name for field in self.fields if field.required and field.default is None]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def conversation(self, caller: Caller, after: str | None = None) -> Conversation:
        if after is None:
            conversation = self.workspace.conversation(caller.user or self._user)
        elif (record := self.recorded(after)).status == "running":
            raise RefusedError(409, f"Run {after} is still running, so no message can follow it yet.")
        else:
            conversation = self.workspace.conversation(caller.user, record)
        conversation.called = caller.name or conversation.called
        return conversation

    def start(
        self,
        conversation: Conversation,
        message: str,
        inputs: Values,
        files: Sequence[Upload] = (),
        *,
        reporting: bool = False,
    ) -> LiveRun:
        self._require_room()
        if len(message) > MAX_MESSAGE_LENGTH or len(files) > MAX_UPLOADS:
            raise RefusedError(413, f"A message has at most {MAX_MESSAGE_LENGTH:,} characters and {MAX_UPLOADS} files.")
        turn = Turn(message, inputs, files)
        return self._started(begin_turn(self.workspace, self.flow, conversation, turn), reporting)

    def start_aside(self, flow: Flow, message: str, *, reporting: bool = False) -> LiveRun:
        """Start a run of another flow, with no user and no journal entry. It counts towards the limit on runs."""
        self._require_room()
        network = Network(flow, self.workspace.registry)
        return self._started(self.workspace.engine(network, Conversation("").request(message)), reporting)

    def start_anew(self, record: RunRecord) -> LiveRun:
        """Run a recorded message again on the current flow. The actions that its run has done are not repeated."""
        self._require_room()
        request = record.start.request
        inputs = {field.name: request.inputs[field.name] for field in self.fields if field.name in request.inputs}
        request = replace(request, inputs=inputs, earlier_actions=list(map(asdict, done_by([record]))))
        return self._started(self.workspace.prepare(self.flow, request), False)

    async def answer(
        self,
        run: str,
        answer: str,
        block: str | None = None,
        *,
        reporting: bool = False,
        by_owner: bool = False,
        as_recorded: bool = False,
    ) -> LiveRun:
        """Answer a waiting run. With no `block`, the answer goes to the first question that the caller may answer."""
        self._require_room()  # Checking before the replay too makes a refusal quick.
        record = self.recorded(run)
        if not (questions := [each for each in open_questions(record) if by_owner or each.asks == "user"]):
            raise RefusedError(409, f"Run {run} is {record.status}, and waits for no answer from you.")
        if not by_owner and block not in (None, *(question.block for question in questions)):
            raise RefusedError(409, f"'{block}' asks you nothing.")
        if not as_recorded:
            self._require_same_flow(record)
        engine = await time_travel.resume(self.workspace, record, answers={block or questions[0].block: answer})
        self._require_room()
        # Another answer may have come first, while the run was being replayed for this one.
        again = self.recorded(run)
        if (
            again.status != "waiting"
            or len(again.steps) != len(record.steps)
            or any(r.record.id == run for r in self.live)
        ):
            raise RefusedError(409, f"Run {run} was answered a moment ago.")
        return self._started(engine, reporting)

    async def resume(self, record: RunRecord) -> LiveRun:
        """Resume a run that failed or was stopped."""
        self._require_same_flow(record)
        engine = await time_travel.resume(self.workspace, record)
        self._require_room()
        return self._started(engine, False)

    def is_outdated(self, record: RunRecord) -> bool:
        return behaviour_digest(record.start.flow) != self._version

    def recorded(self, run: str, user: str | None = None) -> RunRecord:
        """Load a run by its whole id, which cannot be guessed. It must be this flow's, and `user`'s if one is given."""
        with suppress(NoSuchRunError):
            record = self.workspace.journal.load(run) if re.fullmatch("[0-9a-f]{32}", run) else None
            if record and self._is_own(record.start.flow) and user in (None, record.start.request.user):
                return record
        raise RefusedError(404, f"This flow has no run '{run[:40]}'. Give a run's whole id.")

    def stop(self) -> None:
        for live in self.live:
            live.engine.stop()

    async def close(self) -> None:
        self.stop()
        await asyncio.gather(*(live.task for live in self.live), return_exceptions=True)

    def _is_own(self, flow: Flow) -> bool:
        """Return whether `flow` is a version of the served flow.

        An earlier version counts, so that conversations outlive an update. An unnamed flow matches only itself.
        """
        if self.flow.name == UNTITLED:  # A command or the editor names such a flow's runs after its file.
            is_same = format_flow(flow.changed(name=UNTITLED)) == format_flow(self.flow)
            return is_same and flow.name in (UNTITLED, self._file_name)
        return flow.name == self.flow.name

    def _require_same_flow(self, record: RunRecord) -> None:
        if self.is_outdated(record):
            raise RefusedError(
                409,
                "The flow has changed since this began, so it did not go on, and nothing more was done. "
                "Send your first message again to use the flow as it is now.",
                record.id,
                "flow_changed",
            )

    def _require_room(self) -> None:
        if len(self.live) >= self._max_runs:
            raise RefusedError(
                429, f"The server is at its limit of {self._max_runs:,} runs at once. Try again shortly."
            )

    def _started(self, engine: Engine, reporting: bool) -> LiveRun:
        self.live.add(live := LiveRun(self.workspace, engine, reporting=reporting))
        live.task.add_done_callback(lambda _: self._ended(live))
        return live

    def _ended(self, live: LiveRun) -> None:
        self.live.discard(live)
        for question in open_questions(live.record):
            if question.asks == "owner":
                run = live.record.id[:8]
                logging.getLogger(__name__).warning(
                    "Run %s waits for your answer. Give it in the editor, or by: promptblocks resume %s", run, run
                )
