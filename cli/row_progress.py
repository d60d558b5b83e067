from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..services.models.chat import Progress
from .terminal import ProgressLine, report


@contextmanager
def row_progress(total: int, resumed: bool, line: ProgressLine) -> Iterator[Callable[[], None]]:
    """Show the progress of the rows, and yield the function to call as each row ends."""
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        line(Progress("Rows", done, total), always=True)

    if resumed:
        report("Going on from where this was stopped. To begin afresh, add --restart.")
    try:
        yield advance
    finally:
        line(Progress(""))
