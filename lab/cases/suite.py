"""Runs a flow's cases, on one model or several."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from ...common.errors import UserError, suggest
from ...common.text import counted
from ...flows.document.flow import Flow
from ...flows.engine.run import Engine
from ...runtime.workspace import Workspace
from ..running.concurrency import work_through
from ..running.machines import ThisMachine
from ..scoring.case import Case
from ..scoring.playing import Played, play
from .coverage import Coverage
from .file import CaseFile
from .last_result import LastResult
from .passing_traces import Passes
from .recording import Playback, Recording
from .report import CaseResult, ModelReport, Report
from .results import place_to_look, result_of
from .sealed_runs import CaseStage
from .sidecar_files import SidecarFiles

_OFFLINE_AT_ONCE = 8


@dataclass(frozen=True)
class SuiteOptions:
    offline: bool = False
    # Every reply is asked for again, and recorded in place of the old one.
    afresh: bool = False
    prune: bool = False
    # Above 1, each case is asked so many times, and the recording is neither read nor written.
    repeat: int = 1
    # Each runs in place of the default model. The default runs too if it has a recording.
    models: Sequence[str] = ()
    judge_model: str = ""
    # These are the names of the cases to run, or parts of those names.
    only: Sequence[str] = ()
    concurrency: int | None = None
    # This file, beside the flow's cases, is read in their place. Only the replies are then kept.
    trial: Path | None = None
    # This is called with each run's engine just before it starts.
    on_engine: Callable[[Engine], object] = id

    def __post_init__(self) -> None:
        if self.offline and (self.afresh or self.repeat > 1):
            raise UserError(f"{'--record' if self.afresh else '--repeat'} asks the model, so it cannot be --offline.")
        if self.repeat > 1 and (self.afresh or self.prune):
            raise UserError("--repeat leaves the recording alone, so it takes neither --record nor --prune.")
        if self.prune and self.only:
            raise UserError("--prune needs to see every case, so it takes no --case.")


class Suite:
    """Runs a flow's cases. Its constructor reads them, and refuses them if they do not fit the flow."""

    resumed = False

    def __init__(self, workspace: Workspace, flow: Flow, files: SidecarFiles, options: SuiteOptions) -> None:
        self._workspace, self._flow, self._files, self._options = workspace, flow, files, options
        workspace.network(flow)
        if not (options.trial or files.cases).exists():
            raise UserError(f"{files.flow} has no cases. Write {files.cases.name} beside it, or keep a run as one.")
        file = CaseFile(workspace, flow, options.trial or files.cases)
        self.cases, self._sources = _chosen(file.cases(), options.only, files), file.sources
        self.report = Report(
            files.flow.stem if files.shipped else str(files.flow), str(files.cases), warnings=file.notices
        )
        self.report.models = [ModelReport(model) for model in self._models()]
        self._machine = ThisMachine(workspace, options.on_engine)
        self._coverage = Coverage(flow, workspace.registry)
        self.total = len(self.cases) * len(self.report.models)
        self._open = ExitStack()
        self._passes: Passes | None = None
        self._recordings: dict[str, Recording] = {}
        self._is_cut_short = False
        # This is set once the suite has run. It is saved only after a plain run of all the cases.
        self.standing: LastResult | None = None

    @property
    def done(self) -> int:
        return sum(len(model.cases) for model in self.report.models)

    def stop(self) -> None:
        self.report.stopped = True
        self._machine.stop()

    async def run(self, on_case: Callable[[], object] = lambda: None) -> Report:
        """Run the cases on one model after the other, so that the models do not slow each other."""
        options, report = self._options, self.report
        pool = self._workspace.models
        began = LastResult.fingerprint(self._flow, self._sources, pool.settings, pool.override)
        with closing(self):
            for column in report.models:
                await self._fill(column, on_case)
            if options.prune and not report.stopped:
                self._prune()
        self._say_whose_replies()
        self.standing = LastResult.of(began, self._sources, self._files, report)
        if not (options.only or report.stopped):
            report.unreached_blocks, report.unreached_exits = self._coverage.unreached()
            if options.repeat == 1 and not options.models and not options.trial:
                self.standing.save(self._files, self._workspace.home)
        return report

    async def run_case(self, case: Case, column: ModelReport) -> CaseResult:
        """Run one case. A caller that takes the cases one by one must call `close` after the last."""
        results = [await self._tried(case, column) for _ in range(self._options.repeat)]
        passes = sum(result.passes for result in results)
        shown = next((result for result in results if not result.passes), results[0])
        status = "unsteady" if 0 < passes < len(results) else shown.status
        used = sum((result.used for result in results[1:]), results[0].used)
        return replace(shown, status=status, passes=passes, plays=len(results), used=used)

    async def outage_of(self, case: Case) -> str:
        """Play one case, and note nothing of it. Return what kept the flow from being tried, if anything did."""
        with closing(self):
            _, stage = await self._played(self._recording(self._usual_model), case, self.report.models[0])
            stage.close(keep=False)
        return stage.playback.outage

    def close(self) -> None:
        self._passes, self._recordings = None, {}
        self._open.close()

    def _models(self) -> list[str]:
        files, options = self._files, self._options
        named = list(dict.fromkeys(options.models))
        for model in [*named, options.judge_model] if not options.offline else []:
            self._workspace.models.choice("", {"": model} if model else {})
        if files.recording().exists():
            return ["", *named]
        if options.offline and not named and len(recorded := files.recorded_models()) == 1:
            self.report.notes.append(f"The only recording is that of {recorded[0]}, so that was used.")
            return recorded
        return named or [""]

    def _say_whose_replies(self) -> None:
        column = self.report.models[0]
        if column.model or self._options.models or not column.answered_by:
            return
        note = f"The replies are those of {' and '.join(column.answered_by)}."
        with suppress(UserError):  # An offline run needs no model to be set up.
            if self._options.offline and (default := self._workspace.models.choice().model_id) not in (
                "",
                *column.answered_by,
            ):
                note += f" The default here, {default}, was not asked."
        self.report.notes.append(note)

    async def _fill(self, column: ModelReport, on_case: Callable[[], object]) -> None:
        async def work(case: Case) -> None:
            result = await self.run_case(case, column)
            if not self.report.stopped:
                column.cases.append(result)
                on_case()

        options, models = self._options, {"": column.model} if column.model else {}
        at_once = options.concurrency or (_OFFLINE_AT_ONCE if options.offline else self._machine.concurrency(models))
        await work_through(self.cases, work, at_once, lambda: self.report.stopped)
        order = {case.name: number for number, case in enumerate(self.cases)}
        column.cases = sorted(column.cases, key=lambda result: order[result.name])

    async def _tried(self, case: Case, column: ModelReport) -> CaseResult:
        if self._options.repeat == 1:
            return await self._on(self._recording(column.model), case, column)
        with closing(Recording(None, self._workspace.home)) as blank:
            return await self._on(blank, case, column)

    async def _on(self, recording: Recording, case: Case, column: ModelReport) -> CaseResult:
        played, stage = await self._played(recording, case, column)
        if (
            stage.playback.has_added
            and not (stage.playback.outage or self.report.stopped)
            and self._options.repeat == 1
        ):
            # Branches that raced may take another order on recorded replies, and the verdict must be that of CI.
            stage.close(keep=False)
            played, stage = await self._played(recording, case, column)
            if stage.playback.has_added:
                self.report.warnings.append(f"'{case.name}' made other requests when it was played again at once.")
        self._is_cut_short |= bool(stage.playback.outage)
        column.answered_by = sorted({*column.answered_by, *recording.models})
        result = replace(result_of(case, played, stage.playback), is_unrecorded=bool(stage.playback.outage))
        passes = self._opened_passes()
        if result.status == "failed":
            partings = passes.partings(case.name, played.records, self._recording(self._usual_model))
            # The error already says that a step got no reply, so that divergence is left out.
            unanswered = stage.playback.outage.partition(": ")[0]
            result = replace(result, differences=tuple(takewhile(lambda each: each.block != unanswered, partings)))
        if column.model == self._usual_model and result.status != "unchecked":
            for record in played.records:
                self._coverage.note(record)
            if result.passes and self._options.repeat == 1 and not self._options.trial:
                self._note_pass(case, played)
        is_kept = not self.report.stopped and (not result.passes or len(self.cases) == 1 == len(self._options.only))
        is_kept = is_kept and not self._options.trial
        stage.close(keep=is_kept)
        return self._journaled(result, played, stage) if is_kept else result

    @property
    def _usual_model(self) -> str:
        return self.report.models[0].model

    async def _played(self, recording: Recording, case: Case, column: ModelReport) -> tuple[Played, CaseStage]:
        playback = Playback(recording, lambda block: self._opened_passes().asked(case.name, block))
        models = (column.model, self._options.judge_model)
        # Beside another model, the default's column shows what was recorded, and is titled so.
        any_model = self._options.offline or (bool(self._options.models) and not column.model)
        stage = CaseStage(self._workspace, self._machine, self._flow, case, playback, *models, any_model=any_model)
        try:
            played = await play(case, stage, self._workspace.registry)
            if playback.unsaved:
                raise playback.unsaved
        except BaseException:
            stage.close(keep=False)
            raise
        column.paid += playback.paid
        return played, stage

    def _note_pass(self, case: Case, played: Played) -> None:
        try:
            self._opened_passes().note(case.name, played.records)
        except UserError as error:  # Cases still pass in a checkout that cannot be written.
            if str(error) not in self.report.warnings:
                self.report.warnings.append(str(error))

    def _journaled(self, result: CaseResult, played: Played, stage: CaseStage) -> CaseResult:
        for record in (*stage.gradings, *played.records):
            self._workspace.journal.writer().write_whole(record)
        record, step = place_to_look(result, played)
        return replace(result, run=record.id, step=step)

    def _recording(self, model: str) -> Recording:
        if model not in self._recordings:
            options = self._options
            # Comparing with another model is no reason to pay for the default's replies again.
            afresh = options.afresh and (bool(model) or not options.models)
            recording = Recording(self._files, self._workspace.home, model, offline=options.offline, afresh=afresh)
            self._recordings[model] = self._open.enter_context(closing(recording))
            self.report.warnings += filter(None, [recording.lines.damage])
        return self._recordings[model]

    def _opened_passes(self) -> Passes:
        if self._passes is None:
            self._passes = Passes(self._files, self._workspace.home)
            self._open.callback(self._passes.lines.close)
            self._open.callback(self._passes.lines.tidy)
            self.report.warnings += filter(None, [self._passes.lines.damage])
        return self._passes

    def _prune(self) -> None:
        if self._is_cut_short:
            self.report.warnings.append("Nothing was pruned, as some cases did not get all of their replies.")
            return
        passes = self._opened_passes()
        for case in self.cases:
            passes.lines.note_used(case.name)
            # A failure is shown against what the case asked when it passed, so those replies stay.
            for key in passes.asked(case.name):
                self._recording(self._usual_model).lines.note_used(key)
        passes.lines.prune()
        count = sum(recording.lines.prune() for recording in self._recordings.values())
        self.report.notes.append(f"Pruned {counted(count, 'recorded result')} that no case uses.")


def _chosen(cases: list[Case], only: Sequence[str], files: SidecarFiles) -> list[Case]:
    if not cases:
        raise UserError(f"{files.cases} holds no cases.")
    names, chosen = [case.name for case in cases], set[str]()
    for wanted in only:
        if not (found := [wanted] if wanted in names else [n for n in names if wanted.casefold() in n.casefold()]):
            raise UserError(f"{files.cases} has no case '{wanted}'.{suggest(wanted, names)}")
        chosen.update(found)
    return [case for case in cases if case.name in chosen or not only]
