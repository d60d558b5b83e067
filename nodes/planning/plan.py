"""Defines a plan, and checks one. The check repairs what is certain, and names the other faults."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import BaseModel

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.values.attachments import medium_of
from ...flows.values.json_values import Values, as_text
from ...services.experts.tasks import TASKS, Kind, kind_of, task_named

PLAN = "Plan"
MAX_TASKS = 40
REFERENCE = re.compile(r"<(?:resource|generated)>-(\d{1,9})", re.IGNORECASE)
_ARTICLED = {"text": "text", "image": "an image", "audio": "audio", "video": "a video"}


class PlanError(UserError):
    pass


class Planned(BaseModel):
    task: str
    id: int
    dep: list[int] = []
    args: dict[str, str] = {}
    # These hold the experts to try, in order, and why the first was chosen.
    models: list[str] = []
    reason: str = ""

    def to_json(self) -> Values:
        chosen = self.model_dump(include={"models", "reason"}, exclude_defaults=True)
        return {"task": self.task, "id": self.id, "dep": self.dep or [-1], "args": self.args} | chosen


def reference(number: int) -> str:
    return f"<resource>-{number}"


def checked_plan(raw: Any, files: Sequence[Values], request: str) -> tuple[list[Planned], list[str]]:
    """Return the tasks in an order that can run, and the repairs that were made."""
    check = _Check([str(file["name"]) for file in files], request)
    tasks = check.read(raw)
    if not check.faults:
        by_id = {task.id: task for task in tasks}
        for task in tasks:
            check.link(task, by_id)
        try:
            order = list(TopologicalSorter({task.id: task.dep for task in tasks}).static_order())
            tasks.sort(key=lambda task: order.index(task.id))
        except CycleError as error:
            check.faults.append(f"These tasks wait for each other: {' -> '.join(map(str, error.args[1]))}.")
    if check.faults:
        raise PlanError(" ".join(list(dict.fromkeys(check.faults))[:6]))
    return tasks, check.repairs


class _Check:
    def __init__(self, files: list[str], request: str) -> None:
        self._files, self._request = files, request
        self.faults: list[str] = []
        self.repairs: list[str] = []

    def read(self, raw: Any) -> list[Planned]:
        if isinstance(raw, dict):
            raw = next(iter(raw.values())) if len(raw) == 1 and "task" not in raw else [raw]
        if not isinstance(raw, list) or not all(isinstance(item, dict) for item in raw):
            raise PlanError('A plan is a list of objects, each with "task", "id", "dep" and "args".')
        if len(raw) > MAX_TASKS:
            raise PlanError(f"A plan has at most {MAX_TASKS} tasks.")
        tasks = [task for item in raw if (task := self._task(item))]
        used = {number for task in tasks for number in (*task.dep, *_referred(task))}
        counts = Counter(task.id for task in tasks)
        for task in (task for task in reversed(tasks) if task.id < 0 or counts[task.id] > 1):
            if task.id in used or (task.id < 0 and used):
                self.faults.append(f"Give the {task.task} task an id of its own, from 0 up.")
            else:
                counts[task.id] -= 1
                task.id = max(other.id for other in tasks) + 1
                self.repairs.append(f"The {task.task} task was given the id {task.id}.")
        return tasks

    def link(self, task: Planned, by_id: dict[int, Planned]) -> None:
        if missing := [number for number in (*task.dep, *_referred(task)) if number not in by_id]:
            self.faults.append(f"Task {task.id} depends on task {missing[0]}, and no task has that id.")
            task.dep = [number for number in task.dep if number in by_id]
            return
        given, task.args = task.args, {}
        wanted = TASKS[task.task].arguments
        spare = [value for name, value in given.items() if name not in wanted]
        for name in wanted:
            value = given.get(name) or self._only_value(task, name, spare, by_id)
            if value is None:
                self.faults.append(f'Task {task.id} ({task.task}) needs "{name}" in its args.')
                continue
            if name not in given:
                self.repairs.append(f"Task {task.id} was given '{one_line(value, 40)}' as its {name}.")
            task.args[name] = self._fitted(task, kind_of(name), value, by_id)
        if added := [number for number in _referred(task) if number not in task.dep]:
            self.repairs.append(f"Task {task.id} uses the result of task {added[0]}, so it now waits for it.")
        task.dep = sorted({*task.dep, *added})

    def _task(self, item: Values) -> Planned | None:
        known, args = task_named(str(item.get("task"))), item.get("args") or {}
        waits = item.get("dep") if isinstance(item.get("dep"), list) else [item.get("dep")]
        numbers = [_number(each) for each in waits or () if each not in (None, "")]
        if known is None:
            self.faults.append(f"There is no task '{one_line(as_text(item.get('task')), 60)}'.")
        elif not isinstance(args, dict) or None in numbers:
            self.faults.append(f'In the {known.name} task, "args" must be an object and "dep" a list of ids.')
        else:
            models, number = item.get("models"), _number(item.get("id"))
            return Planned(
                task=known.name,
                id=-1 if number is None else number,
                dep=[each for each in numbers if each is not None and each >= 0],
                args={str(name).lower(): text for name, value in args.items() if (text := _argument(value))},
                models=[as_text(name) for name in models] if isinstance(models, list) else [],
                reason=as_text(item.get("reason") or ""),
            )
        return None

    def _only_value(self, task: Planned, name: str, spare: list[str], by_id: dict[int, Planned]) -> str | None:
        """Return the value for a missing argument, if there is just one that it can be."""
        kind = kind_of(name)
        is_main = name == TASKS[task.task].arguments[0]
        results = [reference(number) for number in task.dep if is_main and kind in TASKS[by_id[number].task].gives]
        attached = [file for file in self._files if medium_of(file) == kind and not task.dep]
        misplaced = [value for value in spare if kind in _kinds(value, by_id)]
        found = misplaced or results or attached or ([self._request] if name == "question" else [])
        return found[0] if len(found) == 1 and found[0] else None

    def _fitted(self, task: Planned, kind: Kind, value: str, by_id: dict[int, Planned]) -> str:
        for source in (by_id[int(number)] for number in REFERENCE.findall(value)):
            if kind not in (gives := TASKS[source.task].gives):
                self.faults.append(
                    f"Task {task.id} ({task.task}) takes {_ARTICLED[kind]}, and task {source.id} ({source.task}) "
                    f"gives {_ARTICLED[gives[0]]}."
                )
        if kind == "text" and value in self._files:
            self.faults.append(f"Task {task.id} ({task.task}) takes text, and {value} is a file.")
        if kind == "text" or REFERENCE.fullmatch(value):
            return REFERENCE.sub(lambda match: reference(int(match[1])), value)
        names = [name for name in self._files if name == value] or [
            name for name in self._files if name.casefold() == value.casefold()
        ]
        if len(names) != 1:
            fault = "is the name of several files" if names else "is not a file that the user attached"
            self.faults.append(f"In task {task.id}, '{one_line(value, 60)}' {fault}.")
        elif medium_of(names[0]) != kind:
            self.faults.append(f"Task {task.id} ({task.task}) takes {_ARTICLED[kind]}, and {names[0]} is not.")
        return names[0] if names else value


def _referred(task: Planned) -> list[int]:
    return [int(number) for value in task.args.values() for number in REFERENCE.findall(value)]


def _kinds(value: str, by_id: dict[int, Planned]) -> Sequence[str]:
    if match := REFERENCE.fullmatch(value):
        return TASKS[by_id[int(match[1])].task].gives
    return [medium_of(value) or "text"]


def _number(value: Any) -> int | None:
    with suppress(ValueError):
        return int(REFERENCE.sub(r"\1", str(value))[:12])
    return None


def _argument(value: Any) -> str:
    parts = value if isinstance(value, list) else [] if value is None else [value]
    return ", ".join(map(as_text, parts)).strip()
