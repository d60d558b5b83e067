"""One optimisation by rewriting alone, on the default model. See docs/measurements.md.

    python benchmarks/optimiser.py DATA

With fewer than 12 rows, each scores the search, so none is left to be an example.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from promptblocks.api import Flow

PROMPT = "Say whether the review is positive or negative."
SEARCH_ROWS, UNSEEN_ROWS, ROUNDS = 11, 40, 4


def main(data: Path) -> None:
    rows = (data / "tasks" / "sentiment.jsonl").read_text("utf-8").splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "search.jsonl").write_text("".join(rows[:SEARCH_ROWS]), "utf-8")
        Path(folder, "unseen.jsonl").write_text("".join(rows[-UNSEEN_ROWS:]), "utf-8")
        flow = Flow("Sentiment").add("in", "InputMessage")
        flow.add("ask", "Basic", system=PROMPT, environment=False, temperature=0, max_tokens=16)
        flow.add("out", "OutMessage").chain("in", "ask", "out").save(Path(folder, "flow.json"))
        options = ["--block", "ask", "--setting", "system", "--dataset", "search.jsonl", "--unseen", "unseen.jsonl"]
        options += ["--metric", "exact", "--rounds", str(ROUNDS)]
        command = [sys.executable, "-P", "-m", "promptblocks.cli", "optimize", "flow.json"]
        subprocess.run([*command, *options], cwd=folder, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
