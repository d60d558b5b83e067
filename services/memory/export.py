"""Exports and imports a user's memory as a JSON file."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ...common.errors import UserError, faults_of
from ...common.files import parse_json, read_bytes, write_atomically
from .store import MAX_FACT_LENGTH, MemoryStore

_MARK, _FORMAT = "promptblocks_memory", 1
MAX_FILE_BYTES = 200_000_000


def _zoned(time: datetime) -> datetime:
    if not 1971 <= time.year <= 2999:
        raise ValueError("the year must be from 1971 to 2999")
    return time if time.tzinfo else time.astimezone()


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)

    text: str = Field(min_length=1, max_length=MAX_FACT_LENGTH)
    kind: str = Field(default="memo", min_length=1, max_length=200)
    told_at: Annotated[datetime, AfterValidator(_zoned)]
    # Files from earlier releases have this mark. It is accepted and ignored.
    restored: bool = False


class _File(BaseModel):
    model_config = ConfigDict(defer_build=True)

    facts: list[_Entry]


def export_memory(store: MemoryStore, user: str, path: Path) -> int:
    facts = [{"text": fact.text, "kind": fact.kind, "told_at": fact.told_at} for fact in reversed(store.facts(user))]
    lines = ",\n".join(f"  {json.dumps(fact, ensure_ascii=False)}" for fact in facts)
    content = f'{{"{_MARK}": {_FORMAT}, "facts": [\n{lines}\n]}}\n'.encode()
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"The memory is too large to export: the limit is {MAX_FILE_BYTES // 1_000_000} MB.")
    write_atomically(path, content)
    return len(facts)


def import_memory(store: MemoryStore, user: str, path: Path) -> str:
    """Import all of the file or none of it, and return a sentence that says what was added."""
    raw: Any = parse_json(read_bytes(path, MAX_FILE_BYTES), str(path))
    if not isinstance(raw, dict) or _MARK not in raw:
        raise UserError(f"{path} is not an exported memory. `promptblocks memory export -o FILE` writes one.")
    if type(raw[_MARK]) is int and raw[_MARK] > _FORMAT:
        raise UserError(f"{path} is a memory from a newer promptblocks. Upgrade promptblocks to open it.")
    try:
        entries = _File.model_validate(raw).facts
    except ValidationError as error:
        raise UserError("\n  ".join([f"{path} is not a valid memory file:", *faults_of(error)[:10]])) from None
    added = store.add_all(user, [(entry.text, entry.kind, entry.told_at) for entry in entries])
    return f"Added {added:,} of the file's {len(entries):,} facts." + (
        " The others were known." if added < len(entries) else ""
    )
