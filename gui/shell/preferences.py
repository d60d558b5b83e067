"""Stores what the editor remembers between starts: docks, theme, recent files, and each flow's breakpoints and pins."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from ...flows.blocks.outcome import Outcome
from ...flows.engine.breakpoints import Breakpoint
from ...flows.values.json_values import digest
from ..document import Document

_MAX_RECENT = 10


class Preferences(QSettings):
    def __init__(self, home: Path) -> None:
        super().__init__(str(home / "editor.ini"), QSettings.Format.IniFormat)

    def read(self, key: str, default: Any) -> Any:
        """Return a stored value, or `default` if it is absent or damaged. No entry is worth failing to start over."""
        try:
            value = json.loads(str(self.value(key, "")))
        except ValueError:
            return default
        return value if isinstance(value, type(default)) else default

    def write(self, key: str, value: Any) -> None:
        if (text := json.dumps(value)) != self.value(key):
            self.setValue(key, text)

    @property
    def recent(self) -> list[str]:
        return self.read("recent", [])

    def note_recent(self, path: Path) -> None:
        self.write("recent", list(dict.fromkeys([str(path), *self.recent]))[:_MAX_RECENT])

    def store_marks(self, document: Document, path: Path) -> None:
        points, pinned = document.state.breakpoints, document.state.pinned
        if points or pinned:
            marks = {"breakpoints": [asdict(p) for p in points], "pinned": {n: o.to_json() for n, o in pinned.items()}}
            self.write(_marks_key(path), marks)
        else:
            self.remove(_marks_key(path))

    def restore_marks(self, document: Document, path: Path) -> None:
        marks = self.read(_marks_key(path), {})
        with suppress(LookupError, TypeError, AttributeError):  # An entry that is absent or damaged gives no marks.
            points = tuple(Breakpoint(**point) for point in marks["breakpoints"])
            pinned = {name: Outcome(**outcome) for name, outcome in marks["pinned"].items()}
            document.show(replace(document.state, breakpoints=points, pinned=pinned).tidied())


def _marks_key(path: Path) -> str:
    return f"marks/{digest(str(path.absolute()))}"
