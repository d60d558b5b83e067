"""Times a Python block and a condition over a list, beside the same list with a block that runs no code.

uv run python benchmarks/python_block.py
"""

import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from promptblocks.api import Flow, Runner

ITEMS, ROUNDS = 2000, 3
# Each with its settings, and the exit that it takes.
BODIES: dict[str, tuple[dict[str, Any], str]] = {
    "Template": ({"text": "{{InMessage}}"}, "Output"),
    "If": ({"condition": "InMessage >= 0"}, "Then"),
    "Python": ({"code": "def main(InMessage):\n    return InMessage + 1"}, "Output"),
}


def over_list(kind: str, folder: Path) -> Flow:
    settings, way_out = BODIES[kind]
    body = {
        "blocks": {
            "i": {"type": "Inputs", "settings": {"events": ["Invoke"], "data": [{"name": "Item", "type": "json"}]}},
            "work": {"type": kind, "settings": settings},
            "o": {"type": "Outputs", "settings": {"events": ["Output"], "data": []}},
        },
        "events": ["i.Invoke -> work.Invoke", f"work.{way_out} -> o.Output"],
        "data": ["i.Item -> work.InMessage"],
    }
    each = {"type": "ForEach", "settings": {"body": "Body"}, "inputs": {"Items": list(range(ITEMS))}}
    flow = {"blocks": {"in": {"type": "InputMessage"}, "each": each}, "events": ["in.Output -> each.Invoke"]}
    path = folder / f"{kind}.json"
    path.write_text(json.dumps(flow | {"types": {"Body": body}, "budgets": {"steps": 100_000}}))
    return Flow.load(path)


def main() -> None:
    times: dict[str, list[float]] = {kind: [] for kind in BODIES}
    with tempfile.TemporaryDirectory() as home, Runner(home=home) as runner:
        for _ in range(ROUNDS + 1):
            for kind, found in times.items():
                flow, began = over_list(kind, Path(home)), time.perf_counter()
                runner.run(flow)
                found.append(time.perf_counter() - began)
    # The first round starts the workers.
    seconds = {kind: statistics.median(found[1:]) for kind, found in times.items()}
    for kind, taken in seconds.items():
        print(f"{kind}: {taken:.2f} s for {ITEMS:,} items, {taken / seconds['Template']:.1f} times Template")


if __name__ == "__main__":
    main()
