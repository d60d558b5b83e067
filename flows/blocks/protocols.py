"""Defines the optional abilities of a block, each as a protocol that the engine and the editor test for.

They work as those of `collections.abc` do. A block has an ability if it has the protocol's members, whether or not it
inherits from it. A protocol without members is only a mark, and must be inherited.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from inspect import get_annotations
from typing import Any, ClassVar, Literal, NamedTuple

from ..document.flow import BlockSpec
from ..values.json_values import Values
from .card import Starter
from .input_fields import InputField
from .outcome import Outcome
from .pins import Pins
from .settings import BlockSettings


class BlockProtocol(ABC):  # noqa: B024
    # `typing.Protocol` would test every member at each `isinstance`, which a flow of 1,000 blocks would feel.
    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        members = [*cls.__abstractmethods__, *get_annotations(cls)] if BlockProtocol in cls.__bases__ else []
        has_all = members and all(getattr(other, name, None) is not None for name in members)
        return True if has_all and cls.__module__ == __name__ else NotImplemented


# These protocols take a flow's input and give its result.


class TakesFields(BlockProtocol):
    @abstractmethod
    def input_fields(self) -> tuple[InputField, ...]:
        """Return what this entry block takes beside the message."""


class GivesResults(BlockProtocol):
    @abstractmethod
    def result_names(self) -> tuple[str, ...]:
        """Return what this exit block gives beside its reply."""

    @property
    @abstractmethod
    def streamed_input(self) -> str | None:
        """Return the input that it says unchanged, and which can therefore take a stream."""


class ReadsAttachments(BlockProtocol):
    @abstractmethod
    def file_kinds(self, wired_outputs: Container[str]) -> tuple[str, ...]:
        """Return which attachments it reads, of "document", "image", "audio" and "video"."""


# These protocols concern pins and exits.


class DeclaresPins(BlockProtocol):
    """Marks a block whose user declares all of its pins, and may declare Error among them."""


class HasCatchAll(BlockProtocol):
    @property
    @abstractmethod
    def catch_all(self) -> str | None:
        """Return an exit that it never fires itself. The wires from there carry each choice that has no wire."""


class PairsValuesWithExits(BlockProtocol):
    @abstractmethod
    def value_with(self, event: str) -> str | None:
        """Return the data output that is wired along with an exit, or None for the usual one."""


# These protocols let a block learn from examples.


@dataclass(frozen=True)
class Example:
    """Holds a message and its right answer, which the optimiser offers a block to show to its model."""

    message: str
    answer: str
    # This fills a template as it would be filled for this message.
    fill: Callable[[str], str]


@dataclass(frozen=True)
class Taught:
    """Holds a block's settings after it has taken a person's examples, and notes for that person."""

    settings: Values
    notes: tuple[str, ...] = ()


class TakesExamples(BlockProtocol):
    @abstractmethod
    def with_examples(self, examples: Sequence[Example]) -> Values:
        """Return the settings that give it these examples after its own."""


class AnswersWithoutModel(BlockProtocol):
    @abstractmethod
    def without_model(self) -> Values:
        """Return the settings that make it answer from its examples alone."""


class Teachable(BlockProtocol):
    # The block chooses by the value of this input.
    taught_input: ClassVar[str]

    @abstractmethod
    def taught(self, examples: Sequence[Example], *, afresh: bool = False) -> Taught:
        """Make each answer the choice for its message. `afresh` drops the examples that it had."""


class HasChoiceLabels(BlockProtocol):
    @abstractmethod
    def choice_labels(self) -> dict[str, str]:
        """Return other words for its choices, such as a dataset's labels, each with its exit."""


# These protocols concern loops, tools and child flows.


class Loops(BlockProtocol):
    # The editor lists its items or its rounds in a table.
    works_in: ClassVar[Literal["item", "round"]]


class RoundStep(NamedTuple):
    """Says what one of a block's own steps means for its rounds."""

    begins: bool
    # This is the result of the round that was under way, if this step knows it.
    result: Any = None


class CountsRounds(BlockProtocol):
    @abstractmethod
    def round_step(self, event: str, inputs: Values, outcome: Outcome) -> RoundStep:
        """Say where its rounds begin and end, when it has no body whose runs would show that."""


class BodyIsOptional(BlockProtocol):
    """Marks a block that also works with no composite as its `body`, so opening it does not make one."""


class HoldsTools(BlockProtocol):
    """Marks a block whose setting `tools` lists other blocks. The editor adds any block that is dropped on its card."""


class ChecksAsTool(BlockProtocol):
    @abstractmethod
    def faults_as_tool(self) -> Iterable[str]:
        """Return those of its faults that still count when a model gives it its inputs."""


ANY_NAME = "*"


class BuildsFlows(BlockProtocol):
    @abstractmethod
    def inner_blocks(self) -> dict[str, BlockSpec | None]:
        """Return the blocks of the flows that it builds as it runs, with `ANY_NAME` if only a run can tell."""

    def inner_names(self, outcome: Outcome) -> Collection[str]:
        """Return the names that `ANY_NAME` stood for in this step, beside those of the flows that it ran."""
        return ()


class WarmsUp(BlockProtocol):
    @abstractmethod
    def warm_up(self, on_progress: Callable[[str], None]) -> None:
        """Begin, in the background, any slow set-up that its first step would wait for."""


# These protocols serve the editor.


class Opens(BlockProtocol):
    # A double click shows its blocks, its state chart, or the child flow that it ran.
    inside: ClassVar[Literal["blocks", "chart", "plan"]]


class HasStarters(BlockProtocol):
    # The palette has a further entry for each of these.
    starters: ClassVar[tuple[Starter, ...]]


class ReportsStage(BlockProtocol):
    @abstractmethod
    def stage_of(self, event: str, outcome: Outcome, *, running: bool) -> str | None:
        """Return a word for where a step is or has left it, which its card shows before the result."""


class AdoptsPins(BlockProtocol):
    @classmethod
    @abstractmethod
    def settings_to_replace(cls, pins: Pins, settings: BlockSettings) -> Values:
        """Return the settings that give this type the pins of the block that it replaces."""
