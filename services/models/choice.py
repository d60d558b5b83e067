"""Which model a name means, given the user's settings and environment."""

import os
from dataclasses import dataclass, replace

from ...common.errors import UserError
from ...common.files import user_path
from ..settings.named_models import PRESETS
from ..settings.store import EMBEDDED, ModelSettings, UserSettings
from .embedded.default import NAME

TRIAL_NOTICE = "The embedded model is small, and is for trying things out."


@dataclass(frozen=True)
class Choice:
    name: str
    settings: ModelSettings | None  # None is the embedded model
    notice: str | None = None
    from_environment: bool = False


def choose(alias: str, settings: UserSettings, override: str | None = None) -> Choice:
    """The model for a block. An alias that these settings lack falls back to the default, with a notice."""
    if alias and (named := _named(alias, settings)):
        return named
    default = default_choice(settings, override)
    if alias and alias != default.name:
        return replace(default, notice=f"No model is named '{alias}' in your settings, so '{default.name}' answered.")
    return default


def default_choice(settings: UserSettings, override: str | None = None) -> Choice:
    """`override` first, then the environment, then the saved default."""
    base_url, key, model = (
        os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "PROMPTBLOCKS_MODEL")
    )
    wanted = override or model
    if wanted and (named := _named(wanted, settings)):
        return replace(named, from_environment=not override)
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
    settings.require_model(settings.default_model)
    return Choice(settings.default_model, settings.models.get(settings.default_model))


def _named(name: str, settings: UserSettings) -> Choice | None:
    return Choice(name, settings.models.get(name)) if name == EMBEDDED or name in settings.models else None


def describe_model(model: ModelSettings | None) -> str:
    if model is None:
        return f"{NAME}, on this machine"
    return model.gguf or f"{model.model or 'the model'} at {model.base_url}"
