"""Runs Python in CPython on WebAssembly, which has no files, environment variables or network."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.missing import is_installed, require_installed
from ..settings.folders import sandbox_cache
from ..workers.child import Message
from ..workers.pool import WorkerPool
from .calls import SandboxHost, run_in
from .failures import NamedCode, explained
from .interpreters.cpython_file import interpreter_file
from .limits import DEFAULT_SECONDS, MAX_MEMORY_BYTES, MAX_PRINTED


async def evaluate(
    caller: SandboxHost,
    pieces: Sequence[NamedCode],
    result: NamedCode,
    names: Message,
    seconds: float = DEFAULT_SECONDS,
) -> Any:
    """Run the pieces in turn with `names` as globals, and give the JSON value of the expression `result`."""
    require_installed("componentize_py", "Running Python")
    pieces = [piece for piece in pieces if piece.code.strip()]
    sources = [piece.code for piece in pieces]
    request = {"pieces": sources, "result": f"({result.code}\n)", "names": names, "max_printed": MAX_PRINTED}
    reply = await run_in(_workers(), caller, request, seconds)
    if "json" not in reply:
        raise UserError(explained([*pieces, result][reply.get("piece", -1)].name, reply, seconds))
    return parse_json(reply["json"], "The code's result")


def build_interpreter(on_progress: Callable[[str], None]) -> None:
    """Start the build in the background, if this machine has none yet."""
    _workers().on_progress = on_progress
    if is_installed("componentize_py") and not interpreter_file(sandbox_cache()).exists():
        _workers().start_early()


@cache
def _workers() -> WorkerPool:
    return WorkerPool(f"{__package__}.interpreters.cpython_worker", sandbox_cache(), MAX_MEMORY_BYTES)
