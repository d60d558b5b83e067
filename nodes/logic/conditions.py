"""Handles the Python expressions that decide where an event goes."""

from collections.abc import Callable, Collection, Sequence
from typing import Annotated

from pydantic import Field

from ...flows.blocks.pins import DataPin
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values
from ...services.sandbox.python import NamedCode, build_interpreter
from ..code.comparing import decided, needs_sandbox
from ..code.python_source import Source, free_names, parsed

Condition = Annotated[
    Source,
    Field(
        description="A Python expression, such as `score >= 8`. Each name in it is an input pin. "
        "A `# comment` on its first line is what the card shows."
    ),
]


def gist_of(condition: str) -> str:
    """Return the comment on the condition's first line, or else the condition itself."""
    first = condition.strip().partition("\n")[0]
    return first.lstrip("# ") if first.startswith("#") else condition


def condition_pins(conditions: Sequence[str], given: Collection[str] = ()) -> tuple[DataPin, ...]:
    """Return an input for each name that the conditions read, except those that the block gives itself."""
    names = dict.fromkeys(name for text in conditions for name in free_names(parsed(text, expression=True)))
    return tuple(DataPin(name, "json", needed=True) for name in names if name not in given)


def warm_up_for(conditions: Sequence[str], on_progress: Callable[[str], None]) -> None:
    if any(text.strip() and needs_sandbox(text.strip()) for text in conditions):
        build_interpreter(on_progress)


async def first_that_holds(step: Step, conditions: Sequence[str], names: Values) -> int:
    """Return the index of the first condition that holds, or the number of conditions if none does."""
    conditions = [text.strip() for text in conditions]
    first = " or ".join(f"(({text}\n) and {number})" for number, text in enumerate(conditions, 1))
    return await decided(step, [], NamedCode("The condition", f"{first} or {len(conditions) + 1}"), names) - 1
