"""Writes and reads a run and its flow as one JSON file, which someone else can replay with no model."""

import json
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ...common.errors import UserError, faults_of
from ...common.files import MAX_NESTING, parse_json, read_bytes, write_atomically
from ...common.text import well_formed
from ..blocks.registry import Registry
from ..engine.events import RunEnded, RunStarted, ScopeOpened
from ..engine.feedback import Feedback
from ..engine.record import RunRecord, StepRecord
from ..sharing.removing_keys import without_secrets
from ..values.attachments import is_file

MAX_RUN_FILE_BYTES = 500_000_000
_MARK = "promptblocks_run"
_FORMAT = 1
# As a Unix time, this is past the year 5000.
_LARGEST_FIGURE = 10**11
_FIGURES = ("started_at", "time", "tick", "position", "tokens_in", "tokens_out", "cost")


class _RunFile(BaseModel, defer_build=True):
    promptblocks_run: Literal[1] = _FORMAT
    start: RunStarted
    steps: list[StepRecord]
    scopes: list[ScopeOpened]
    end: RunEnded
    feedback: Feedback | None = None


def is_run_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return f'"{_MARK}"'.encode() in file.read(64)
    except OSError:
        return False


def export_run(record: RunRecord, registry: Registry, path: Path) -> None:
    write_atomically(path, exported(record, registry))


def exported(record: RunRecord, registry: Registry) -> bytes:
    if record.end is None:
        raise UserError(f"Run {record.id[:8]} is still running. Export it when it has ended.")
    if notices := without_secrets(record.start.flow, registry)[1]:
        # Leaving a password out of the flow would not take it out of the prompts that were made from it.
        raise UserError(f"This run is not safe to share. {notices[0].replace(', left out', '')}")
    scopes = [ScopeOpened(step, scope, flow) for (step, scope), flow in record.scopes.items()]
    document = _RunFile.model_construct(
        start=record.start, steps=record.steps, scopes=scopes, end=record.end, feedback=record.feedback
    )
    text = json.dumps({_MARK: _FORMAT} | document.model_dump(), ensure_ascii=False, separators=(",", ":"))
    content = well_formed(text).encode()
    if len(content) > MAX_RUN_FILE_BYTES:
        raise UserError(f"The run is too large to export: the limit is {MAX_RUN_FILE_BYTES // 1_000_000} MB.")
    return content


def import_run(path: Path) -> RunRecord:
    raw: Any = parse_json(read_bytes(path, MAX_RUN_FILE_BYTES), str(path), nesting=2 * MAX_NESTING)
    if not isinstance(raw, dict) or _MARK not in raw:
        raise UserError(f"{path} is not an exported run. `promptblocks show RUN -o FILE` writes one.")
    if type(raw[_MARK]) is int and raw[_MARK] > _FORMAT:
        raise UserError(f"{path} is a run from a newer promptblocks. Upgrade promptblocks to open it.")
    try:
        document = _RunFile.model_validate(raw)
    except ValidationError as error:
        raise UserError("\n  ".join([f"{path} is not a valid run file:", *faults_of(error)[:10]])) from error
    if not _are_files(document.start.request.files):
        raise UserError(f"{path} is not a valid run file: an attached file has no name or no hash.")
    for number, step in enumerate(document.steps, 1):
        if fault := _step_fault(number, step):
            raise UserError(f"{path} is not a valid run file: step {number} {fault}.")
    scopes = {(scope.step, scope.path): scope.flow for scope in document.scopes}
    record = RunRecord(document.start, document.steps, scopes, document.end, feedback=document.feedback)
    for event, name in product(record.events(), _FIGURES):
        if abs(getattr(event, name, 0) or 0) > _LARGEST_FIGURE:
            place = f" of step {step}" if (step := getattr(event, "step", None)) else ""
            raise UserError(f"{path} is not a valid run file: the '{name}'{place} is out of range.")
    return record


def _step_fault(number: int, step: StepRecord) -> str | None:
    parts = [step.start, step.end, *(part for effect in step.effects.values() for part in (effect.start, effect.end))]
    if any(part and part.step != number for part in parts):
        return "is out of order"
    earlier = [step.start.cause or 0, step.start.parent or 0, *step.start.writers.values()]
    if not all(0 <= other < number for other in earlier) or not step.start.writers.keys() <= step.start.inputs.keys():
        return "refers to a step or an input that is not there"
    for call in step.calls:
        messages = call.start.request.get("messages")
        if not isinstance(call.result, dict) or not isinstance(call.result.get("text"), str):
            return "has a model call with no reply text"
        if not isinstance(messages, list) or not all(
            isinstance(m, dict) and {"role", "content"} <= m.keys() for m in messages
        ):
            return "has a model call with no messages"
        if not _are_files(call.start.request.get("images", [])):
            return "has an image with no name or no hash"
    return None


def _are_files(files: Any) -> bool:
    return isinstance(files, list) and all(map(is_file, files))
