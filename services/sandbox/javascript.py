"""Runs JavaScript with no files, environment variables or network."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ..workers.pool import WorkerPool
from ..workers.worker import WorkerEndedError
from .calls import SandboxHost, run_in
from .failures import explained
from .limits import DEFAULT_SECONDS, MAX_MEMORY_BYTES, MAX_PRINTED

UNDEFINED = object()
# V8 stops the code itself, and can then still tell what it printed. Its process is ended only if that fails.
_GRACE_SECONDS = 2
_workers = WorkerPool(f"{__package__}.interpreters.javascript_worker", MAX_MEMORY_BYTES)


async def call_main(caller: SandboxHost, code: str, arguments: Sequence[Any], seconds: float) -> Any:
    """Call the code's `main`, and return its result as a JSON value."""
    boxed = json.dumps([[] if value is UNDEFINED else [value] for value in arguments])
    request = {"code": code, "arguments": boxed, "time_limit": seconds, "max_printed": MAX_PRINTED}
    reply = await run_in(_workers, caller, request, seconds + _GRACE_SECONDS)
    if "json" not in reply:
        if "line" in reply:
            reply["source"] = "".join(code.split("\n")[reply["line"] - 1 : reply["line"]])
        if "mix BigInt" in reply.get("error", ""):
            reply["error"] += ". A whole number past 2^53 is a BigInt here: write 1n for 1"
        raise UserError(explained("The code", reply, seconds))
    if rounded := reply.get("rounded"):
        caller.warn(f"{rounded} is past 2^53, where a JavaScript number loses digits. Keep it as a BigInt or as text.")
    return parse_json(reply["json"], "The code's result")


@lru_cache(maxsize=2000)
def syntax_fault(code: str) -> str | None:
    try:
        reply = _workers.ask_blocking({"code": code}, DEFAULT_SECONDS)
    except (TimeoutError, WorkerEndedError):
        return None
    return f"line {reply['line']}: {reply['error'].removeprefix('SyntaxError: ')}." if "line" in reply else None
