"""Reads and writes the JSON files that users keep."""

import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from .errors import UserError
from .text import well_formed

MAX_NESTING = 64
# These explain common mistakes, keyed by the text that follows the position of the error.
_SLIPS = {
    ("//", "/*", "#"): "JSON has no comments. Remove this one",
    ("```", "~~~"): "it has a Markdown fence (```) around it. Remove those lines",
    ("'", "“", "”", "‘"): 'JSON needs straight double quotes (")',
    ("True", "False", "None"): "JSON writes true, false and null",
}


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limit:
        raise UserError(f"{path} is too large: the limit is {limit // 1_000_000} MB.")
    return content


def write_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `path` atomically, whatever fails midway. Only its owner can read a `private` one."""
    if os.path.exists(path) and not path.is_file() and not path.is_dir():
        raise UserError(f"Cannot write {path}: it is not an ordinary file.")
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        try:
            with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.is_file() and not private:
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise write_failure(path, error) from error


def require_closed(path: Path) -> None:
    """Refuse a file that a spreadsheet program has open, since that program would save its own version over it."""
    for lock in (f"~${path.name}", f".~lock.{path.name}#"):
        if path.with_name(lock).exists():
            raise UserError(
                f"{path.name} is open in Excel or another program, so nothing was written. Close it there, and try "
                f"again. If it is closed, delete the hidden file {lock} beside it."
            )


def write_failure(path: Path, error: OSError) -> UserError:
    # Windows locks a file that a program has open.
    is_locked = isinstance(error, PermissionError) and os.name == "nt" and path.is_file()
    advice = " If it is open in Excel or another program, close it there, and try again." if is_locked else ""
    return UserError(f"Cannot write {path}: {error.strerror}.{advice}")


def parse_json(content: bytes | str, source: str, nesting: int = MAX_NESTING) -> Any:
    """Parse strict JSON. A fault is reported with its line, or with the key that holds it."""
    try:
        return _checked(json.loads(content, object_pairs_hook=_without_twins), nesting)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise UserError(f"{source} is empty.") from error
        reason = _cause(error)
        raise UserError(f"{source} is not valid JSON: line {error.lineno}, column {error.colno}: {reason}.") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UserError(f"{source} is not UTF-8 text (line {line}). Save it as UTF-8.") from error
    except RecursionError as error:
        raise UserError(f"{source} nests more than {nesting} levels deep.") from error
    except ValueError as error:
        raise UserError(f"{source}: {error}.") from error


def _cause(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not rest or error.msg.startswith("Unterminated"):
        return "it ends too early, as if cut off"
    if (before.endswith(",") and rest.startswith(("}", "]"))) or "trailing comma" in error.msg:
        return "a comma stands after the last item. Remove it"
    typed = next((cause for starts, cause in _SLIPS.items() if rest.startswith(starts)), None)
    if not typed and not before and "```" in rest:
        return "other text stands before it. Keep only what is inside the Markdown fence (```)"
    return typed or error.msg.removesuffix(" at")


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if key in merged:
            raise ValueError(f"the key '{key}' appears twice in one object")
        merged[key] = value
    return merged


def _checked(value: Any, levels_left: int, key: str = "") -> Any:
    if levels_left < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {well_formed(name): _checked(item, levels_left - 1, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_checked(item, levels_left - 1, key) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"'{key}' holds {value}, which is not a JSON number")
    return well_formed(value) if isinstance(value, str) else value


def user_path(text: str) -> Path:
    """Return a typed path with `~` expanded. Path.expanduser would raise on a name such as ~draft.json."""
    return Path(os.path.expanduser(text))


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Return a value that changes when the file does, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
