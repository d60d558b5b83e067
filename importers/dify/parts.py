"""Defines what one Dify node becomes: a few blocks in a row, the values that they read, and what they offer."""

import builtins
import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import Any, Literal, NamedTuple

from ...flows.blocks.titles import input_words
from ...flows.document.flow import BlockSpec, Wire, free_name
from ...flows.values.json_values import Values
from ...flows.values.templates import PLACEHOLDER, variables
from ...nodes.prompting import OUT_MESSAGE
from .app import App, DifyNode
from .fields import REFERENCE, Selector, selector_of

TAKEN, FAILED = "source", "fail-branch"
# If a value's node has not run, its reader gets the reference's bare name, null, or no value.
Missing = Literal["name", "null", "nothing"]
_GENERAL_NAMES = ("text", "output", "result", "body")
_TAKEN_NAMES = {
    *("InMessage", "ErrorMessage", "Item", "Items", "Index", "context", "file", "item", "items", "main", "math", "re"),
    *("json", "Images", "Round", "Met", *(name for name in dir(builtins) if name.islower())),
}


class ValueSource(NamedTuple):
    block: str
    pin: str
    # An optional source may have no value though its node has run. `fallback` then stands in, if there is one.
    optional: bool = False
    fallback: Any = None


class Read(NamedTuple):
    block: str
    pin: str
    selector: Selector
    missing: Missing


def block_name(title: str, taken: Container[str]) -> str:
    plain = re.sub(r"[./=\[\]]|->", " ", "".join(c if c.isprintable() else " " for c in title))
    return free_name(" ".join(plain.split())[:60].strip() or "block", taken)


def pin_name(wanted: str, taken: Container[str] = ()) -> str:
    """Return a free pin name that is valid both in a template and in Python."""
    letters = (
        c if f"_{c}".isidentifier() and re.match(r"\w", c) else " " for c in unicodedata.normalize("NFKC", wanted)
    )
    name = "_".join("".join(letters).split())[:26] or "value"
    return free_name(name if name.isidentifier() and not iskeyword(name) else f"_{name}", taken)


def input_name(wanted: str, taken: Container[str]) -> str:
    """Return a free input name that is no block's own pin, and that shadows nothing in a condition."""
    name = pin_name(wanted)
    return pin_name(f"the {name}" if name in _TAKEN_NAMES else name, taken)


@dataclass
class ConvertedNode:
    node: DifyNode
    app: App
    # `name` is the main block's name, from the node's title. `taken` holds the names of all blocks of the diagram.
    name: str
    taken: set[str]
    blocks: dict[str, BlockSpec] = field(default_factory=dict)
    joins: dict[str, BlockSpec] = field(default_factory=dict)
    reads: list[Read] = field(default_factory=list)
    outputs: dict[Selector, ValueSource] = field(default_factory=dict)
    # This maps each of the node's handles to the events of the last block that stand for it.
    exits: dict[str, list[str]] = field(default_factory=lambda: {TAKEN: ["Output"]})
    # These are the data wires between the node's own blocks.
    feeds: list[Wire] = field(default_factory=list)
    # These hold each block's starting event and its events that lead to the next block, unless Invoke and Output.
    entries: dict[str, str] = field(default_factory=dict)
    onward: dict[str, list[str]] = field(default_factory=dict)
    # This tells, for each of the node's variables that is read, whether code or a path depends on its exact shape.
    wanted: dict[str, bool] = field(default_factory=dict)
    # A new input must not have any of these names.
    reserved: set[str] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    _values: dict[str, Values] = field(default_factory=dict)

    def new_name(self, wanted: str) -> str:
        self.taken.add(name := block_name(wanted, self.taken))
        return name

    def add(self, kind: str, settings: Values | None = None, name: str | None = None) -> None:
        name = name or self.name
        self.blocks[name] = BlockSpec(type=kind, settings=settings or {}, inputs=self._values.get(name, {}))

    def give(self, pin: str, value: Any, block: str | None = None) -> None:
        """Set a typed-in value for a block that is yet to be added."""
        self._values.setdefault(block or self.name, {})[pin] = value

    def offer(self, variable: str, pin: str, *, optional: bool = False) -> None:
        self.outputs[(variable,)] = ValueSource(self.name, pin, optional)

    def offer_empty(self, *variables: str) -> None:
        """Offer empty lists, which come from no pin, for variables that the node always has and nothing fills here."""
        for variable in variables:
            self.outputs.setdefault((variable,), ValueSource(self.name, "", fallback=[]))

    def read(self, pin: str, selector: Selector, missing: Missing = "null", block: str | None = None) -> None:
        self.reads.append(Read(block or self.name, pin, selector, missing))

    def pin_for(self, selector: Selector, missing: Missing, block: str | None = None) -> str:
        """Read the value on a pin that is named after it, and return the pin's name."""
        own = [read for read in self.reads if read.block == (block or self.name)]
        if known := next((read.pin for read in own if read.selector == selector), None):
            return known
        owner = self.app.nodes.get(selector[0]) if selector else None
        wanted = (
            owner.title
            if owner and owner.kind != "start" and selector[-1] in _GENERAL_NAMES
            else "".join(selector[-1:])
        )
        pin = input_name(
            wanted, {*self.reserved, *(read.pin for read in own), *self._values.get(block or self.name, ())}
        )
        self.read(pin, selector, missing, block)
        return pin

    def templates(self, *texts: str, block: str | None = None) -> list[str]:
        """Turn references into variables. Text that only looks like one of our variables gets itself as its value."""
        for match in (match for text in texts for match in PLACEHOLDER.finditer(text)):
            for name in variables(match[0]):
                self.give(name, "" if match[1] == "#context#" else match[0], block)

        def variable(match: re.Match[str]) -> str:
            if match[1].startswith("secret."):
                return match[0]
            return f"{{{{{self.pin_for(selector_of([match[1]]), 'name', block)}}}}}"

        return [REFERENCE.sub(variable, text) for text in texts]

    def template(self, text: str, block: str | None = None) -> str:
        return self.templates(text, block=block)[0]

    def read_text(self, pin: str, text: str) -> None:
        """Feed a text to the main block, before it is added. Words mixed with references get a Template before it."""
        if not REFERENCE.search(text):
            self.give(pin, text)
        elif match := REFERENCE.fullmatch(text.strip()):
            self.read(pin, selector_of([match[1]]), "name")
        else:
            name = self.new_name(f"{self.name} {input_words(pin).lower()}")
            self.add("Template", {"text": self.template(text, name), "value_style": "plain"}, name)
            self.feeds.append(Wire(name, OUT_MESSAGE, self.name, pin))

    def reshape(self, expressions: dict[str, str], inputs: dict[str, str], imports: str = "") -> None:
        """Offer variables as Dify shapes them, by Python over the main block's outputs, which `inputs` names."""
        if not expressions:
            return
        name = self.new_name(f"{self.name} as in Dify")
        entries = "".join(f"        {variable!r}: {code},\n" for variable, code in expressions.items())
        about = f'    """Lays out its {" and ".join(expressions)} as later blocks expect."""'
        code = f"{imports}def main({', '.join(inputs)}):\n{about}\n    return {{\n{entries}    }}\n"
        self.add("Python", {"code": code, "outputs": list(expressions)}, name)
        self.feeds += [Wire(self.name, pin, name, parameter) for parameter, pin in inputs.items()]
        self.outputs |= {(variable,): ValueSource(name, variable) for variable in expressions}
