"""Turns a stub, as a person writes it, into the outcome that a block's step would have given."""

from typing import Any

from ...common.errors import UserError, suggest
from ..blocks.block import AnyBlock
from ..blocks.exits import value_with
from ..blocks.outcome import Outcome
from ..blocks.pins import ERROR, ERROR_MESSAGE
from ..values.json_values import Values, as_text, convert, from_typed

FIRES, FAILS = "fires", "error"


def failure_of(block: AnyBlock, message: str) -> Outcome:
    return Outcome({ERROR_MESSAGE: message}, [ERROR], error=message) if block.can_fail else Outcome(error=message)


def stub_outcome(block: AnyBlock, stub: Any, inputs: Values) -> Outcome:
    """Return the outcome that a stub describes.

    A stub has either outputs by name, with `fires`, or an `error`. A plain value is an exit, or the main output.
    """
    exits, pins = block.pins.names("events", "out"), block.pins.names("data", "out")
    if not isinstance(stub, dict):
        stub = _spelled_out(block, stub)
    if failure := next((key for key in (FAILS, ERROR, ERROR_MESSAGE) if key in stub and _fails(block, key)), None):
        return failure_of(block, as_text(stub[failure]))
    fires = stub.get(FIRES) if FIRES not in pins else None
    fired = [_usual_exit(block)] if fires is None else fires if isinstance(fires, list) else [fires]
    fired = [as_text(event) for event in fired if event is not None]
    for event in fired:
        if event not in exits:
            raise UserError(f"It has no exit '{event}'.{suggest(event, exits)}")
    if fired == [ERROR] and block.can_fail:
        return failure_of(block, "Its stub fails.")
    outputs = {pin.name: inputs[pin.passes] for pin in block.pins.data_out if pin.passes and pin.passes in inputs}
    for name, value in stub.items():
        if pin := block.pins.data(name, "out"):
            outputs[name] = (from_typed if isinstance(value, str) else convert)(value, pin.type, f"Its output {name}")
        elif name != FIRES:
            raise UserError(f"It has no output '{name}'.{suggest(name, [*pins, FIRES, FAILS])}")
    return Outcome(outputs, fired)


def _fails(block: AnyBlock, key: str) -> bool:
    return (key == ERROR_MESSAGE and block.can_fail) or not block.pins.data(key, "out")


def _spelled_out(block: AnyBlock, value: Any) -> Values:
    if value in block.pins.names("events", "out") or (block.choices() and "Output" not in block.choices()):
        return {FIRES: value}
    pin = value_with(block, _usual_exit(block) or "")
    return {} if value is None or pin is None else {pin: value}


def _usual_exit(block: AnyBlock) -> str | None:
    exits = [name for name in block.pins.names("events", "out") if name != ERROR]
    if len(exits) > 1 and "Output" not in exits:
        raise UserError(f"Say which exit it takes, as `{FIRES}: {exits[0]}`. It has: {', '.join(exits)}.")
    return "Output" if "Output" in exits else next(iter(exits), None)
