"""A model block as the lab sees it: one prompt to write or improve, examples to add, and an answer to mark."""

from collections.abc import Sequence
from contextlib import suppress

from ...common.errors import UserError, suggest
from ...flows.block import AnyBlock
from ...flows.events import Outcome
from ...flows.pins import ERROR
from ...flows.request import Request
from ...flows.templates import fill
from ...flows.values import Values, as_text, convert
from ...models.reader import read_json
from ..chat.basic import Basic
from ..chat.check import Check
from ..chat.extract import Extract
from ..prompting import IN_MESSAGE, OUT_MESSAGE, template_value
from .marking import plain
from .values import Question, Value


class Subject(Value):
    type: str = Basic.__name__
    settings: Values = {"temperature": 0, "environment": False}
    setting: str = "system"

    @classmethod
    def of(cls, block: AnyBlock, setting: str | None = None) -> "Subject":
        """Unless it is named, the setting is the prompt that has the most words of its own."""
        kind, settings = type(block).__name__, block.settings
        if not (names := prompt_settings(type(block))):
            raise UserError(f"A block of the type {kind} asks no model, so it has no prompt.")
        if setting and setting not in names:
            raise UserError(f"{kind} has no prompt named '{setting}'.{suggest(setting, names)}")
        main = [name for name in ("system", "prompt") if name in names] or names
        setting = setting or max(main, key=lambda name: len(fill(getattr(settings, name), lambda _: "").strip()))
        kept = {*settings.model_fields_set, *names, "classes", "examples", "fields"}
        return cls(type=kind, settings=settings.model_dump(mode="json", include=kept), setting=setting)

    @property
    def prompt(self) -> str:
        return self.settings.get(self.setting, "")

    @property
    def takes_examples(self) -> bool:
        return self.type in (Basic.__name__, Check.__name__, Extract.__name__)

    def changes(self, prompt: str, examples: Sequence[Question] = ()) -> Values:
        """The settings that give the block this prompt, and these examples after its own."""
        changes: Values = {self.setting: prompt}
        if not self.takes_examples:
            return changes
        settings = self.settings | changes
        if self.type == Check.__name__:
            return changes | {"classes": [_class_with(entry, examples) for entry in settings["classes"]]}
        if self.type == Extract.__name__:
            added = [{"text": _message(each), "values": _fields(each, settings)} for each in examples]
        else:
            template = settings.get("prompt", "{{InMessage}}")
            added = [{"user": _as_put(template, each), "assistant": each.expected} for each in examples]
        return changes | {"examples": [*settings.get("examples", ()), *added]}


def prompt_settings(kind: type[AnyBlock]) -> list[str]:
    fields = kind.Settings.model_fields
    asks = fields.keys() & {"model", "models"}
    return kind.prompt_names() if asks else []


def choices_of(block: AnyBlock) -> list[str]:
    """The events of a block whose answer is the event that it fires."""
    events = [name for name in block.pins.names("events", "out") if name != ERROR]
    return events if len(events) > 1 and "Facts" not in block.pins.names("data", "out") else []


def answer_of(block: AnyBlock, outcome: Outcome) -> str:
    if choices_of(block):
        return ", ".join(outcome.fired)
    if isinstance(block, Extract) and (fields := outcome.outputs.get("Fields")):
        return as_text(*fields.values()) if len(fields) == 1 else as_text(fields)
    return as_text(outcome.outputs.get("Kind", outcome.outputs.get(OUT_MESSAGE, "")))


def _message(question: Question) -> str:
    return as_text(question.inputs.get(IN_MESSAGE, question.message))


def _class_with(entry: Values, examples: Sequence[Question]) -> Values:
    added = [" ".join(_message(each).split()) for each in examples if plain(each.expected) == plain(entry["name"])]
    return entry | {"examples": [*entry.get("examples", ()), *added]}


def _fields(question: Question, settings: Values) -> Values:
    first, *others = settings["fields"]
    with suppress(UserError):
        return read_json(question.expected, {"type": "object"})
    if others:
        raise UserError(f"The block has several fields, so the expected '{question.expected}' must be a JSON object.")
    return {first["name"]: convert(question.expected, first["type"], "An expected answer")}


def _as_put(template: str, question: Question) -> str:
    request = Request(question.message, history=question.history)
    return fill(template, lambda name: template_value(name, question.inputs, request, question.environment))
