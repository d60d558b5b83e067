import os
import re
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted
from ..flows.document.flow import Flow
from ..flows.journal.run_file import import_run, is_run_file
from ..flows.review.changes import flow_changes
from ..lab.workbench.proposal import Proposal
from ..runtime.change_text import MARKS, described
from ..runtime.compare import compare, parting, shortened, verdict
from ..runtime.flow_files import open_flow
from ..runtime.time_travel import load_run
from .options import AsJson
from .session import Session, installed_blocks, session
from .terminal import say, say_json, say_styled

Left = Annotated[
    str, typer.Argument(metavar="LEFT", help="A flow file or example; or a run's id, 'last', or an exported run file.")
]
Right = Annotated[str, typer.Argument(metavar="RIGHT", help="Another of the same kind.")]


def diff(
    left: Left,
    right: Right,
    of_flows: Annotated[bool, typer.Option("--flows", help="A run stands for the flow that it used.")] = False,
    with_cases: Annotated[bool, typer.Option("--cases", help="Also run RIGHT's cases on both, offline.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare two flows, for what changed; or two runs, for where they part. Words differ as [-left-]{+right+}."""
    one, other = _flow(left, beside=right), _flow(right, beside=left)
    if of_flows or with_cases:
        with session() as terminal:
            one, other = (
                flow or load_run(terminal.workspace, name).start.flow for flow, name in ((one, left), (other, right))
            )
            if with_cases:
                _diff_with_cases(terminal, one, other, right)
                return
    if one and other:
        _diff_flows(one, other, {"left": left, "right": right}, as_json)
    elif one or other:
        flow, run = (left, right) if one else (right, left)
        raise UserError(f"'{flow}' is a flow and '{run}' names a run. Compare two flows, or two runs, or add --flows.")
    else:
        _diff_runs(left, right, as_json)


def _flow(reference: str, beside: str) -> Flow | None:
    """Return the flow that a reference names, or None if it names a run.

    A reference that is no flow also gives None if `beside` names a run, so that its error is reported as a run's.
    """
    if reference in ("/dev/null", os.devnull):  # This is git's name for the other side of a new or deleted file.
        return Flow()
    if _names_run(reference):
        return None
    try:
        return open_flow(reference).flow
    except UserError:
        if _names_run(beside):
            return None
        if os.path.isfile(reference):
            with suppress(UserError):  # It may be a run file whose keys another program has sorted.
                import_run(Path(reference))
                return None
        raise


def _names_run(reference: str) -> bool:
    if os.path.isfile(reference):
        return is_run_file(Path(reference))
    return re.fullmatch(r"last|[0-9a-fA-F]+", reference.strip()) is not None


def _diff_flows(left: Flow, right: Flow, references: dict[str, str], as_json: bool) -> None:
    changes = flow_changes(left, right, installed_blocks())
    if as_json:
        say_json({**references, "same": not changes, "changes": [change.to_json() for change in changes]})
    elif changes:
        name = (right if right.blocks else left).run_name
        say_styled([(f"{name}: {counted(len(changes), 'change')}", ""), *described(changes)])
    else:
        say("The flows have the same blocks, wires and settings.")


def _diff_with_cases(terminal: Session, left: Flow, right: Flow, reference: str) -> None:
    from ..lab.cases.sidecar_files import companions_of
    from ..lab.cases.texts import CaseTexts
    from .assist import show_proposal

    cases = CaseTexts.beside(files := companions_of(reference, open_flow(reference).path))
    show_proposal(terminal, Proposal(left, right, terminal.workspace.registry, (), cases, cases, files, files))


def _diff_runs(left: str, right: str, as_json: bool) -> None:
    with session() as terminal:
        runs = [load_run(terminal.workspace, run) for run in (left, right)]
    pairs = compare(*runs)
    differing, first = [pair for pair in pairs if not pair.same], parting(pairs)
    if as_json:
        ids = {"left": runs[0].id, "right": runs[1].id}
        say_json(
            {
                **ids,
                "same": first is None,
                "parts_at": first and first.number,
                "steps": [p.to_json() for p in differing],
            }
        )
        return
    say(verdict(pairs))
    for pair in differing:
        if pair.left and pair.right:
            say(f"\n{pair.block} (steps {pair.left.number} and {pair.right.number})")
            for difference in pair.differences:
                words = "".join(MARKS[kind].format(text) for kind, text in shortened(difference.words()))
                say(f"  {difference.part}: {indent(words, '    ').lstrip(' ')}")
        else:
            say(f"\n{pair.block} (step {pair.number}) ran only in the {'left' if pair.left else 'right'} run")
