"""Files that ship with the program: example flows, default prompts and the theme."""

import json
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


# The simplest first. After them come those that are there to be compared with, and the prompt lab's own.
_EXAMPLES = (
    *("starter", "triage", "recall", "documents", "outline", "debate", "revise", "agent", "smart-home"),
    *("hugginggpt", "interlock", "whole-history", "rag", "react", "grade", "generate", "optimize"),
)


def examples() -> dict[str, Path]:
    return {name: FOLDER / "examples" / f"{name}.json" for name in _EXAMPLES}


def prompt_defaults(block: str) -> dict[str, Any]:
    return json.loads((FOLDER / "prompts" / f"{block}.json").read_bytes())
