"""How a value refers to a file: by its name and its hash."""

from typing import TypeGuard

from .values import Values

_SUFFIXES = {
    "image": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic"),
    "audio": (".wav", ".mp3", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".amr", ".wma"),
    "video": (".mp4", ".mov", ".webm", ".mkv", ".avi"),
}


def is_file(value: object) -> TypeGuard[Values]:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) for key in ("name", "sha256"))


def made_file(result: object) -> Values | None:
    """The file in an effect's result."""
    return result["file"] if isinstance(result, dict) and is_file(result.get("file")) else None


def medium_of(name: object) -> str | None:
    """Image, audio or video, by the ending of a file's name."""
    return next((medium for medium, endings in _SUFFIXES.items() if str(name).lower().endswith(endings)), None)


def is_image(file: Values) -> bool:
    return medium_of(file.get("name")) == "image"
