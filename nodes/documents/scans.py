"""Has a model that takes images read a scanned page, where there is no OCR."""

import asyncio

from ...common.text import listed
from ...flows.blocks.step import Effect, Step
from ...flows.journal.files import FileStore
from ...flows.values.attachments import is_image
from ...flows.values.json_values import Values
from ...services.models.chat import ChatRequest, message
from ...services.models.pool import ModelPool
from ...services.reading.reader import picture_of_page
from ..asking import NO_IMAGES, call_model, text_of

_BLANK = "NO TEXT"
_PROMPT = (
    "Write out all the text in this picture, exactly as it stands and in the order of reading. Keep each row of a "
    f"table on one line. Add nothing of your own. If the picture has no text, reply: {_BLANK}"
)
_ADVICE = "Choose a model that takes images, or install OCR. In a clone of promptblocks, run: pip install '.[ocr]'"


async def with_scans_read(step: Step, file: Values, read: Values) -> Values:
    """Return what was read of a file, with the text of its scanned pages. Those that stay unread are named."""
    parts, unread = [], []
    for part in read.get("parts", ()):
        if part.get("unread_scan"):
            # A page within an e-mail's attachment cannot be drawn by its number.
            text = None if part["place"] else await _seen(step, file, part["page"])
            if text is None:
                unread.append(part["place"] or f"page {part['page']}")
            elif text:
                part = part | {"text": f"(Read from a picture by a model.)\n\n{text}"}
        parts += [part] if part["text"].strip() else []
    if not unread:
        return read | {"parts": parts}
    if not parts:
        return {"refused": f"{file['name']} is a {'picture' if is_image(file) else 'scan'}, which needs OCR. {_ADVICE}"}
    return {
        "parts": parts,
        "notices": [*read["notices"], f"{file['name']} has scans that were not read: {listed(unread, 10)}. {_ADVICE}"],
    }


async def _seen(step: Step, file: Values, page: int) -> str | None:
    """Return the text that the model reads on a page, or None if it takes no images."""

    async def draw(_: Effect) -> Values:
        if not (await step.service(ModelPool).profile("", step.request.models)).images:
            return {}
        files = step.service(FileStore)
        picture = await picture_of_page(file["name"], await asyncio.to_thread(files.content, file), page)
        return {"file": await asyncio.to_thread(files.keep, f"page {page}.jpg", picture)}

    drawn = await step.effect("page picture", {"sha256": file["sha256"], "page": page}, draw, repeatable=True)
    if not drawn:
        return None
    request = ChatRequest([message("user", _PROMPT)], {"temperature": 0})
    reply = await call_model(step, "", request, [drawn["file"]], needs_images=True)
    if NO_IMAGES in reply.notices:
        return None
    text = text_of(step, reply).strip()
    return "" if text.rstrip(".") == _BLANK else text
