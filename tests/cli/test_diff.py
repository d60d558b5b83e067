import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from building import chain

DOC = Path(__file__).parents[2] / "docs" / "flow-format.md"


def saying(word):
    return chain(say=("Template", {"text": f"Dear reader,\nbe {word}.\n{{{{InMessage}}}}"}))


def test_two_flows_as_text_and_as_json(command, saved):
    left, right = saved(saying("kind"), "a.json"), saved(saying("\x1b[2Jbrief"), "b.json")
    plain = command("diff", left, right).stdout
    assert "be [-kind-]{+\ufffd[2Jbrief+}." in plain and "\x1b" not in plain
    coloured = command("diff", left, right, env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""})
    assert "\x1b[31m[-kind-]" in coloured.stdout and re.sub(r"\x1b\[\d+m", "", coloured.stdout) == plain
    (change,) = json.loads(command("diff", left, right, "--json").stdout)["changes"]
    assert change == {
        "change": "changed",
        "inside": None,
        "subject": "block",
        "name": "say",
        "path": "settings.text",
        "left": "Dear reader,\nbe kind.\n{{InMessage}}",
        "right": "Dear reader,\nbe \x1b[2Jbrief.\n{{InMessage}}",
    }
    assert json.loads(command("diff", "triage", "triage", "--json").stdout)["same"] is True


def test_runs_and_flows_are_told_apart(command, saved):
    command("run", saved(saying("kind")), "-m", "x")
    command("show", "last", "-o", "run.json")
    Path("sorted.json").write_text(json.dumps(json.loads(Path("run.json").read_bytes()), sort_keys=True))
    Path("cut.json").write_bytes(Path("flow.json").read_bytes()[:50])
    assert "The runs took the same steps" in command("diff", "sorted.json", "sorted.json").stdout
    for left, right, message in [
        ("last", "triage", "'triage' is a flow and 'last' names a run"),
        ("flow.json", "run.json", "'flow.json' is a flow and 'run.json' names a run"),
        ("flow.json", "triag", "no flow file or example named 'triag'"),
        ("cut.json", "flow.json", "cut.json is not valid JSON"),
        ("last", "nothing", "There is no run 'nothing'"),
    ]:
        assert message in command("diff", left, right, status=2).stderr


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_manuals_recipe_for_git(saved):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}

    def run(line):
        return subprocess.check_output(shlex.split(line), env=environment, encoding="utf-8")

    set_up, review = re.findall(r"^git .*", DOC.read_text("utf-8"), re.MULTILINE)
    for line in ("git init -q", "git config user.name A", "git config user.email a@b.invalid", set_up):
        run(line)
    run("git commit -q --allow-empty -m Start")
    saved(saying("kind"), "triage.json")
    run("git add triage.json")
    assert "+ block say (Template)" in run(review)
    run("git commit -q -m Add")
    saved(saying("brief"), "triage.json")
    assert "be [-kind-]{+brief+}." in run(review)
