"""Defines the base class of a block's settings, and the types that tell the settings form which box to show."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ..document.flow import name_fault
from ..values.json_values import Values
from .forms import box_for


class BlockSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    # Stored flows may have these settings, which the block ignores.
    retired: ClassVar[tuple[str, ...]] = ()
    # The form shows these settings before the others.
    shown_first: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def migrated(cls, stored: Values) -> Values:
        """Return the current form of settings that an earlier release stored."""
        return {name: value for name, value in stored.items() if name not in cls.retired}

    @classmethod
    def prompt_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if box_for(field) == "prompt"]

    @classmethod
    def with_model(cls, alias: str) -> Values:
        """Return the settings that make the block ask this model."""
        return {name: alias for name, field in cls.model_fields.items() if box_for(field) == "model"}

    @classmethod
    def asks_model(cls) -> bool:
        """Return whether the block sends a prompt to a model, so that the prompt lab can work on it."""
        return bool(cls.prompt_names() and cls.with_model(""))

    @property
    def has_plain_templates(self) -> bool:
        """Return False if the prompts are in a template language, whose braces the editor must leave alone."""
        return True


def _valid_name(name: str) -> str:
    if fault := name_fault(name):
        raise ValueError(fault)
    return name


def editor(kind: Literal["prompt", "text", "model", "code", "json", "chart", "names", "settings"]) -> Any:
    """Annotate a setting with the kind of box that the form gives it. "settings" are those of the `type` beside it."""
    return Field(json_schema_extra={"editor": kind})


def code_in(language: Literal["python", "javascript"]) -> Any:
    """Annotate a setting that holds code, which the form then colours and indents as that language."""
    return Field(json_schema_extra={"editor": "code", "language": language})


def offering(source: str) -> Any:
    """Annotate a setting that names one of several things, which the form then offers."""
    return Field(json_schema_extra={"editor": "offered", "source": source})


PinName = Annotated[str, AfterValidator(_valid_name)]
Prompt = Annotated[str, editor("prompt")]
LongText = Annotated[str, editor("text")]
Code = Annotated[str, editor("code")]
JsonValue = Annotated[Any, editor("json")]
ModelName = Annotated[str, editor("model")]
