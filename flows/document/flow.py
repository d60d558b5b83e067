"""Defines the flow document. It is immutable: an edit makes a new one that shares what did not change."""

import re
from collections.abc import Container
from functools import lru_cache
from itertools import count, islice
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

FORMAT = 1
MAX_BLOCKS = 20_000
MAX_WIRES = 100_000
MAX_TYPES = 2_000
MAX_NAME_LENGTH = 80
MAX_TITLE_LENGTH = 200
MAX_NOTE_SIDE = 1_000_000
UNTITLED = "Untitled"

View = Literal["cards", "pins"]
WireKind = Literal["events", "data"]
WIRE_KINDS: tuple[WireKind, ...] = ("events", "data")


class Wire(NamedTuple):
    source: str
    # A data wire may go on into the value: `Json.items.0.name`.
    output: str
    target: str
    input: str

    @property
    def pin(self) -> str:
        """Return the output's name, without the path into its value."""
        return self.output.partition(".")[0]

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(self.output.split(".")[1:])

    def leaving(self, source: str, pin: str) -> "Wire":
        """Return this wire as it would leave another output, with the same path into the value."""
        return self._replace(source=source, output=".".join((pin, *self.path)))

    def __str__(self) -> str:
        return f"{self.source}.{self.output} -> {self.target}.{self.input}"


@lru_cache(maxsize=2 * MAX_WIRES)
def parse_wire(text: str) -> Wire | None:
    parts = [part.strip() for end in text.split("->") for part in end.partition(".")[::2]]
    return Wire(*parts) if len(parts) == 4 and all(parts) else None


@lru_cache(maxsize=32)
def _parsed(texts: tuple[str, ...]) -> tuple[Wire, ...]:
    """Parse the wires. The result is cached, as one edit asks for the same wires many times."""
    return tuple(filter(None, map(parse_wire, texts)))


@lru_cache(maxsize=MAX_BLOCKS)
def name_fault(name: str) -> str | None:
    """Return why a block or a pin cannot have this name, or None if it can."""
    if not name.strip():
        return "a name cannot be empty"
    if len(name) > MAX_NAME_LENGTH:
        return f"a name has at most {MAX_NAME_LENGTH} characters"
    if name != name.strip() or not name.isprintable():
        return "a name cannot start or end with a space, or hold a line break"
    for mark in (".", "/", "[", "]", "=", "->"):
        if mark in name:
            return f"a name cannot contain '{mark}'"
    return None


def free_name(wanted: str, taken: Container[str]) -> str:
    if wanted not in taken:
        return wanted
    stem = wanted.rstrip("0123456789")[:70]
    return next(name for number in count(2) if (name := f"{stem}{number}") not in taken)


WireText = Annotated[str, AfterValidator(lambda text: str(parse_wire(text) or text))]
Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
_LONG: dict[str, Any] = {"editor": "text"}
Position = tuple[Coordinate, Coordinate]


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class BlockSpec(FrozenModel):
    type: str = Field(description="The block's type, such as Basic.")
    title: str = Field(
        default="", max_length=MAX_TITLE_LENGTH, description="What the editor calls it, if not its name."
    )
    settings: dict[str, Any] = Field(default={}, description="Configures the block.")
    inputs: dict[str, Any] = Field(default={}, description="Values of data inputs that no wire has fed.")


class Budgets(FrozenModel):
    steps: PositiveInt = 10_000
    model_calls: PositiveInt = 200
    tokens: PositiveInt | None = None
    seconds: PositiveFloat | None = None
    cost: PositiveFloat | None = Field(default=None, description="In US dollars.")


class Note(FrozenModel):
    text: str = Field(default="", json_schema_extra=_LONG)
    frame: bool = Field(default=False, description="A frame lies behind blocks, and moves them with it.")
    width: int = Field(default=220, ge=60, le=MAX_NOTE_SIDE)
    height: int = Field(default=110, ge=40, le=MAX_NOTE_SIDE)


def note_key(note: str) -> str:
    """Return a note's key in the layout. No block's name has a dot, so the two cannot clash."""
    return f"note.{note}"


Blocks = Annotated[dict[str, BlockSpec], Field(max_length=MAX_BLOCKS)]
EventWires = Annotated[
    tuple[WireText, ...], Field(max_length=MAX_WIRES, description="'block.Event -> block.Event', in execution order.")
]
DataWires = Annotated[
    tuple[WireText, ...],
    Field(max_length=MAX_WIRES, description="'block.Output -> block.Input', or 'block.Output.key.0 -> block.Input'."),
]
Labels = Annotated[tuple[WireText, ...], Field(description="Data wires that are drawn as a label at each end.")]
Notes = Annotated[dict[str, Note], Field(description="Notes and frames. Their layout keys are 'note.<key>'.")]
Layout = Annotated[dict[str, Position], Field(description="Positions on the canvas.")]
DIAGRAM_KEYS = ("blocks", "events", "data", "labels", "notes", "layout")


class OwnType(FrozenModel):
    """A composite, which has blocks; or a preset, which is an installed type with its settings filled in."""

    description: str = ""
    base: str | None = Field(default=None, description="The installed type that a preset configures.")
    settings: dict[str, Any] = Field(default={}, description="A preset's settings.")
    blocks: Blocks = {}
    events: EventWires = ()
    data: DataWires = ()
    labels: Labels = ()
    notes: Notes = {}
    layout: Layout = {}

    @model_validator(mode="after")
    def _one_kind(self) -> "OwnType":
        if any(getattr(self, key) for key in DIAGRAM_KEYS) if self.base is not None else self.settings:
            raise ValueError("a type has either blocks and wires, or a base and its settings")
        return self


class Flow(FrozenModel):
    format: Literal[1] = Field(default=FORMAT, description="The version of the file format.")
    name: str = UNTITLED
    description: str = Field(default="", description="What it is for.", json_schema_extra=_LONG)
    opening_statement: str = Field(default="", description="The chat's greeting.", json_schema_extra=_LONG)
    suggestions: tuple[str, ...] = Field(default=(), description="Messages that the chat offers to send.")
    budgets: Budgets = Field(default=Budgets(), description="A run that passes one of these fails.")
    view: View = Field(default="cards", description="How the editor first draws it.")
    types: dict[str, OwnType] = Field(
        default={}, max_length=MAX_TYPES, description="The flow's own block types, which shadow installed ones."
    )
    blocks: Blocks = {}
    events: EventWires = ()
    data: DataWires = ()
    labels: Labels = ()
    notes: Notes = {}
    layout: Layout = {}

    @property
    def run_name(self) -> str:
        """Return the name that its runs are listed under. An unnamed flow goes by its first blocks after the start."""
        if self.name.strip() not in ("", UNTITLED):
            return self.name
        titles = [spec.title or name for name, spec in islice(self.blocks.items(), 5)]
        return " → ".join(titles[1:4] if len(titles) > 2 else titles) or "Empty flow"

    def wire_texts(self, kind: WireKind) -> tuple[str, ...]:
        return self.events if kind == "events" else self.data

    def wires(self, kind: WireKind) -> tuple[Wire, ...]:
        """Return the wires that are well formed. The check reports the others."""
        return _parsed(self.wire_texts(kind))

    def changed(self, **parts: Any) -> "Flow":
        return self.model_copy(update=parts)


def name_for(block_type: str, taken: Container[str]) -> str:
    return free_name(re.sub(r"[^\w -]|->", "_", block_type.lower()).removeprefix("e_")[:70].strip() or "block", taken)
