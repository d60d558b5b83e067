"""A case: what a flow is given, and what is expected of it. A row of a dataset is one too."""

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
    # As a request refers to them.
    files: Sequence[Values] = ()
    expect: Sequence[Expectation] = ()


@dataclass(frozen=True, slots=True)
class Setting:
    """What surrounds a case's turns."""

    user: str = NO_NAME
    # With none, the clock's.
    now: datetime | None = None
    # In its memory at the start: each a text, a kind and when it was told.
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
    # The dataset's row that it was made from, which a grader may read.
    row: Values = field(default_factory=dict)
