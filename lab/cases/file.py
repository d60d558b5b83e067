"""Reads a file of cases, and checks it against the flow before anything is run."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.folders import NamedFile
from ...common.text import Encodings, checked_encoding, encoding_for, one_line
from ...common.yaml_places import Placed, placed_items
from ...flows.blocks.protocols import ANY_NAME
from ...flows.blocks.request import MAX_MESSAGE_LENGTH
from ...flows.document.flow import Flow, free_name
from ...flows.engine.network import input_fields, typed_inputs
from ...flows.engine.stubs import stub_outcome
from ...flows.values.json_values import Values
from ...runtime.conversation import MAX_TURNS
from ...runtime.workspace import Workspace
from ...services.memory.store import checked_text
from ..dataset.table import is_blank
from ..running.input_columns import InputColumns, read_for
from ..scoring.case import Case, CaseTurn, Setting
from ..scoring.metrics import Metric
from .expect_reader import ExpectReader
from .names import Names
from .sidecar_files import SidecarFiles

MAX_CASES = 50_000
# A case that sets no time of its own is always played at this one, so its prompts are the same every day.
USUAL_NOW = datetime(2026, 1, 15, 10, 0, tzinfo=UTC)
_SETTING_KEYS = ("answers", "stubs", "facts", "history", "variables", "user", "now")
_TURN_KEYS = ("message", "inputs", "files", "encoding", "expect")
_CASE_KEYS = ("name", *_TURN_KEYS, "turns", *_SETTING_KEYS)
_ROWS_KEYS = (
    "rows",
    "name",
    "metrics",
    "message_column",
    "expected_column",
    "files",
    "encoding",
    "expect",
    *_SETTING_KEYS,
)


class CaseFile:
    def __init__(self, workspace: Workspace, flow: Flow, path: Path, within: Path | None = None) -> None:
        """The files that the cases name must lie in the cases' folder, and also `within` that folder if it is given."""
        self._within = within
        self._workspace, self._flow, self.path = workspace, flow, path
        self._names = Names(flow, workspace.registry)
        self._expect = ExpectReader(self._names, workspace.registry, lambda name: str(self._located(name)))
        self._attached: dict[Path, Values] = {}
        self._defaults = Setting(now=USUAL_NOW)
        # This lists every file that the cases are read from.
        self.sources = [path]
        self.notices: list[str] = []

    def cases(self) -> list[Case]:
        found: dict[str, Case] = {}
        for number, item in enumerate(self._items()):
            keys = {key.lower() for key in item.fields()} if item.is_mapping else set()
            if "defaults" in keys and number:
                raise item.fault("Put the defaults first in the file, and only once.")
            if "defaults" in keys:
                self._take_defaults(item)
                continue
            for case in self._of_rows(item, found) if "rows" in keys else [self._case(item)]:
                if case.name in found:
                    raise item.fault(f"The case on line {found[case.name].line} is named '{case.name}' too.")
                if len(found) == MAX_CASES:
                    raise item.fault(f"A flow has at most {MAX_CASES:,} cases.")
                found[case.name] = case
        self.notices += [f"{self.path}: {doubt}" for doubt in self._names.doubts]
        return list(found.values())

    def defaults(self) -> Setting:
        first = next(self._items(), None)
        if first and first.is_mapping and "defaults" in map(str.lower, first.fields()):
            self._take_defaults(first)
        return self._defaults

    def _items(self) -> Iterator[Placed]:
        return placed_items(self.path, "a case", "name")

    def _take_defaults(self, item: Placed) -> None:
        self._defaults = self._setting(item.fields(["defaults"])["defaults"].fields(_SETTING_KEYS))

    def _case(self, item: Placed) -> Case:
        fields = item.fields(_CASE_KEYS)
        if "name" not in fields or not (name := " ".join(fields["name"].text().split())):
            raise item.fault("This case has no name.")
        if "turns" not in fields:
            return Case(name, [self._turn(fields, item)], self._setting(fields), item.line)
        if "message" in fields or not 0 < len(parts := fields["turns"].items()) <= MAX_TURNS:
            raise fields["turns"].fault(f"A case has either a message, or from 1 to {MAX_TURNS} turns.")
        turns = []
        for number, part in enumerate(parts, 1):
            own = part.fields(_TURN_KEYS) if part.is_mapping else {"message": part}
            # The case's own inputs go with every turn, and its files go with the first.
            shared = {key: fields[key] for key in ("inputs", "files")[: 1 + (number == 1)] if key in fields}
            turns.append(self._turn(shared | own, part))
        turns[-1] = replace(turns[-1], expect=[*turns[-1].expect, *self._expected(fields)])
        return Case(name, turns, self._setting(fields), item.line)

    def _turn(self, fields: dict[str, Placed], place: Placed) -> CaseTurn:
        if not fields.keys() & {"message", "inputs", "files"}:
            raise place.fault("It has no message.")
        message = fields["message"].text() if "message" in fields else ""
        if len(message) > MAX_MESSAGE_LENGTH:
            raise place.fault(f"A message has at most {MAX_MESSAGE_LENGTH:,} characters.")
        inputs = {name: self._input(name, part) for name, part in _entries(fields, "inputs")}
        inputs = {name: value for name, value in inputs.items() if value is not None}
        with fields.get("inputs", place).blamed():
            self._workspace.network(self._flow).first_events(message, inputs, None)
        return CaseTurn(message, inputs, self._files(fields), self._expected(fields))

    def _input(self, name: str, part: Placed) -> Any:
        if part.is_empty or part.is_list or part.is_mapping:
            return part.json()
        with part.blamed():
            return typed_inputs(self._flow, self._workspace.registry, {name: part.text()}).get(name)

    def _expected(self, fields: dict[str, Placed]) -> list[Any]:
        return list(self._expect.read(fields["expect"])) if "expect" in fields else []

    def _files(self, fields: dict[str, Placed]) -> list[Values]:
        files, encodings = [], _encodings(fields)
        for item in _items(fields, "files"):
            with item.blamed():
                if (path := self._located(item.text())) not in self._attached:
                    # A case made from a run keeps a file's folders in its copy's name, with %2F for each slash.
                    named = NamedFile(path.name.replace("%2F", "/"), path) if path.is_file() else path
                    self._attached[path] = self._workspace.journal.files.attach([named])[0]
            encoding = encoding_for(path.name, encodings)
            files.append(self._attached[path] | ({"encoding": encoding} if encoding else {}))
        return files

    def _located(self, name: str) -> Path:
        """Return the path of a file that a case names, and refuse one outside the cases' folder.

        Cases come with other people's projects, and must not hand a model the rest of the disk.
        """
        path = self.path.parent / name.replace("\\", "/")
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path.parent)):
            raise UserError(f"{name} lies outside the folder of the cases. Copy it there.")
        if self._within and not Path(os.path.realpath(path)).is_relative_to(self._within):
            raise UserError(f"{name} is not in the folder {self._within.name}, which holds the files that may be used.")
        if not os.path.isfile(path):
            raise UserError(f"There is no file {path}.")
        if path not in self.sources:
            self.sources.append(path)
        return path

    def _setting(self, fields: dict[str, Placed]) -> Setting:
        usual = self._defaults
        if not fields.keys() & set(_SETTING_KEYS):
            return usual
        return Setting(
            user=fields["user"].text() if "user" in fields else usual.user,
            now=_moment(fields["now"]) if "now" in fields else usual.now,
            facts=[*usual.facts, *map(_fact, _items(fields, "facts"))],
            history=[*usual.history, *map(_earlier_turn, _items(fields, "history"))],
            variables=usual.variables | {name: part.json() for name, part in _entries(fields, "variables")},
            stubs=_given(usual.stubs | {name: self._stubs(name, part) for name, part in _entries(fields, "stubs")}),
            answers=_given(usual.answers | (self._answers(fields["answers"]) if "answers" in fields else {})),
        )

    def _stubs(self, path: str, part: Placed) -> list[Any]:
        with part.blamed():
            block = self._names.block(path)
        stubs = []
        for item in part.items():
            stubs.append({k: v.typed() for k, v in item.fields().items()} if item.is_mapping else item.typed())
            with item.blamed(f"The stub for '{path}' does not fit. "):
                if block:
                    stub_outcome(block, stubs[-1], {})
        return stubs

    def _answers(self, part: Placed) -> dict[str, list[Any]]:
        """Return the answers by block. Those that name no block go to whichever block asks."""
        by_block = part.fields() if part.is_mapping else {ANY_NAME: part}
        for path, answers in by_block.items():
            with answers.blamed():
                if path != ANY_NAME:
                    self._names.block(path)
        return {path: [item.text() for item in answers.items()] for path, answers in by_block.items()}

    def _of_rows(self, item: Placed, taken: dict[str, Case]) -> Iterator[Case]:
        fields, registry = item.fields(_ROWS_KEYS), self._workspace.registry
        message, expected, name = (
            fields[k].text() if k in fields else None for k in ("message_column", "expected_column", "name")
        )
        written, encodings = _items(fields, "metrics"), _encodings(fields)
        with fields["rows"].blamed():
            hints = [part.text().partition(":")[0].rpartition("=")[0] for part in written]
            path = self._located(fields["rows"].text())
            table = read_for(path, self._flow, registry, message, expected, *hints, encodings=encodings)
        self.notices += table.notices
        metrics = []
        for part in written or ([item] if "expect" not in fields else []):
            with part.blamed():
                text = part.text() if written else "exact"
                metrics.append(Metric.parse(text, table, registry, expected, lambda file: str(self._located(file))))
                metrics[-1].fit_to(table, self._flow, registry)
        is_input = any(entry.name.lower() == "name" for entry in input_fields(self._flow, registry))
        titles = None if is_input else table.column("name")
        with item.blamed():
            feed = InputColumns.of(table, self._flow, registry, message, [titles or "", *(m.column for m in metrics)])
        setting, files, for_all = self._setting(fields), self._files(fields), self._expected(fields)
        for number, row in enumerate(table.rows, 1):
            expect = [*filter(None, (metric.expectation(row, item.line) for metric in metrics)), *for_all]
            with item.blamed(f"{table.name}, row {number}: "):
                turn = feed.turn_of(row, files, expect)
                self._workspace.network(self._flow).first_events(turn.message, turn.inputs, None)
            # The case is not named by its row's number, which changes when a row is put above it.
            title = turn.message or " ".join(map(str, turn.inputs.values()))
            title = title if not titles or is_blank(row.get(titles)) else str(row[titles])
            yield Case(
                free_name(one_line(f"{name}: {title}" if name else title), taken), [turn], setting, item.line, row
            )


def shared_setting(workspace: Workspace, flow: Flow, files: SidecarFiles | None) -> Setting:
    """Return the default setting of the flow's cases, whose stubs and answers the prompt lab uses too."""
    return CaseFile(workspace, flow, files.cases).defaults() if files and files.cases.is_file() else Setting()


def _items(fields: dict[str, Placed], key: str) -> list[Placed]:
    return fields[key].items() if key in fields else []


def _entries(fields: dict[str, Placed], key: str) -> list[tuple[str, Placed]]:
    return list(fields[key].fields().items()) if key in fields else []


def _given(lists: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Return the lists that are not empty, so that an empty value takes a default away."""
    return {path: values for path, values in lists.items() if values}


def _moment(part: Placed) -> datetime:
    try:
        moment = datetime.fromisoformat(part.text().strip())
    except ValueError:
        moment = None
    if moment is None or not 1900 < moment.year < 3000:
        raise part.fault(
            f"Write {part.name} as 2026-03-31 or as 2026-03-31 14:30, and not '{one_line(part.text(), 40)}'."
        )
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _fact(item: Placed) -> tuple[str, str, datetime | None]:
    fields = item.fields(("text", "kind", "told_at")) if item.is_mapping else {"text": item}
    with item.blamed():
        text = checked_text(fields["text"].text() if "text" in fields else "")
    kind = fields["kind"].text() if "kind" in fields else "memo"
    return text, kind, _moment(fields["told_at"]) if "told_at" in fields else None


def _earlier_turn(item: Placed) -> dict[str, str]:
    return {"user": "", "assistant": ""} | {
        key: part.text() for key, part in item.fields(("user", "assistant")).items()
    }


def _encodings(fields: dict[str, Placed]) -> Encodings:
    """Return the encodings by file name. One that is given for all files has the key ""."""
    if (given := fields.get("encoding")) is None:
        return {}
    named = given.fields() if given.is_mapping else {"": given}
    with given.blamed():
        return {name: checked_encoding(part.text()) for name, part in named.items()}
