from .options import AsJson, RunArgument
from .run_text import run_lines
from .session import session
from .terminal import say, say_json


def show(run: RunArgument, as_json: AsJson = False) -> None:
    """Show one run: each step's inputs, prompts, replies, outputs and events."""
    with session() as terminal:
        record = terminal.workspace.journal.load(run)
    if as_json:
        say_json(record.to_json())
    else:
        say("\n".join(run_lines(record)))
