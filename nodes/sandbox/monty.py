"""Python in pydantic-monty, which starts at once and has a part of the language and its library."""

import atexit
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ...flows.document.values import Values
from .lacks import CAUGHT, PREPARATION, is_lack, is_misread, watched
from .limits import MAX_MEMORY_BYTES, show_printed
from .waiting import Job, result_of
from .world import World

if TYPE_CHECKING:
    from pydantic_monty import Monty, OSPolicy, ResourceLimits

_MAX_WORKERS = 16
_CLOCKS, _DICE = re.compile(r"\bimport\b.*time\b|\bfrom +(date)?time\b"), re.compile(r"\b(import\b.*|from +)random\b")


async def run_in_monty(
    world: World, pieces: Sequence[str], result: str, names: Values, seconds: float
) -> Values | None:
    """The result's `json`, or a failure and its `piece`. None, if the code needs more of Python than there is here."""
    from pydantic_monty import CollectString

    if any(map(is_misread, pieces)):
        return None
    pool, printed = _pool(), CollectString()
    policy = _policy(world, "\n".join((*pieces, result)))
    limits: ResourceLimits = {"max_memory": MAX_MEMORY_BYTES, "max_feed_duration_secs": seconds}
    # Written out inside the sandbox, so that the limit on memory holds for the result too.
    last = f"import json as _json; _json.dumps(({result}\n), ensure_ascii=False)"
    catches = any(watched(piece).lines for piece in pieces)

    def work(job: Job) -> Values | None:
        reply: Values = {}
        inputs = names
        with pool.checkout(limits=limits, os_policy=policy) as session, job.held_by(session.worker_pid):
            if catches:
                session.feed_run(PREPARATION)
            for index, code in enumerate([*(watched(piece).code for piece in pieces), last]):
                try:
                    reply, inputs = {"json": session.feed_run(code, inputs=inputs, print_callback=printed)}, None
                except Exception as error:
                    reply = _failure(error, pieces) | {"piece": index}
                    break
            if "limit" in reply or "crashed" in reply:
                return reply
            caught = session.feed_run(CAUGHT) if catches else ()
        return None if is_lack(reply.get("error", ""), reply.get("source", "")) or any(map(is_lack, caught)) else reply

    reply: Values | None = {}
    try:
        return (reply := await result_of(work))
    finally:
        if reply is not None:
            show_printed(world.step, printed.output)


@cache
def can_import(module: str, name: str) -> bool:
    from pydantic_monty import MontyError

    with _pool().checkout() as session:
        try:
            session.feed_run(f"from {module} import {name}")
        except MontyError:
            return False
    return True


@cache
def _pool() -> "Monty":
    from pydantic_monty import Monty

    pool = Monty(max_processes=_MAX_WORKERS).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def _policy(world: World, code: str) -> "OSPolicy":
    policy: OSPolicy = {"sleep": "zero"}
    if _CLOCKS.search(code):
        policy["datetime"] = world.now
    if _DICE.search(code):
        policy["random_start"] = {"seed": world.seed}
    return policy


def _failure(error: Exception, pieces: Sequence[str]) -> Values:
    from pydantic_monty import MontyCrashedError, MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        timed_out = isinstance(error, MontyCrashedError) and error.timed_out
        return {"limit": "time"} if timed_out else {"error": str(error), "crashed": True}
    message = error.display("type-msg")
    for limit in ("time", "memory"):
        if f"{limit} limit exceeded" in message:
            return {"limit": limit}
    frames = [frame for frame in error.traceback() if "_json.dumps" not in (frame.source_line or "")]
    if not frames:
        return {"error": message}
    line, source = frames[-1].line, frames[-1].source_line or ""
    for piece in pieces:
        code, lines = watched(piece)
        if line in lines and code.split("\n")[line - 1].strip() == source.strip():
            return {"error": message, "line": lines[line], "source": piece.split("\n")[lines[line] - 1]}
    return {"error": message, "line": line, "source": source}
