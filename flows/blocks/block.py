"""What a block type is. The palette, the settings form, the check and the reference all derive from it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import cleandoc
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ...common.errors import UserError
from ..document.flow import BlockSpec, name_fault
from ..values.json_values import JSON_SCHEMAS, Values, ValueType, as_text, convert
from .card import Card, Starter
from .forms import box_for
from .outcome import Outcome
from .pins import ERROR, ERROR_MESSAGE, DataPin, EventPin, Pins
from .request import MESSAGE
from .step import Step


class BlockSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    # Settings that stored flows may have, and that the block no longer takes.
    retired: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def migrated(cls, stored: Values) -> Values:
        """Return today's settings for those that an earlier release stored."""
        return {name: value for name, value in stored.items() if name not in cls.retired}


def _valid_name(name: str) -> str:
    if fault := name_fault(name):
        raise ValueError(fault)
    return name


def editor(kind: Literal["prompt", "text", "model", "code", "json", "chart", "names", "settings"]) -> Any:
    """Annotates a setting with the kind of box that the form gives it. "settings" are those of the `type` beside it."""
    return Field(json_schema_extra={"editor": kind})


def code_in(language: Literal["python", "javascript"]) -> Any:
    """Annotates a setting that holds code, which the form then colours and indents as that language."""
    return Field(json_schema_extra={"editor": "code", "language": language})


def offering(source: str) -> Any:
    """Annotates a setting that names one of several things, which the form then offers."""
    return Field(json_schema_extra={"editor": "offered", "source": source})


PinName = Annotated[str, AfterValidator(_valid_name)]
Prompt = Annotated[str, editor("prompt")]
LongText = Annotated[str, editor("text")]
Code = Annotated[str, editor("code")]
JsonValue = Annotated[Any, editor("json")]
ModelName = Annotated[str, editor("model")]


@dataclass(frozen=True)
class FilePicker:
    # Kinds of file, or endings such as .pdf. With none, any will do.
    kinds: tuple[str, ...]
    several: bool
    required: bool


class InputField(BlockSettings):
    """A value that a flow takes beside the message."""

    name: PinName = Field(default="field", description="Names the output pin and the --input key.")
    type: ValueType = "text"
    default: Any = Field(default=None, description="Used when no value is given.")
    choices: tuple[Any, ...] = Field(default=(), description="The values allowed. Empty allows any.")
    required: bool = False

    @property
    def caption(self) -> str:
        """What a form calls it."""
        words = self.name.replace("_", " ").strip() or self.name
        return words[0].upper() + words[1:]

    @property
    def hint(self) -> str:
        return ""

    @property
    def file_picker(self) -> "FilePicker | None":
        """It is set where the value names attached files."""
        return None

    def accept(self, value: Any) -> Any:
        what = f"The input '{self.name}'"
        value = convert(value, self.type, what)
        if self.choices and value not in [convert(choice, self.type, what) for choice in self.choices]:
            raise UserError(f"{what} must be one of: {', '.join(map(as_text, self.choices))}.")
        return value

    @model_validator(mode="after")
    def _default_fits(self) -> "InputField":
        try:
            for value in (self.default, *self.choices[:1]):
                if value is not None:
                    self.accept(value)
        except UserError as error:
            raise ValueError(f"the default or a choice does not fit. {error}".removesuffix(".")) from error
        return self


@dataclass(frozen=True)
class Example:
    """A message with its right answer, which the optimiser offers a block to show to its model."""

    message: str
    answer: str
    # Fills a template as it would be filled for this message.
    fill: Callable[[str], str]


@dataclass(frozen=True)
class Taught:
    """The settings of a block that has taken a person's examples, and what that person should know of it."""

    settings: Values
    notes: tuple[str, ...] = ()


class RoundStep(NamedTuple):
    """What one of a block's own steps means for its rounds."""

    begins: bool
    # What the round that was under way has come to, if this step knows.
    result: Any = None


class Need(NamedTuple):
    """Something that a machine must have before the block can run there."""

    kind: Literal["model", "host", "secret", "server", "search", "collection", "folder", "plugin"]
    name: str = ""
    # The block supplies it, and so other blocks do not lack it.
    supplies: bool = False


Role = Literal["entry", "exit", "inputs", "outputs"]
Reach = Literal["service", "memory", "documents", "world"]
ANY_NAME = "*"
SettingsT = TypeVar("SettingsT", bound=BlockSettings)


class Block(ABC, Generic[SettingsT]):
    """Subclasses give a docstring, a settings model, `interface` and `handle`."""

    Settings: ClassVar[type[BlockSettings]] = BlockSettings
    # What people call it, and further words that they would search for.
    label: ClassVar[str] = ""
    keywords: ClassVar[tuple[str, ...]] = ()
    starters: ClassVar[tuple[Starter, ...]] = ()
    family: ClassVar[str] = "Other"
    icon: ClassVar[str] = "cube-outline"  # a Material Design Icons name
    # A run starts at its entry blocks, and must reach an exit block if it has one.
    role: ClassVar[Role | None] = None
    can_fail: ClassVar[bool] = False
    # Of its exits it takes one, so the check warns of each that leads to no reply.
    chooses: ClassVar[bool] = True
    # Its user declares all of its pins, and may declare Error among them.
    declares_pins: ClassVar[bool] = False
    # The editor that a double click opens. For "chart", its settings are a chart; for "plan", it runs a child flow.
    inside: ClassVar[Literal["blocks", "chart", "plan"] | None] = None
    # It also works with no composite as its `body`, so opening it does not make one.
    body_is_optional: ClassVar[bool] = False
    # What it works through, which the editor shows as a table. Each run of its body is one, or else see `round_step`.
    works_in: ClassVar[Literal["item", "round"] | None] = None
    # The settings that its form shows before the others.
    first_settings: ClassVar[tuple[str, ...]] = ()
    # Its setting `tools` lists other blocks, and the editor adds one that is dropped on its card.
    takes_tools: ClassVar[bool] = False
    # The input that it chooses by, if it can be `taught`.
    taught_input: ClassVar[str | None] = None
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
        prompts = [getattr(self.settings, name) for name in self.prompt_names()]
        return Card(next(filter(None, prompts), self.summary()), getattr(self.settings, "model", ""))

    def value_with(self, event: str) -> str | None:
        """The data output that goes with an exit, which the editor wires when that exit is wired."""
        names = self.pins.names("data", "out")
        return next((name for name in names if (name == ERROR_MESSAGE) == (event == ERROR)), None)

    def stage_of(self, event: str, outcome: Outcome, *, running: bool) -> str | None:
        """A word for where one of its steps is or has left it, which its card shows before the result."""
        return None

    def round_step(self, event: str, inputs: Values, outcome: Outcome) -> RoundStep:
        """For a block that works in rounds and has no body."""
        return RoundStep(begins=False)

    def needs(self) -> Iterable[Need]:
        """By default, the models that its settings name."""
        aliases = (getattr(self.settings, name) for name in self.with_model(""))
        return [Need("model", alias) for alias in aliases if alias]

    @classmethod
    def prompt_names(cls) -> list[str]:
        return [name for name, field in cls.Settings.model_fields.items() if box_for(field) == "prompt"]

    @classmethod
    def asks_model(cls) -> bool:
        """Then the prompt lab offers to write, score and improve its prompts."""
        return bool(cls.prompt_names() and cls.with_model(""))

    @classmethod
    def with_model(cls, alias: str) -> Values:
        """The settings that have it ask this model."""
        return {name: alias for name, field in cls.Settings.model_fields.items() if box_for(field) == "model"}

    def with_examples(self, examples: Sequence[Example]) -> Values:
        """The settings that give it these examples after its own. Empty if it takes none."""
        return {}

    def taught(self, examples: Sequence[Example], *, afresh: bool = False) -> Taught:
        """Each answer is the right choice for its message, and may be a new choice. `afresh` drops what it had."""
        raise UserError("It does not learn from labelled examples.")

    def without_model(self) -> Values:
        """The settings that have it answer from its examples alone, with no prompt. Empty if it cannot."""
        return {}

    @property
    def catch_all(self) -> str | None:
        """An exit that it never fires itself. The wires from there carry each of its choices that has no wire."""
        return None

    def way_out(self, event: str, wired: Container[str]) -> str:
        """The exit whose wires carry an event, given the exits that have any."""
        other = self.catch_all
        return other if other and other in wired and event not in wired and event != ERROR else event

    def choices(self) -> list[str]:
        """Its exits, if its answer is the one that it takes."""
        exits = [name for name in self.pins.names("events", "out") if name not in (ERROR, self.catch_all)]
        return exits if len(exits) > 1 else []

    def choice_labels(self) -> dict[str, str]:
        """Other words for its choices, such as a dataset's label that no exit can be named by, each with its exit."""
        return {}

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
        required = [pin.name for pin in pins if pin.initial is None and (pin.needed or self.declares_pins)]
        return {"type": "object", "properties": properties, "required": required}

    def inputs_for(self, arguments: Values) -> Values:
        """Its data inputs, for arguments that fit that schema."""
        return {name: value for name, value in arguments.items() if self.pins.data(name, "in")}

    def inner_blocks(self) -> dict[str, BlockSpec | None]:
        """Those of the flows that it builds as it runs, for a case to name. `ANY_NAME` if only a run can tell."""
        return {}

    def inner_names(self, outcome: Outcome) -> Collection[str]:
        """Of the inner blocks that only a run can tell, those that this step of it could have run."""
        return ()

    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        """Which of a message's attachments it takes up, of "document", "image", "audio" and "video"."""
        return ()

    def warm_up(self, on_progress: Callable[[str], None]) -> None:
        """Begin, in the background, any slow set-up that its first step would wait for."""

    def faults_as_tool(self) -> Iterable[str]:
        return self.faults()

    @property
    def has_plain_templates(self) -> bool:
        """False where its prompts are in a language of their own, whose braces the editor must leave alone."""
        return True

    def faults(self) -> Iterable[str]:
        """Settings that are each valid but disagree. They stop a run, and not an edit."""
        return ()

    @property
    def streamed_input(self) -> str | None:
        """The input that an exit block says unchanged, and so can take a stream."""
        return None

    @classmethod
    def settings_to_replace(cls, other: "Block[Any]") -> dict[str, Any]:
        """Settings that give this type the other block's pins, where it makes its pins from settings."""
        return {}

    def input_fields(self) -> tuple[InputField, ...]:
        """What an entry block takes beside the message."""
        return ()

    def result_names(self) -> tuple[str, ...]:
        """What an exit block gives beside its reply."""
        return ()

    @cached_property
    def pins(self) -> Pins:
        pins = self.interface()
        if not self.can_fail:
            return pins
        error = () if ERROR in pins.names("events", "out") and self.declares_pins else (EventPin(ERROR),)
        text = () if ERROR_MESSAGE in pins.names("data", "out") and self.declares_pins else (DataPin(ERROR_MESSAGE),)
        return replace(pins, events_out=(*pins.events_out, *error), data_out=(*pins.data_out, *text))

    @classmethod
    def summary(cls) -> str:
        return " ".join(cls.manual().split("\n\n")[0].split())

    @classmethod
    def manual(cls) -> str:
        return cleandoc(cls.__doc__ or "")


AnyBlock = Block[Any]
