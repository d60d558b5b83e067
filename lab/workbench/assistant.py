"""Runs the shipped flow `assistant` on a copy of a flow. What it proposes is what that copy has become."""

import os
import shutil
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.request import new_id
from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.engine.run import Engine
from ...runtime.flow_files import shipped
from ...runtime.prices import cost_of, cost_text
from ...runtime.run_text import step_lines
from ...runtime.workspace import Workspace
from ...services.tools.servers import WORKBENCH, Servers
from ..cases.file import CaseFile
from ..cases.recording import Recording
from ..cases.report import CaseResult
from ..cases.sidecar_files import SidecarFiles
from ..cases.texts import CaseTexts
from ..running.spending_limit import Spent
from .flow_text import flow_text
from .proposal import Proposal
from .tools import TOOLS
from .workbench import Workbench

# This limits the runs of the flow that the assistant works on. The assistant's own flow has budgets for its own calls.
_TRIALS = Spent(calls=100, cost=1)
_KEPT_SECONDS = 7 * 86_400
_LONGEST_LINE = 1500


def about_case(case: CaseResult, wanted: str) -> str:
    lead = f"The case '{case.name}' fails. Change the flow so that it passes, and leave the case as it is."
    return "\n".join([lead, *case.reasons(), wanted]).strip()


def about_step(record: RunRecord, step: StepRecord, wanted: str) -> str:
    request = record.start.request
    return "\n".join(
        [
            f"The block {step.block} went wrong. Add a case for that, and change the flow so that it passes.",
            f"What should have come: {wanted}",
            f"The run's message: {one_line(request.message, _LONGEST_LINE)}",
            *([f"Its inputs: {request.inputs}"] if request.inputs else []),
            *(line[:_LONGEST_LINE] for line in step_lines(step)),
        ]
    )


class Assistance:
    total, resumed = 0, False

    def __init__(
        self, workspace: Workspace, flow: Flow, files: SidecarFiles | None, task: str, assistant: Flow | None = None
    ) -> None:
        """`assistant` is the user's own version of the shipped flow."""
        if not task.strip():
            raise UserError("Say what should change.")
        self._workspace, self._flow, self._files = workspace, flow, files
        self._cases = CaseTexts.beside(files)
        self._copy = SidecarFiles(_fresh_folder(workspace.home) / (files.flow.name if files else "flow.json"))
        self._copy_files()
        self._workbench = Workbench(workspace, self._copy.flow.parent, replace(_TRIALS))
        message = f"The flow is now:\n{flow_text(flow, workspace.registry)}\n\nThe task: {task.strip()}"
        request = replace(workspace.conversation().request(message), isolated=True)
        self._engine: Engine = workspace.prepare(assistant or shipped("assistant"), request)
        self._engine.services = [_WithWorkbench(workspace, self._workbench), *self._engine.services]
        self.record = RunRecord(self._engine.started)
        self._engine.listeners.append(self.record.apply)

    @property
    def done(self) -> int:
        return self.record.step_count

    def stop(self) -> None:
        self._engine.stop()

    async def run(self) -> Proposal:
        """Run the assistant, and return its proposal. One that fails or is stopped proposes what it has done so far."""
        try:
            await self._engine.run()
        finally:
            self._workspace.isolated.release(self._engine.request, delete=True)
        after, cases = FlowFile.open(self._copy.flow).flow, CaseTexts.beside(self._copy)
        return Proposal(self._flow, after, self._workspace.registry, (), self._cases, cases, self._files, self._copy)

    def spending(self) -> str:
        own, trials = self.record.summary(), self._workbench.spending_limit.spent
        cost = None if (known := cost_of(own)) is None else known + trials.cost
        return f"{Spent(len(own.charges) + trials.calls)}, cost: {cost_text(cost)}"

    def words(self) -> str:
        """Return what it said, which may not be true, or else why it did not finish."""
        run = self.record.summary()
        return f"It failed: {run.error}" if run.error else "It was stopped." if run.status == "stopped" else run.output

    def _copy_files(self) -> None:
        FlowFile.create(self._copy.flow, self._flow)
        if (files := self._files) is None:
            return
        files.copy_beside(self._copy.flow)
        with suppress(UserError):  # The assistant is told what is wrong with the cases when it runs them.
            (read := CaseFile(self._workspace, self._flow, files.cases)).cases()
            for path in read.sources[1:]:
                target = self._copy.flow.parent / os.path.relpath(path, files.cases.parent)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)


def keep_cases(proposal: Proposal, files: SidecarFiles, names: list[str], home: Path) -> None:
    """Keep the named cases of the assistant's proposal, and the replies that it has paid for."""
    if names:
        CaseTexts.beside(files).taking(names, proposal.cases_after).save(files)
    if proposal.files_after and proposal.files_after.recording().is_file():
        with closing(Recording(files, home)) as ours, closing(Recording(proposal.files_after, home)) as theirs:
            for entry in theirs.lines.entries():
                if ours.lines.get(entry["key"]) is None:
                    ours.lines.put(entry)


class _WithWorkbench(Servers):
    """Answers for the server `workbench` in this process, on the copy alone."""

    def __init__(self, workspace: Workspace, workbench: Workbench) -> None:
        self._others, self._workbench = workspace.servers, workbench

    async def tools(self, name: str) -> list[dict[str, Any]]:
        return [tool._asdict() for tool in TOOLS] if name == WORKBENCH else await self._others.tools(name)

    async def call(self, name: str, tool: str, arguments: dict[str, Any], *, read_only: bool = False) -> dict[str, Any]:
        if name != WORKBENCH:
            return await self._others.call(name, tool, arguments, read_only=read_only)
        answer = await self._workbench.call(tool, arguments)
        is_text = isinstance(answer, str)
        return {"text": answer if is_text else "", "structured": None, "left_out": [] if is_text else ["image"]}


def _fresh_folder(home: Path) -> Path:
    """Make a new folder for a copy, and delete the copies that are over a week old."""
    copies = home / "workbench" / ".copies"
    try:
        (folder := copies / new_id()).mkdir(parents=True)
        for old in (each for each in copies.iterdir() if each.stat().st_mtime < time.time() - _KEPT_SECONDS):
            shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise UserError(f"Cannot write {copies}: {error.strerror}.") from error
    return folder
