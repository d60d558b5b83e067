"""Results go to standard output; progress and warnings go to standard error."""

import json
import re
import sys
from typing import TYPE_CHECKING, Any, TextIO

from ..services.models.chat import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

# A model's text must not move the cursor, retitle the window or write to the clipboard.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _write(stream: TextIO, text: str) -> None:
    stream.write(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")) if stream.isatty() else text)
    stream.flush()


def say(text: str, end: str = "\n") -> None:
    _write(sys.stdout, text + end)


def say_styled(pieces: list[tuple[str, str]]) -> None:
    """Print texts, each in its Rich style. The styles show only on a terminal, and NO_COLOR turns the colours off."""
    from rich.console import Console
    from rich.text import Text

    # Control characters are replaced in a pipe too, since git hands it to a pager that lets escape codes through.
    pieces = [(_CONTROL.sub("\ufffd", text), style) for text, style in pieces]
    if (console := Console(soft_wrap=True)).is_terminal:
        console.print(Text.assemble(*pieces))
    else:
        say("".join(text for text, _ in pieces))


def report(text: str, end: str = "\n") -> None:
    _write(sys.stderr, text + end)


def warn(notices: list[str]) -> None:
    for notice in notices:
        report(f"warning: {notice}")


def say_json(value: Any, *, one_line: bool = False) -> None:
    say(json.dumps(value, ensure_ascii=False, indent=None if one_line else 2))


def say_table(rows: list[list[str]]) -> None:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip())


class ProgressLine:
    """Draws a progress bar on a terminal. A log gets a line for each tenth of a download, or of `always` progress."""

    def __init__(self) -> None:
        self._bar: Bar | None = None
        self._logged: tuple[str, int] | None = None

    def __call__(self, progress: Progress, *, always: bool = False) -> None:
        if sys.stderr.isatty():
            self._draw(progress)
        elif progress.is_slow:
            if progress.stage and self._logged != (progress.stage, 0):
                self._logged = (progress.stage, 0)
                report(progress.stage)
        elif (always or progress.total > 10_000_000) and (
            mark := (progress.stage, 10 * progress.done // progress.total)
        ) != self._logged:
            self._logged = mark
            report(f"{progress.stage}: {progress.amount}")

    def _draw(self, progress: Progress) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, TextColumn
        from rich.progress import Progress as Bar

        if self._bar is None:
            columns = (TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[amount]}"))
            self._bar = Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task("", total=None, amount="")
            self._bar.start()
        task = self._bar.tasks[0]
        task.total = progress.total or None
        self._bar.update(task.id, description=progress.stage, completed=progress.done, amount=progress.amount)
        if not progress.stage:
            self._bar.stop()
            self._bar = None
