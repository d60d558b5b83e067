"""Defines what a block type is. The palette, the settings form, the check and the reference all derive from it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from functools import cached_property
from inspect import cleandoc
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, get_args

from ..values.json_values import JSON_SCHEMAS, Values, as_text
from .card import Card
from .outcome import Outcome
from .pins import ERROR, ERROR_MESSAGE, DataPin, EventPin, Pins, require_well_formed
from .protocols import DeclaresPins, HasCatchAll
from .request import MESSAGE
from .settings import BlockSettings
from .step import Step


class Need(NamedTuple):
    """Names something that a machine must have before the block can run there."""

    kind: Literal["model", "host", "secret", "server", "search", "collection", "folder", "plugin"]
    name: str = ""
    # If this is set, the block supplies the need, so other blocks do not lack it.
    supplies: bool = False


Role = Literal["entry", "exit", "inputs", "outputs"]
Reach = Literal["service", "memory", "documents", "world"]
SettingsT = TypeVar("SettingsT", bound=BlockSettings)


class Block(ABC, Generic[SettingsT]):
    """A block type gives a docstring, a settings model, `interface` and `handle`. See `protocols` for the rest."""

    Settings: ClassVar[type[BlockSettings]] = BlockSettings
    # People know the block by its label, and can also find it by its keywords.
    label: ClassVar[str] = ""
    keywords: ClassVar[tuple[str, ...]] = ()
    family: ClassVar[str] = "Other"
    icon: ClassVar[str] = "cube-outline"  # This is a name from Material Design Icons.
    # A run starts at its entry blocks, and must reach an exit block if it has one.
    role: ClassVar[Role | None] = None
    can_fail: ClassVar[bool] = False
    # A block that chooses takes one of its exits, so the check warns of each exit that leads to no reply.
    chooses: ClassVar[bool] = True
    # This output is the model's reply unchanged, and so can stream to the user.
    streamed_output: ClassVar[str | None] = None
    # This says what its effects reach, apart from model calls. A test case records a service's replies, has its own
    # memory and documents, and needs a stub for the world.
    reaches: ClassVar[Reach] = "service"
    # Raise this when the same inputs start to give another outcome. A replay keeps what other revisions recorded.
    revision: ClassVar[int | None] = None

    def __init_subclass__(cls) -> None:
        """Take the settings class from `Block[MySettings]`, unless the subclass names one."""
        super().__init_subclass__()
        named = (each for base in vars(cls).get("__orig_bases__", ()) for each in get_args(base))
        if "Settings" not in vars(cls):
            cls.Settings = next((each for each in named if _is_settings(each)), cls.Settings)

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings
        # These are the pins of the composite inside the block, if any. The registry sets them before it asks for pins.
        self.body: Pins | None = None

    @abstractmethod
    def interface(self) -> Pins: ...

    @abstractmethod
    def handle(self, step: Step) -> Awaitable[None] | None:
        """Handle one event. Write a plain method, or a coroutine if it awaits."""

    def card(self) -> Card:
        """Return the block's card. By default it shows the first prompt, or else the summary, and the model."""
        prompts = [getattr(self.settings, name) for name in self.Settings.prompt_names()]
        return Card(next(filter(None, prompts), self.summary()), getattr(self.settings, "model", ""))

    def needs(self) -> Iterable[Need]:
        """Return what the block needs on this machine. By default, that is the models that its settings name."""
        aliases = (getattr(self.settings, name) for name in self.Settings.with_model(""))
        return [Need("model", alias) for alias in aliases if alias]

    def choices(self) -> list[str]:
        """Return the exits that the block chooses between, or an empty list if it has only one."""
        catch_all = self.catch_all if isinstance(self, HasCatchAll) else None
        exits = [name for name in self.pins.names("events", "out") if name not in (ERROR, catch_all)]
        return exits if len(exits) > 1 else []

    def answer(self, outcome: Outcome) -> str:
        """Return what the prompt lab scores: the block's choice, or else OutMessage, or else its first output."""
        if self.choices():
            return ", ".join(outcome.fired)
        outputs = self.pins.names("data", "out")
        pin = MESSAGE if MESSAGE in outputs or not outputs else outputs[0]
        return as_text(outcome.outputs.get(pin, ""))

    def arguments_schema(self) -> Values:
        """Return the JSON Schema of the block's arguments as a tool. By default, they are its data inputs."""
        pins = self.pins.data_in
        properties = {
            pin.name: {"type": "array"} if pin.type == "list" else dict(JSON_SCHEMAS[pin.type]) for pin in pins
        }
        required = [pin.name for pin in pins if pin.initial is None and (pin.needed or isinstance(self, DeclaresPins))]
        return {"type": "object", "properties": properties, "required": required}

    def inputs_for(self, arguments: Values) -> Values:
        """Return the block's data inputs for arguments that fit `arguments_schema`."""
        return {name: value for name, value in arguments.items() if self.pins.data(name, "in")}

    def faults(self) -> Iterable[str]:
        """Return the faults of settings that are each valid but disagree. They stop a run, but not an edit."""
        return ()

    @cached_property
    def pins(self) -> Pins:
        pins = self.interface()
        require_well_formed(pins)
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


def _is_settings(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, BlockSettings)


AnyBlock = Block[Any]
