"""Files that ship with the program: example flows, default prompts and the theme."""

import json
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "examples").glob("*.json"))}


def prompt_defaults(block: str) -> dict[str, Any]:
    return json.loads((FOLDER / "prompts" / f"{block}.json").read_bytes())
