"""Decides which model a name means, given the user's settings and environment."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from ...common.errors import UserError
from ...common.files import user_path
from ..settings.named_models import PRESETS
from ..settings.store import ModelSettings, UserSettings
from .embedded.shipped import SHIPPED, Shipped, shipped_at


@dataclass(frozen=True)
class Choice:
    name: str
    settings: ModelSettings
    notice: str | None = None
    from_environment: bool = False

    @property
    def file(self) -> Path | None:
        """Return the GGUF file of a model that runs on this machine, or None for an endpoint."""
        return Path(self.settings.gguf) if self.settings.gguf else None

    @property
    def model_id(self) -> str:
        """Return the model's name, with no address or folder. It is empty where the endpoint is left to choose."""
        if file := self.file:
            return shipped.name if (shipped := shipped_at(file)) else file.stem
        return without_folder(self.settings.model)

    @property
    def source(self) -> str:
        """Return a hash of the model and where it runs, since runs are shared and an address is private."""
        return hashlib.sha256(describe_model(self.settings).encode()).hexdigest()[:12]

    @property
    def to_download(self) -> Shipped | None:
        """Return the embedded model that was chosen, if it is not on this machine yet."""
        return shipped_at(self.file) if self.file and not self.file.exists() else None

    @property
    def calls_at_once(self) -> int:
        return 1 if self.file else self.settings.max_in_flight


def choose(alias: str, settings: UserSettings, override: str | None = None) -> Choice:
    """Return the model for a block. An alias that these settings lack falls back to the default, with a notice."""
    if (alias := settings.current_name(alias)) in settings.model_names:
        return _named(alias, settings)
    default = default_choice(settings, override)
    if alias and alias != default.name:
        return replace(default, notice=f"No model is named '{alias}' in your settings, so '{default.name}' answered.")
    return default


def default_choice(settings: UserSettings, override: str | None = None) -> Choice:
    """Return the default model: `override` first, then the environment's, then the saved one."""
    base_url, key, model = (
        os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "PROMPTBLOCKS_MODEL")
    )
    wanted = settings.current_name(override or model)
    if wanted in settings.model_names:
        return replace(_named(wanted, settings), from_environment=not override)
    if wanted.lower().endswith(".gguf") and (not base_url or user_path(wanted).is_file()):
        path = user_path(wanted).absolute()
        return Choice(path.name, ModelSettings(gguf=str(path)), from_environment=not override)
    if base_url or (key and wanted):
        endpoint = ModelSettings.checked(
            "OPENAI_BASE_URL",
            base_url=base_url or PRESETS["openai"][0],
            model=wanted,
            key_variable="OPENAI_API_KEY" if key else "",
        )
        return Choice(wanted or "default", endpoint, from_environment=True)
    if wanted:
        try:
            settings.require_model(wanted)
        except UserError as error:
            raise UserError(f"{error} To run it at an endpoint, set OPENAI_BASE_URL or OPENAI_API_KEY too.") from None
    return _named(settings.default_model, settings)


def _named(name: str, settings: UserSettings) -> Choice:
    settings.require_model(name)
    return Choice(name, settings.models.get(name) or ModelSettings(gguf=str(SHIPPED[name].path)))


def without_folder(model: str) -> str:
    return Path(model).name if Path(model).is_absolute() else model


def described_models(settings: UserSettings, override: str | None) -> dict[str, str]:
    """Return what each alias stands for. The default is under ""."""
    return {alias: describe_model(choose(alias, settings, override).settings) for alias in ("", *settings.model_names)}


def describe_model(model: ModelSettings) -> str:
    if model.base_url:
        return f"{model.model or 'the model'} at {model.base_url}"
    shipped = shipped_at(file := Path(model.gguf))
    return f"{shipped.name}, on this machine" if shipped else str(file)
