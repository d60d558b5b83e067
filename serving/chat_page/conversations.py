"""Manages visitors' conversations. Every run is reached through its visitor, never by its id alone."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...common.database import StorageError
from ...common.errors import UserError
from ...flows.checking.file_kinds import kinds_taken
from ...flows.engine.feedback import Feedback
from ...flows.engine.pending import EDIT, question_for_user
from ...flows.engine.record import RunRecord
from ...flows.journal.conversations import Listed
from ...flows.journal.files import Upload
from ...flows.values.json_values import Values, from_typed
from ...runtime.conversation import Conversation
from ...runtime.live_run import LiveRun
from ..errors import RefusedError
from ..guard import Policy
from ..service import Service
from .live_turn import Followed
from .quota import VisitorQuota
from .transcript import PageOptions, Transcript

TURNS_A_PAGE = 30
_MOVED_ON = "This conversation has moved on, perhaps in another tab."


class VisitorChat(NamedTuple):
    user: str
    id: str


class VisitorChats:
    def __init__(self, service: Service, policy: Policy) -> None:
        self._service = service
        self._journal, self._flow = service.workspace.journal, service.flow.run_name
        self.page = PageOptions(
            policy.open_page, kinds_taken(service.flow, service.workspace.registry), service.is_outdated
        )
        self._quota = VisitorQuota(self._journal.usage, self._flow, policy.page_limits)
        self._under_way: dict[VisitorChat, Followed] = {}
        self._changing: set[VisitorChat] = set()

    def listed(self, user: str) -> list[Listed]:
        return self._journal.conversations.of(user, self._flow)

    async def turns(self, chat: VisitorChat, before: str | None) -> Values:
        """Return one page of turns: the newest, or those before a given run."""
        runs = self._journal.conversations.turns(chat.user, self._flow, chat.id, TURNS_A_PAGE + 1, before)
        turns = []
        for run in runs[-TURNS_A_PAGE:]:
            turns.append(self._own_turn(chat, run))
            await asyncio.sleep(0)  # Loading long runs must not hold up other visitors.
        return {"turns": turns, "has_earlier": len(runs) > TURNS_A_PAGE}

    def turn(self, chat: VisitorChat, run: str) -> Values:
        if not self.followed(chat, run):
            self._require_own(chat, run)
        return self._own_turn(chat, run)

    def followed(self, chat: VisitorChat, run: str) -> Followed | None:
        followed = self._under_way.get(chat)
        return followed if followed and followed.live.record.id == run else None

    async def send(
        self,
        chat: VisitorChat,
        after: str | None,
        name: str,
        message: str,
        typed: dict[str, str],
        files: Sequence[Upload],
    ) -> Values:
        """Start a turn. `after` is the last run that the page has shown, so a message sent twice is taken once."""
        with self._alone(chat):
            if after != self._last(chat):
                raise RefusedError(409, _MOVED_ON)
            conversation = Conversation.after(self._record(chat, after)) if after else Conversation(chat.user, chat.id)
            conversation.called = " ".join(name.split()) or "visitor"
            conversation.public = self.page.is_open
            self._quota.require(chat.user, " ".join([message, *typed.values()]))
            return await self._follow(chat, self._service.start(conversation, message, self._inputs(typed), files))

    async def answer(self, chat: VisitorChat, run: str, at: int, answer: str, draft: str | None) -> Values:
        """Answer a question. `at` is the run's length when it was shown, so the answer cannot reach a later one."""
        with self._alone(chat):
            record = self._record(chat, run)
            if record.step_count != at or not (question := question_for_user(record)):
                raise RefusedError(409, "That question has been answered already.")
            self._quota.require(chat.user, f"{answer} {draft or ''}")
            if answer == "yes" and question.draft is not None and draft is not None and draft != question.draft:
                if not draft.strip():
                    raise RefusedError(400, "The draft is empty. Write something, or reject it.")
                answer = f"{EDIT} {draft}"
            with self._refusing("This question can no longer be answered. Please start a new chat."):
                live = await self._service.answer(run, answer, question.block)
            return await self._follow(chat, live)

    async def retry(self, chat: VisitorChat, run: str) -> Values:
        with self._alone(chat):
            record = self._record(chat, run)
            if record.status == "running" or run != self._last(chat):
                raise RefusedError(409, _MOVED_ON)
            if (way := Transcript.of(record, self.page).second_try) is None:
                raise RefusedError(409, "Trying this again would not help. Please send a new message.")
            self._quota.require(chat.user, "")
            with self._refusing("This cannot be tried again. Please send a new message."):
                live = await self._service.resume(record) if way == "resume" else self._service.start_anew(record)
            return await self._follow(chat, live)

    async def stop(self, chat: VisitorChat) -> None:
        if followed := self._under_way.get(chat):
            await followed.stop()

    def mark(self, chat: VisitorChat, run: str, feedback: Feedback | None) -> None:
        self._require_own(chat, run)
        self._journal.mark(run, feedback)

    def file(self, chat: VisitorChat, run: str, sha256: str) -> bytes:
        record = self._record(chat, run)
        for file in (*record.start.request.files, *Transcript.of(record, self.page).made_files):
            if file["sha256"] == sha256:
                return self._journal.files.content(file)
        raise RefusedError(404, "There is no such file.")

    async def delete(self, chat: VisitorChat) -> None:
        await self.stop(chat)
        self._journal.delete(self._journal.conversations.traces(chat.user, chat.id))

    async def forget(self, user: str) -> None:
        """Delete a visitor's conversations, facts and documents."""
        for chat in [chat for chat in self._under_way if chat.user == user]:
            await self.stop(chat)
        workspace = self._service.workspace
        self._journal.delete(self._journal.conversations.traces(user))
        workspace.memory.forget(user, [fact.id for fact in workspace.memory.facts(user)])
        sources = workspace.documents.sources(user)
        for collection in {source.collection for source in sources}:
            workspace.documents.delete(user, collection, [s.name for s in sources if s.collection == collection])

    def _own_turn(self, chat: VisitorChat, run: str) -> Values:
        """Return a run as a turn. The caller must have checked that the run is this visitor's."""
        if followed := self.followed(chat, run):
            return followed.to_json()
        return Transcript.of(self._journal.load(run), self.page).to_json()

    def _last(self, chat: VisitorChat) -> str | None:
        return next(iter(self._journal.conversations.turns(chat.user, self._flow, chat.id, 1)), None)

    def _require_own(self, chat: VisitorChat, run: str) -> None:
        if not self._journal.conversations.has_turn(chat.user, self._flow, chat.id, run):
            raise RefusedError(404, "That message is not in your conversation. It may have been deleted.")

    def _record(self, chat: VisitorChat, run: str) -> RunRecord:
        self._require_own(chat, run)
        return self._journal.load(run)

    def _inputs(self, typed: dict[str, str]) -> Values:
        """Convert the typed fields to inputs. An unknown field is left out, and an empty optional text is kept."""
        values = {}
        for field in self._service.fields:
            if (text := typed.get(field.name, "")).strip():
                values[field.name] = from_typed(text, field.type, f"'{field.caption}'")
            elif field.default is None and field.required:
                raise RefusedError(400, f"{field.caption} is missing.")
            elif field.default is None and field.type == "text" and not field.choices:
                values[field.name] = ""
        return values

    async def _follow(self, chat: VisitorChat, live: LiveRun) -> Values:
        followed = self._under_way[chat] = Followed(live, self.page)
        live.task.add_done_callback(lambda _: self._under_way.pop(chat))
        try:
            self._quota.charge(chat.user, live.engine)
        except StorageError:
            live.engine.stop()
            raise
        await followed.caught_up()
        return followed.to_json()

    @contextmanager
    def _alone(self, chat: VisitorChat) -> Iterator[None]:
        """Reserve a conversation, or refuse if it is busy, since it does one thing at a time."""
        if chat in self._changing or chat in self._under_way:
            raise RefusedError(409, "A reply is still being written. Wait for it, or stop it.")
        self._changing.add(chat)
        try:
            yield
        finally:
            self._changing.discard(chat)

    @contextmanager
    def _refusing(self, plainly: str) -> Iterator[None]:
        """Replace an error with `plainly` on an open page, since it may name the run's blocks and their requests."""
        try:
            yield
        except UserError as error:
            if not self.page.is_open or RefusedError.of(error).status in (409, 429, 503):
                raise
            raise RefusedError(400, plainly) from error
