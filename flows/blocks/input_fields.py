"""Defines the values that a flow takes beside its message. They make the chat's form and the keys of `--input`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field, model_validator

from ...common.errors import UserError
from ..values.json_values import ValueType, as_text, convert
from .settings import BlockSettings, PinName


@dataclass(frozen=True)
class FilePicker:
    # These are kinds of file, or endings such as .pdf. If there are none, any file is accepted.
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
        """Return the field's label in a form."""
        words = self.name.replace("_", " ").strip() or self.name
        return words[0].upper() + words[1:]

    @property
    def hint(self) -> str:
        return ""

    @property
    def file_picker(self) -> "FilePicker | None":
        """Return a file picker if the value names attached files."""
        return None

    def accept(self, value: Any) -> Any:
        what = f"The input '{self.name}'"
        value = convert(value, self.type, what)
        if self.choices and value not in [convert(choice, self.type, what) for choice in self.choices]:
            raise UserError(f"{what} must be one of: {', '.join(map(as_text, self.choices))}.")
        return value

    @model_validator(mode="after")
    def _default_fits(self) -> "InputField":
        require_accepted(self.accept, self.default, *self.choices[:1])
        return self


def require_accepted(accept: Callable[[Any], Any], *values: Any) -> None:
    """Refuse a field's default or choice, in the way that a validator of settings must."""
    try:
        for value in values:
            if value is not None:
                accept(value)
    except UserError as error:
        raise ValueError(f"the default or a choice does not fit. {error}".removesuffix(".")) from error
