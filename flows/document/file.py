"""Reads and writes flow files. They suit code review, give clear errors, and are never overwritten blindly."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...common.errors import UserError, faults_of
from ...common.files import parse_json, read_bytes, write_atomically
from ..values.json_values import Values
from .flow import FORMAT, UNTITLED, Flow
from .text_lines import LINES_FORMAT, allow_lines, from_lines, in_lines

MAX_FILE_BYTES = 20_000_000
_MAX_FAULTS_SHOWN = 50


class ChangedOnDiskError(UserError):
    pass


def parse_flow(content: bytes | str, source: str = "The flow") -> Flow:
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{source} is too large: the limit is {MAX_FILE_BYTES // 1_000_000} MB.")
    return flow_from_json(parse_json(content, source), source)


def flow_from_json(raw: Any, source: str) -> Flow:
    version = raw.get("format") if isinstance(raw, dict) else None
    if type(version) is int and version > LINES_FORMAT:
        raise UserError(
            f"{source} has format {version}, from a newer promptblocks; this one reads up to format "
            f"{LINES_FORMAT}. Upgrade promptblocks to open it."
        )
    if not isinstance(raw, dict) or "blocks" not in raw:
        raise UserError(f'{source} is not a flow: a flow is a JSON object with "blocks".')
    if version not in (None, FORMAT, LINES_FORMAT):
        raise UserError(f"{source} is not a valid flow:\n  format: must be the number {FORMAT} or {LINES_FORMAT}")
    try:
        return Flow.model_validate(from_lines(raw) if version == LINES_FORMAT else raw)
    except ValidationError as error:
        faults = faults_of(error)
        lines = faults[:_MAX_FAULTS_SHOWN]
        if len(faults) > len(lines):
            lines.append(f"and {len(faults) - len(lines)} more")
        raise UserError("\n  ".join([f"{source} is not a valid flow:", *lines])) from error
    except ValueError as error:
        raise UserError(f"{source} is not a valid flow:\n  {error}") from error


def format_flow(flow: Flow, *, split_texts: bool = True) -> str:
    """Return the text of a flow's file, which has a line for each wire, each position and each line of a text."""
    return _written(in_lines(_document(flow), split=split_texts)) + "\n"


def flow_schema() -> dict[str, Any]:
    schema = Flow.model_json_schema()
    allow_lines(schema)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "required": ["blocks"]}


class FlowFile:
    """Holds a flow's path on disk, with the bytes that were last seen there."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.flow = parse_flow(content, str(path))
        self.content = content

    @classmethod
    def open(cls, path: Path) -> "FlowFile":
        return cls(path, read_bytes(path, MAX_FILE_BYTES))

    @classmethod
    def create(cls, path: Path, flow: Flow, origin: "FlowFile | None" = None) -> "FlowFile":
        """Write a flow to a file. A flow that is unchanged from its `origin` keeps that file's bytes."""
        is_unedited = origin is not None and format_flow(flow) == format_flow(origin.flow)
        # The text is parsed first, so that a flow past a limit is refused and not saved as an unreadable file.
        try:
            file = cls(path, origin.content if origin and is_unedited else format_flow(flow).encode())
        except UserError:  # Splitting its texts into lines may have taken it past the limit of size or nesting.
            file = cls(path, format_flow(flow, split_texts=False).encode())
        write_atomically(path, file.content)
        return file

    def named(self, flow: Flow | None = None) -> Flow:
        """Return the flow to run. One that has no name of its own takes its file's."""
        flow = flow or self.flow
        return flow.changed(name=self.path.stem) if flow.name == UNTITLED else flow

    def changed_on_disk(self) -> bool:
        return self.path.exists() and read_bytes(self.path, MAX_FILE_BYTES) != self.content

    def save(self, flow: Flow, *, overwrite: bool = False) -> None:
        if not overwrite and self.changed_on_disk():
            raise ChangedOnDiskError(f"{self.path} was changed by another program since it was opened.")
        self.content, self.flow = FlowFile.create(self.path, flow, self).content, flow


def _document(flow: Flow) -> Values:
    """Return the flow as JSON, leaving out default values except for the format, the name and the blocks."""
    given = flow.model_dump(mode="json", exclude_defaults=True)
    always = {"format": flow.format, "name": flow.name, "blocks": {}}
    return {key: (always | given)[key] for key in Flow.model_fields if key in given or key in always}


def _written(value: Any, key: str = "") -> str:
    if not isinstance(value, dict) or not value:
        return _dumps(value)
    if key == "layout" and all(map(_is_position, value.values())):
        rows = [f"{_dumps(name)}: {[int(n) if n == int(n) else n for n in place]}" for name, place in value.items()]
    else:
        rows = [f"{_dumps(name)}: {_written(item, name)}" for name, item in value.items()]
    return "{\n  " + ",\n".join(rows).replace("\n", "\n  ") + "\n}"


def _is_position(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(type(n) in (int, float) for n in value)


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
