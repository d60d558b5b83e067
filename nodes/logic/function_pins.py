"""Reads the inputs and sets the outputs of the blocks that call a function `main`, in any language."""

from collections.abc import Sequence
from typing import Any

from ...common.errors import UserError
from ...flows.blocks.declared_pins import DeclaredData
from ...flows.blocks.pins import DataPin
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, ValueType, convert
from ..prompting import OUT_MESSAGE


def given_inputs(step: Step, pins: Sequence[DataPin]) -> Values:
    values = {}
    for pin in pins:
        value = step.inputs.get(pin.name)
        if value is not None or (pin.name in step.inputs and pin.needed):  # With null, a parameter keeps its default.
            values[pin.name] = value if value is None else convert(value, pin.type, pin.name)
        elif pin.needed:
            raise UserError(f"The input {pin.name} has no value, and `main` has no default for it.")
    return values


def output_pins(outputs: Sequence[DeclaredData], result: ValueType = "json") -> tuple[DataPin, ...]:
    return tuple(output.pin for output in outputs) or (DataPin(OUT_MESSAGE, result),)


def set_outputs(step: Step, pins: Sequence[DataPin], values: Any, container: str) -> None:
    """Set the outputs from what `main` returned. `container` is the language's word for what holds named values."""
    for pin in pins:
        if not isinstance(values, dict) or pin.name not in values:
            raise UserError(f"`main` must return {container} with the key '{pin.name}', as that is one of its outputs.")
        value = values[pin.name]
        step.set(pin.name, value if value is None else convert(value, pin.type, f"The output {pin.name}"))
