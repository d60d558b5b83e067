"""Runs the optimiser's flow on a block. The whole search is one run in the journal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...common.errors import UserError
from ...flows.blocks.protocols import ANY_NAME
from ...flows.checking.check import require_runnable
from ...flows.document.file import format_flow
from ...flows.document.flow import Flow
from ...flows.engine.events import RunEvent, StepEnded
from ...flows.engine.record import RunRecord
from ...flows.engine.run import Engine
from ...flows.values.json_values import Values
from ...nodes.lab.rounds import Rounds
from ...nodes.lab.try_prompt import TRIED_BLOCK, TryPrompt
from ...nodes.lab.values import TrialQuestion
from ...runtime import time_travel
from ...runtime.flow_files import shipped
from ...runtime.workspace import Workspace
from ...services.models.choice import describe_model
from ...services.models.embeddings import embedding_model
from ..dataset.table import Dataset
from ..evaluating.applying import block_at, model_blocks, paths_in, subject_at, with_settings
from ..running.rows import RowOptions, RowRunner
from .questions import Questions
from .search_report import SearchReport


@dataclass(frozen=True)
class Goal:
    flow: Flow
    path: str
    setting: str | None = None
    requirements: str = ""
    # With None, the block's recorded inputs are the questions.
    questions: Dataset | Sequence[TrialQuestion] | None = None
    unseen: Dataset | None = None
    expected_column: str | None = None


@dataclass(frozen=True)
class Plan:
    # These are settings of the optimiser's Rounds block. Those that are None stay as they are.
    rounds: Values = field(default_factory=dict)
    rewriter: str = ""
    answerer: str = ""
    judge: str = ""
    optimiser: Flow | None = None


class Optimisation:
    def __init__(self, workspace: Workspace, goal: Goal, plan: Plan, options: RowOptions) -> None:
        self._workspace, self._goal, self._options = workspace, goal, options
        subject = subject_at(workspace, goal.flow, goal.path, goal.setting)
        if plan.answerer:
            chosen = workspace.registry.types[subject.type].Settings.with_model(plan.answerer)
            subject = subject.but(settings=subject.settings | chosen)
        self._subject, self._flow = subject, _optimiser(workspace, plan)
        self._models = {name: name for name in (plan.rewriter, plan.answerer, plan.judge) if name}
        self._questions = Questions(workspace, goal.flow, goal.path)
        self._given = self._questions.recorded() if goal.questions is None else goal.questions
        work = [
            *("optimise", format_flow(self._flow), subject.to_json(), goal.requirements, goal.expected_column),
            [_content(self._given), _content(goal.unseen or ()), options.message_column],
            isinstance(self._given, Dataset) and [format_flow(goal.flow.changed(layout={})), goal.path],
            [describe_model(workspace.models.choice(name, self._models).settings) for name in self._models],
        ]
        self._rows = RowRunner(workspace, work, options)
        self._job = self._rows.job
        self._engine: Engine | None = None
        self.resumed, self.notices = self._job.resumed, self._questions.notices
        self.rounds: list[Values] = []
        self.total = block_at(self._flow, workspace.registry, _leader(self._flow)).settings.rounds

    @property
    def done(self) -> int:
        return min(len(self.rounds), self.total)

    def stop(self) -> None:
        self._rows.stop()
        if self._engine:
            self._engine.stop()

    async def run(self, on_event: Callable[[RunEvent], object] = lambda _: None) -> SearchReport:
        """Run the search, or resume the same search if it was left unfinished."""
        with self._job:
            run = self._job.run_id()
            record = self._job.recorded(run)
            if record is None or record.status != "done":
                record = await self._performed(run, record and self._rows.reopened(record), on_event)
                if allowed := await self._rows.unsealed(record):
                    record = await self._performed(run, allowed, on_event)
            if record.status == "done":
                self._job.finish()
        return SearchReport.of(record)

    async def _performed(
        self, run: str, earlier: RunRecord | None, on_event: Callable[[RunEvent], object]
    ) -> RunRecord:
        self.rounds.clear()  # A resumed run reports its rounds again.
        engine = self._engine = await (time_travel.resume(self._workspace, earlier) if earlier else self._begun(run))
        engine.listeners += [self._note_round, on_event]
        if self._rows.stopped:
            engine.stop()
        record = await engine.run_recorded()
        self._workspace.isolated.release(engine.request, delete=record.status == "done")
        return record

    async def _begun(self, run: str) -> Engine:
        goal = self._goal
        questions, unseen = await self._read(self._given), await self._read(goal.unseen or ())
        if self._rows.stopped:
            raise UserError("Stopped before the first round. Start it again to go on.")
        inputs = {"questions": questions, "unseen": unseen, "requirements": goal.requirements}
        request = self._rows.request(self._subject.prompt, inputs | {"block": self._subject.to_json()}, self._models)
        request = replace(request, stubs=self._when_tried(request.stubs), answers=self._when_tried(request.answers))
        engine = self._workspace.prepare(self._flow, self._rows.sealed(request))
        engine.started = replace(engine.started, run=run)
        self._workspace.journal.delete(self._questions.scratch_runs)
        return engine

    def _when_tried(self, by_place: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Return the stubs or answers for the block's own tools, by the paths that those have inside the optimiser."""
        inside = f"{self._goal.path}/"
        tries = [path for path, kind in paths_in(self._flow).items() if kind == TryPrompt.__name__]
        return {place: values for place, values in by_place.items() if place == ANY_NAME} | {
            f"{path}/{TRIED_BLOCK}/{place.removeprefix(inside)}": values
            for path in tries
            for place, values in by_place.items()
            if place.startswith(inside)
        }

    async def _read(self, source: Dataset | Sequence[TrialQuestion]) -> list[Values]:
        if isinstance(source, Dataset):
            columns = (self._options.message_column, self._goal.expected_column)
            source = await self._questions.of_dataset(source, self._rows, *columns)
        return [question.to_json() for question in source]

    def _note_round(self, event: RunEvent) -> None:
        if isinstance(event, StepEnded) and (record := SearchReport.round_in(event.outcome)):
            self.rounds.append(record)


def _content(source: Dataset | Sequence[TrialQuestion]) -> list[Values]:
    return source.rows if isinstance(source, Dataset) else [question.to_json() for question in source]


def _optimiser(workspace: Workspace, plan: Plan) -> Flow:
    """Return the optimiser's flow, set up by the plan. Model blocks inside `judge` judge, and all others rewrite."""
    flow = plan.optimiser or shipped("optimize")
    rounds = {name: value for name, value in plan.rounds.items() if value is not None}
    if embedding_model(workspace.models.settings) is None:  # The candidate would ask the model after all.
        rounds["learn"] = False
    flow = with_settings(workspace, flow, _leader(flow), rounds)
    for path in model_blocks(flow, workspace.registry):
        if model := plan.judge if path.partition("/")[0] == "judge" else plan.rewriter:
            flow = with_settings(
                workspace, flow, path, block_at(flow, workspace.registry, path).Settings.with_model(model)
            )
    require_runnable(flow, workspace.registry)
    return flow


def _leader(flow: Flow) -> str:
    leaders = [path for path, kind in paths_in(flow).items() if kind == Rounds.__name__]
    if len(leaders) != 1:
        raise UserError(f"The flow '{flow.name}' needs one Rounds block to serve as the optimiser.")
    return leaders[0]
