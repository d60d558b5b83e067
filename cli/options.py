"""Defines the arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.folders import names_within
from ..common.text import Encodings, checked_encodings, well_formed

FlowArgument = Annotated[str, typer.Argument(metavar="FLOW", help="A flow file, or the name of an example.")]
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's id, the start of one, 'last', or an exported run file.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
User = Annotated[str | None, typer.Option("--user", metavar="NAME", help="Whose memory to use.")]
Model = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="M", help="The default model: a named one, a GGUF file, or one at OPENAI_BASE_URL."
    ),
]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", metavar="K=V", help="A value for one of the flow's fields."),
]
Attached = Annotated[
    list[Path] | None, typer.Option("--attach", "-a", metavar="FILE", help="A document or image for the message.")
]
NamedEncodings = Annotated[
    list[str] | None,
    typer.Option("--encoding", metavar="[FILE=]NAME", help="The encoding of the text files, or of one. Else guessed."),
]
MaxSteps = Annotated[
    int | None, typer.Option("--max-steps", min=1, metavar="N", help="Replaces the flow's budget of steps.")
]
Trace = Annotated[bool, typer.Option("--trace", help="Show each step on standard error as it ends.")]

Breaks = Annotated[
    list[str] | None,
    typer.Option("--break", metavar="PLACE", help="Pause at 'BLOCK or WIRE [if PIN equals|contains VALUE] [hit N]'."),
]
AllowHosts = Annotated[
    list[str] | None, typer.Option("--allow-host", metavar="HOST", help="Let the flow reach this host.")
]
AllowPublic = Annotated[
    list[str] | None, typer.Option("--allow-public", metavar="BLOCK", help="Let this block reach any public host.")
]
FlowFolder = Annotated[
    Path | None, typer.Option("--folder", metavar="DIR", help="The folder whose files the flow may read and write.")
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it.")]
Force = Annotated[bool, typer.Option("--force", help="Replace FILE if it is there.")]
DatasetArgument = Annotated[Path, typer.Argument(metavar="DATASET", help="A CSV, TSV, xlsx or JSON Lines file.")]
MessageColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column that is the message.")]
ExpectedColumn = Annotated[str | None, typer.Option(metavar="NAME", help="The column of expected answers.")]
Concurrency = Annotated[
    int | None,
    typer.Option(
        min=1, max=10_000, metavar="N", help="Rows at once: 8, 1 on a local model, or what a cluster can take."
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the rows on the workers of this Dask scheduler.")
]
Restart = Annotated[bool, typer.Option("--restart", help="Begin afresh, whatever was done before.")]
ActAgain = Annotated[bool, typer.Option("--act-again", help="Send an action that may have been done already.")]
AssumeDone = Annotated[bool, typer.Option("--assume-done", help="Take such an action as done.")]
Answers = Annotated[
    list[str] | None,
    typer.Option("--answer", metavar="[BLOCK=]TEXT", help="What every row answers when the flow asks."),
]
Act = Annotated[bool, typer.Option("--act", help="Let rows take outside actions that have no stub, unasked.")]
Stepping = Annotated[bool, typer.Option("--pause", help="Pause before the first step.")]
BreakOnError = Annotated[bool, typer.Option("--break-on-error", help="Pause when a step fails.")]


def pairs(texts: list[str] | None, flag: str) -> dict[str, str]:
    found = {}
    for text in texts or ():
        key, equals, value = well_formed(text).partition("=")
        if not equals or not key.strip():
            raise UserError(f"{flag} takes NAME=VALUE, not '{text}'.")
        found[key.strip()] = value
    return found


def encodings_of(texts: list[str] | None, *files: Path | None) -> Encodings:
    parts = (text.rpartition("=") for text in texts or ())
    named = {Path(path).name: encoding.strip() for path, _, encoding in parts}
    return checked_encodings(named, names_within(filter(None, files)) if any(named) else ())


def require_free(path: Path, force: bool) -> None:
    if os.path.exists(path) and not force:
        raise UserError(f"{path} is already there. Add --force to replace it.")
