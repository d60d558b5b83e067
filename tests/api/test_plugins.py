import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from promptblocks.cli.app import build

TUTORIAL = Path(__file__).parents[2] / "docs" / "plugins.md"


def test_the_tutorials_package_installs_and_its_block_runs(command, tmp_path):
    for name, content in re.findall(r"^`([\w.]+)`\n\n```\w+\n(.*?)```", TUTORIAL.read_text(), re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(content)
    uv = os.environ.get("UV") or shutil.which("uv")
    installer = [uv, "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    assert "a plugin may be missing" in command("run", "count.json", "-m", "x", status=2).stderr
    subprocess.run([*installer, "--quiet", "--target", tmp_path / "site", tmp_path], check=True)
    (tmp_path / "words.py").unlink()
    shutil.rmtree(tmp_path / "promptblocks_words.egg-info", ignore_errors=True)
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert command("run", "count.json", "-m", "one two three", **installed).stdout == "3\n"
    assert "no words to count" in command("run", "count.json", "-m", " ", status=1, **installed).stderr
    assert "\nCountWords: Counts" in command("blocks", **installed).stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("BLOCKS = [3]", "3 is not a subclass of Block"),
        ("from promptblocks.api import Block\nclass Half(Block): pass\nBLOCKS = [Half]", "lacks handle and interface"),
        ("from promptblocks.nodes import Basic\nBLOCKS = [Basic]", "The type name Basic is taken"),
    ],
)
def test_a_plugin_that_fails_to_load_is_reported_and_the_program_goes_on(source, words, tmp_path, monkeypatch):
    (tmp_path / "broken.py").write_text(source)
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[promptblocks.blocks]\nbroken = broken:BLOCKS\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = CliRunner().invoke(build(), ["check", "recall"])
    sys.modules.pop("broken", None)
    assert (result.exit_code, result.stdout) == (0, "No problems.\n")
    assert "The plugin 'broken' did not load" in result.stderr and words in result.stderr
