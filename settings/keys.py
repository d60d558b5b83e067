"""Keys live in the system keyring or in an environment variable, and nowhere else."""

import os
from contextlib import suppress

from ..common.errors import UserError
from .store import ModelSettings

_SERVICE = "promptblocks"
_NO_KEYRING = "Put the key in an environment variable, and give that variable's name instead."


def read_key(name: str, model: ModelSettings) -> str:
    """The model's key, or an empty text if it needs none. The keyring may block while it asks the user."""
    key = ""
    if model.key_variable:
        key = os.environ.get(model.key_variable, "")
        if not key:
            raise UserError(f"The model '{name}' takes its key from {model.key_variable}, which is not set.")
    elif model.keyring:
        import keyring

        try:
            key = keyring.get_password(_SERVICE, name) or ""
        except Exception as error:
            raise UserError(f"The system keyring did not give the key of '{name}'. {_NO_KEYRING}") from error
        if not key:
            raise UserError(f"The system keyring has no key for '{name}'. Enter it again in the model settings.")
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
