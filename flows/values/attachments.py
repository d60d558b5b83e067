"""Defines how a value refers to a file, which is by its name and its hash."""

import mimetypes
from functools import cache
from pathlib import PurePath
from typing import TypeGuard

from ...common.images import IMAGE_SUFFIXES
from .json_values import Values

_SUFFIXES = {
    "image": IMAGE_SUFFIXES,
    "audio": (".wav", ".mp3", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".amr", ".wma"),
    "video": (".mp4", ".mov", ".webm", ".mkv", ".avi"),
}
FILE_KINDS = ("document", *_SUFFIXES)


def is_file(value: object) -> TypeGuard[Values]:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) for key in ("name", "sha256"))


def made_file(result: object) -> Values | None:
    """Return the file in an effect's result, if it has one."""
    return result["file"] if isinstance(result, dict) and is_file(result.get("file")) else None


def medium_of(name: object) -> str | None:
    """Return "image", "audio" or "video" by the ending of a file's name, or else None."""
    return next((medium for medium, endings in _SUFFIXES.items() if str(name).lower().endswith(endings)), None)


def kind_of(name: str) -> str:
    return medium_of(name) or "document"


def is_image(file: Values) -> bool:
    return medium_of(file.get("name")) == "image"


def media_type_of(name: str) -> str:
    return _media_types().guess_type(f"file{PurePath(name).suffix.lower()}")[0] or "application/octet-stream"


def suffix_for(media_type: str) -> str:
    return "" if media_type == "application/octet-stream" else _media_types().guess_extension(media_type) or ""


def described(file: Values) -> Values:
    """Return the file with its `type`, `extension` and `mime_type`."""
    name = file["name"]
    kinds = {"type": kind_of(name), "extension": PurePath(name).suffix.lower()}
    return file | kinds | {"mime_type": media_type_of(name)}


@cache
def _media_types() -> mimetypes.MimeTypes:
    """Return Python's own table of media types and not the machine's, so that a run is the same everywhere."""
    table, office = mimetypes.MimeTypes(), "application/vnd.openxmlformats-officedocument"
    for suffix, media_type in {
        ".docx": f"{office}.wordprocessingml.document",
        ".xlsx": f"{office}.spreadsheetml.sheet",
        ".pptx": f"{office}.presentationml.presentation",
        ".epub": "application/epub+zip",
        ".md": "text/markdown",
        ".webp": "image/webp",
        ".m4a": "audio/mp4",
        ".ogg": "audio/ogg",
        ".flac": "audio/flac",
        ".wav": "audio/wav",
    }.items():
        table.add_type(media_type, suffix)
    return table
