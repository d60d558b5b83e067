"""Makes a case of a recorded run, and adds it to a flow's file."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ...common.text import decoded, one_line
from ...common.yaml_files import MAX_YAML_BYTES
from ...common.yaml_places import yaml_text
from ...flows.blocks.pins import ERROR
from ...flows.blocks.step import ANSWER
from ...flows.document.flow import Flow, free_name
from ...flows.document.paths import indexes_in, without_indexes
from ...flows.engine.events import MODEL_CALL
from ...flows.engine.feedback import MAX_COMMENT_LENGTH
from ...flows.engine.pending import edited_draft, open_questions
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.engine.recorded import Result
from ...flows.engine.stubs import FAILS, FIRES
from ...flows.values.json_values import Values, as_text
from ...nodes.prompting import FACTS
from ...runtime.time_travel import GIVEN_BY_HAND
from ...runtime.workspace import Workspace
from ..scoring.case import Case
from ..scoring.expectations import reply_of
from .entries import RequestKeys, entry_of
from .file import CaseFile
from .names import Names
from .recording import Recording
from .sidecar_files import SidecarFiles
from .suite import Suite, SuiteOptions


class CaseFromRun:
    def __init__(self, workspace: Workspace, record: RunRecord, flow: Flow, files: SidecarFiles) -> None:
        if files.shipped:
            raise UserError(f"An example cannot be changed. Save a copy of {files.flow.stem} first, and keep it there.")
        if record.status == "running":
            raise UserError(f"Run {record.id[:8]} is still running.")
        self._workspace, self._record, self._flow, self._files = workspace, record, flow, files
        self._names = Names(flow, workspace.registry)
        self._attachments = {self._place_for(file): file for file in record.start.request.files}

    def draft(self, name: str = "", expect: Sequence[tuple[str, Any]] = (), *, for_row: bool = False) -> str:
        """Return the case as YAML. Unless it is told what to expect, it expects what the run did.

        If the run was rated down, the case expects another reply, and so fails until the flow is fixed. A case
        `for_row` of a table gets an unused name, and approves each draft unedited.
        """
        request, folder = self._record.start.request, self._files.flow.parent
        taken = [case.name for case in self._cases_in(self._files.cases)] if self._files.cases.exists() else []
        name = free_name(name, taken) if for_row and name else name
        wanted: dict[str, list[Any]] = {}
        for kind, value in expect:
            wanted.setdefault(kind, []).append(value)
        parts = {
            "inputs": request.inputs,
            "files": [path.relative_to(folder).as_posix() for path in self._attachments],
            "encoding": {path.name: file["encoding"] for path, file in self._attachments.items() if "encoding" in file},
            "history": request.history,
            "variables": request.variables,
            **self._surroundings(),
            "answers": _unlisted(self._approvals() if for_row else self._answers()),
            "stubs": _unlisted(self._stubs()),
            "expect": _unlisted(wanted) or self._otherwise() or self._as_it_went(),
        }
        head = {"name": name or free_name(one_line(request.message, 60) or "case", taken), "message": request.message}
        remark = "".join(filter(str.isprintable, one_line(str(self._record.feedback or ""), MAX_COMMENT_LENGTH)))
        return (f"# {remark}\n" if remark else "") + yaml_text(
            [head | {key: value for key, value in parts.items() if value}]
        )

    def keep(self, text: str) -> Case:
        """Append the text to the file of cases if the result is valid, and add the run's replies to the recording."""
        path = self._files.cases
        before = decoded(read_bytes(path, MAX_YAML_BYTES)) if path.exists() else ""
        if before is None:
            raise UserError(f"{path} is not a text file.")
        known = {case.name for case in self._cases_in(path)} if before else set()
        content, made = _appended(before, text), [each for each in self._attachments if not each.exists()]
        trial = path.with_name(f".{path.name}")
        try:
            for target in made:
                target.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(target, self._workspace.journal.files.content(self._attachments[target]))
            write_atomically(trial, content)
            if not (added := [case for case in self._cases_in(trial) if case.name not in known]):
                raise UserError("The text holds no case.")
        except (UserError, OSError) as error:
            for target in made:
                target.unlink(missing_ok=True)
            raise UserError(f"The case was not kept. {str(error).replace(trial.name, path.name)}") from error
        finally:
            trial.unlink(missing_ok=True)
        self._record_replies()
        write_atomically(path, content)
        return added[0]

    async def objection(self, case: Case) -> str:
        """Play the kept case on its recording. Return why it cannot pass without a model, if it cannot."""
        try:
            suite = Suite(self._workspace, self._flow, self._files, SuiteOptions(offline=True))
        except UserError as error:
            return str(error)
        if not (error := await suite.outage_of(case)):
            return ""
        cause = ""
        if any(step.end and step.end.source == "kept" for step in self._record.steps):
            cause = "The run is a fork, whose kept steps ran before the change. Run it again for all items. "
        return f"The case will not pass offline until the cases have run once with a model. {cause}{error}"

    def _cases_in(self, path: Path) -> list[Case]:
        return CaseFile(self._workspace, self._flow, path).cases()

    def _place_for(self, file: Values) -> Path:
        """Return the path for a copy of an attachment.

        The copy keeps its name, which a prompt may hold. If another file has that name, the copy goes into a subfolder.
        """
        path = self._files.attachments / Path(file["name"].replace("/", "%2F").replace("\\", "/")).name
        if os.path.lexists(path) and self._workspace.journal.files.attach([path])[0]["sha256"] != file["sha256"]:
            return path.parent / file["sha256"][:8] / path.name
        return path

    def _surroundings(self) -> Values:
        """Return the facts that the run recalled, and the user and the time if the run depended on them."""
        record, environment = self._record, self._record.start.request.environment
        effects = [effect for step in record.steps_with_effects() for effect in step.effects.values() if effect.end]
        recalled = [
            e.end.result for e in effects if e.end and isinstance(e.end.result, dict) and e.start.kind != MODEL_CALL
        ]
        facts = {
            as_text(fact.get("id")): {key: fact[key] for key in ("text", "kind", "told_at") if key in fact}
            for result in recalled
            if isinstance(result.get(FACTS), list)
            for fact in result[FACTS]
            if isinstance(fact, dict)
        }
        seen = as_text([[e.start.request for e in effects if e.start.kind == MODEL_CALL], reply_of(record)])
        user, date, time = (as_text(environment.get(key, "")) for key in ("user", "date", "time"))
        is_dated = facts or date in seen or time in seen or any(e.start.kind == "clock" for e in effects)
        return {
            "user": (user if user != "user" and f": {user}" in seen else ""),
            "now": (f"{date} {time}".strip() if is_dated else ""),
            "facts": list(facts.values()),
        }

    def _answers(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for step in self._known_steps():
            if step.start.via is None and ANSWER in step.start.inputs:
                found.setdefault(without_indexes(step.block), []).append(step.start.inputs[ANSWER])
        return found

    def _approvals(self) -> dict[str, list[Any]]:
        """Return the answers with each draft approved unedited, as an edit would pass whatever the model gave."""
        answers = self._answers()
        for question in (each for each in open_questions(self._record) if each.is_approval):
            answers.setdefault(without_indexes(question.block), []).append("yes")
        return {
            block: [each if edited_draft(as_text(each)) is None else "yes" for each in given]
            for block, given in answers.items()
        }

    def _stubs(self) -> dict[str, list[Any]]:
        """Return stubs for the steps that reached the world, or were pinned or stubbed.

        A step that reached documents gets one too, unless the case brings attachments.
        """
        reaches = ("world",) if self._attachments else ("world", "documents")
        found: dict[str, list[Any]] = {}
        for step in self._known_steps():
            block = self._names.block(place := without_indexes(step.block))
            acts = any(not effect.start.repeatable or effect.start.kind == "tool" for effect in step.effects.values())
            is_outside = (block.reaches in reaches and step.effects) if block else acts
            if step.end and step.status != "stopped" and (is_outside or step.end.source == "pinned"):
                found.setdefault(place, []).append(_stub_of(step))
        return found

    def _otherwise(self) -> Values:
        record = self._record
        is_wrong = record.status == "done" and record.feedback and record.feedback.rating == "down"
        return {"not_contains": reply} if is_wrong and (reply := reply_of(record)) else {}

    def _as_it_went(self) -> Values:
        record, fired = self._record, []
        for step in self._known_steps():
            block = self._names.block(place := without_indexes(step.block))
            if block and block.chooses and block.choices():
                fired += [f"{place}.{event}" for event in step.outcome.fired if event != ERROR]
        if record.status == "done":
            ending = {"exact": reply} if (reply := reply_of(record)) else {"status": "done"}
        else:  # A run that went wrong is kept as a case that expects it to go right.
            ending = {"status": "waiting" if record.status == "waiting" else "done"}
        return ({"fired": list(dict.fromkeys(fired))} if fired else {}) | ending

    def _known_steps(self) -> list[StepRecord]:
        """Return the steps whose blocks are still in the flow, which may have been edited since the run."""
        known = []
        for step in self._record.steps:
            try:
                self._names.block(without_indexes(step.block))
            except UserError:
                continue
            known.append(step)
        # A case plays the items of a list in their order, whichever was quickest in this run.
        return sorted(known, key=lambda step: indexes_in(step.block))

    def _record_replies(self) -> None:
        """Add the run's replies to the recording, as they are paid for. A reply given by hand is left out."""
        keys = RequestKeys()
        with closing(Recording(self._files, self._workspace.home)) as recording:
            for block, call in ((step.block, call) for step in self._record.steps for call in step.calls):
                key, end = keys.next(MODEL_CALL, call.start.request), call.end
                if (
                    end
                    and end.error is None
                    and call.result.get("model") != GIVEN_BY_HAND
                    and not recording.lines.get(key)
                ):
                    result = Result(call.result, None, (end.tokens_in, end.tokens_out), end.cost)
                    recording.lines.put(entry_of(key, block, MODEL_CALL, call.start.request, result))


def _stub_of(step: StepRecord) -> Values:
    outcome = step.outcome
    if outcome.error is not None:
        return {FAILS: outcome.error}
    return outcome.outputs | ({} if list(outcome.fired) == ["Output"] else {FIRES: list(outcome.fired)})


def _unlisted(lists: dict[str, list[Any]]) -> Values:
    return {key: values[0] if all(each == values[0] for each in values) else values for key, values in lists.items()}


def _appended(before: str, case: str) -> bytes:
    """Return the file with the case appended in the file's indent and line endings, so comments and layout stay."""
    ending = "\r\n" if "\r\n" in before else "\n"
    first = next((line for line in before.splitlines() if line.lstrip().startswith("- ")), "")
    margin = " " * (len(first) - len(first.lstrip()))
    lines = "".join(f"{line and margin}{line}{ending}" for line in case.rstrip("\n").split("\n"))
    gap = ending * (1 if before.endswith("\n") else 2) if before.strip() else ""
    return (before + gap + lines).encode()
