"""Keeps the list of expert models in a JSON Lines file. The user's copy, if any, stands in for the shipped one."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ...common.errors import UserError, faults_of, suggest
from ...common.files import parse_json, read_bytes, write_atomically
from ...common.text import decoded, numbered_lines
from ...resources import FOLDER
from .tasks import TASKS, task_named

MAX_BYTES = 20_000_000
_SHIPPED = FOLDER / "experts.jsonl"
# "chat" is the flow's own language model.
Place = Literal["local", "remote", "chat"]


def _task_name(name: object) -> str:
    if task := task_named(str(name)):
        return task.name
    raise ValueError(f"there is no task '{name}'.{suggest(str(name), TASKS)}".removesuffix("."))


TaskName = Annotated[str, BeforeValidator(_task_name)]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", str_strip_whitespace=True)

    id: str = Field(min_length=1, max_length=200)
    task: TaskName
    downloads: int = Field(default=0, ge=0)
    runs: tuple[Annotated[Place, BeforeValidator(lambda place: str(place).strip().casefold())], ...] = (
        "local",
        "remote",
    )
    megabytes: int = Field(default=0, ge=0)
    # This is the .onnx file of a Piper voice, within the repository.
    voice: str = ""
    description: str = ""

    @property
    def name(self) -> str:
        return f"{self.id}:{Path(self.voice).stem}" if self.voice else self.id


class ExpertCatalogue:
    def __init__(self, home: Path) -> None:
        self.path = home / "experts.jsonl"

    def entries(self) -> list[Entry]:
        """Return the entries, the most downloaded first."""
        path = self.path if self.path.exists() else _SHIPPED
        if (text := decoded(read_bytes(path, MAX_BYTES))) is None:
            raise UserError(f"{path} is not a text file.")
        lines = numbered_lines(text)
        entries = [_entry(line, f"Line {number} of {path}") for number, line in lines if line.strip()]
        return sorted(entries, key=lambda entry: -entry.downloads)

    def editable(self) -> Path:
        if not self.path.exists():
            self.save(self.entries())
        return self.path

    def save(self, entries: Iterable[Entry]) -> None:
        ordered = sorted(entries, key=lambda entry: (list(TASKS).index(entry.task), -entry.downloads))
        lines = (json.dumps(entry.model_dump(exclude_defaults=True), ensure_ascii=False) + "\n" for entry in ordered)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, "".join(lines).encode())


def _entry(line: str, place: str) -> Entry:
    try:
        return Entry.model_validate(parse_json(line, place))
    except ValidationError as error:
        raise UserError(f"{place}: {'; '.join(faults_of(error))}") from None
