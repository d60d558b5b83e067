"""Reads and writes the user's settings file: named models, tools and their own name. It never holds a key."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ...common.errors import UserError, faults_of, suggest
from ...common.files import parse_json, read_bytes, write_atomically
from ...common.text import well_formed
from .experts import ExpertChoice
from .folders import login_name
from .tools import ToolAccessSettings, VariableName, checked

EMBEDDED, EMBEDDED_SMALL, NO_EMBEDDINGS = "embedded", "embedded-small", "none"
# Stored settings, flows and runs may name a model that has since been replaced.
_SUCCESSORS = {"embedded-large": EMBEDDED}
YOUR_RESOURCE = "YOUR-RESOURCE"
_FORMAT = 1
_MAX_BYTES = 1_000_000
MODEL_NAME = re.compile(r"\w[\w .:/@+-]{0,99}")
Protocol = Literal["chat", "responses"]
Price = Annotated[float, Field(ge=0, le=1_000_000)]


class ModelSettings(BaseModel):
    """An OpenAI-compatible endpoint, or a GGUF file."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    base_url: str = ""
    model: str = ""
    gguf: str = ""
    # The key is read from this variable if it is given, or else from the key store if `keyring` is set.
    key_variable: VariableName = ""
    keyring: bool = False
    # These are the names of further headers. Their values are kept in the key store.
    headers: tuple[str, ...] | None = None
    timeout: float = Field(default=120, gt=0, le=86_400)
    retries: int = Field(default=2, ge=0, le=20)
    max_in_flight: int = Field(default=16, ge=1, le=1000)
    max_wait: float = Field(default=300, ge=0, le=86_400)
    # The prices are in US dollars for a million tokens in, out and, if it differs, cached.
    price: tuple[Price, ...] | None = Field(default=None, min_length=2, max_length=3)
    # The user may state the model's profile here. None leaves a part to the file or the endpoint.
    context: int | None = Field(default=None, ge=256, le=100_000_000)
    tools: bool | None = None
    images: bool | None = None
    reasoning: bool | None = None
    protocol: Protocol | None = None

    @property
    def model_id(self) -> str:
        """Return the model's name, which at Azure may be a part of the address."""
        return self.model or urlsplit(self.base_url).path.partition("/openai/deployments/")[2]

    @field_validator("price", mode="before")
    @classmethod
    def _as_typed(cls, price: Any) -> Any:
        return (price.replace("/", " ").split() or None) if isinstance(price, str) else price

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        if not url:
            return url
        parts = urlsplit(url)
        if parts.username or parts.password or not re.fullmatch(r"(api-version=[\w.-]+)?", parts.query):
            raise ValueError("leave the login, and any query but api-version, out of the address. Give a key instead")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("an address starts with http:// or https://, such as http://localhost:11434/v1")
        if YOUR_RESOURCE in url:
            raise ValueError(f"put the name of your Azure resource in the place of {YOUR_RESOURCE}, in {url}")
        address, mark, query = url.partition("?")
        return address.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses") + mark + query

    @model_validator(mode="after")
    def _one_source(self) -> "ModelSettings":
        if bool(self.base_url) == bool(self.gguf):
            raise ValueError("give either an endpoint's address or a GGUF file")
        if self.gguf and self.images:
            raise ValueError("a GGUF file is run without images. For those, use llama.cpp's server or Ollama")
        return self

    @classmethod
    def checked(cls, what: str, **values: Any) -> "ModelSettings":
        try:
            return cls(**values)
        except ValidationError as error:
            raise UserError(f"{what}: {'; '.join(faults_of(error))}.") from None


class UserSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = _FORMAT
    user: str = ""
    default_model: str = EMBEDDED
    embedding_model: str = EMBEDDED
    # A model on this machine stays loaded this long after its last user has left.
    warm_minutes: float = Field(default=5, ge=0, le=1440)
    models: dict[str, ModelSettings] = {}
    # This maps a name that flows use, and no model here has, to the model that answers in its place.
    stand_ins: dict[str, str] = {}
    tools: ToolAccessSettings = ToolAccessSettings()
    experts: ExpertChoice = ExpertChoice()

    @model_validator(mode="after")
    def _migrated(self) -> "UserSettings":
        self.default_model = self.current_name(self.default_model)
        return self

    @property
    def model_names(self) -> list[str]:
        return list(dict.fromkeys([EMBEDDED, EMBEDDED_SMALL, *self.models]))

    def current_name(self, name: str) -> str:
        return name if name in self.models else (_SUCCESSORS | self.stand_ins).get(name, name)

    def user_named(self, name: str | None) -> str:
        """Return the given name, or else the saved one, or else the login name."""
        return well_formed(name or "").strip() or self.user or login_name()

    def require_model(self, name: str) -> None:
        if name not in self.model_names:
            raise UserError(f"There is no model named '{name}'.{suggest(name, self.model_names)}")

    @property
    def embedding_choices(self) -> list[str]:
        return [EMBEDDED, NO_EMBEDDINGS, *(name for name, model in self.models.items() if model.base_url)]

    def require_embedding_model(self, name: str) -> None:
        if name not in self.embedding_choices:
            raise UserError(
                f"No endpoint is named '{name}', to make embeddings.{suggest(name, self.embedding_choices)}"
            )


class SettingsFile:
    def __init__(self, home: Path) -> None:
        self.path = home / "settings.json"

    def load(self) -> UserSettings:
        if not self.path.exists():
            return UserSettings()
        raw = parse_json(read_bytes(self.path, _MAX_BYTES), str(self.path))
        if isinstance(raw, dict) and type(raw.get("format")) is int and raw["format"] > _FORMAT:
            raise UserError(f"{self.path} was written by a newer promptblocks. Upgrade promptblocks.")
        try:
            return UserSettings.model_validate(raw)
        except ValidationError as error:
            raise UserError("\n  ".join([f"{self.path} is not valid:", *faults_of(error)])) from None

    def change(self, edit: Callable[[UserSettings], object]) -> None:
        """Read, edit and write under a lock, so that two programs lose none of each other's changes."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock"), timeout=10):
                settings = self.load()
                edit(settings)
                write_atomically(self.path, settings.model_dump_json(indent=2, exclude_none=True).encode() + b"\n")
        except OSError as error:
            raise UserError(f"Cannot write {self.path}: {error.strerror or error}.") from error

    def change_tools(self, changes: Callable[[ToolAccessSettings], dict[str, Any]]) -> ToolAccessSettings:
        self.change(
            lambda settings: setattr(settings, "tools", settings.tools.model_copy(update=changes(settings.tools)))
        )
        return self.load().tools

    def change_experts(self, changes: dict[str, Any]) -> None:
        def edit(settings: UserSettings) -> None:
            settings.experts = checked(ExpertChoice, "Not saved", **settings.experts.model_dump() | changes)

        self.change(edit)
