from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted
from ..lab.cases.sidecar_files import SidecarFiles, companions_of
from ..lab.cases.suite import Suite, SuiteOptions
from ..lab.workbench.assistant import Assistance, about_case, about_step, keep_cases
from ..lab.workbench.proposal import Proposal, new_reach, outcome_lines
from ..runtime.change_text import described
from ..runtime.changes import step_of
from ..runtime.flow_files import open_flow
from ..runtime.time_travel import load_run
from .editing import write_edited
from .options import FlowArgument, Force, Model, Output, require_free
from .session import EXIT_RUN_FAILED, Session, session, until_signal
from .terminal import report, say, say_styled


def assist(
    flow: FlowArgument,
    output: Output,
    task: Annotated[str, typer.Argument(metavar="[TEXT]", help="The change, or what should have come.")] = "",
    case: Annotated[str | None, typer.Option(metavar="NAME", help="Mend this failing case.")] = None,
    run: Annotated[str | None, typer.Option("--run", metavar="RUN", help="Mend a step of this run.")] = None,
    number: Annotated[int | None, typer.Option("--step", metavar="N", help="The step that went wrong.")] = None,
    using: Annotated[str | None, typer.Option(metavar="FLOW", help="Your own version of `assistant`.")] = None,
    model: Model = None,
    force: Force = False,
) -> None:
    """Ask a model for a change. The flow stays as it is, and the proposal is printed and written to FILE."""
    file = open_flow(flow)
    files = companions_of(flow, file.path)
    require_free(output, force)
    if (output.exists() and output.samefile(file.path)) or (run is None) != (number is None):
        raise UserError("Give --run and --step together." if run or number else "Name another file, and read it first.")
    with session(model) as terminal:
        workspace = terminal.workspace
        if case:
            result = terminal.wait(Suite(workspace, file.named(), files, SuiteOptions(only=[case])).run())
            if not (failed := [each for each in result.models[0].cases if each.status != "passed"]):
                raise UserError(f"The case '{case}' passes, so there is nothing to mend.")
            task = about_case(failed[0], task)
        elif run and number:
            task = about_step(record := load_run(workspace, run), step_of(record, number), task)
        work = Assistance(workspace, file.flow, files, task, open_flow(using).named() if using else None)
        proposal = terminal.wait(until_signal(work.run(), work.stop))
        report(f"The assistant says: {work.words()}\nIt took {work.spending()}. Its run is {work.record.id[:8]}.")
        show_proposal(terminal, proposal)
        if not proposal.changes and not proposal.added_cases:
            raise typer.Exit(EXIT_RUN_FAILED)
        write_edited(file, proposal.after, output, force)
        files.copy_beside(output)
        keep_cases(proposal, SidecarFiles(output), proposal.added_cases, workspace.home)
    report(f"Wrote {output}.")


def show_proposal(terminal: Session, proposal: Proposal) -> None:
    changes = proposal.changes
    say_styled([(counted(len(changes), "change") if changes else "The flow has not changed.", ""), *described(changes)])
    for line in new_reach(proposal.before, proposal.after, proposal.registry):
        say(line)
    for line in outcome_lines(*terminal.wait(proposal.outcomes(terminal.workspace, proposal.after))):
        say(line)
    for name in proposal.altered_cases:
        say(f"The case '{name}' was changed or deleted, and is counted as it was.")
