"""Gathers the commands, and turns a user's mistake into one message and an exit status."""

import gc
import io
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..common.errors import UserError
from ..resources import examples
from .terminal import report, say

# Each command maps to its module and its function or group there. Only the command that is run is imported.
HEADINGS = {
    "Everyday": {
        **{name: f"{name}.{name}" for name in ("edit", "run", "chat", "check", "test", "batch", "serve")},
        "models": "models.commands",
    },
    "Tables": {"table": "table.commands", "watch": "watch.watch", "watchers": "watch.watchers"},
    "Recorded runs": {
        **{name: f"{name}.{name}" for name in ("runs", "show", "items", "replay", "resume", "fork", "diff")},
        "keep": "test.keep",
        "plan": "run_outputs.plan",
        "files": "run_outputs.files",
        "delete": "delete.delete",
        "prune": "delete.prune",
    },
    "Changing a flow": {
        "assist": "assist.assist",
        **{name: f"editing.{name}" for name in ("patch", "replace", "pack", "unpack", "equip")},
        "arrange": "draw.arrange",
        "library": "library.commands",
    },
    "Sharing a flow": {
        "export": "export.export",
        "import": "import_file.import_",
        "draw": "draw.draw",
        "mcp": "serve.mcp",
    },
    "Improving prompts": {
        "eval": "evaluate.evaluate",
        "optimize": "optimize.optimize",
        "rounds": "optimize.rounds",
        "generate": "generate.generate",
        "teach": "teach.teach",
        "correct": "teach.correct",
        "dataset": "dataset.commands",
    },
    "What flows can reach": {name: f"{name}.commands" for name in ("tools", "memory", "documents", "experts")},
    "Reference": {"blocks": "blocks.blocks", "schema": "blocks.schema"},
}
COMMANDS = {name: place for commands in HEADINGS.values() for name, place in commands.items()}
_OWN_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
# A shell sets this when it asks for completions, and then passes no arguments.
_COMPLETING = "_PROMPTBLOCKS_COMPLETE"
EXIT_BAD_INPUT = 2


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under headings, each with the whole of its first sentence."""
        width = max(map(len, COMMANDS))
        for heading, names in HEADINGS.items():
            shown = [name for name in names if name in self.commands]
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(500)) for name in shown])


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version  # No command needs this import.

        say(f"promptblocks {version('promptblocks')}")
        raise typer.Exit


def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def build(only: str = "") -> typer.Typer:
    app = typer.Typer(
        help="Build, run and debug LLM prompt flows. With no command, or with just a FLOW, it opens the editor.",
        cls=_GroupedHelp,
        add_completion=only not in COMMANDS,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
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
        _loaded("" if _COMPLETING in os.environ else arguments[0])(arguments, prog_name="promptblocks")
    except UserError as error:
        report(f"error: {error}")
        sys.exit(EXIT_BAD_INPUT)


def _loaded(command: str) -> typer.Typer:
    """Build the app and freeze what its imports made, so that the garbage collector never scans it, even at exit."""
    gc.disable()
    app = build(command)
    gc.freeze()
    gc.enable()
    return app


def _with_command(arguments: list[str]) -> list[str]:
    """Expand `promptblocks [FLOW]` to `promptblocks edit [FLOW]`."""
    known = [*COMMANDS, *_OWN_OPTIONS]
    first = arguments[0] if arguments else ""
    is_flow = first.startswith("-") or first in examples() or os.path.lexists(first)
    has_operand = len(arguments) > 1 and not arguments[1].startswith("-")
    mistyped = not is_flow and (has_operand or get_close_matches(first, known, cutoff=0.75))
    return arguments if first in known or mistyped else ["edit", *arguments]
