"""Imports Eclipse 4diac's IEC 61499 files: block types and systems."""
