"""Python with no files, environment variables or network.

Code runs in monty, which is ready at once. If it meets something that monty lacks, it runs again in CPython on
WebAssembly. It can change nothing outside, and both runs have one clock, so the first leaves no trace.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.missing import require_installed
from ...flows.document.step import Step
from ...flows.document.values import Values
from ...services.settings.folders import sandbox_cache
from .limits import DEFAULT_SECONDS, MAX_MEMORY_BYTES, MAX_PRINTED
from .monty import run_in_monty
from .pieces import Piece, explained
from .workers import Workers
from .world import World


async def evaluate(
    step: Step, pieces: Sequence[Piece], result: Piece, names: Values, seconds: float = DEFAULT_SECONDS
) -> Any:
    """Run the pieces in turn with `names` as globals, and give the JSON value of the expression `result`."""
    require_installed("pydantic_monty", "Running Python")
    world, pieces = World(step), [piece for piece in pieces if piece.code.strip()]
    sources = [piece.code for piece in pieces]
    reply = await run_in_monty(world, sources, result.code, names, seconds)
    if reply is None:
        request = {"pieces": sources, "result": f"({result.code}\n)", "names": names, "max_printed": MAX_PRINTED}
        reply = await world.run(_cpython(), request, seconds)
    if "json" not in reply:
        raise UserError(explained([*pieces, result][reply.get("piece", -1)].name, reply, seconds))
    return parse_json(reply["json"], "The code's result")


@cache
def _cpython() -> Workers:
    return Workers("cpython_worker", sandbox_cache(), MAX_MEMORY_BYTES)
