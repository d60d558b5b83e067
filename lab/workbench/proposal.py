"""Describes a change to a flow that a person has yet to keep or revert. All of it is computed from the two flows."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.registry import Registry
from ...flows.document.flow import Flow
from ...flows.review.changes import Change, flow_changes
from ...flows.review.merging import Unit, reverted, units_of
from ...runtime.needs import needs_of
from ...runtime.workspace import Workspace
from ..cases.report import CaseResult
from ..cases.sidecar_files import SidecarFiles
from ..cases.texts import CaseTexts

_NEW_NEEDS = {
    "host": "It reaches a new host: {}",
    "secret": "It uses a secret that it did not: {}",
    "server": "It calls a server that it did not: {}",
    "search": "It now searches the web.",
    "folder": "It now needs a folder for files.",
    "model": "It asks a model that it did not: {}",
}
_NO_CASES = CaseTexts("", {})


@dataclass
class Outcomes:
    """Holds the results of one version's cases."""

    by_name: dict[str, CaseResult] = field(default_factory=dict)
    # This says why the cases could not be run.
    fault: str = ""

    def __str__(self) -> str:
        passed = sum(case.status == "passed" for case in self.by_name.values())
        unknown = sum(case.is_unrecorded for case in self.by_name.values())
        told = f"{passed:,} of {len(self.by_name):,} pass" + (f" ({unknown:,} not recorded)" if unknown else "")
        return "they do not fit the flow" if self.fault else told if self.by_name else "none"

    def status_of(self, name: str) -> str:
        case = self.by_name.get(name)
        return "not run" if case is None else "not recorded" if case.is_unrecorded else case.status


@dataclass(frozen=True)
class Proposal:
    before: Flow
    after: Flow
    registry: Registry
    # The user has changed these units too, in another way.
    clashes: Collection[Unit] = ()
    cases_before: CaseTexts = _NO_CASES
    cases_after: CaseTexts = _NO_CASES
    # These locate the files of each side's cases, with their recorded replies.
    files_before: SidecarFiles | None = None
    files_after: SidecarFiles | None = None

    @cached_property
    def changes(self) -> list[Change]:
        return flow_changes(self.before, self.after, self.registry)

    @cached_property
    def units(self) -> dict[Unit, list[Change]]:
        return units_of(self.changes)

    @property
    def added_cases(self) -> list[str]:
        return self.cases_before.added_in(self.cases_after)

    @property
    def altered_cases(self) -> list[str]:
        return self.cases_before.altered_in(self.cases_after)

    def without(self, unwanted: Collection[Unit]) -> Flow:
        return reverted(self.before, self.after, self.units, unwanted)

    async def outcomes(self, workspace: Workspace, flow: Flow, *, offline: bool = True) -> tuple[Outcomes, Outcomes]:
        """Run the cases on the flow as it was and on `flow`, and return both outcomes.

        `flow` is judged by the cases as they were, and by the added ones, so that weakening a case gains it nothing.
        """
        strict = self.cases_before.taking(self.added_cases, self.cases_after)
        before = await _tried(workspace, self.before, self.files_before, self.cases_before, offline)
        return before, await _tried(workspace, flow, self.files_after, strict, offline)


def new_reach(before: Flow, after: Flow, registry: Registry) -> list[str]:
    """Return a line for each host, secret, server and outside action that is new or has changed."""

    def actions(flow: Flow) -> dict[str, str]:
        blocks = (block for block, _ in registry.blocks_within(flow) if block.reaches == "world")
        return {
            f"{type(block).__name__} {block.settings!r}": one_line(f"{block.label}: {block.card().text}", 160)
            for block in blocks
        }

    had, did = set(needs_of(before, registry)), actions(before)
    needs = (need for need in needs_of(after, registry) if need not in had and need.kind in _NEW_NEEDS)
    lines = [_NEW_NEEDS[need.kind].format(need.name) for need in needs]
    return lines + [
        f"New or changed outside the flow. {text}" for key, text in actions(after).items() if key not in did
    ]


def outcome_lines(before: Outcomes, after: Outcomes) -> list[str]:
    """Return a summary line, and a line for each case whose status has changed."""
    lines = [f"Cases before: {before}. After: {after}.", *filter(None, [after.fault])]
    for name in after.by_name:
        if (then := before.status_of(name)) != (now := after.status_of(name)):
            lines.append(
                f"{name}: {now} (new)" if then == "not run" and not before.fault else f"{name}: {then} → {now}"
            )
    return lines


async def _tried(
    workspace: Workspace, flow: Flow, files: SidecarFiles | None, cases: CaseTexts, offline: bool
) -> Outcomes:
    from ..cases.suite import Suite, SuiteOptions  # The editor starts without this import.

    if files is None or not cases.entries.keys() - {"defaults"}:
        return Outcomes()
    try:
        with cases.on_trial(files) as path:
            suite = Suite(workspace, flow, files, SuiteOptions(offline=offline, trial=path))
        report = await suite.run()
    except UserError as error:
        return Outcomes(fault=str(error))
    return Outcomes({case.name: case for case in report.models[0].cases})
