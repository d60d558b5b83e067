"""Turns an image into a part of a chat message."""

import base64
import io
from typing import Any

from ...common.images import upright

_JPEG_START = b"\xff\xd8"


def image_part(name: str, content: bytes) -> dict[str, Any]:
    kind = "jpeg" if content.startswith(_JPEG_START) else "png"
    upright(name, content).save(encoded := io.BytesIO(), kind, quality=90)
    url = f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
