"""Converts the loop node. Its variables are pins that each round hands to the next."""

from ...flows.document.flow import Wire
from ...nodes.prompting import IN_MESSAGE
from .conditions import condition_of
from .fields import Selector
from .parts import TAKEN, ConvertedNode, Missing, input_name
from .variables import ENDED, DifyVariable, changeable, loop_variables


def variable_pins(loop: ConvertedNode) -> dict[str, str]:
    pins: dict[str, str] = {}
    for label in loop_variables(loop.app, loop.node):
        pins[label] = input_name(label, pins.values())
    return pins


def start_values(loop: ConvertedNode) -> None:
    pins = variable_pins(loop)
    for label, entry in loop_variables(loop.app, loop.node).items():
        if entry.text("value_type") == "variable":
            loop.read(pins[label], entry.selector("value"))
        else:
            loop.give(pins[label], DifyVariable({}, entry.text("var_type")).typed(entry.get("value", "")))
        loop.offer(label, pins[label])
    loop.reserved.update(pins.values())
    loop.offer("loop_round", "Round")


def open_round(loop: ConvertedNode, way_in: ConvertedNode) -> None:
    """Copy the variables that the body changes into local variables, which hold them until the round ends."""
    for label, pin in variable_pins(loop).items():
        if variable := changeable(loop.app, way_in.node, (loop.node.id, label)):
            way_in.add("SetVariable", variable.settings, name := way_in.new_name(f"keep {label}"))
            way_in.feeds.append(Wire(way_in.name, pin, name, IN_MESSAGE))
            way_in.onward[way_in.name], way_in.exits = ["Invoke"], {TAKEN: ["Output"]}


def close_round(loop: ConvertedNode, way_out: ConvertedNode) -> str:
    """Make each round output the variables and what else the break condition needs, and return that condition."""
    app, data, pins = loop.app, loop.node.data, variable_pins(loop)
    for label, pin in pins.items():
        way_out.read(pin, (loop.node.id, label))

    def pin_for(selector: Selector, missing: Missing) -> str:
        source = app.nodes.get(selector[0]) if selector else None
        is_inside = source is not None and loop.node.id in (source.id, source.parent)
        giver, other = (way_out, loop) if is_inside or changeable(app, way_out.node, selector) else (loop, way_out)
        other.reserved.add(pin := giver.pin_for(selector, missing))
        return pin

    way_out.reserved.update(read.pin for read in loop.reads)
    reasons = [condition_of(pin_for, data, "break_conditions")] if data.items("break_conditions") else []
    reasons += [("a block ends it", pins[ENDED])] if ENDED in pins else []
    if not reasons:
        return ""
    words, code = (" or ".join(texts) for texts in zip(*reasons, strict=True))
    return f"# {words}\n{code}"


def loop_end(part: ConvertedNode) -> None:
    if variable := changeable(part.app, part.node, (part.node.parent, ENDED)):
        part.give(IN_MESSAGE, True)
        part.add("SetVariable", variable.settings)
