"""Keeps keyed JSON lines in a sorted file, so that the file changes in git only where an entry does."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ...common.errors import UserError
from ...common.files import parse_json, replacing
from ...common.text import counted
from ...flows.values.json_values import Values, digest

_CONFLICT_MARKS = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
# An entry holds values that may themselves nest as deep as any file.
_NESTING = 80
_NAMED_LINES = 5


class KeyedLines:
    """Holds a file's entries in a temporary database, so memory stays flat and a checkout meanwhile does no harm.

    Of two lines with one key the later counts, so an entry is safe once it is appended.
    """

    def __init__(
        self, path: Path | None, home: Path, is_sound: Callable[[Values], bool], beneath: Path | None = None
    ) -> None:
        """With no `path`, nothing is kept. The entries `beneath` are read first, and that file is never written."""
        self.path, self._home, self._is_sound = path, home, is_sound
        self._rows = sqlite3.connect("")
        self._rows.executescript(
            "CREATE TABLE lines (key TEXT PRIMARY KEY, block TEXT, line BLOB, used INTEGER);"
            "CREATE INDEX by_block ON lines (block, key);"
        )
        self._is_changed = False
        self.damage = " ".join(filter(None, [self._load(file) for file in dict.fromkeys((beneath, path)) if file]))

    def get(self, key: str) -> Values | None:
        row = self._rows.execute("SELECT line FROM lines WHERE key = ?", [key]).fetchone()
        return row and json.loads(row[0])

    def of_block(self, block: str, most: int) -> list[Values]:
        rows = self._rows.execute("SELECT line FROM lines WHERE block = ? ORDER BY key LIMIT ?", [block, most])
        return [json.loads(line) for (line,) in rows]

    def entries(self) -> Iterator[Values]:
        return (json.loads(line) for (line,) in self._rows.execute("SELECT line FROM lines"))

    def note_used(self, key: str) -> None:
        self._rows.execute("UPDATE lines SET used = 1 WHERE key = ?", [key])

    def is_used(self, key: str) -> bool:
        return bool(self._rows.execute("SELECT 1 FROM lines WHERE key = ? AND used", [key]).fetchone())

    def put(self, entry: Values) -> None:
        line = json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode()
        if self.path and self.get(entry["key"]) != entry:
            with self._locked(self.path), self.path.open("ab+") as file:
                file.seek(max(0, file.tell() - 1))
                is_cut_off = file.read(1) not in (b"", b"\n")
                file.write((b"\n" if is_cut_off else b"") + line + b"\n")
            self._is_changed = True
        self._rows.execute("REPLACE INTO lines VALUES (?, ?, ?, 1)", [entry["key"], entry.get("block", ""), line])

    def tidy(self) -> None:
        """Sort the file if entries were appended. A damaged file is left as it is, to be repaired or pruned."""
        if self.path and self._is_changed:
            with self._locked(self.path):
                if not self._load(self.path):  # Another process may have added entries.
                    self._rewrite(self.path)

    def prune(self) -> int:
        """Drop the unused entries and the damaged lines, and return how many entries were dropped."""
        count = self._rows.execute("DELETE FROM lines WHERE NOT used").rowcount
        if self.path and self.path.exists() and (count or self.damage or self._is_changed):
            with self._locked(self.path):
                self._rewrite(self.path)
        return count

    def close(self) -> None:
        self._rows.close()

    def _rewrite(self, path: Path) -> None:
        with replacing(path) as file:
            file.writelines(
                line + b"\n" for (line,) in self._rows.execute("SELECT line FROM lines ORDER BY block, key")
            )
        self._is_changed = False

    def _load(self, path: Path) -> str:
        """Read the file's entries, and return what is wrong with the file, if anything is."""
        if not os.path.lexists(path):
            return ""
        marks, unread = [], []
        try:
            with path.open("rb") as file:
                for number, line in enumerate(map(bytes.strip, file), 1):
                    if line.startswith(_CONFLICT_MARKS):
                        marks.append(number)
                    elif line and not self._take(line):
                        unread.append(number)
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from error
        faults = [f"has a merge conflict ({_lines(marks)})"] if marks else []
        if unread:
            faults.append(f"has {counted(len(unread), 'damaged line')} ({_lines(unread)})")
        return f"{path} {' and '.join(faults)}. The rest still serves, and --prune mends it." if faults else ""

    def _take(self, line: bytes) -> bool:
        try:
            entry = parse_json(line, "", _NESTING)
        except UserError:
            return False
        named = isinstance(entry, dict) and all(
            isinstance(text, str) for text in (entry.get("key"), entry.get("block", ""))
        )
        if not named or not self._is_sound(entry):
            return False
        self._rows.execute(
            "INSERT INTO lines VALUES (?, ?, ?, 0)"
            " ON CONFLICT DO UPDATE SET line = excluded.line, block = excluded.block",
            [entry["key"], entry.get("block", ""), line.removeprefix(b"\xef\xbb\xbf")],
        )
        return True

    @contextmanager
    def _locked(self, path: Path) -> Iterator[None]:
        """Lock the file for writing. The lock file lies in the home folder, so that it is never committed."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._home / "cases" / f"{digest(str(path.resolve()))}.lock"):
                yield
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def _lines(numbers: list[int]) -> str:
    more = " and more" if len(numbers) > _NAMED_LINES else ""
    return f"line{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:_NAMED_LINES]))}{more}"
