"""The editor as its own process on an X display, driven from outside."""

import json
import os
import subprocess
import time

import pytest

from promptblocks.services.models.embedded.fetch import fetch
from promptblocks.services.models.embedded.shipped import SHIPPED

pytestmark = [pytest.mark.window, pytest.mark.timeout(1500)]


def xdotool(*arguments):
    return subprocess.run(
        ["xdotool", *map(str, arguments)], check=True, capture_output=True, text=True, timeout=60
    ).stdout


def eventually(find):
    deadline = time.monotonic() + 600
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return found


@pytest.fixture
def window_manager():
    with subprocess.Popen(["openbox"], stderr=subprocess.DEVNULL) as manager:
        yield
        manager.terminate()


def test_the_first_start_remembers_a_fact_and_takes_a_block_dragged_from_the_palette(
    command, window_manager, home, bench
):
    def done():
        return [run for run in bench.journal.runs() if run.status == "done"]

    fetch(SHIPPED["embedded"], lambda _: None)  # or the editor would first ask about the download
    with command.start("--user", "ann", env=os.environ | {"QT_QPA_PLATFORM": "xcb"}) as editor:
        try:
            window = xdotool("search", "--sync", "--onlyvisible", "--name", "Recall - promptblocks").split()[0]
            xdotool("windowactivate", "--sync", window, "sleep", 1)
            for count, text in enumerate(("My bike is parked behind the library.", "Where is my bike?"), 1):
                xdotool("type", text + "\r")
                eventually(lambda count=count: len(done()) == count)
            assert "library" in done()[0].output

            xdotool("key", "ctrl+shift+a", "sleep", 0.5, "type", "templ")
            xdotool("mousemove", "--window", window, 70, 143, "sleep", 0.5, "mousedown", 1)
            for x in range(90, 450, 30):
                xdotool("mousemove", "--window", window, x, 143 + x, "sleep", 0.1)
            xdotool("mouseup", 1)
            draft = eventually(lambda: list(home.glob("unsaved/*.json")))[0]
            assert json.loads(json.loads(draft.read_bytes())["flow"])["blocks"]["template"] == {"type": "Template"}
            xdotool("key", "ctrl+z", "sleep", 0.5, "key", "ctrl+q")
            assert editor.wait(30) == 0
            assert "Traceback" not in editor.stderr.read()
        finally:
            editor.kill()
