"""Decodes a recording in any common format to the samples that a speech model takes."""

import io

import av
import numpy as np
from av.error import FFmpegError
from numpy.typing import NDArray

from ..answers import BadInputError

RATE = 16_000
MAX_MINUTES = 60
# FFmpeg also reads playlists, which would have it open other files and addresses.
_FORMATS = "wav,mp3,flac,ogg,mov,matroska,aac,aiff,amr,asf,au,caf"


def samples(content: bytes) -> NDArray[np.float32]:
    resampler, parts, length = av.AudioResampler("flt", "mono", RATE), [], 0
    try:
        with av.open(io.BytesIO(content), "r", options={"format_whitelist": _FORMATS}) as file:
            for frame in file.decode(audio=0):
                parts += [part.to_ndarray()[0] for part in resampler.resample(frame)]
                length += frame.samples / frame.sample_rate
                if length > 60 * MAX_MINUTES:
                    raise BadInputError(f"The recording is longer than the limit of {MAX_MINUTES} minutes.")
            parts += [part.to_ndarray()[0] for part in resampler.resample(None)]
    except (FFmpegError, IndexError):
        raise BadInputError("The recording is damaged, or is not WAV, MP3, FLAC, Ogg, M4A or WebM.") from None
    if not parts:
        raise BadInputError("The recording is empty.")
    return np.concatenate(parts)
