"""How the time that splitting takes grows with a text's length, and how soon a run that reads one can be stopped.

python benchmarks/splitting.py
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from promptblocks.nodes.documents.chunking import Cutter

_SMALL, _LARGE = 1_000_000, 5_000_000
_WORDS = [
    "the",
    "a",
    "river",
    "bank",
    "otter",
    "year",
    "rent",
    "leave",
    "of",
    "and",
    "in",
    "bolt",
    "price",
    "week",
    "garden",
]


def _sentence(chance: random.Random) -> str:
    return " ".join(chance.choices(_WORDS, k=12)).capitalize() + ". "


SHAPES: dict[str, tuple[str, Callable[[random.Random], str]]] = {
    "paragraphs": ("", lambda chance: _sentence(chance) * 4 + "\n\n"),
    "one line": ("", _sentence),
    "one word": ("", lambda chance: chance.choice(_WORDS)),
    "Markdown on one line": ("markdown", _sentence),
    "CSV": ("rows", lambda chance: ",".join(chance.choices(_WORDS, k=6)) + "\n"),
}


def text_of(shape: str, length: int) -> str:
    chance = random.Random(1)
    return ("".join(SHAPES[shape][1](chance) for _ in range(5000)) * 300)[:length]


def seconds_to_split(shape: str, length: int) -> float:
    text, start = text_of(shape, length), time.process_time()
    list(Cutter(600, 80).cut(text, SHAPES[shape][0]))
    return time.process_time() - start


def seconds_to_stop(path: Path, after: float) -> float:
    """From SIGTERM to the end of the process."""
    environment = os.environ | {"PROMPTBLOCKS_HOME": tempfile.mkdtemp(dir=path.parent)}
    command = [Path(sys.executable).with_name("promptblocks"), "run", "documents", "-a", path]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        time.sleep(after)
        start = time.perf_counter()
        process.terminate()
    return time.perf_counter() - start


if __name__ == "__main__":
    print("5 MB of: CPU seconds, times those of 1 MB (5 is linear), times those of paragraphs")
    usual = seconds_to_split("paragraphs", _LARGE)
    for name in SHAPES:
        small, large = seconds_to_split(name, _SMALL), seconds_to_split(name, _LARGE)
        print(f"{name}: {large:.2f}, {large / small:.1f}, {large / usual:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "line.txt")).write_text(text_of("one line", _LARGE))
        waits = (f"{seconds_to_stop(file, after):.1f}" for after in (1.5, 2, 3, 4, 6, 9))
        print("Seconds to stop, at six moments of a run on the one line:", ", ".join(waits))
