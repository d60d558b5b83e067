"""Does what the workbench's tools ask. It reaches only the flows and cases of its folder, and its runs are sealed."""

import asyncio
import os
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...common.errors import UserError, suggest
from ...common.folders import files_in
from ...common.text import counted, one_line, well_formed
from ...common.yaml_places import PlacedError, yaml_text
from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ...flows.engine.pending import open_questions
from ...flows.engine.record import RunRecord
from ...flows.sharing.removing_keys import without_secrets
from ...flows.values.json_values import Values, as_text
from ...runtime import block_reference
from ...runtime.conversation import Conversation
from ...runtime.patching import patch_flow
from ...runtime.run_text import step_line, step_lines
from ...runtime.workspace import Workspace
from ...services.files.folder import checked_path
from ...services.schemas.fitting import fitted
from ...services.schemas.validation import first_fault, told
from ...services.workers.launching import promptblocks_command
from ..cases.file import CaseFile
from ..cases.sidecar_files import SidecarFiles
from ..cases.suite import Suite, SuiteOptions
from ..cases.texts import CaseTexts
from ..running.machines import ThisMachine
from ..running.spending_limit import SpendingLimit, Spent
from ..scoring.case import Case
from .flow_text import flow_text
from .tools import TOOLS

_MOST_STEPS, _MOST_FAILURES, _LONGEST_ANSWER, _LONGEST_LINE = 60, 10, 40_000, 3000
_DRAWING_SECONDS = 120


class Workbench:
    def __init__(self, workspace: Workspace, folder: Path, budget: Spent) -> None:
        if not folder.is_dir():
            raise UserError(f"There is no folder {folder}.")
        self._workspace, self._registry, self.folder = workspace, workspace.registry, folder.resolve()
        self.spending_limit = SpendingLimit(budget)
        # Only these runs may be read. Any other in the journal is the user's own.
        self.runs: set[str] = set()
        # This holds each flow's cases as they were before the first change.
        self._first_cases: dict[Path, CaseTexts] = {}
        # A model may ask for several tools at once, and they are then done in that order.
        self._in_turn = asyncio.Lock()

    async def call(self, name: str, arguments: Values) -> str | bytes:
        """Call a tool, and return its answer as a text or a PNG."""
        tools = {tool.name: tool for tool in TOOLS}
        if name not in tools:
            raise UserError(f"There is no tool '{name}'.{suggest(name, tools)}")
        schema = tools[name].input_schema
        for key in (key for key in arguments if key not in schema["properties"]):
            raise UserError(f"{name} has no argument '{key}'.{suggest(key, schema['properties'])}")
        if fault := first_fault(schema, arguments := fitted(arguments, schema)):
            raise UserError(f"The arguments do not fit. {told(fault)}")
        async with self._in_turn:
            try:
                answer = await getattr(self, f"_{name}")(**arguments)
            except UserError as error:
                raise UserError(self._worded(str(error))) from error
        return answer if isinstance(answer, bytes) else self._worded(answer)

    async def _find_blocks(self, search: str = "") -> str:
        return (
            "\n".join(block_reference.block_lines(self._registry, search)) or "None has those words. Search with none."
        )

    async def _describe_block(self, type: str) -> str:
        return block_reference.block_page(self._registry, block_reference.block_type(self._registry, type))

    async def _list_flows(self) -> str:
        lines = [f"{name}: {one_line(f.flow.description or f.flow.run_name, 150)}" for name, f in self._flows().items()]
        return "\n".join(lines) or "The folder has no flows."

    async def _read_flow(self, flow: str = "") -> str:
        file = self._opened(flow)
        cases = CaseTexts.beside(self._companions(file))
        return f"{flow_text(file.flow, self._registry)}\nCases:\n{str(cases).strip() or 'none'}"

    async def _create_flow(self, flow: str, edits: list[Values] | None = None) -> str:
        if os.path.lexists(path := self._path(flow)):
            raise UserError(f"{flow} is there already. Change it with patch_flow.")
        result = patch_flow(Flow(), self._registry, edits or [])
        with suppress(OSError):  # Writing the file then says what is wrong.
            path.parent.mkdir(parents=True, exist_ok=True)
        FlowFile.create(path, result.flow)
        return f"Made {path}.\n{result}" if edits else f"Made {path}."

    async def _patch_flow(self, edits: list[Values], flow: str = "") -> str:
        file = self._opened(flow)
        result = patch_flow(file.flow, self._registry, edits)
        file.save(result.flow)
        return str(result)

    async def _run_flow(self, flow: str = "", message: str = "", **given: object) -> str:
        """Run a flow once. The arguments are read as a case is, with the defaults of the flow's cases."""
        workspace, file = self._workspace, self._opened(flow)
        files, document = self._companions(file), file.named()
        workspace.network(document)  # A flow that cannot run is reported as such, and not as a fault of a case.
        known = CaseTexts.beside(files)
        trial = CaseTexts.of(yaml_text([{"name": "this run", "message": message, **given}]))
        (case,) = self._read_cases(document, files, trial.taking(["defaults"], known))
        setting, turn = case.setting, case.turns[0]
        request = Conversation(setting.user, frozen_at=setting.now).request(turn.message, turn.inputs, files=turn.files)
        request = replace(request, isolated=True, sealed="world", stubs=setting.stubs, answers=setting.answers)
        machine = ThisMachine(workspace, self.spending_limit.follow)
        self.spending_limit.on_refusal = machine.stop
        try:
            record = await machine.performed(workspace.prepare(document, request), "")
        finally:
            workspace.isolated.release(request, delete=False)
        self.runs.add(record.id)
        return "\n".join([*_outcome(record), self._budget_line()])

    async def _read_run(self, run: str, step: int | None = None) -> str:
        if len(found := [each for each in self.runs if run and each.startswith(run.strip())]) != 1:
            raise UserError(f"This workbench has made no run '{run}'.")
        steps = self._workspace.journal.load(found[0]).steps
        if step is not None and not 0 < step <= len(steps):
            raise UserError(f"The run has the steps 1 to {len(steps)}.")
        chosen = steps[:_MOST_STEPS] if step is None else [steps[step - 1]]
        longest = _LONGEST_LINE if step is None else _LONGEST_ANSWER
        return "\n".join(line[:longest] for each in chosen for line in step_lines(each))

    async def _add_case(self, case: Values, flow: str = "") -> str:
        file, new = self._opened(flow), _as_texts(case)
        known, (name,) = CaseTexts.beside(self._companions(file)), new.entries
        if name in known.entries:
            raise UserError(f"There is already a case named '{name}'.")
        self._save_cases(file, known, known.taking([name], new), name)
        return f"Added the case '{name}'. Run it with run_cases."

    async def _change_case(self, name: str, flow: str = "", case: Values | None = None) -> str:
        file = self._opened(flow)
        known = CaseTexts.beside(self._companions(file))
        if name not in known.entries or name == "defaults":
            raise UserError(f"There is no case '{name}'.{suggest(name, known.entries.keys() - {'defaults'})}")
        new = _as_texts(case | {"name": name}) if case else CaseTexts.of("")
        self._save_cases(file, known, known.taking([name], new), name)
        return f"{'Changed' if case else 'Deleted'} the case '{name}'. {self._altered(file)}".strip()

    async def _run_cases(self, flow: str = "", name: str = "") -> str:
        file = self._opened(flow)
        if not CaseTexts.beside(files := self._companions(file)).entries:
            raise UserError("The flow has no cases. Add one with add_case.")
        options = SuiteOptions(only=[name] if name else [], on_engine=self.spending_limit.follow)
        suite = Suite(self._workspace, file.named(), files, options)
        self.spending_limit.on_refusal = suite.stop
        report = await suite.run()
        failed = [case for case in report.models[0].cases if case.status != "passed"]
        lines = ["They were stopped." if report.stopped else f"{report.models[0].headline()}.", *report.warnings]
        for case in failed[:_MOST_FAILURES]:
            self.runs.add(case.run)
            lines += [f"{case.status}: {case.name} (run {case.run[:8]})", *(f"  {line}" for line in case.reasons())]
        if unreached := [*report.unreached_blocks, *report.unreached_exits]:
            lines.append(f"No case reaches: {one_line(', '.join(unreached), 400)}")
        return "\n".join(filter(None, [*lines, self._altered(file), self._budget_line()]))

    async def _draw_flow(self, flow: str = "") -> bytes:
        """Return a PNG of the flow. It is drawn in a process of its own, since drawing needs Qt."""
        with tempfile.TemporaryDirectory() as folder:
            source, picture = Path(folder, "flow.json"), Path(folder, "flow.png")
            FlowFile.create(source, without_secrets(self._opened(flow).flow, self._registry)[0])
            command = promptblocks_command("draw", source, "-o", picture)
            run = partial(subprocess.run, input="", capture_output=True, errors="replace", timeout=_DRAWING_SECONDS)
            try:
                done = await asyncio.to_thread(run, command)
            except subprocess.TimeoutExpired:
                raise UserError(f"The flow was not drawn within {_DRAWING_SECONDS} s.") from None
            if done.returncode:
                raise UserError(one_line(done.stderr, 400))
            return picture.read_bytes()

    def _flows(self) -> dict[str, FlowFile]:
        found = {}
        for file in (file for file in files_in(self.folder) if file.name.endswith(".json")):
            with suppress(UserError):  # The file may be some other JSON.
                found[file.name] = FlowFile.open(self._path(file.name))
        return found

    def _opened(self, name: str) -> FlowFile:
        if name and (path := self._path(name)).is_file():
            return FlowFile.open(path)
        if len(flows := self._flows()) == 1 and not name:
            return next(iter(flows.values()))
        raise UserError(
            f"There is no flow '{name}'.{suggest(name, flows)}" if name else f"Name a flow.{suggest('', flows)}"
        )

    def _path(self, name: str) -> Path:
        name = checked_path(name.removeprefix(os.path.join(self.folder, "")))
        return self._within(self.folder / (name if name.endswith(".json") else f"{name}.json"))

    def _within(self, path: Path) -> Path:
        real, home = Path(os.path.realpath(path)), self._workspace.home.resolve()
        if not real.is_relative_to(self.folder) or (
            real.is_relative_to(home) and not self.folder.is_relative_to(home / "workbench")
        ):
            raise UserError(f"{path.name} lies outside the workbench's folder, or among promptblocks' own files.")
        return path

    def _companions(self, file: FlowFile) -> SidecarFiles:
        files = SidecarFiles(file.path)
        for path in (files.cases, files.passes, files.recording()):
            self._within(path)
        return files

    def _read_cases(self, flow: Flow, files: SidecarFiles, cases: CaseTexts) -> list[Case]:
        """Read a model's cases. They may name only the flow's attachments, since a project's folder may hold keys."""
        with cases.on_trial(files) as path:
            try:
                return CaseFile(self._workspace, flow, path, within=files.attachments).cases()
            except PlacedError as error:  # The model has written no file, so a line number would tell it nothing.
                raise UserError(error.fault) from None

    def _save_cases(self, file: FlowFile, known: CaseTexts, cases: CaseTexts, changed: str) -> None:
        files = self._companions(file)
        if changed in cases.entries:
            self._read_cases(file.named(), files, CaseTexts.of("").taking(["defaults", changed], cases))
        self._first_cases.setdefault(file.path, known)
        cases.save(files)

    def _altered(self, file: FlowFile) -> str:
        first = self._first_cases.get(file.path)
        names = first.altered_in(CaseTexts.beside(self._companions(file))) if first else []
        return f"Changed or deleted, which the user is shown apart: {', '.join(names)}." if names else ""

    def _budget_line(self) -> str:
        spending_limit = self.spending_limit
        if spending_limit.reached:
            return f"The workbench's budget of {spending_limit.reached} is spent, so no model is asked any more."
        return f"Spent so far: {spending_limit.spent}, of {spending_limit.most}."

    def _worded(self, text: str) -> str:
        text = well_formed(text).replace(os.path.join(self.folder, ""), "")
        return text if len(text) <= _LONGEST_ANSWER else f"{text[:_LONGEST_ANSWER]}\n[The rest is left out.]"


def _as_texts(case: Values) -> CaseTexts:
    keys = {key.lower() for key in case}
    if keys & {"defaults", "rows"} or not as_text(case.get("name", "")).strip() or case["name"] == "defaults":
        raise UserError('Give one case, with a "name".')
    if "expect" not in keys and "turns" not in keys:
        raise UserError('A case needs an "expect", or it would check nothing.')
    return CaseTexts.of(yaml_text([case]))


def _outcome(record: RunRecord) -> list[str]:
    run, calls = record.summary(), counted(sum(len(step.calls) for step in record.steps), "model call")
    lines = [f"Run {record.id[:8]} ({run.status}) made {calls}.", f"Output: {run.output}"]
    if run.results:
        lines.append(f"Results: {as_text(run.results)}")
    if run.error:
        lines.append(f"Error: {run.error}")
    lines += [f"{each.block} waits for a person: {each}" for each in open_questions(record)]
    for step in record.steps[:_MOST_STEPS]:
        lines += [step_line(step), *(f"        warning: {warning}" for warning in step.outcome.warnings or ())]
    return lines
