"""An image file, opened safely, and as a part of a chat message."""

import base64
import io
from typing import TYPE_CHECKING, Any

from .chat import ModelError

if TYPE_CHECKING:
    from PIL.Image import Image

_JPEG_START = b"\xff\xd8"
# OpenAI scales an image to fit this square, so more would only cost time.
_MAX_SIDE = 2048
_MAX_PIXELS = 80_000_000


def upright(name: str, content: bytes, *, flat: bool = False) -> "Image":
    """Without the file's metadata, which may say where a photo was taken. `flat` puts white behind it."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(opened).convert("RGBA" if opened.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        raise ModelError(f"{name} has more than the limit of {_MAX_PIXELS // 1_000_000} million pixels.") from None
    except (OSError, ValueError, SyntaxError):
        raise ModelError(f"{name} is damaged, or is not a PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF image.") from None
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image.info.clear()
    if flat and image.mode == "RGBA":
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return image


def image_part(name: str, content: bytes) -> dict[str, Any]:
    kind = "jpeg" if content.startswith(_JPEG_START) else "png"
    upright(name, content).save(encoded := io.BytesIO(), kind, quality=90)
    url = f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
