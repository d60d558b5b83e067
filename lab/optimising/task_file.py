"""Reads the task files of SPO, self-supervised prompt optimisation."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.errors import UserError, suggest
from ...common.files import read_bytes
from ...common.text import decoded, well_formed
from ...flows.document.flow import Flow
from ...nodes.lab.subject import Subject
from ...nodes.lab.values import TrialQuestion

TASK_BLOCK = "answer"
_KEYS = ("prompt", "requirements", "count", "qa")


@dataclass(frozen=True)
class OptimisationTask:
    # The flow has one model block, which holds the prompt.
    flow: Flow
    requirements: str
    max_words: int | None
    questions: list[TrialQuestion]
    notices: list[str]


def is_task_file(path: Path) -> bool:
    """Return whether the file looks like a task file, and not like another tool's YAML."""
    text = decoded(read_bytes(path, 100_000_000)[:1_000_000]) or ""
    return bool(re.search(r"^\W?(prompt|qa)\W? *:", text, re.I | re.M))


def read_task(path: Path) -> OptimisationTask:
    from ...common.yaml_files import read_yaml  # PyYAML is slow to load.

    raw = read_yaml(path, all_text=True)
    task = _keyed(raw, f"{path} is not a task file. It needs the keys `prompt` and `qa`.")
    notices = [f"{path}: the key '{key}' is not used.{suggest(key, _KEYS)}" for key in task if key not in _KEYS]
    prompt, requirements, count = (_text(task.get(key), f"{path}: `{key}`") for key in _KEYS[:3])
    if not prompt or not isinstance(pairs := task.get("qa"), list) or not pairs:
        missing = "`prompt` to start from" if not prompt else "list of questions under `qa`"
        raise UserError(" ".join([f"{path} has no {missing}.", *notices]))
    if count and not (count.isascii() and count.isdigit() and len(count) < 9):
        raise UserError(f"{path}: `count` must be a number of words, or None, and not '{count[:20]}'.")
    questions = []
    for number, item in enumerate(pairs, 1):
        place = f"{path}: item {number} of `qa`"
        pair = _keyed({"question": item} if isinstance(item, str) else item, f"{place} must have a `question`.")
        question, answer = (_text(pair.get(key), f"{place}: `{key}`") for key in ("question", "answer"))
        if not question:
            raise UserError(f"{place} has no `question`.")
        questions.append(TrialQuestion.read({"question": question, "answer": answer}, place))
    return OptimisationTask(_flow(path.stem, prompt), requirements, int(count or 0) or None, questions, notices)


def _keyed(value: Any, fault: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError(fault)
    return {key.strip().lower(): item for key, item in value.items()}


def _text(value: Any, what: str) -> str:
    if isinstance(value, dict | list):
        raise UserError(f"{what} must be text. Put it in quotes, or on its own lines after a `|`.")
    text = well_formed(value or "").strip()
    return "" if text in ("None", "null", "~") else text


def _flow(name: str, prompt: str) -> Flow:
    subject = Subject()
    return Flow.model_validate(
        {
            "name": name,
            "blocks": {
                "in": {"type": "InputMessage"},
                TASK_BLOCK: {"type": subject.type, "settings": {subject.setting: prompt} | subject.settings},
                "out": {"type": "OutMessage"},
            },
            "events": [f"in.Output -> {TASK_BLOCK}.Invoke", f"{TASK_BLOCK}.Output -> out.Invoke"],
            "data": [f"in.OutMessage -> {TASK_BLOCK}.InMessage", f"{TASK_BLOCK}.OutMessage -> out.InMessage"],
        }
    )
