"""A request that a client sends again joins the run that it repeats, or gets that run's result.

A client says that it repeats itself by an `Idempotency-Key`, or, as OpenAI's clients do, by counting its retries.
"""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from starlette.requests import Request

from ..common.database import StorageError
from ..common.errors import UserError
from ..flows.journal.requests import Received
from ..flows.values.json_values import digest
from ..runtime.live_run import LiveRun
from ..runtime.time_travel import UnsureActionsError
from .callers import Caller
from .errors import RefusedError
from .exchange import HAS_RESPONSE, tied_to, until_caller_leaves
from .replies import Place, ServedReply, answers_in, as_it_was, said_in
from .service import Service

KEY_HEADER, _COUNT_HEADER = "Idempotency-Key", "X-Stainless-Retry-Count"
# A run goes on this long for a client that may come back. OpenAI's clients wait up to 8 s before a retry.
GRACE_SECONDS = 10
# A reply that was sent may have been lost on its way. After this long, an equal request counts as a new one.
_LOST_WITHIN_SECONDS = 30
Start = Callable[[], Awaitable[ServedReply]]


class Retries:
    def __init__(self, service: Service) -> None:
        self._service, self._requests = service, service.workspace.journal.requests
        self._under_way: dict[Place, ServedReply] = {}
        self._callers: Counter[LiveRun] = Counter()
        self._stops: dict[LiveRun, asyncio.TimerHandle] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def reply(self, request: Request, caller: Caller, start: Start) -> ServedReply:
        """Return the reply to a request. `start` is called only if the request repeats no earlier one."""
        given, count = request.headers.get(KEY_HEADER, "").strip(), request.headers.get(_COUNT_HEADER, "")
        if not given and not count.isdecimal():
            reply = await start()
            if reply.live:
                tied_to(request, reply.live)
            return reply
        sender, retries = [self._service.flow.run_name, caller.user], int(count[:9]) if count.isdecimal() else 0
        content = digest([sender, caller.chat, request.url.path, hashlib.sha256(await request.body()).hexdigest()])
        key = digest([sender, given]) if given else None
        async with self._turns.setdefault(key or content, asyncio.Lock()):
            earlier = self._by_key(key, content) if key else self._by_count(content, retries)
            try:
                reply = await (
                    self._repeated(Place(earlier.run, earlier.answers)) if earlier and earlier.run else start()
                )
            except RefusedError as error:
                # The refusal is recorded, so that its retry is not taken for that of an earlier, equal request.
                if error.status == 429 and not key and not earlier:
                    self._requests.put(None, None, content, None, 0, retries)
                raise
            try:
                number = self._requests.put(earlier and earlier.number, key, content, *reply.place, retries)
            except StorageError:
                if reply.live and not earlier:  # The run has yet to begin, and no retry could find it.
                    reply.live.engine.stop()
                raise
        if reply.live:
            self._attend(request, reply, reply.live, number, has_key=bool(key))
        else:
            self._requests.note_delivered(number)
        return reply

    def _by_key(self, key: str, content: str) -> Received | None:
        earlier = self._requests.with_key(key)
        if earlier and earlier.content != content:
            raise RefusedError(422, f"This {KEY_HEADER} was sent with another request. Give each request its own.")
        return earlier

    def _by_count(self, content: str, retries: int) -> Received | None:
        """Return the request that a retry repeats. Equal ones are interchangeable, so any unanswered one will do."""

        def has_caller(each: Received) -> bool:
            reply = self._under_way.get(Place(each.run or "", each.answers))
            return bool(reply and reply.live and self._callers[reply.live])

        found = self._requests.before_retry(content, retries) if retries else []
        # Behind a proxy, a caller who has given up may seem to be there still.
        if unanswered := sorted((each for each in found if not each.delivered), key=lambda e: (has_caller(e), -e.at)):
            return unanswered[0]
        return next((each for each in reversed(found) if time.time() - each.at < _LOST_WITHIN_SECONDS), None)

    async def _repeated(self, place: Place) -> ServedReply:
        if reply := self._under_way.get(place):
            if not (reply.live and reply.live.engine.ending):
                return reply
            await asyncio.wait([reply.live.task])
        record = self._service.recorded(place.run)
        if record.status == "running" or answers_in(record) < place.answers:
            raise RefusedError(
                409, f"This repeats a request whose run is {record.status}, and cannot join it.", record.id
            )
        if record.status != "stopped" or answers_in(record) > place.answers:
            return ServedReply(place, as_it_was(record, place))
        try:
            live = await self._service.resume(record)
        except UnsureActionsError as error:
            advice = f"It was not sent again. Find out, and run `promptblocks resume {record.id[:8]}`."
            raise RefusedError(409, f"{error}\n{advice}", record.id) from None
        return ServedReply.of(live, place.answers, said_in(record, place))

    def _attend(self, request: Request, reply: ServedReply, live: LiveRun, number: int, *, has_key: bool) -> None:
        def leave(watcher: asyncio.Future[None]) -> None:
            if watcher.cancelled() or live.task.done():
                return
            self._callers[live] -= 1
            if not self._callers[live]:
                # Once a response has begun, a client that only counts its retries does not try again.
                seconds = 0 if request.scope.get(HAS_RESPONSE) and not has_key else GRACE_SECONDS
                self._stops[live] = asyncio.get_running_loop().call_later(seconds, live.engine.stop)

        def end(_: object) -> None:
            self._under_way.pop(reply.place, None)
            self._callers.pop(live, None)
            self._cancel_stop(live)
            if watcher.cancel() and live.record.status != "stopped":
                with suppress(UserError):  # If this fails, the request only counts as unanswered for longer.
                    self._requests.note_delivered(number)

        self._cancel_stop(live)
        self._under_way[reply.place] = reply
        self._callers[live] += 1
        watcher = asyncio.ensure_future(until_caller_leaves(request))
        watcher.add_done_callback(leave)
        live.task.add_done_callback(end)

    def _cancel_stop(self, live: LiveRun) -> None:
        if stop := self._stops.pop(live, None):
            stop.cancel()
