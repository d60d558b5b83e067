from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted, one_line
from ..flows.document.file import FlowFile
from ..lab.cases.sidecar_files import companions_of
from ..lab.dataset.files import require_writable, write_dataset
from ..lab.evaluating.evaluation import Evaluation, Variant, totals_text
from ..lab.evaluating.variants import as_flow, on_each_model, varied
from ..lab.running.input_columns import read_for
from ..lab.running.rows import RowOptions
from ..lab.saved_state import Notebook, basis_of
from ..lab.scoring.metrics import KINDS, Metric
from ..runtime.flow_files import open_flow
from .options import (
    Act,
    AllowHosts,
    AllowPublic,
    Answers,
    AsJson,
    Attached,
    Concurrency,
    DatasetArgument,
    ExpectedColumn,
    FlowArgument,
    FlowFolder,
    Force,
    MessageColumn,
    NamedEncodings,
    Restart,
    Scheduler,
    User,
    encodings_of,
    pairs,
    require_free,
)
from .row_progress import row_progress
from .session import EXIT_RUN_FAILED, session, until_signal
from .stub_options import staged
from .terminal import report, say, say_json, say_table, warn

_KINDS = ", ".join(f"{kind}{argument and ':'}{argument}" for kind, argument in KINDS.items())
_MAX_LISTED = 10
Several = list[str] | None


def evaluate(
    flow: FlowArgument,
    dataset: DatasetArgument,
    metrics: Annotated[Several, typer.Option("--metric", metavar="[COLUMN=]KIND", help=f"One of {_KINDS}.")] = None,
    min_score: Annotated[str | None, typer.Option(metavar="0.9", help="Fail if any variant scores less.")] = None,
    models: Annotated[
        Several, typer.Option("--model", metavar="M", help="The default model. Repeat to compare.")
    ] = None,
    against: Annotated[Several, typer.Option(metavar="FLOW", help="Another flow to compare.")] = None,
    vary: Annotated[Several, typer.Option(metavar="BLOCK.SETTING=VALUE", help="Compare with this changed.")] = None,
    judge_model: Annotated[str, typer.Option(metavar="M", help="The model of the metric `judge`.")] = "",
    table_file: Annotated[
        Path | None, typer.Option("--table", metavar="FILE", help="Write each row with each variant's answer.")
    ] = None,
    only_differing: Annotated[
        bool, typer.Option("--only-differing", help="Leave out the rows on which all agree.")
    ] = False,
    best: Annotated[Path | None, typer.Option("--best", metavar="FILE", help="Write the best variant's flow.")] = None,
    force: Force = False,
    message_column: MessageColumn = None,
    expected_column: ExpectedColumn = None,
    concurrency: Concurrency = None,
    scheduler: Scheduler = None,
    restart: Restart = False,
    attached: Attached = None,
    encoding: NamedEncodings = None,
    user: User = None,
    answers: Answers = None,
    act: Act = False,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
    as_json: AsJson = False,
) -> None:
    """Score a flow on a dataset, alone or beside other prompts, flows and models."""
    file, least, models = open_flow(flow), _share(min_score), models or []
    for path in filter(None, (table_file, best)):
        require_free(path, force)
    if table_file:
        require_writable(table_file)
    document, companions = file.flow, companions_of(flow, file.path)
    encodings = encodings_of(encoding, dataset, *attached or ())
    with session(models[0] if models else None, hosts, public, folder, here=not scheduler) as terminal:
        workspace, registry = terminal.workspace, terminal.workspace.registry
        named = [text.partition(":")[0].rpartition("=")[0] for text in metrics or ()]
        table = read_for(dataset, document, registry, message_column, expected_column, *named, encodings=encodings)
        variants = [Variant(flow, document), *(Variant(other, open_flow(other).flow) for other in against or ())]
        variants += [varied(workspace, document, *pairs([text], "--vary").popitem()) for text in vary or ()]
        files = workspace.journal.files.attach(attached or (), encodings)
        cluster = terminal.cluster(scheduler, [*models, judge_model])
        options = RowOptions(user, message_column, concurrency, files, restart, cluster)
        work = Evaluation(
            *(workspace, on_each_model(variants, models if len(models) > 1 else ()), table),
            [Metric.parse(text, table, registry, expected_column) for text in metrics or ["exact"]],
            staged(options, terminal, document, companions, answers, act),
            judge_model,
        )
        warn(table.notices)
        terminal.warn_of_problems(document)
        with row_progress(work.total, work.resumed, terminal.progress) as advance:
            terminal.wait(until_signal(work.run(advance), work.stop))
        Notebook(companions.in_home(workspace.home)).note(work, basis_of(work, message_column, judge_model))
        if table_file:
            write_dataset(work.as_table(only_differing=only_differing), table_file)
        if best and work.done == work.total:
            FlowFile.create(best, as_flow(workspace, work.best.variant))
    if as_json:
        say_json(work.to_json())
    else:
        _show(work)
    if reused := sum(column.totals()["reused"] for column in work.columns):
        report(f"{counted(reused, 'call')} got the reply of an earlier evaluation. --restart asks for all afresh.")
    if faults := _faults(work, least):
        report("\n".join(faults))
        raise typer.Exit(EXIT_RUN_FAILED)


def _share(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        number = float(text.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise UserError(f"--min-score takes a share such as 0.9, or 90%, and not '{text}'.")
    return number / 100 if "%" in text or number > 1 else number


def _faults(work: Evaluation, least: float | None) -> list[str]:
    if work.done < work.total:
        return [f"Stopped after {work.done:,} of {work.total:,} runs. Start it again to go on."]
    faults = []
    for column in work.columns:
        totals, title = column.totals(), column.variant.title
        if totals["failed"] == len(column.cells):
            faults.append(f"error: every run of {title} failed. {column.cells[0].note}")
        elif totals["errors"]:
            note = next(mark.note for cell in column.cells.values() for mark in cell.marks if mark.is_error)
            faults.append(f"error: {counted(totals['errors'], 'row')} of {title} could not be marked. {note}")
        elif least is not None and totals["score"] < least - 1e-9:
            faults.append(f"{title} scored {totals['score']:.1%}, which is below {least:.1%}.")
    return faults


def _show(work: Evaluation) -> None:
    for column in work.columns:
        wrong = [(index, cell) for index, cell in sorted(column.cells.items()) if cell.right is False]
        lines = [["ROW", "RUN", "MESSAGE", "EXPECTED", "GOT"]]
        for index, cell in wrong[:_MAX_LISTED]:
            marks = [pair for pair in zip(work.metrics, cell.marks, strict=True) if pair[1].right is not None]
            metric, mark = min(marks, key=lambda pair: bool(pair[1].right))
            texts = (cell.run.message, metric.expected(work.dataset.rows[index]))
            got = one_line(f"{one_line(mark.got, 40)} {cell.note}", 120)
            lines.append([str(index + 1), cell.run.run[:8], *(one_line(text, 36) for text in texts), got])
        if wrong:
            say(
                f"Wrong in {column.variant.title}"
                + (f", the first {_MAX_LISTED}" if len(wrong) > _MAX_LISTED else "")
                + ":"
            )
            say_table([*lines, [""] * len(lines[0])])
        if matrix := work.confusion(column):
            answers = list(next(iter(matrix.values())))
            counts = ([label, *(str(count or ".") for count in row.values())] for label, row in matrix.items())
            say_table([["EXPECTED \\ GOT", *answers], *counts, [""] * (len(answers) + 1)])
    totals = [{"Variant": column.variant.title} | totals_text(column.totals()) for column in work.columns]
    say_table([[heading.upper() for heading in totals[0]], *(list(row.values()) for row in totals)])
