"""Python in the pydantic-monty sandbox: no files, no environment variables, no network."""

import atexit
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Field

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.missing import require_installed
from ...flows.document.step import Step
from ...flows.document.values import Values
from .waiting import Job, result_of

if TYPE_CHECKING:
    from pydantic_monty import Monty, OSPolicy, ResourceLimits

MAX_MEMORY_BYTES = 256_000_000
DEFAULT_SECONDS = 5
_MAX_WORKERS = 16
_MAX_PRINTED = 20_000
_CLOCKS, _DICE = re.compile(r"\bimport\b.*time\b|\bfrom +(date)?time\b"), re.compile(r"\b(import\b.*|from +)random\b")

Seconds = Annotated[float, Field(gt=0, le=600, description="How long the code may run.")]


class Piece(NamedTuple):
    name: str  # for messages, such as "The code"
    code: str


async def evaluate(
    step: Step, pieces: Sequence[Piece], result: Piece, names: Values, seconds: float = DEFAULT_SECONDS
) -> Any:
    """Run the pieces in turn with `names` as globals, and give the JSON value of the expression `result`."""
    require_installed("pydantic_monty", "Running Python")
    from pydantic_monty import CollectString

    pool, printed = _pool(), CollectString()
    policy = _policy(step, "\n".join(piece.code for piece in (*pieces, result)))
    limits: ResourceLimits = {"max_memory": MAX_MEMORY_BYTES, "max_feed_duration_secs": seconds}
    # Written out inside the sandbox, so that the limit on memory holds for the result too.
    last = Piece(result.name, f"import json as _json; _json.dumps(({result.code}\n), ensure_ascii=False)")

    def work(job: Job) -> Any:
        text = ""
        with pool.checkout(limits=limits, os_policy=policy) as session, job.held_by(session.worker_pid):
            for index, piece in enumerate(fed := [*(piece for piece in pieces if piece.code.strip()), last]):
                try:
                    text = session.feed_run(piece.code, inputs=None if index else names, print_callback=printed)
                except Exception as error:
                    raise UserError(_explained(error, fed[: index + 1], seconds)) from error
        return parse_json(text, "The code's result")

    try:
        return await result_of(work)
    finally:
        if printed.output:
            step.outcome.printed = ((step.outcome.printed or "") + printed.output)[:_MAX_PRINTED]


@lru_cache(maxsize=5000)
def unsupported_syntax(code: str) -> str | None:
    """What the sandbox's parser refuses. It reads the whole code first, and the first line then ends the run."""
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    with _pool().checkout() as session:
        try:
            session.feed_run("raise StopIteration\n" + code.replace("from __future__ import", "import"))
        except (MontyRuntimeError, MontySyntaxError) as error:
            if not isinstance(error.exception(), StopIteration):
                reason = error.display("msg").replace("The monty syntax parser", "the sandbox").replace(" yet", "")
                return "".join(f"line {frame.line - 1}: " for frame in error.traceback()[-1:]) + reason
    return None


@cache
def can_import(module: str, name: str | None = None) -> bool:
    from pydantic_monty import MontyError

    with _pool().checkout() as session:
        try:
            session.feed_run(f"from {module} import {name}" if name else f"import {module}")
        except MontyError:
            return False
    return True


@cache
def _pool() -> "Monty":
    from pydantic_monty import Monty

    pool = Monty(max_processes=_MAX_WORKERS).__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def _policy(step: Step, code: str) -> "OSPolicy":
    """The clock and the dice come from the step, so that a replay sees the same."""
    policy: OSPolicy = {"sleep": "zero"}
    if _CLOCKS.search(code):
        policy["datetime"] = step.now()
    if _DICE.search(code):
        policy["random_start"] = {"seed": step.random()}
    return policy


def _explained(error: Exception, fed: list[Piece], seconds: float) -> str:
    from pydantic_monty import MontyCrashedError, MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        timed_out = isinstance(error, MontyCrashedError) and error.timed_out
        return f"{fed[-1].name} " + (f"ran past its limit of {seconds:g} s." if timed_out else f"failed: {error}")
    message = error.display("type-msg")
    if "time limit exceeded" in message:
        return f"{fed[-1].name} ran past its limit of {seconds:g} s."
    if "memory limit exceeded" in message:
        return f"{fed[-1].name} needed more than its {MAX_MEMORY_BYTES // 1_000_000} MB of memory."
    frames = [frame for frame in error.traceback() if "_json.dumps" not in (frame.source_line or "")]
    place = f", line {frames[-1].line} ({(frames[-1].source_line or '').strip()[:80]})" if frames else ""
    return f"{fed[-1].name}{place}: {message}"
