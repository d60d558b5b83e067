"""Adds, chooses and removes named models, for the editor and the command line alike."""

from collections.abc import Mapping

from ...common.errors import UserError
from ...common.files import user_path
from .keys import KeyStore
from .store import EMBEDDED, EMBEDDED_SMALL, MODEL_NAME, YOUR_RESOURCE, ModelSettings, SettingsFile, UserSettings

# Each preset has the service's address, and the variable that its own documentation uses for the key.
PRESETS = {
    "ollama": ("http://localhost:11434/v1", ""),
    "llama.cpp": ("http://localhost:8080/v1", ""),
    "lm-studio": ("http://localhost:1234/v1", ""),
    "vllm": ("http://localhost:8000/v1", ""),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "azure": (f"https://{YOUR_RESOURCE}.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}


def save_model(
    file: SettingsFile,
    name: str,
    model: ModelSettings,
    key: str = "",
    headers: Mapping[str, str] | None = None,
    *,
    make_default: bool,
) -> str:
    """Save a model, and return what the user must know about where the key is kept, if anything."""
    if name in (EMBEDDED, EMBEDDED_SMALL) or not MODEL_NAME.fullmatch(name) or "://" in name:
        raise UserError("Give the model a short name of letters, digits and dashes, other than an embedded one's.")
    if model.gguf:
        path = user_path(model.gguf).absolute()
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        model = model.model_copy(update={"gguf": str(path)})
    keys = KeyStore(file.path.parent)
    notice = keys.store(name, key) if key else ""
    if headers:
        notice, model = keys.store_headers(name, headers), model.model_copy(update={"headers": tuple(headers)})
    if key:
        model = model.model_copy(update={"keyring": True, "key_variable": ""})

    def edit(settings: UserSettings) -> None:
        if name in settings.models and settings.models[name].headers and not model.headers:
            keys.forget_headers(name)
        settings.models[name] = model
        if make_default:
            settings.default_model = name

    file.change(edit)
    return notice


def use_model(file: SettingsFile, name: str) -> None:
    def edit(settings: UserSettings) -> None:
        settings.require_model(name)
        settings.default_model = name

    file.change(edit)


def let_stand_in(file: SettingsFile, alias: str, name: str) -> None:
    """Let the model `name` answer for an alias. An empty name stands for the default model."""

    def edit(settings: UserSettings) -> None:
        if name:
            settings.require_model(name)
        if alias in settings.model_names:
            raise UserError(f"There is a model named '{alias}', so nothing stands in for it.")
        settings.stand_ins[alias] = name

    file.change(edit)


def use_for_embeddings(file: SettingsFile, name: str) -> None:
    def edit(settings: UserSettings) -> None:
        settings.require_embedding_model(name)
        settings.embedding_model = name

    file.change(edit)


def remove_model(file: SettingsFile, name: str) -> None:
    def edit(settings: UserSettings) -> None:
        settings.require_model(name)
        if name not in settings.models:
            raise UserError("An embedded model is built in, and cannot be removed.")
        removed, keys = settings.models.pop(name), KeyStore(file.path.parent)
        if removed.keyring:
            keys.forget(name)
        if removed.headers:
            keys.forget_headers(name)
        settings.stand_ins = {alias: model for alias, model in settings.stand_ins.items() if model != name}
        if settings.default_model == name:
            settings.default_model = EMBEDDED
        if settings.embedding_model == name:
            settings.embedding_model = EMBEDDED

    file.change(edit)
