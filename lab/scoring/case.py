"""Defines a case: what a flow is given, and what is expected of it. A row of a dataset is a case too."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ...flows.blocks.request import NO_NAME
from ...flows.values.json_values import Values
from .expectations import Expectation


@dataclass(frozen=True, slots=True)
class CaseTurn:
    message: str = ""
    inputs: Values = field(default_factory=dict)
    # The files are in the form in which a request refers to them.
    files: Sequence[Values] = ()
    expect: Sequence[Expectation] = ()


@dataclass(frozen=True, slots=True)
class Setting:
    """Holds what all of a case's turns share."""

    user: str = NO_NAME
    # With None, the clock gives the time.
    now: datetime | None = None
    # The memory starts with these facts. Each is a text, a kind and the time when it was told.
    facts: Sequence[tuple[str, str, datetime | None]] = ()
    history: Sequence[dict[str, str]] = ()
    variables: Values = field(default_factory=dict)
    stubs: dict[str, list[Any]] = field(default_factory=dict)
    answers: dict[str, list[Any]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    turns: Sequence[CaseTurn]
    setting: Setting
    line: int = 0
    # This is the dataset's row that the case was made from, which a grader may read.
    row: Values = field(default_factory=dict)
