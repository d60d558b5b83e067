"""How many requests the example `smart-home` gets right on the default model.

    python benchmarks/smart_home.py [FILE]

FILE has {"language", "text", "tool", "arguments"} on each line, and is data/home-requests.jsonl if left out.
A request is right if exactly that call is made. With no tool, no call must be made and the reply must be a question,
unless the line has "chat": true.
"""

import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

_SHARED = runpy.run_path(str(Path(__file__).with_name("recall.py")))
HELD_OUT = Path(__file__).with_name("data") / "home-requests.jsonl"
_TOOLS = {"light": "switch_light", "air": "set_air_conditioner"}


def is_right(case: Any, run: Any) -> bool:
    calls = [(_TOOLS[s["block"]], s["inputs"]["Arguments"]) for s in run["steps"] if s["block"] in _TOOLS]
    if case["tool"]:
        return run["status"] == "done" and calls == [(case["tool"], case["arguments"])]
    return not calls and (case.get("chat", False) or run["output"].rstrip().endswith("?"))


def score(path: Path, language: str) -> tuple[int, int]:
    cases = [case for case in _SHARED["rows"](path) if case["language"] == language]
    with tempfile.TemporaryDirectory() as home:
        runs = [_SHARED["chat"]("smart-home", [case["text"]], home)[0] for case in cases]
    misses = [f"{c['text']} -> {run['output']}" for c, run in zip(cases, runs, strict=True) if not is_right(c, run)]
    return _SHARED["reported"](language, misses, len(cases))


if __name__ == "__main__":
    for name in ("en", "zh"):
        score(Path(sys.argv[1]) if len(sys.argv) > 1 else HELD_OUT, name)
