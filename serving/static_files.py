"""Serves the chat page's own files, which hold nothing of the flow."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response

# The routes that the page calls start with this prefix.
CHAT_PREFIX = "/chat/"
# `mimetypes` is not used, since on Windows it reads the registry, where scripts are often plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
PAGE_FILES = {
    "/" if file.name == "index.html" else f"/{file.name}": file
    for file in (Path(__file__).parent / "chat_page" / "static").iterdir()
    if file.suffix in _TYPES
}
_HEADERS = {
    # The only pictures allowed are those that the page's own script has made from a file.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-cache",
}


async def page_file(file: Path, _: Request) -> Response:
    return FileResponse(file, headers=_HEADERS, media_type=_TYPES[file.suffix])
