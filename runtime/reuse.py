"""Reuses earlier replies and answers, for a fork or an evaluation whose request is unchanged."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from ..common.errors import UserError
from ..flows.blocks.step import ANSWER
from ..flows.engine.earlier_actions import done_by
from ..flows.engine.events import MODEL_CALL
from ..flows.engine.record import EffectRecord, RunRecord, StepRecord
from ..flows.engine.recorded import FilledSlot, Result, Slot, question_key
from ..flows.engine.run import Engine
from ..flows.values.json_values import Values, digest
from .workspace import Workspace

_MAX_ANCESTORS = 20


class EarlierReplies(ABC):
    """Gives one run the earlier replies. A request that it makes again gets the next one, which may differ."""

    def __init__(self, workspace: Workspace, models: Mapping[str, str]) -> None:
        self._workspace, self._models = workspace, models
        self.made: Counter[str] = Counter()
        # The reused replies had taken this long.
        self.seconds = 0.0

    @abstractmethod
    def earlier(self, request_digest: str) -> Iterable[Sequence[EffectRecord | None]]:
        """Give each earlier run's calls with this request, newest run first. None stands for a reply that failed."""

    async def slot(self, block: str, kind: str, request: Values) -> Slot:
        if kind != MODEL_CALL:
            return FilledSlot(None)
        number = self.made[key := digest(request)]
        self.made[key] += 1
        for calls in self.earlier(key):
            call = calls[number] if number < len(calls) else None
            if call and call.end and await self._is_of_the_model(call.result, request.get("model", "")):
                self.seconds += call.end.time - call.start.time
                tokens = (call.end.tokens_in, call.end.tokens_out)
                return FilledSlot(Result(call.result | {"notices": []}, None, tokens, call.end.cost))
        return FilledSlot(None)

    async def _is_of_the_model(self, reply: Values, alias: str) -> bool:
        """Return whether a reply came from the alias's model. One with no source is matched by the name alone."""
        pool = self._workspace.models
        with suppress(UserError):  # Asking the model then fails too, and says why.
            is_from_there = reply.get("source", "") in ("", pool.choice(alias, self._models).source)
            named = reply.get("requested") or reply.get("model")
            return is_from_there and named == await pool.model_id(alias, self._models)
        return False


class RepliesOfRows(EarlierReplies):
    """Gives the replies of the lab's rows in the journal, up to the run numbered `up_to`."""

    def __init__(self, workspace: Workspace, models: Mapping[str, str], up_to: int) -> None:
        super().__init__(workspace, models)
        self._up_to = up_to

    def earlier(self, request_digest: str) -> Iterable[Sequence[EffectRecord | None]]:
        runs = self._workspace.journal.calls_of_rows(request_digest, self._up_to)
        return [[call if _is_usable(call, status) else None for call, status in calls] for calls in runs]


class _RepliesOfAncestors(EarlierReplies):
    def __init__(self, workspace: Workspace, models: Mapping[str, str], ancestors: Iterable[RunRecord]) -> None:
        super().__init__(workspace, models)
        self._runs: list[dict[str, list[EffectRecord | None]]] = []
        for record in ancestors:
            self._runs.append(calls := defaultdict(list))
            for step in record.steps_with_effects():
                for call in step.calls:
                    calls[call.start.digest].append(call if _is_usable(call, step.status) else None)

    def earlier(self, request_digest: str) -> Iterable[Sequence[EffectRecord | None]]:
        return [calls.get(request_digest, ()) for calls in self._runs]


def reuse_in_fork(workspace: Workspace, engine: Engine, parent: RunRecord, past: RunRecord, kept: int) -> None:
    """Let a fork reuse the replies and answers of `parent`. It has had the first `kept` steps of `past`."""
    if origin := engine.started.forked_from:
        engine.afresh = {origin[1]}
    if engine.request.afresh:
        return
    reuse_from(workspace, engine, list(_ancestors(workspace, parent)), past.steps[:kept], past)


def reuse_from(
    workspace: Workspace,
    engine: Engine,
    earlier: Sequence[RunRecord],
    steps: Sequence[StepRecord] = (),
    past: RunRecord | None = None,
) -> None:
    """Give the run the replies and answers of earlier ones, newest first. It has had `steps` already, of `past`."""
    engine.recorded = replies = _RepliesOfAncestors(workspace, engine.request.models, earlier)
    replies.made.update(call.start.digest for step in steps for call in step.calls if call.end and not call.end.error)
    had = _answers(past, steps) if past else {}
    for record in reversed(earlier):
        answers = _answers(record, record.steps)
        engine.earlier_answers |= {key: each[len(had.get(key, ())) :] for key, each in answers.items()}


def actions_before_fork(record: RunRecord, step: StepRecord) -> list[Values]:
    """Return the earlier actions that a fork does not repeat, which are all but those of the fork's own step.

    A reused yes was given for the action that followed it. So if answers are reused, a different action waits for a new
    yes.
    """
    actions = done_by([record])
    for own in (effect.start.digest for effect in step.effects.values()):
        if (found := next((each for each in actions if each.digest == own), None)) is not None:
            actions.remove(found)
    reuses_answers = bool(_answers(record, record.steps[step.number :]))
    return [asdict(replace(action, holds_others=reuses_answers)) for action in actions]


def _ancestors(workspace: Workspace, record: RunRecord) -> Iterator[RunRecord]:
    """Yield the run, and those that it was forked from, as far as they are still in the journal."""
    with suppress(UserError):
        for _ in range(_MAX_ANCESTORS):
            yield record
            if not record.start.forked_from:
                break
            record = workspace.journal.load(record.start.forked_from[0], lazily=True)


def _is_usable(call: EffectRecord, status: str) -> bool:
    """Return whether a call's reply can be reused. The reply that failed a step would only fail it again."""
    return status != "failed" and call.end is not None and call.end.error is None


def _answers(record: RunRecord, steps: Iterable[StepRecord]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = defaultdict(list)
    for start in (step.start for step in steps):
        if start.via is None and start.cause and ANSWER in start.inputs:
            wakeup = (record.step(start.cause).outcome.wakeups or {}).get(start.event) or {}
            found[question_key(start.block, wakeup.get("question"))].append(start.inputs[ANSWER])
    return found
