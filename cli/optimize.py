from pathlib import Path
from typing import Annotated, Any

import typer

from ..common.errors import UserError
from ..flows.document.file import FlowFile
from ..flows.engine.events import RunEvent, Said
from ..flows.values.json_values import Values
from ..lab.cases.sidecar_files import companions_of
from ..lab.evaluating.applying import only_model_block, with_settings
from ..lab.optimising.optimisation import Goal, Optimisation, Plan
from ..lab.optimising.search_report import SearchReport, as_text_of
from ..lab.optimising.task_file import TASK_BLOCK, read_task
from ..lab.running.input_columns import read_for
from ..lab.running.rows import RowOptions
from ..runtime.flow_files import open_flow
from ..runtime.time_travel import load_run
from .options import (
    Act,
    AllowHosts,
    AllowPublic,
    Answers,
    AsJson,
    ExpectedColumn,
    FlowFolder,
    Force,
    MessageColumn,
    Model,
    NamedEncodings,
    Restart,
    RunArgument,
    encodings_of,
    require_free,
)
from .session import EXIT_RUN_FAILED, session, until_signal
from .stub_options import staged
from .terminal import report, say, say_json, say_table, warn


def _option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **limits)


def optimize(
    source: Annotated[str, typer.Argument(metavar="TASK.yaml|FLOW", help="An SPO task file, or a flow.")],
    block: Annotated[str | None, _option("BLOCK", "The flow's block to improve.", "--block")] = None,
    setting: Annotated[str | None, _option("NAME", "Which of its prompts. The default is the longest.")] = None,
    dataset: Annotated[Path | None, _option("FILE", "The questions. The default is its recorded inputs.")] = None,
    unseen: Annotated[Path | None, _option("FILE", "Rows to report on, in place of a share of the dataset.")] = None,
    requirements: Annotated[str, _option("TEXT", "What a good answer is like.")] = "",
    rounds: Annotated[int | None, _option("N", "How many, 10 by default.", min=1, max=1000)] = None,
    max_calls: Annotated[int | None, _option("N", "A budget of model calls.", min=1)] = None,
    max_tokens: Annotated[int | None, _option("N", "A budget of tokens.", min=1)] = None,
    questions: Annotated[int | None, _option("N", "How many a round asks.", min=1, max=1000)] = None,
    votes: Annotated[int | None, _option("N", "The least comparisons a round.", min=1, max=99)] = None,
    by: Annotated[str | None, _option("labels|judge", "What decides a round.")] = None,
    metric: Annotated[str | None, _option("KIND", "label, exact, contains or regex.")] = None,
    seed: Annotated[int | None, _option("N", "Decides the questions and examples.")] = None,
    rewrite_model: Annotated[str, _option("M", "The model that rewrites.")] = "",
    answer_model: Annotated[str, _option("M", "The model that answers, in place of the block's.")] = "",
    judge_model: Annotated[str, _option("M", "The model that judges.")] = "",
    using: Annotated[str | None, _option("FLOW", "Your own version of the flow `optimize`.")] = None,
    output: Annotated[Path | None, _option("FILE", "Write the flow with the best prompt.", "--output", "-o")] = None,
    force: Force = False,
    message_column: MessageColumn = None,
    expected_column: ExpectedColumn = None,
    encoding: NamedEncodings = None,
    restart: Restart = False,
    answers: Answers = None,
    act: Act = False,
    model: Model = None,
    hosts: AllowHosts = None,
    public: AllowPublic = None,
    folder: FlowFolder = None,
    as_json: AsJson = False,
) -> None:
    """Improve a prompt, round by round. Started again, it goes on where it was."""
    if output:
        require_free(output, force)
    task = read_task(Path(source)) if Path(source).suffix.lower() in (".yaml", ".yml") else None
    if task:
        flow, files = task.flow, None
    else:
        file = open_flow(source)
        flow, files = file.named(), companions_of(source, file.path)
    settings = {"rounds": rounds, "max_calls": max_calls, "max_tokens": max_tokens, "questions": questions}
    settings |= {"votes": votes, "by": by, "metric": metric, "seed": seed, "max_words": task and task.max_words}
    plan = Plan(settings, rewrite_model, answer_model, judge_model, open_flow(using).flow if using else None)
    with session(model, hosts, public, folder) as terminal:
        workspace = terminal.workspace
        path = TASK_BLOCK if task else block or only_model_block(flow, workspace.registry)
        columns, encodings = (message_column, expected_column), encodings_of(encoding, dataset, unseen)
        tables = [p and read_for(p, flow, workspace.registry, *columns, encodings=encodings) for p in (dataset, unseen)]
        requirements = requirements or (task.requirements if task else "")
        goal = Goal(
            flow, path, setting, requirements, tables[0] or (task and task.questions), tables[1], expected_column
        )
        options = RowOptions(message_column=message_column, restart=restart)
        work = Optimisation(workspace, goal, plan, staged(options, terminal, flow, files, answers, act))
        warn([notice for given in (task, *tables) if given for notice in given.notices])
        if work.resumed:
            report("Going on from where this was stopped. To begin afresh, add --restart.")
        found = terminal.wait(until_signal(work.run(_tell), work.stop))
        warn(work.notices)
        _show(found, as_json)
        if output and found.best and found.run.status == "done":
            FlowFile.create(output, with_settings(workspace, flow, path, found.best["settings"]))
    if found.run.status != "done":
        report(f"error: {found.run.error}" if found.run.error else "Stopped. Start it again to go on.")
        raise typer.Exit(EXIT_RUN_FAILED)


def rounds(
    run: RunArgument,
    number: Annotated[int | None, _option("N", "Print this round's prompt.", "--round", min=1)] = None,
    as_json: AsJson = False,
) -> None:
    """Show the rounds of a recorded optimisation."""
    with session() as terminal:
        found = SearchReport.of(load_run(terminal.workspace, run))
    if number is None and not as_json:
        lines = [
            [str(r["round"]), "won" if r["won"] else "", f"{r['tokens']:,}", r["change"], r["reason"]]
            for r in found.rounds
        ]
        say_table([["ROUND", "", "TOKENS", "CHANGE", "RESULT"], *lines])
    elif number is None:
        say_json(found.to_json())
    elif number > len(found.rounds):
        raise UserError(f"Run {found.run.run[:8]} has {len(found.rounds)} rounds, and no round {number}.")
    else:
        (say_json if as_json else _say_prompt)(found.rounds[number - 1])


def _tell(event: RunEvent) -> None:
    if isinstance(event, Said):
        report(event.text.partition("\nThe best is")[0])


def _show(found: SearchReport, as_json: bool) -> None:
    if as_json:
        say_json(found.to_json())
    elif found.best:
        report(f"The best is that of round {found.best['round']}. `promptblocks rounds {found.run.run[:8]}` has all.")
        _say_prompt(found.best)


def _say_prompt(record: Values) -> None:
    say(as_text_of(record))
