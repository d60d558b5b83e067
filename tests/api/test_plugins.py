import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from building import chain, registry
from typer.testing import CliRunner

from promptblocks.api import Block, BlockSettings, DataPin, Pins, events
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
    assert "1 of 1 pass" in command("test", "count.json", **installed).stdout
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


class Limit(BlockSettings):
    most: int = 1


class Slip(Block[Limit]):
    """It names its settings only in its base class."""

    slip = Pins(events("Invoke"), events("Output"), (DataPin("InMessage"),), (DataPin("OutMessage"),))

    def interface(self):
        return self.slip

    def handle(self, step):
        step.fire("output" if self.settings.most == 2 else {}["Output"])


@pytest.mark.parametrize(
    ("pins", "words"),
    [
        (Pins(("Invoke",)), 'Write them as events("Invoke")'),
        (Pins(data_in=("InMessage",)), "Write each as DataPin"),
        (Pins(data_out=(DataPin("Found", "array"),)), "Found has the type 'array'. Choose from: text"),
    ],
)
def test_a_mistake_in_the_pins_is_named(pins, words, monkeypatch):
    monkeypatch.setattr(Slip, "slip", pins)
    assert words in " ".join(registry(Slip).build(chain(a="Slip"), "a").faults)


async def test_a_mistake_in_the_handler_is_named_with_its_line(bench):
    bench.registry.define(Slip)
    assert "Did you mean 'Output'?" in (await bench.run(chain(a=("Slip", {"most": 2})))).end.error.message
    line = Slip.handle.__code__.co_firstlineno + 1
    failed = (await bench.run(chain(a="Slip"))).step(2)
    assert failed.outcome.warnings == [f"The KeyError was raised in {__name__}, line {line}."]
