"""Knows where each row of a table stands, and what to do with it, from the runs that have been made for it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import NamedTuple

from ...common.errors import UserError
from ...flows.blocks.request import Request, new_id
from ...flows.document.behaviour import behaviour_digest
from ...flows.document.flow import Flow
from ...flows.engine.earlier_actions import EarlierAction, actions_of, done_by
from ...flows.engine.record import RunRecord, RunSummary
from ...flows.journal.row_tries import FlowKeys, RowTry
from ...flows.journal.store import NoSuchRunError
from ...flows.values.json_values import as_text, digest
from ...runtime.workspace import Workspace
from ..running.machines import RowRun
from ..running.rows import RowOptions
from .matching import Match, match_rows
from .source import FolderSource, RowSource, Times

_UNRECORDED = EarlierAction("an earlier run of this row, which was deleted, or was lost on a cluster")
_TRIES_REUSED, _SUMMARIES_AT_ONCE = 20, 500
_MOMENT = ("date", "weekday", "time")
Tries = list[tuple[RowTry, RunRecord | None]]


class RowState(NamedTuple):
    """Describes the run that a row shows."""

    run: RunSummary
    # These give the flow's version that made the run, and whether anything else that decides its result has changed.
    version: str
    is_outdated: bool


class RowHistory:
    def __init__(
        self, workspace: Workspace, flow: Flow, source: RowSource, options: RowOptions, models: dict[str, str]
    ) -> None:
        """`models` says what each alias stands for, and "" is the default."""
        self._journal, self._tries, self._flow = workspace.journal, workspace.journal.row_tries, flow
        self._is_on_cluster, self._source = options.cluster is not None, source
        self._models = {alias: digest(model)[:8] for alias, model in models.items()}
        self._models_text = json.dumps(self._models)
        self.version = digest([behaviour_digest(flow), options.files, workspace.user(options.user)])
        self._keys = FlowKeys(digest(flow.run_name), digest(workspace.source_of(flow) or new_id()), self.version)
        self._dataset = digest(source.dataset.name)
        self.matches = [source.match(index) for index in range(len(source.dataset.rows))]
        earlier = list(self._tries.of_flow(self._keys))
        if self.matches:
            self._match(earlier)
        self._known = defaultdict[str, list[RowTry]](list)
        for each in earlier:
            self._known[each.row].append(each)

    def _match(self, earlier: list[RowTry]) -> None:
        left_midway = self._tries.left_midway(self._keys, self._dataset)
        is_known_by_content = isinstance(self._source, FolderSource | Times)
        if is_known_by_content:  # Only a file of the same name can be the corrected form of another.
            cells = {cell for match in self.matches for cell in match.cells.items()}
            left_midway = [each for each in left_midway if not cells.isdisjoint(json.loads(each.cells).items())]
        match_rows(self.matches, earlier, left_midway, self._keys.name, alike_is_same=is_known_by_content)

    def forget(self, indexes: list[int]) -> None:
        self._tries.forget(self.matches[index].row for index in indexes)
        for index in indexes:
            self.matches[index].how = "new"

    def standings(self) -> Iterator[RowState | None]:
        """Yield each row's last result, or None if it has none, as things were when this history was made."""
        known, self._known = self._known, defaultdict(list)
        for start in range(0, len(self.matches), _SUMMARIES_AT_ONCE):
            matches = self.matches[start : start + _SUMMARIES_AT_ONCE]
            tries = [(known[match.earlier] if match.how == "alike" else []) + known[match.row] for match in matches]
            runs = self._journal.summaries(each.run for row in tries for each in row)
            for index, row in enumerate(tries, start):
                yield self._standing(index, [(each, runs[each.run]) for each in row if each.run in runs])

    def _standing(self, index: int, tries: list[tuple[RowTry, RunSummary]]) -> RowState | None:
        match = self.matches[index]
        if borrowed := [(each, run) for each, run in tries if each.row != match.row]:
            has_acted = _actions([(each, self._record(each.run)) for each, _ in borrowed])
            tries = [each for each in tries if each[0].row == match.row or (each[1].status == "done" and not has_acted)]
        for each, run in reversed(tries):
            if run.status == "done" and each.version == self.version and not self._is_outdated(index, each):
                return RowState(run, each.version, False)
        return RowState(tries[-1][1], tries[-1][0].version, self._is_outdated(index, tries[-1][0])) if tries else None

    def next_for(self, index: int, request: Request) -> RunRecord | RowRun:
        """Return the run that stands for the row, or else the one to make or to resume."""
        match = self.matches[index]
        tries = self._loaded(match.row)
        alike = self._loaded(match.earlier) if match.how == "alike" else []
        # The flow cannot tell two such rows apart, but one that has acted may have been another order or month.
        doubts = [replace(action, is_certain=False) for action in _actions(alike)]
        usable = tries if doubts else [*alike, *tries]
        current = [(each, record) for each, record in usable if record and self._is_current(index, each)]
        if done := next((record for _, record in reversed(current) if record.status == "done"), None):
            return done
        last, record = tries[-1] if tries else (None, None)
        if record and record.status == "running":
            raise UserError(f"Run {record.id[:8]} of this row is still running in another window or process.")
        if record and last and current and current[-1][0] is last and not last.may_have_acted:
            if record.status == "waiting":
                return record
            row = self.resuming(index, record)
        else:
            row = self._new_try(index, request, tries, doubts, self._reusable(match, usable))
        if self._is_on_cluster:
            self._tries.expect_no_record(row.id)
        return row

    def resuming(self, index: int, record: RunRecord) -> RowRun:
        tries = self._reusable(self.matches[index], self._loaded(self.matches[index].row))
        earlier = [each for each in tries if each.id != record.id]
        return RowRun(record.id, self._flow, record.start.request, record, tries=earlier)

    def note_end(self, record: RunRecord) -> None:
        if self._is_on_cluster:
            self._tries.note_recorded(record.id)

    def _new_try(
        self, index: int, request: Request, tries: Tries, doubts: list[EarlierAction], reused: list[RunRecord]
    ) -> RowRun:
        match = self.matches[index]
        actions = [replace(each, holds_others=False) if match.how == "mended" else each for each in _actions(tries)]
        request = replace(request, earlier_actions=[asdict(action) for action in (*actions, *doubts)])
        if reused:  # A prompt that tells the time would otherwise never be the same again.
            then = reused[0].start.request.environment
            request = replace(request, environment=request.environment | {k: then[k] for k in _MOMENT if k in then})
        row = RowRun(new_id(), self._flow, request, tries=reused)
        cells = json.dumps(match.cells)
        entry = RowTry(match.row, row.id, self.version, self._models_text, self._dataset, match.given, cells, False)
        self._tries.add(self._keys, entry)
        return row

    def _reusable(self, match: Match, tries: Tries) -> list[RunRecord]:
        return [record for each, record in reversed(tries) if record and each.given == match.given][:_TRIES_REUSED]

    def _loaded(self, row: str) -> Tries:
        return [(each, self._record(each.run)) for each in self._tries.of_row(row)]

    def _record(self, run: str) -> RunRecord | None:
        with suppress(NoSuchRunError):
            return self._journal.load(run)
        return None

    def _is_current(self, index: int, earlier: RowTry) -> bool:
        return earlier.version == self.version and not self._is_outdated(index, earlier)

    def _is_outdated(self, index: int, earlier: RowTry) -> bool:
        match = self.matches[index]
        if earlier.given != match.given:
            return True
        may_be_renamed = isinstance(self._source, FolderSource) and earlier.cells != json.dumps(match.cells)
        if (earlier.models == self._models_text and not may_be_renamed) or not (record := self._record(earlier.run)):
            return False
        # Only the models that the run has asked count.
        then, now = json.loads(earlier.models), self._models
        aliases = {call.start.request.get("model", "") for step in record.steps_with_effects() for call in step.calls}
        if any(then.get(alias, then[""]) != now.get(alias, now[""]) for alias in aliases):
            return True
        return may_be_renamed and _gives_name_of_file(record) and not actions_of(record)


def _gives_name_of_file(record: RunRecord) -> bool:
    told = as_text([record.end.output, record.end.results, str(record.end.error)]) if record.end else ""
    return any(file["name"] in told for file in record.start.request.files)


def _actions(tries: Tries) -> list[EarlierAction]:
    actions = done_by(record for _, record in tries if record)
    if _UNRECORDED not in actions and any(each.may_have_acted for each, _ in tries):
        actions.append(_UNRECORDED)
    return actions
