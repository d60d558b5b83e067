"""Keys live in the system keyring or in an environment variable, and nowhere else."""

import os
from contextlib import suppress

from ...common.errors import UserError
from .store import ModelSettings
from .tools import Secret

_SERVICE = "promptblocks"
_SECRET = "#secret."  # no model's name starts so
_NO_KEYRING = "Put the key in an environment variable, and give that variable's name instead."


def read_key(name: str, model: ModelSettings) -> str:
    """The model's key, or an empty text if it needs none. The keyring may block while it asks the user."""
    return _read(f"the model '{name}'", model.key_variable, name) if model.key_variable or model.keyring else ""


def read_secret(secret: Secret) -> str:
    return _read(f"the secret '{secret.name}'", secret.variable, _SECRET + secret.name)


def store_secret(name: str, value: str) -> None:
    if not value.strip():
        raise UserError("The secret's value is empty.")
    store_key(_SECRET + name, value)


def forget_secret(name: str) -> None:
    forget_key(_SECRET + name)


def _read(whose: str, variable: str, entry: str) -> str:
    if variable:
        if not (key := os.environ.get(variable, "").strip()):
            raise UserError(f"The key of {whose} comes from {variable}, which is not set.")
        return checked_key(key)
    import keyring

    try:
        key = keyring.get_password(_SERVICE, entry) or ""
    except Exception as error:
        raise UserError(f"The system keyring did not give the key of {whose}. {_NO_KEYRING}") from error
    if not key:
        raise UserError(f"The system keyring has no key for {whose}. Enter it again in the settings.")
    return checked_key(key)


def checked_key(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError("The key holds a line break or a character that is not ASCII. Copy it again.")
    return key


def store_key(name: str, key: str) -> None:
    import keyring

    key = checked_key(key)
    try:
        keyring.set_password(_SERVICE, name, key)
    except Exception as error:
        raise UserError(f"There is no system keyring here that can keep the key. {_NO_KEYRING}") from error


def forget_key(name: str) -> None:
    import keyring

    with suppress(Exception):  # no keyring, or no such key: either way nothing is left to forget
        keyring.delete_password(_SERVICE, name)
