"""Decides what a batch does with each row, from the runs that earlier batches have made for it."""

import json
from contextlib import suppress
from dataclasses import asdict, replace

from ..common.errors import UserError
from ..flows.document.behaviour import behaviour_digest
from ..flows.document.flow import Flow
from ..flows.document.request import Request, new_id
from ..flows.document.values import Values, digest
from ..flows.engine.earlier_actions import EarlierAction, done_by
from ..flows.engine.record import RunRecord
from ..flows.journal.row_tries import FlowKeys, RowTry
from ..flows.journal.store import NoSuchRunError
from ..runtime.workspace import Workspace
from .dataset.table import Dataset
from .feed import Feed
from .machines import RowRun
from .row_matching import Match, cells_of, match_rows
from .rows import RowOptions

_UNRECORDED = EarlierAction("an earlier run of this row, which was deleted, or was lost on a cluster")
Tries = list[tuple[RowTry, RunRecord | None]]


class RowHistory:
    def __init__(
        self,
        workspace: Workspace,
        flow: Flow,
        dataset: Dataset,
        feed: Feed,
        options: RowOptions,
        models: dict[str, str],
    ) -> None:
        """`models` says what each alias stands for, and "" is the default."""
        self._journal, self._tries, self._flow = workspace.journal, workspace.journal.row_tries, flow
        self._is_on_cluster = options.cluster is not None
        self._models = {alias: digest(model)[:8] for alias, model in models.items()}
        version = digest([behaviour_digest(flow), options.files, workspace.user(options.user)])
        file = str(self._journal.sources.get(flow.run_name) or new_id())
        self._keys = FlowKeys(digest(flow.run_name), digest(file), version)
        self._dataset = digest(dataset.name)
        self._matches = [Match(cells_of(row, dataset.columns), _given(feed, row)) for row in dataset.rows]
        left_midway = self._tries.left_midway(self._keys, self._dataset)
        match_rows(self._matches, self._tries.of_flow(self._keys), left_midway, self._keys.name)
        if options.restart:
            self._tries.forget(match.row for match in self._matches)
            for match in self._matches:
                match.how = "new"

    def next_for(self, index: int, request: Request) -> RunRecord | RowRun:
        """Return the run that stands for the row, or else the one to make or to resume."""
        match = self._matches[index]
        tries = self._loaded(match.row)
        alike = self._loaded(match.earlier) if match.how == "alike" else []
        # The flow cannot tell two such rows apart, but one that has acted may have been another order or month.
        doubts = [replace(action, is_certain=False) for action in _actions(alike)]
        usable = tries if doubts else [*alike, *tries]
        current = [(each, record) for each, record in usable if record and self._is_current(match, each, record)]
        if done := next((record for _, record in reversed(current) if record.status == "done"), None):
            return done
        last, record = tries[-1] if tries else (None, None)
        if record and record.status == "running":
            raise UserError(f"Run {record.id[:8]} of this row is still running in another window or process.")
        if record and last and current and current[-1][0] is last and not last.may_have_acted:
            if record.status == "waiting":
                return record
            row = RowRun(record.id, self._flow, record.start.request, record)
        else:
            actions = [replace(each, holds_others=False) if match.how == "mended" else each for each in _actions(tries)]
            earlier = [asdict(action) for action in (*actions, *doubts)]
            row = RowRun(new_id(), self._flow, replace(request, earlier_actions=earlier))
            cells, models = json.dumps(match.cells), json.dumps(self._models)
            entry = RowTry(match.row, row.id, self._keys.version, models, self._dataset, match.given, cells, False)
            self._tries.add(self._keys, entry)
        if self._is_on_cluster:
            self._tries.expect_no_record(row.id)
        return row

    def note_end(self, record: RunRecord) -> None:
        if self._is_on_cluster:
            self._tries.note_recorded(record.id)

    def _loaded(self, row: str) -> Tries:
        return [(each, self._record(each.run)) for each in self._tries.of_row(row)]

    def _record(self, run: str) -> RunRecord | None:
        with suppress(NoSuchRunError):
            return self._journal.load(run)
        return None

    def _is_current(self, match: Match, earlier: RowTry, record: RunRecord) -> bool:
        """Only the models that the run has asked count."""
        then, now = json.loads(earlier.models), self._models
        aliases = {call.start.request.get("model", "") for step in record.steps_with_effects() for call in step.calls}
        has_same_models = all(then.get(alias, then[""]) == now.get(alias, now[""]) for alias in aliases)
        return has_same_models and (earlier.version, earlier.given) == (self._keys.version, match.given)


def _actions(tries: Tries) -> list[EarlierAction]:
    actions = done_by(record for _, record in tries if record)
    if _UNRECORDED not in actions and any(each.may_have_acted for each, _ in tries):
        actions.append(_UNRECORDED)
    return actions


def _given(feed: Feed, row: Values) -> str:
    try:
        return digest([feed.message_of(row), feed.inputs_of(row)])
    except UserError:  # such a row is not run
        return ""
