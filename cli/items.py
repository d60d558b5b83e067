from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import one_line
from ..flows.blocks.protocols import Loops
from ..runtime.changes import home_of_step
from ..runtime.items import ItemRows, Items, gist
from ..runtime.prices import cost_text
from ..runtime.time_travel import load_run
from .options import AsJson, RunArgument
from .session import session
from .terminal import say_json, say_table


def items(
    run: RunArgument,
    block: Annotated[str | None, typer.Argument(metavar="[BLOCK]", help="Its path. By default, the first one.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those that failed.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the items of a list, or the rounds of a loop or an agent, in one run."""
    with session() as terminal:
        record, registry = load_run(terminal.workspace, run), terminal.workspace.registry
    for step in (step for step in record.steps if block in (None, step.block) and not step.block.endswith("]")):
        flow, name = home_of_step(record, step, record.start.flow)
        built = registry.build(flow, name).block if name in flow.blocks else None
        if isinstance(built, Loops):
            table = ItemRows(Items.of(record), step, built)
            break
    else:
        raise UserError(f"Run {record.id[:8]} has no items or rounds{f' of {block!r}' if block else ''}.")
    rows = [row for row in map(table.__getitem__, range(len(table))) if row.has_failed or not failed]
    if as_json:
        say_json([row._asdict() for row in rows])
        return
    lines = [[built.works_in.upper(), "INPUT", "OUTPUT", "STATUS", "TIME", "COST", "STEP"]]
    for row in rows:
        values = (one_line(gist(value), 44) if value is not None else "" for value in (row.input, row.output))
        time = "" if row.seconds is None else f"{row.seconds:.1f} s"
        lines.append([str(row.number), *values, row.status, time, cost_text(row.cost), str(row.step)])
    say_table(lines)
