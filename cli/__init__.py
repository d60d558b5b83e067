"""Provides the command line."""

import os

# No pydantic plugin is used, and the search for them reads every installed package's metadata.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")

from .app import main

__all__ = ["main"]
