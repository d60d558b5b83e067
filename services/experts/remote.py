"""Runs experts remotely, through huggingface_hub's inference client."""

import asyncio
import csv
import io
import mimetypes
from typing import TYPE_CHECKING, Any

from ...common.errors import UserError, describe
from ...common.images import upright
from ...common.text import one_line
from ..settings.experts import ExpertChoice
from . import answers
from .answers import Arguments, BadInputError, ExpertOutput
from .catalogue import Entry

if TYPE_CHECKING:
    from huggingface_hub import AsyncInferenceClient
    from PIL.Image import Image

_SOUND_STARTS = {b"RIFF": ".wav", b"fLaC": ".flac", b"OggS": ".ogg"}
_SOUND_TYPES = {b"RIFF": "audio/wav", b"fLaC": "audio/flac", b"OggS": "audio/ogg", b"\x1aE\xdf\xa3": "audio/webm"}


async def run_remote(entry: Entry, given: Arguments, settings: ExpertChoice) -> ExpertOutput:
    def client_for() -> "AsyncInferenceClient":
        from huggingface_hub import AsyncInferenceClient

        # With no token at all, the client would send the one that `hf auth login` stored, to any address.
        model = f"{settings.address}/models/{entry.id}" if settings.address else entry.id
        return AsyncInferenceClient(model, token=token or "none", timeout=settings.timeout)

    token = settings.token()
    try:
        image = await asyncio.to_thread(upright, "The picture", given["image"], flat=True) if "image" in given else None
    except UserError as error:
        raise BadInputError(str(error)) from None
    try:
        async with await asyncio.to_thread(client_for) as client, asyncio.timeout(settings.timeout):
            return await _asked(client, entry.task, given, image, own_server=bool(settings.address))
    except UserError:
        raise
    except TimeoutError:
        raise UserError(f"It did not answer in {settings.timeout:g} seconds.") from None
    except Exception as error:
        reason = describe(error).replace(token, "[token]") if token else describe(error)
        raise UserError(one_line(reason, 400)) from None


async def _asked(
    client: "AsyncInferenceClient", task: str, given: Arguments, image: "Image | None", *, own_server: bool
) -> ExpertOutput:
    text = given.get("text", "")
    # Media go as bytes, since the client reads a string as a path or an address. A picture loses its metadata.
    if image:
        picture = await asyncio.to_thread(answers.picture, image)
        sent = _typed(picture.content, mimetypes.guess_type(f"picture{picture.suffix}")[0])
    else:
        sound = given.get("audio", b"")
        sent = _typed(sound, _SOUND_TYPES.get(sound[:4]) or ("audio/m4a" if sound[4:8] == b"ftyp" else "audio/mpeg"))
    match task:
        case "text-classification":
            return _ranked(await client.text_classification(text))
        case "token-classification":
            return answers.entities(text, await client.token_classification(text))
        case "zero-shot-classification":
            return _ranked(await client.zero_shot_classification(text, answers.labels_in(given["labels"])))
        case "summarization":
            return ExpertOutput((await client.summarization(text)).summary_text)
        case "translation":
            return ExpertOutput((await client.translation(text)).translation_text)
        case "question-answering":
            found = await client.question_answering(given["question"], text)
            return ExpertOutput((found[0] if isinstance(found, list) else found).answer)
        case "sentence-similarity":
            return answers.similarity((await client.sentence_similarity(text, [given["other"]]))[0])
        case "tabular-classification":
            columns = zip(*filter(None, csv.reader(io.StringIO(text))), strict=True)
            labels = await client.tabular_classification({name: cells for name, *cells in columns})
            return ExpertOutput(", ".join(map(str, labels)), labels)
        case "image-classification":
            return _ranked(await client.image_classification(sent))
        case "object-detection" if image:
            return answers.objects(image, await client.object_detection(sent))
        case "image-to-text" | "text-recognition":
            return ExpertOutput((await client.image_to_text(sent))["generated_text"])
        case "visual-question-answering":
            return ExpertOutput((await client.visual_question_answering(sent, given["question"]))[0].answer or "")
        case "document-question-answering":
            return ExpertOutput((await client.document_question_answering(sent, given["question"]))[0].answer)
        case "image-segmentation" if image:
            return _regions(image, await client.image_segmentation(sent))
        case "image-to-image" | "image-editing":
            return answers.picture(await client.image_to_image(sent, text or None))
        case "text-to-image":
            return answers.picture(await client.text_to_image(text))
        case "text-to-video":
            # The client offers video only through providers. To a server of one's own, speech is the same request.
            return ExpertOutput(
                content=await (client.text_to_speech if own_server else client.text_to_video)(text), suffix=".mp4"
            )
        case "automatic-speech-recognition":
            return ExpertOutput((await client.automatic_speech_recognition(sent)).text.strip())
        case "text-to-speech":
            sound = await client.text_to_speech(text)
            return ExpertOutput(content=sound, suffix=_SOUND_STARTS.get(sound[:4], ".mp3"))
        case "audio-classification":
            return _ranked(await client.audio_classification(sent))
        case "audio-to-audio":
            first = (await client.audio_to_audio(sent))[0]
            return ExpertOutput(content=first.blob, suffix=mimetypes.guess_extension(first.content_type) or ".flac")
        case _:
            raise UserError(f"The inference client has no task {task}.")


def _typed(content: bytes, kind: str | None) -> bytes:
    """Give bytes a Content-Type. An inference endpoint requires one, and the client gives plain bytes none."""
    from huggingface_hub.inference._common import MimeBytes

    return MimeBytes(content, kind)


def _ranked(found: list[Any]) -> ExpertOutput:
    return answers.ranked((each.label, each.score) for each in found)


def _regions(image: "Image", found: list[Any]) -> ExpertOutput:
    from PIL import Image, ImageColor

    tints = image.copy()
    for number, each in enumerate(found):
        colour = ImageColor.getrgb(f"hsv({number * 67 % 360},80%,100%)")
        tints.paste(colour, mask=each.mask.convert("L").resize(image.size))
    labels = [each.label for each in found]
    return answers.picture(Image.blend(image, tints, 0.5), ", ".join(labels) or "No regions.", labels)
