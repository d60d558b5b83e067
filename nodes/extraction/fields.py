"""Defines a field to extract: its type, the schema that the model fills, and how the model is told of it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field, model_validator

from ...common.errors import UserError, suggest
from ...flows.blocks.input_fields import require_accepted
from ...flows.blocks.settings import BlockSettings, PinName
from ...flows.values.json_values import Values, ValueType, as_text, convert
from ...services.schemas.fitting import fitted
from ...services.schemas.shapes import Schema
from ...services.schemas.validation import first_fault
from ..asking import object_schema, value_schema

FieldType = Literal["text", "integer", "number", "amount", "date", "boolean", "time", "list", "record", "json"]
_PIN_TYPES: dict[str, Any] = {"amount": "number", "date": "text", "record": "json"}
# The model copies these, and code reads them, since a small model drops digits when it converts.
_AS_WRITTEN = ("amount", "date")


class ExtractedField(BlockSettings):
    name: PinName = Field(default="field", description="Names the output pin, and is shown to the model.")
    type: FieldType = Field(
        default="text", description="An amount, such as 1.234,50, becomes a number. A date becomes 2026-03-04."
    )
    default: Any = Field(default=None, description="Given where the text does not say.")
    choices: tuple[Any, ...] = Field(default=(), description="The values allowed. Empty allows any.")
    required: bool = Field(default=False, description="The model must give a value, even if it has to guess.")
    description: str = Field(default="", description="Shown to the model.")
    items: Literal["string", "number", "boolean", "object"] = Field(default="string", description="What a list holds.")
    fields: tuple["ExtractedField", ...] = Field(
        default=(), description="Those of a record, or of each record in a list."
    )
    own_words: bool = Field(default=False, description="The model words it, so it is not looked for in the text.")

    @property
    def pin_type(self) -> ValueType:
        return _PIN_TYPES.get(self.type, self.type)

    @property
    def reply_schema(self) -> Schema:
        if self.fields:
            schema = record_schema(self.fields)
            schema = {"type": "array", "items": schema} if self.type == "list" else schema
        elif self.type == "list":
            choices = [fitted(choice, {"type": self.items}) for choice in self.choices]
            schema = {"type": "array", "items": {"type": self.items} | ({"enum": choices} if choices else {})}
        elif self.type == "record":
            schema = {"type": "object"}
        else:
            kind = "text" if self.type in _AS_WRITTEN else self.pin_type
            return value_schema(kind, self.choices, optional=not self.required)
        return schema if self.required else {"anyOf": [schema, {"type": "null"}]}

    def accept(self, value: Any) -> Any:
        """Return a value that a person gave, as the model should give it. A list's choices are those of its items."""
        what = f"The field '{self.name}'"
        if self.fields:
            value = fitted(value, self.reply_schema)
            if self.type != "list":
                return as_reply(self.fields, value)
            return [as_reply(self.fields, item) for item in convert(value, "list", what)]
        if self.type == "list" and self.choices:
            items = fitted(value if isinstance(value, list) else [value], self.reply_schema)
            if first_fault(self.reply_schema, items):
                raise UserError(f"Each item of '{self.name}' must be one of: {', '.join(map(as_text, self.choices))}.")
            return items
        kind = "text" if self.type in _AS_WRITTEN else self.pin_type
        value = convert(value, kind, what)
        if self.choices and value not in [convert(choice, kind, what) for choice in self.choices]:
            raise UserError(f"{what} must be one of: {', '.join(map(as_text, self.choices))}.")
        return value

    def lines(self, indent: str = "") -> Iterator[str]:
        plain = {"time": "seconds", "amount": "amount, as it is written", "date": "date, as it is written"}
        plain |= {} if self.items == "string" else {"list": f"list of {self.items}s"}
        plain |= {"list": "list of records", "json": "record"} if self.fields else {}
        choices = " or ".join(map(str, self.choices))
        kind = f"list, each item {choices}" if choices and self.type == "list" else choices
        missing = "" if self.required else ", or null if the text does not say"
        kind = kind or plain.get(self.type, self.type)
        yield f"{indent}- {self.name} ({kind}{missing}): {self.description}".removesuffix(": ")
        for field in self.fields:
            yield from field.lines(indent + "  ")

    @model_validator(mode="after")
    def _fits_together(self) -> "ExtractedField":
        if self.fields and self.type not in ("list", "record", "json"):
            raise ValueError("only a list or a record has fields of its own")
        if len({field.name for field in self.fields}) < len(self.fields):
            raise ValueError("two of its fields have one name")
        require_accepted(self.accept, self.default, *self.choices[:1])
        return self


def record_schema(fields: Sequence[ExtractedField]) -> Schema:
    return object_schema({field.name: field.reply_schema for field in fields})


def as_reply(fields: Sequence[ExtractedField], values: Any) -> Values:
    """Return a record that a person gave, as the model should give it."""
    by_name = {field.name: field for field in fields}
    if not isinstance(values, dict):
        raise UserError(f"'{as_text(values)[:40]}' must be a record with {', '.join(by_name)}.")
    for name in values.keys() - by_name.keys():
        raise UserError(f"there is no field '{name}'.{suggest(name, by_name)}")
    return {name: None if values.get(name) is None else field.accept(values[name]) for name, field in by_name.items()}
