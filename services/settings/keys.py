"""Keeps keys in an environment variable, in the system keyring or, on a machine with none, in a private file."""

import json
import os
import re
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from ...common.errors import UserError
from ...common.files import parse_json, read_bytes, write_atomically
from .store import ModelSettings
from .tools import Secret

_SERVICE = "promptblocks"
# No model's name starts with these prefixes.
_SECRET, _HEADERS, _SIGN_IN = "#secret.", "#headers.", "#sign-in."
_MAX_BYTES = 1_000_000
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}")
_SET_BY_HTTP = ("host", "content-length", "content-type", "transfer-encoding", "connection")


@dataclass(frozen=True, repr=False)
class Credentials:
    key: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def secrets(self) -> list[str]:
        """Return what to redact. A short header is a switch such as `true`; redacting it would garble a message."""
        words = [word for value in self.headers.values() for word in (value, *value.split()[1:]) if len(word) >= 8]
        return [self.key, *words] if self.key else words


class KeyStore:
    """Reads and stores keys. Its methods may block while the keyring asks the user."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._path = home / "keys.json"

    def of_model(self, name: str, model: ModelSettings) -> str:
        """Return a model's key, or an empty text if it needs none."""
        has_key = model.key_variable or model.keyring
        return self._read(f"the model '{name}'", model.key_variable, name) if has_key else ""

    def headers_of(self, name: str, model: ModelSettings) -> dict[str, str]:
        if not model.headers:
            return {}
        kept = parse_json(self._read(f"the headers of the model '{name}'", "", _HEADERS + name), "The kept headers")
        return {header: kept[header] for header in model.headers if header in kept}

    def store_headers(self, name: str, headers: Mapping[str, str]) -> str:
        return self.store(_HEADERS + name, json.dumps(headers))

    def forget_headers(self, name: str) -> None:
        self.forget(_HEADERS + name)

    def of_sign_in(self, sign_in: str, server: str) -> str:
        return self._read(f"the sign-in to '{server}'", "", _SIGN_IN + sign_in)

    def renew_for_sign_in(self, sign_in: str) -> str:
        return self.store(_SIGN_IN + sign_in, secrets.token_hex(32))

    def forget_sign_in(self, sign_in: str) -> None:
        self.forget(_SIGN_IN + sign_in)

    def of_secret(self, secret: Secret) -> str:
        return self._read(f"the secret '{secret.name}'", secret.variable, _SECRET + secret.name)

    def store(self, name: str, key: str) -> str:
        """Store a key. Return a notice if it went into the file, for lack of a keyring."""
        import keyring
        from keyring.errors import NoKeyringError

        key = checked_key(key)
        try:
            keyring.set_password(_SERVICE, name, key)
        except NoKeyringError:
            self._change_file(name, key)
            return (
                f"There is no system keyring here, so the key is in {self._path}. Only you can read that file, but it "
                "is not encrypted. To keep keys off the disk, name an environment variable instead."
            )
        except Exception as error:
            raise UserError(
                "The system keyring did not take the key. Unlock it, or name a variable instead."
            ) from error
        self._change_file(name, None)
        return ""

    def store_secret(self, name: str, value: str) -> str:
        if not value.strip():
            raise UserError("The secret's value is empty.")
        return self.store(_SECRET + name, value)

    def forget(self, name: str) -> None:
        import keyring

        self._change_file(name, None)
        with suppress(Exception):  # With no keyring, or no such key, nothing is left to forget.
            keyring.delete_password(_SERVICE, name)

    def forget_secret(self, name: str) -> None:
        self.forget(_SECRET + name)

    def _read(self, whose: str, variable: str, entry: str) -> str:
        if variable:
            key = os.environ.get(variable, "").strip()
            if not key:
                raise UserError(f"The key of {whose} comes from {variable}, which is not set.")
            return checked_key(key)
        if key := self._in_file().get(entry):
            return checked_key(key)
        import keyring

        try:
            key = keyring.get_password(_SERVICE, entry)
        except Exception as error:
            raise UserError(f"The system keyring did not give the key of {whose}. Enter it again.") from error
        if not key:
            raise UserError(f"The system keyring has no key for {whose}. Enter it again in the settings.")
        return checked_key(key)

    def _in_file(self) -> dict[str, str]:
        keys = parse_json(read_bytes(self._path, _MAX_BYTES), str(self._path)) if self._path.exists() else {}
        if not isinstance(keys, dict) or not all(isinstance(key, str) for key in keys.values()):
            raise UserError(f"{self._path} is damaged. Delete it, and enter the keys again.")
        return keys

    def _change_file(self, name: str, key: str | None) -> None:
        if key is None and name not in self._in_file():
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock"), timeout=10):
                keys = {other: kept for other, kept in (self._in_file() | {name: key}).items() if kept}
                write_atomically(self._path, json.dumps(keys).encode(), private=True)
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {error.strerror or error}.") from error


def checked_key(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError("The key holds a line break or a character that is not ASCII. Copy it again.")
    return key


def checked_headers(lines: Iterable[str]) -> dict[str, str]:
    """Parse lines of `Name: value`. An error quotes no line, as it may hold a key."""
    headers = {}
    for number, line in enumerate(filter(str.strip, lines), 1):
        name, _, value = (part.strip() for part in line.partition(":"))
        if not (_HEADER_NAME.fullmatch(name) and value and value.isascii() and value.isprintable()):
            raise UserError(f"Write header {number} as 'Name: value', on one line and in ASCII.")
        if name.lower() in _SET_BY_HTTP:
            raise UserError(f"The header {name} is set for each request, and cannot be given.")
        headers[name] = value
    return headers
