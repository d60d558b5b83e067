"""Holds the files that ship with the program: example flows, default prompts and the theme."""

import json
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


# The simplest examples come first. After them come the baselines for comparison, and the prompt lab's own flows.
_EXAMPLES = (
    *("starter", "triage", "receipts", "recall", "documents", "outline", "debate", "revise", "agent", "smart-home"),
    *("hugginggpt", "interlock", "whole-history", "rag", "react", "grade", "generate", "optimize", "assistant"),
)


def examples() -> dict[str, Path]:
    return {name: FOLDER / "examples" / f"{name}.json" for name in _EXAMPLES}


def prompt_defaults(block: str) -> dict[str, Any]:
    return json.loads((FOLDER / "prompts" / f"{block}.json").read_bytes())


def chat_template(architecture: str) -> str:
    """Return the template that replaces a GGUF file's own. For most architectures there is none, and it is empty."""
    templates = {path.stem: path for path in (FOLDER / "chat_templates").iterdir()}
    return templates[architecture].read_text("utf-8") if architecture in templates else ""


def recorded_run(example: Path) -> Path:
    """Return the exported run of the example's first case, which the editor shows when it opens the example."""
    return FOLDER / "runs" / example.name


def calendar_names() -> dict[str, dict[str, str]]:
    """Return the names of months and weekdays, by language."""
    return json.loads((FOLDER / "calendar.json").read_bytes())
