"""`promptblocks test` on recorded replies, for a flow of five blocks of which two ask a model."""

import json
import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from sides import Figures

_NAMES = ("in", "first", "join", "second", "out")
_FLOW = {
    "blocks": {
        "in": {"type": "InputMessage"},
        "first": {"type": "Basic", "settings": {"system": "Answer briefly. " * 60}},
        "join": {"type": "Template", "settings": {"text": "{{InMessage}}"}},
        "second": {"type": "Basic", "settings": {"system": "{{InMessage}}", "prompt": "{{#query#}}"}},
        "out": {"type": "OutMessage"},
    },
    "events": [f"{a}.Output -> {b}.Invoke" for a, b in pairwise(_NAMES)],
    "data": [f"{a}.OutMessage -> {b}.InMessage" for a, b in pairwise(_NAMES)],
}


def record(folder: Path, count: int, url: str) -> Path:
    (flow := folder / f"flow{count}.json").write_text(json.dumps(_FLOW))
    # The endpoint reads a prompt as seconds and pieces, and each case has a number of seconds of its own, near 0.
    cases = (f"- name: case {n}\n  message: 0.0000000{n} 20\n  expect: {{contains: word}}\n" for n in range(count))
    flow.with_suffix(".cases.yaml").write_text("".join(cases))
    _tested(flow, [], {"OPENAI_BASE_URL": url, "PROMPTBLOCKS_MODEL": "scripted"})
    return flow


def offline(flow: str) -> Figures:
    return _tested(Path(flow), ["--offline"], {})


def _tested(flow: Path, flags: list[str], variables: dict[str, str]) -> Figures:
    command = [sys.executable, "-m", "promptblocks.cli", "test", str(flow), *flags]
    start = time.perf_counter()
    environment = os.environ | {"PROMPTBLOCKS_HOME": str(flow.parent / "home")} | variables
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"The cases of {flow} did not pass.")
    return {"seconds": time.perf_counter() - start, "mb": usage.ru_maxrss / 1024}
