"""An image file as a part of a chat message."""

import base64
import io
from typing import Any

from .chat import ModelError

# OpenAI scales an image to fit this square, so more would only cost time.
_MAX_SIDE = 2048
_MAX_PIXELS = 80_000_000


def image_part(name: str, content: bytes) -> dict[str, Any]:
    """Upright, as a PNG or a JPEG, and without the file's metadata, which may say where a photo was taken."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]) as opened:
            if opened.width * opened.height > _MAX_PIXELS:
                raise Image.DecompressionBombError
            kind = "jpeg" if opened.format in ("JPEG", "MPO") else "png"
            image = ImageOps.exif_transpose(opened).convert("RGBA" if opened.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        raise ModelError(f"{name} has more than the limit of {_MAX_PIXELS // 1_000_000} million pixels.") from None
    except (OSError, ValueError, SyntaxError):
        raise ModelError(f"{name} is damaged, or is not a PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF image.") from None
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image.info.clear()
    image.save(encoded := io.BytesIO(), kind, quality=90)
    url = f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
