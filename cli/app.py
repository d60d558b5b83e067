"""Gathers the commands, and turns a user's mistake into one message and an exit status."""

import io
import os
import sys
from difflib import get_close_matches

import typer

from ..common.errors import UserError
from ..resources import examples
from . import (
    batch,
    blocks,
    chat,
    check,
    composites,
    dataset,
    delete,
    diff,
    documents,
    edit,
    evaluate,
    experts,
    export,
    fork,
    generate,
    import_file,
    keeping,
    memory,
    models,
    optimize,
    replay,
    resume,
    run,
    runs,
    serve,
    show,
    tools,
)
from .terminal import report

COMMANDS = {
    "edit": edit.edit,
    "run": run.run,
    "chat": chat.chat,
    "check": check.check,
    "export": export.export,
    "import": import_file.import_,
    "pack": composites.pack,
    "unpack": composites.unpack,
    "replace": composites.replace,
    "runs": runs.runs,
    "show": show.show,
    "replay": replay.replay,
    "resume": resume.resume,
    "fork": fork.fork,
    "diff": diff.diff,
    "plan": keeping.plan,
    "files": keeping.files,
    "delete": delete.delete,
    "prune": delete.prune,
    "generate": generate.generate,
    "batch": batch.batch,
    "eval": evaluate.evaluate,
    "optimize": optimize.optimize,
    "rounds": optimize.rounds,
    "serve": serve.serve,
    "mcp": serve.mcp,
    "blocks": blocks.blocks,
    "schema": blocks.schema,
}
GROUPS = {
    "models": models.commands,
    "experts": experts.commands,
    "memory": memory.commands,
    "documents": documents.commands,
    "dataset": dataset.commands,
    "library": composites.commands,
    "tools": tools.commands,
}
EXIT_BAD_INPUT = 2


def build() -> typer.Typer:
    app = typer.Typer(
        help="Build, run and debug LLM prompt flows. With no command, or with just a FLOW, it opens the editor.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, command in COMMANDS.items():
        app.command(name)(command)
    for name, group in GROUPS.items():
        app.add_typer(group, name=name)
    return app


def main() -> None:
    sys.stdin = sys.stdin or io.StringIO()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8-sig" if stream is sys.stdin else "utf-8", errors="replace")
    try:
        build()(_with_command(sys.argv[1:]), prog_name="promptblocks")
    except UserError as error:
        report(f"error: {error}")
        sys.exit(EXIT_BAD_INPUT)


def _with_command(arguments: list[str]) -> list[str]:
    """`promptblocks [FLOW]` is short for `promptblocks edit [FLOW]`."""
    known = [*COMMANDS, *GROUPS, "-h", "--help"]
    first = arguments[0] if arguments else ""
    mistyped = first not in examples() and not os.path.lexists(first) and get_close_matches(first, known, cutoff=0.75)
    return arguments if first in known or mistyped else ["edit", *arguments]
