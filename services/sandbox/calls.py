"""Makes one call into the sandbox. Its clock and random seed come from the caller, so that a replay sees the same."""

from datetime import datetime, timedelta
from typing import Protocol

from ..workers.child import Message
from ..workers.pool import WorkerPool
from ..workers.worker import WorkerEndedError

# Code that ends within this time never yields to the event loop, so quick blocks keep the order of their wires.
_PATIENCE_SECONDS = 0.25


class SandboxHost(Protocol):
    """Gives sandboxed code its clock, its random seed and a place for its output. A step is such a host."""

    def now(self) -> datetime: ...
    def random(self) -> float: ...
    def warn(self, message: str) -> None: ...
    def print(self, text: str) -> None: ...


async def run_in(workers: WorkerPool, caller: SandboxHost, request: Message, seconds: float) -> Message:
    """Return the reply. Code that asks for the clock or the seed ends there, and starts again with it."""
    while True:
        news: list[Message] = []
        try:
            reply = await workers.ask(request, seconds, on_news=news.append, patience=_PATIENCE_SECONDS)
        except TimeoutError:
            reply = {"limit": "time"}
        except WorkerEndedError:
            reply = {"error": "its interpreter ended without a result."}
        wanted = reply.get("wants")
        if wanted not in ("clock", "seed") or wanted in request:
            caller.print("".join(each["printed"] for each in news))
            return reply
        request[wanted] = _clock(caller.now()) if wanted == "clock" else caller.random()


def _clock(now: datetime) -> Message:
    offset = now.utcoffset() or timedelta()
    return {"seconds": now.timestamp(), "offset": int(offset.total_seconds()), "zone": now.tzname() or ""}
