"""What a block type is. The palette, the settings form, the check and the reference all derive from it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from functools import cached_property
from inspect import cleandoc
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from ..values.json_values import JSON_SCHEMAS, Values, as_text
from .card import Card
from .outcome import Outcome
from .pins import ERROR, ERROR_MESSAGE, DataPin, EventPin, Pins
from .protocols import DeclaresPins, HasCatchAll
from .request import MESSAGE
from .settings import BlockSettings
from .step import Step


class Need(NamedTuple):
    """Something that a machine must have before the block can run there."""

    kind: Literal["model", "host", "secret", "server", "search", "collection", "folder", "plugin"]
    name: str = ""
    # The block supplies it, and so other blocks do not lack it.
    supplies: bool = False


Role = Literal["entry", "exit", "inputs", "outputs"]
Reach = Literal["service", "memory", "documents", "world"]
SettingsT = TypeVar("SettingsT", bound=BlockSettings)


class Block(ABC, Generic[SettingsT]):
    """A block type gives a docstring, a settings model, `interface` and `handle`. See `protocols` for the rest."""

    Settings: ClassVar[type[BlockSettings]] = BlockSettings
    # What people call it, and further words that they would search for.
    label: ClassVar[str] = ""
    keywords: ClassVar[tuple[str, ...]] = ()
    family: ClassVar[str] = "Other"
    icon: ClassVar[str] = "cube-outline"  # a Material Design Icons name
    # A run starts at its entry blocks, and must reach an exit block if it has one.
    role: ClassVar[Role | None] = None
    can_fail: ClassVar[bool] = False
    # Of its exits it takes one, so the check warns of each that leads to no reply.
    chooses: ClassVar[bool] = True
    # The output that is the model's reply unchanged, and so can stream to the user.
    streamed_output: ClassVar[str | None] = None
    # What its effects go to, model calls aside. A case records a service's replies, has a memory and documents of
    # its own, and needs a stub for the world.
    reaches: ClassVar[Reach] = "service"
    # Raise it when the same inputs come to give another outcome. A replay keeps what other revisions recorded.
    revision: ClassVar[int | None] = None

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings
        # The pins of the composite that lies inside, if one does. The registry sets it before asking for pins.
        self.body: Pins | None = None

    @abstractmethod
    def interface(self) -> Pins: ...

    @abstractmethod
    def handle(self, step: Step) -> Awaitable[None] | None:
        """Take one event. A plain method, or a coroutine if it awaits."""

    def card(self) -> Card:
        """By default its first prompt, or else its summary; and its model."""
        prompts = [getattr(self.settings, name) for name in self.Settings.prompt_names()]
        return Card(next(filter(None, prompts), self.summary()), getattr(self.settings, "model", ""))

    def needs(self) -> Iterable[Need]:
        """By default, the models that its settings name."""
        aliases = (getattr(self.settings, name) for name in self.Settings.with_model(""))
        return [Need("model", alias) for alias in aliases if alias]

    def choices(self) -> list[str]:
        """Its exits, if its answer is the one that it takes."""
        catch_all = self.catch_all if isinstance(self, HasCatchAll) else None
        exits = [name for name in self.pins.names("events", "out") if name not in (ERROR, catch_all)]
        return exits if len(exits) > 1 else []

    def answer(self, outcome: Outcome) -> str:
        """What the prompt lab marks: its choice, or else OutMessage, or else its first output."""
        if self.choices():
            return ", ".join(outcome.fired)
        outputs = self.pins.names("data", "out")
        pin = MESSAGE if MESSAGE in outputs or not outputs else outputs[0]
        return as_text(outcome.outputs.get(pin, ""))

    def arguments_schema(self) -> Values:
        """What a model gives it as a tool, as a JSON Schema. By default, its data inputs."""
        pins = self.pins.data_in
        properties = {
            pin.name: {"type": "array"} if pin.type == "list" else dict(JSON_SCHEMAS[pin.type]) for pin in pins
        }
        required = [pin.name for pin in pins if pin.initial is None and (pin.needed or isinstance(self, DeclaresPins))]
        return {"type": "object", "properties": properties, "required": required}

    def inputs_for(self, arguments: Values) -> Values:
        """Its data inputs, for arguments that fit that schema."""
        return {name: value for name, value in arguments.items() if self.pins.data(name, "in")}

    def faults(self) -> Iterable[str]:
        """Settings that are each valid but disagree. They stop a run, and not an edit."""
        return ()

    @cached_property
    def pins(self) -> Pins:
        pins = self.interface()
        if not self.can_fail:
            return pins
        declares = isinstance(self, DeclaresPins)
        error = () if ERROR in pins.names("events", "out") and declares else (EventPin(ERROR),)
        text = () if ERROR_MESSAGE in pins.names("data", "out") and declares else (DataPin(ERROR_MESSAGE),)
        return replace(pins, events_out=(*pins.events_out, *error), data_out=(*pins.data_out, *text))

    @classmethod
    def summary(cls) -> str:
        return " ".join(cls.manual().split("\n\n")[0].split())

    @classmethod
    def manual(cls) -> str:
        return cleandoc(cls.__doc__ or "")


AnyBlock = Block[Any]
