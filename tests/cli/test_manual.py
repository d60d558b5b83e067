"""The manual leads only to pages, commands and options that exist."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from promptblocks.cli.app import COMMANDS, build

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return CODE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_every_command_that_is_shown_has_the_options_that_it_is_given():
    top, used = get_command(build()), set()
    scripts = [code for page in PAGES for kind, code in CODE.findall(page.read_text("utf-8")) if kind == "sh"]
    for line in re.findall(r"^(?:uv run )?promptblocks (.*)", "".join(scripts).replace("\\\n", ""), re.MULTILINE):
        words = re.split(r" # | -- | \| ", re.sub(r""""[^"]*"|'[^']*'""", "TEXT", line))[0].split()
        command = top.commands[words[0] if words[0] in COMMANDS else "edit"]
        used.add(command.name)
        if hasattr(command, "commands"):
            command = command.commands[words[1]]
        options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z][\w-]*", word)} <= options, line
    assert {"run", "test", "batch", "serve"} <= used
