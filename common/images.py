"""Opens image files safely."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .errors import UserError

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic")
# OpenAI scales an image to fit this square, so more would only cost time.
_MAX_SIDE = 2048
_MAX_PIXELS = 80_000_000


def upright(name: str, content: bytes, *, flat: bool = False, frame: int = 0) -> "Image":
    """Return the image upright and without its metadata, which may say where a photo was taken.

    `flat` puts white behind a transparent image.
    """
    from PIL import Image, ImageOps

    with _opened(name, content) as opened:
        opened.seek(frame)
        if opened.width * opened.height > _MAX_PIXELS:
            raise Image.DecompressionBombError
        image = ImageOps.exif_transpose(opened).convert("RGBA" if opened.has_transparency_data else "RGB")
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image.info.clear()
    if flat and image.mode == "RGBA":
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return image


def frame_count(name: str, content: bytes) -> int:
    """Return the number of pages in a TIFF, or 1 for other formats, whose frames are one animation."""
    with _opened(name, content) as opened:
        return getattr(opened, "n_frames", 1) if opened.format == "TIFF" else 1


@contextmanager
def _opened(name: str, content: bytes) -> Iterator["Image"]:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]) as opened:
            yield opened
    except Image.DecompressionBombError:
        raise UserError(f"{name} has more than the limit of {_MAX_PIXELS // 1_000_000} million pixels.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise UserError(f"{name} is damaged, or is not a PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF image.") from None
