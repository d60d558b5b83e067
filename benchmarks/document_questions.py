"""How well the example `documents` tells a question about a whole document from one about a detail.

    python benchmarks/document_questions.py [development|test] [meaning|model]

The questions in data/document-questions.jsonl are model-labelled. The example was built on the development half.
"""

import json
import runpy
import sys
import tempfile
from pathlib import Path

from promptblocks.runtime.flow_files import open_flow

_SHARED = runpy.run_path(str(Path(__file__).with_name("recall.py")))


def score(half: str = "test", method: str = "meaning") -> None:
    rows = [
        row
        for row in _SHARED["rows"](Path(__file__).with_name("data") / "document-questions.jsonl")
        if row["half"] == half
    ]
    flow = open_flow("documents").flow.model_dump(mode="json", exclude_defaults=True)
    flow["blocks"]["scope"]["settings"]["method"] = method
    with tempfile.TemporaryDirectory() as home:
        (path := Path(home, "flow.json")).write_text(json.dumps({"format": 1} | flow))
        runs = _SHARED["chat"](str(path), [row["message"] for row in rows], home)
    chosen = [next(step["fired"][0] for step in run["steps"] if step["block"] == "scope") for run in runs]
    for kind in ("Whole", "Detail"):
        own = [(row["message"], found) for row, found in zip(rows, chosen, strict=True) if row["expected"] == kind]
        _SHARED["reported"](kind, [message for message, found in own if found != kind], len(own))


if __name__ == "__main__":
    score(*sys.argv[1:])
