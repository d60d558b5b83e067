"""Gathers the commands, and turns a user's mistake into one message and an exit status."""

import gc
import io
import os
import sys
from difflib import get_close_matches
from importlib import import_module

import typer

from ..common.errors import UserError
from ..resources import examples
from .terminal import report

# Each with its module, and its function or group there. Only the one that is run is imported.
COMMANDS = {
    "edit": "edit.edit",
    **{name: f"{name}.{name}" for name in ("run", "chat", "check", "export")},
    "draw": "draw.draw",
    "arrange": "draw.arrange",
    "import": "import_file.import_",
    **{name: f"editing.{name}" for name in ("patch", "pack", "unpack", "replace", "equip")},
    **{name: f"{name}.{name}" for name in ("runs", "show", "items", "replay", "resume", "fork", "diff")},
    "plan": "keeping.plan",
    "files": "keeping.files",
    "delete": "delete.delete",
    "prune": "delete.prune",
    "test": "test.test",
    "keep": "test.keep",
    "teach": "teach.teach",
    "correct": "teach.correct",
    "assist": "assist.assist",
    "generate": "generate.generate",
    "batch": "batch.batch",
    "table": "table.commands",
    "watch": "watch.watch",
    "watchers": "watch.watchers",
    "eval": "evaluate.evaluate",
    "optimize": "optimize.optimize",
    "rounds": "optimize.rounds",
    "serve": "serve.serve",
    "mcp": "serve.mcp",
    "blocks": "blocks.blocks",
    "schema": "blocks.schema",
    **{name: f"{name}.commands" for name in ("models", "experts", "memory", "documents", "dataset", "tools")},
    "library": "library.commands",
}
EXIT_BAD_INPUT = 2


def build(only: str = "") -> typer.Typer:
    app = typer.Typer(
        help="Build, run and debug LLM prompt flows. With no command, or with just a FLOW, it opens the editor.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)  # or a lone command would not be called by its name
    for name in [only] if only in COMMANDS else COMMANDS:
        module, _, member = COMMANDS[name].partition(".")
        command = getattr(import_module(f".{module}", __package__), member)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    sys.stdin = sys.stdin or io.StringIO()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8-sig" if stream is sys.stdin else "utf-8", errors="replace")
    try:
        arguments = _with_command(sys.argv[1:])
        _loaded(arguments[0])(arguments, prog_name="promptblocks")
    except UserError as error:
        report(f"error: {error}")
        sys.exit(EXIT_BAD_INPUT)


def _loaded(command: str) -> typer.Typer:
    """What imports make lives for good, so the collector need not look through it, now or at the exit."""
    gc.disable()
    app = build(command)
    gc.freeze()
    gc.enable()
    return app


def _with_command(arguments: list[str]) -> list[str]:
    """`promptblocks [FLOW]` is short for `promptblocks edit [FLOW]`."""
    known = [*COMMANDS, "-h", "--help"]
    first = arguments[0] if arguments else ""
    is_flow = first.startswith("-") or first in examples() or os.path.lexists(first)
    has_operand = len(arguments) > 1 and not arguments[1].startswith("-")
    mistyped = not is_flow and (has_operand or get_close_matches(first, known, cutoff=0.75))
    return arguments if first in known or mistyped else ["edit", *arguments]
