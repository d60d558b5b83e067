"""A real small disk, mounted where only the test's own commands see it."""

import json
import shutil
import subprocess
from functools import partial

import pytest
from building import chain, counting_loop
from labwork import write_csv

NAMESPACE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def disk(home):
    """The home is a disk of 2 MB. Gives the words that put a command where it is."""
    if not shutil.which("nsenter") or subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux's user namespaces")
    home.mkdir()
    script = 'mount -t tmpfs -o size=2m disk "$0" && echo mounted && read _'
    with subprocess.Popen(
        [*NAMESPACE, "sh", "-c", script, home], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip("cannot mount a disk here")
        yield ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd"]


def shell(disk, script, home):
    return subprocess.run([*disk, "sh", "-c", script, home], capture_output=True, text=True).stdout


def test_a_disk_that_fills_up_fails_the_work_and_loses_nothing(disk, command, endpoint, saved, home):
    there = partial(command, within=disk)
    there("run", "recall", "-m", "My bike is red.")
    there("export", "recall", "-o", home / "kept.json")
    kept = shell(disk, 'cat "$0/kept.json"', home)
    long = saved(counting_loop(8000, budgets={"steps": 20_000}))
    assert "disk" in there("run", long, "-m", "x", status=1).stderr
    shell(disk, 'cat /dev/zero > "$0/filler"', home)
    assert "No space left" in there("export", "debate", "-o", home / "kept.json", "--force", status=2).stderr
    with command.start("batch", "starter", write_csv([["message"], ["a"]]), "-o", "out.csv", within=disk) as batch:
        assert batch.wait() and "space" in batch.stderr.read()
    shell(disk, 'rm "$0/filler"; mount -o remount,size=50m "$0"', home)
    assert shell(disk, 'cat "$0/kept.json"', home) == kept
    assert there("resume", "last").stdout == "8000\n"
    assert [run["status"] for run in json.loads(there("runs", "--json").stdout)] == ["done", "done"]
    assert "My bike is red." in there("memory", "list").stdout


def test_a_read_only_home_is_named_and_no_model_is_called(disk, command, endpoint, saved, home):
    there, path = partial(command, within=disk), saved(chain(ask="Basic"))
    for used_before in (False, True):
        if used_before:
            shell(disk, 'mount -o remount,rw "$0"', home)
            there("run", path, "-m", "x")
        shell(disk, 'mount -o remount,ro "$0"', home)
        assert "PROMPTBLOCKS_HOME" in there("run", path, "-m", "x", status=1).stderr
        assert "Read-only" in there("tools", "allow", "example.invalid", status=2).stderr
        assert there("check", path).stdout == "No problems.\n"
        assert len(endpoint.requests) == used_before
