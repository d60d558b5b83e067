"""Keeps the steps that each case took when it last passed, and finds where a failure diverges from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from ...flows.document.paths import without_indexes
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.values.differences import listed_differences
from ...flows.values.json_values import Values, as_text, digest
from .entries import RequestKeys
from .keyed_lines import KeyedLines
from .recording import Recording, readable
from .report import Divergence
from .sidecar_files import SidecarFiles

_MAX_STEPS, _MAX_VALUE_LENGTH = 500, 300


class _Step(BaseModel):
    model_config = ConfigDict(defer_build=True)

    block: str
    asked: list[str] = []
    fired: list[str] = []
    outputs: Values = {}


class _Pass(BaseModel):
    model_config = ConfigDict(defer_build=True)

    turns: list[list[_Step]]


class Passes:
    def __init__(self, files: SidecarFiles, home: Path) -> None:
        self.lines = KeyedLines(files.written(files.passes, home), home, _is_sound, files.passes)

    def note(self, name: str, records: Sequence[RunRecord]) -> None:
        keys = RequestKeys()
        self.lines.put({"key": name, "turns": [_traced(record, keys) for record in records]})

    def asked(self, name: str, block: str | None = None) -> list[str]:
        steps = (step for turn in self._turns(name) for step in turn)
        return [key for s in steps if block in (None, without_indexes(s["block"])) for key in s.get("asked", ())]

    def partings(self, name: str, records: Sequence[RunRecord], recording: Recording) -> tuple[Divergence, ...]:
        """Return the first step that differs and, if only its request does, also the first whose result differs."""
        found: list[Divergence] = []
        for parting, has_other_result in self._unlike(name, records, recording):
            if has_other_result:
                return (*found, parting)
            found = found or [parting]
        return tuple(found)

    def _turns(self, name: str) -> list[list[Values]]:
        return (self.lines.get(name) or {}).get("turns", [])

    def _unlike(
        self, name: str, records: Sequence[RunRecord], recording: Recording
    ) -> Iterator[tuple[Divergence, bool]]:
        keys = RequestKeys()
        for turn, (steps, record) in enumerate(zip(self._turns(name), records, strict=False), 1):
            earlier = _by_visit(steps)
            for step, (visit, now) in zip(record.steps, _by_visit(_traced(record, keys)).items(), strict=False):
                if (then := earlier.pop(visit, None)) is None:
                    yield Divergence(turn, step.number, step.block, "this step was not taken then"), True
                elif then != now:
                    request, result = _request_change(then, now, step, recording), _result_change(then, now)
                    yield Divergence(turn, step.number, step.block, "\n".join(request + result)), bool(result)
            for block, _ in earlier if record.step_count <= _MAX_STEPS else ():
                yield Divergence(turn, None, block, "this step was taken then, and is not now"), True


def _is_sound(entry: Values) -> bool:
    try:
        return bool(_Pass.model_validate(entry))
    except ValidationError:
        return False


def _traced(record: RunRecord, keys: RequestKeys) -> list[Values]:
    traced = []
    for step in record.steps[:_MAX_STEPS]:
        outcome = step.outcome
        parts = {
            "block": step.block,
            "asked": [keys.next(call.start.kind, call.start.request) for call in step.calls],
            "fired": list(outcome.fired),
            # An error's text may name an endpoint or a path.
            "outputs": {pin: _short(value) for pin, value in outcome.outputs.items() if outcome.error is None},
            "said": outcome.said and _short(outcome.said),
            "failed": outcome.error is not None,
        }
        traced.append({key: value for key, value in parts.items() if value})
    return traced


def _short(value: Any) -> Any:
    text = as_text(value)
    return value if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}… ({digest(value)[:8]})"


def _by_visit(steps: list[Values]) -> dict[tuple[str, int], Values]:
    """Return the steps by block and visit number, so that branches which finish in another order still match."""
    visits, found = Counter[str](), {}
    for step in steps:
        visits[step["block"]] += 1
        found[step["block"], visits[step["block"]]] = step
    return found


def _request_change(then: Values, now: Values, step: StepRecord, recording: Recording) -> list[str]:
    for before, after, call in zip(then.get("asked", ()), now.get("asked", ()), step.calls, strict=False):
        if before != after:
            entry = recording.lines.get(before)
            changes = listed_differences(readable(entry["request"]), readable(call.start.request)) if entry else []
            return changes or ["its request to the model has changed"]
    return []


def _result_change(then: Values, now: Values) -> list[str]:
    if now.get("failed") != then.get("failed"):
        return ["it did not fail then" if now.get("failed") else "it failed then, and does not now"]
    changes = []
    if then.get("fired") != now.get("fired"):
        old, new = (", ".join(side.get("fired", ())) or "nothing" for side in (then, now))
        changes.append(f"it fired {old} and now fires {new}")
    old, new = (side.get("outputs", {}) | {"what it says": side.get("said", "")} for side in (then, now))
    changes += listed_differences(old, new)
    old, new = (len(side.get("asked", ())) for side in (then, now))
    return changes + ([f"its number of calls was {old} and is now {new}"] if old != new else [])
