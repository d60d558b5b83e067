"""Says where the user's data lives."""

import getpass
import os
from pathlib import Path

import platformdirs

from ...common.files import user_path


def home() -> Path:
    """Return the folder of the settings, the journal and the memory."""
    chosen = os.environ.get("PROMPTBLOCKS_HOME")
    return user_path(chosen) if chosen else platformdirs.user_data_path("promptblocks", appauthor=False)


def model_cache() -> Path:
    return platformdirs.user_cache_path("promptblocks", appauthor=False) / "models"


def model_file_fault(error: OSError) -> str:
    return f"Cannot use {error.filename or 'the model folder'}: {error.strerror}."


def sandbox_cache() -> Path:
    return platformdirs.user_cache_path("promptblocks", appauthor=False) / "sandbox"


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no entry in the password file.
        return "user"
