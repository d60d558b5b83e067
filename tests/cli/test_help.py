"""The list of commands, the version, and completion in a shell."""

import os
import re
from importlib.metadata import version

from promptblocks.cli.app import COMMANDS


def test_every_command_is_listed_once_under_a_heading_and_none_is_cut_off(command):
    listed = command("--help").stdout.partition("\nEveryday:\n")[2]
    assert re.findall(r"^  (\w+) ", listed, re.MULTILINE) == list(COMMANDS)
    assert "\nRecorded runs:\n" in listed and "..." not in listed


def test_it_says_its_version(command):
    assert command("--version").stdout == f"promptblocks {version('promptblocks')}\n"


def test_a_shell_is_given_commands_and_options(command):
    def completed(typed):
        asking = {"_PROMPTBLOCKS_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
        return command(env=os.environ | asking).stdout.split()

    assert completed("promptblocks wat") == ["watch", "watchers"]
    assert completed("promptblocks test --off") == ["--offline"]
