"""Runs the cases that lie beside flows, and keeps a run as one."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.files import user_path, write_atomically
from ..common.text import counted
from ..flows.document.flow import Flow
from ..lab.cases.report import Report, counts_of, headline, paid_for, reports_json
from ..lab.cases.sidecar_files import CASES_SUFFIXES, SidecarFiles, cases_under, companions_of
from ..lab.cases.suite import Suite, SuiteOptions
from ..runtime.flow_files import open_flow
from ..runtime.prices import cost_text
from ..runtime.time_travel import load_run
from ..services.models.chat import Progress
from .options import AsJson, Concurrency, FlowArgument, RunArgument, pairs
from .session import EXIT_RUN_FAILED, Session, session, until_signal
from .terminal import report, say, say_json, say_styled, say_table, warn

Several = list[str] | None
_MARKS = {"failed": "FAIL", "unsteady": "UNSTEADY", "unchecked": "UNCHECKED"}
_MAX_EXPLAINED = 20


def test(
    flows: Annotated[list[str], typer.Argument(metavar="FLOW|FOLDER...", help="Flows, examples, or folders of flows.")],
    offline: Annotated[bool, typer.Option("--offline", help="Ask no model. What is not recorded fails.")] = False,
    record: Annotated[bool, typer.Option("--record", help="Ask for every reply again, and record it.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Drop the recorded replies that no case uses.")] = False,
    repeat: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Ask N times, to find unsteady cases.")] = 1,
    models: Annotated[
        Several, typer.Option("--model", metavar="M", help="Try this in place of the default. Repeat to compare.")
    ] = None,
    judge_model: Annotated[str, typer.Option(metavar="M", help="The model that `judge` asks.")] = "",
    only: Annotated[Several, typer.Option("--case", metavar="NAME", help="Only cases with this in their name.")] = None,
    coverage: Annotated[bool, typer.Option("--coverage", help="List the blocks and exits no case reaches.")] = False,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    concurrency: Concurrency = None,
    as_json: AsJson = False,
) -> None:
    """Run a flow's cases. Replies are recorded beside it, so only a request that has changed is paid for."""
    options = SuiteOptions(offline, record, prune, repeat, models or (), judge_model, only or (), concurrency)
    references = list(dict.fromkeys(found for given in flows for found in _references(given)))
    with session() as terminal:
        suites, refusals = [], dict[str, str]()
        for reference in references:
            try:
                suites.append(Suite(terminal.workspace, *_opened(reference), options))
            except UserError as error:
                is_named = len(references) == 1 or Path(reference).stem in str(error)
                refusals[reference] = str(error) if is_named else f"{reference}: {error}"
        # Nothing is paid for while any file is at fault.
        reports = [] if refusals else _run(terminal, suites)
    if junit:
        from ..lab.cases.junit import junit_xml

        write_atomically(junit, junit_xml(reports, refusals))
    if refusals:
        raise UserError("\nerror: ".join(refusals.values()))
    warn([warning for each in reports for warning in each.warnings])
    if as_json:
        say_json(reports_json(reports))
    else:
        _show(reports, coverage=coverage)
    if any(each.stopped for each in reports):
        report("Stopped. The replies that came are recorded, and will not be paid for again.")
    if not all(each.passed for each in reports):
        raise typer.Exit(EXIT_RUN_FAILED)


def keep(
    run: RunArgument,
    flow: FlowArgument,
    name: Annotated[str, typer.Option(metavar="TEXT", help="The case's name. The default is its message.")] = "",
    expect: Annotated[
        Several, typer.Option(metavar="KIND=VALUE", help="Such as contains=Paris, in place of what the run did.")
    ] = None,
) -> None:
    """Keep a run as one of a flow's cases, with the replies that it has paid for."""
    from ..lab.cases.from_run import CaseFromRun

    document, files = _opened(flow)
    with session() as terminal:
        keeping = CaseFromRun(terminal.workspace, load_run(terminal.workspace, run), document, files)
        text = keeping.draft(name, [pairs([each], "--expect").popitem() for each in expect or ()])
        case = keeping.keep(text)
        objection = terminal.wait(keeping.objection(case))
    say(text, end="")
    report(f"Kept on line {case.line} of {files.cases}.")
    warn([objection] if objection else [])


def _references(given: str) -> list[str]:
    if not os.path.isdir(folder := user_path(given)):
        return [given]
    if not (found := cases_under(folder)):
        raise UserError(f"There are no cases in {folder}. Those of NAME.json are in NAME{CASES_SUFFIXES[0]}.")
    return list(map(str, found))


def _opened(reference: str) -> tuple[Flow, SidecarFiles]:
    if reference.endswith(CASES_SUFFIXES):
        reference = str(SidecarFiles.of_cases(user_path(reference)).flow)
    file = open_flow(reference)
    return file.named(), companions_of(reference, file.path)


def _run(terminal: Session, suites: list[Suite]) -> list[Report]:
    total, reports = sum(suite.total for suite in suites), list[Report]()
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1
        terminal.progress(Progress("Cases", done, total))

    try:
        for suite in suites:
            reports.append(terminal.wait(until_signal(suite.run(advance), suite.stop)))
            if reports[-1].stopped:
                break
    finally:
        terminal.progress(Progress(""))
    return reports


def _show(reports: list[Report], *, coverage: bool) -> None:
    for each in reports:
        _show_failures(each)
        if coverage:
            say(f"Blocks that no case reaches: {', '.join(each.unreached_blocks) or 'none'}")
            say(f"Exits that no case takes: {', '.join(each.unreached_exits) or 'none'}")
        for note in each.notes:
            say(note)
        if any(model.model for model in each.models):
            totals = [model.totals_text() for model in each.models]
            say_table([[heading.upper() for heading in totals[0]], *(list(row.values()) for row in totals)])
        if len(reports) > 1:
            say(f"{each.flow}: {headline(counts_of([each]))}")
    counts, paid = counts_of(reports), paid_for(reports)
    others = "".join(f", {counts[key]:,} {key}" for key in ("unsteady", "unchecked") if counts[key])
    spent = f"Made {counted(paid.calls, 'call')} ({counted(paid.tokens, 'token')}, cost: {cost_text(paid.cost)})."
    style = "bold green" if all(each.passed for each in reports) else "bold red"
    _say(f"{headline(counts)}{others}.", style, f" {spent if paid.calls else 'Made no call.'}")


def _show_failures(each: Report) -> None:
    for model in each.models:
        for number, case in enumerate(case for case in model.cases if case.status != "passed"):
            place = f"{Path(each.file).name}, line {case.line}" + (f", on {model.model}" if model.model else "")
            _say(
                _MARKS[case.status], "bold red" if case.status == "failed" else "bold yellow", f" {case.name} ({place})"
            )
            if number < _MAX_EXPLAINED:
                look = f"Its steps: promptblocks show {case.run[:8]}"
                say("".join(f"  {line}\n" for line in [*case.reasons(), look]))


def _say(lead: str, style: str, rest: str) -> None:
    say_styled([(lead, style), (rest, "")])
