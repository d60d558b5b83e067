"""Describes a model block as the lab sees it: a prompt to write or improve, examples to add, and an answer to mark."""

from collections.abc import Callable, Sequence

from ...common.errors import UserError, suggest
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.protocols import AnswersWithoutModel, Example, TakesExamples
from ...flows.blocks.request import Request
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import fill
from ..chat.basic import Basic
from ..prompting import IN_MESSAGE, template_value
from .values import TrialQuestion, Value

# Such a function makes a block from a type's name and its settings.
Build = Callable[[str, Values], AnyBlock]


class Subject(Value):
    type: str = Basic.__name__
    settings: Values = {"temperature": 0, "environment": False}
    setting: str = "system"

    @classmethod
    def of(cls, block: AnyBlock, setting: str | None = None) -> "Subject":
        """Return the subject for a block. Unless `setting` names one, it is about the prompt with the most own text."""
        kind, settings, names = type(block).__name__, block.settings, block.Settings.prompt_names()
        if not block.Settings.asks_model():
            raise UserError(f"A block of the type {kind} asks no model, so it has no prompt.")
        if setting and setting not in names:
            raise UserError(f"{kind} has no prompt named '{setting}'.{suggest(setting, names)}")
        main = [name for name in ("system", "prompt") if name in names] or names
        setting = setting or max(main, key=lambda name: len(fill(getattr(settings, name), lambda _: "").strip()))
        kept = {*settings.model_fields_set, *names, *_with_examples(block, ()), *_without_model(block)}
        return cls(type=kind, settings=settings.model_dump(mode="json", include=kept), setting=setting)

    @property
    def prompt(self) -> str:
        return self.settings.get(self.setting, "")

    def takes_examples(self, build: Build) -> bool:
        return bool(_with_examples(build(self.type, self.settings), ()))

    def without_model(self, build: Build) -> Values:
        return _without_model(build(self.type, self.settings))

    def ignores_prompt(self, build: Build) -> bool:
        """Return whether the block already learns from its examples alone."""
        settings = self.without_model(build)
        return bool(settings) and settings.items() <= self.settings.items()

    def changes(self, build: Build, prompt: str, examples: Sequence[TrialQuestion] = (), alone: bool = False) -> Values:
        """Return the settings that give the block this prompt, and these examples after its own.

        With `alone`, the settings also make the block work without a model.
        """
        method = self.without_model(build)
        # Its own method is named too, so that applying this round takes back one that changed it.
        own = {name: self.settings[name] for name in method if name in self.settings}
        changes: Values = {self.setting: prompt} | (method if alone else own)
        return changes | _with_examples(build(self.type, self.settings | changes), examples)


def _with_examples(block: AnyBlock, examples: Sequence[TrialQuestion]) -> Values:
    return block.with_examples(list(map(_example, examples))) if isinstance(block, TakesExamples) else {}


def _without_model(block: AnyBlock) -> Values:
    return block.without_model() if isinstance(block, AnswersWithoutModel) else {}


def _example(question: TrialQuestion) -> Example:
    request = Request(question.message, history=question.history)

    def filled(template: str) -> str:
        return fill(template, lambda name: template_value(name, question.inputs, request, question.environment))

    return Example(as_text(question.inputs.get(IN_MESSAGE, question.message)), question.expected, filled)
