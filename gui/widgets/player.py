"""Shows a recording's waveform, with a button that plays it. A click on the waveform plays from there."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor, QHideEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ...common.errors import UserError
from ..theme import icon, theme
from .basics import icon_button, label, row

_RATE = 24_000
_MAX_MINUTES = 60
_BARS = 70


@dataclass(frozen=True)
class Sound:
    samples: Any
    peaks: list[float]


def sound_of(content: bytes) -> Sound:
    import miniaudio
    import numpy as np

    parts = []
    try:
        for part in miniaudio.stream_memory(content, nchannels=1, sample_rate=_RATE, frames_to_read=_RATE // 2):
            parts.append(np.array(part, np.int16))
            if len(parts) > 120 * _MAX_MINUTES:
                raise UserError(f"It is longer than {_MAX_MINUTES} minutes. Open plays it in another program.")
    except miniaudio.MiniaudioError:
        parts = []
    if not parts:
        raise UserError("Only WAV, MP3, FLAC and Vorbis play here. Open plays it in another program.")
    samples = np.concatenate(parts)
    peaks = [int(part.max(initial=0)) for part in np.array_split(samples, _BARS)]
    return Sound(samples, [peak / max(*peaks, 1) for peak in peaks])


class _Playback:
    """Holds nothing of Qt, since the sound library calls it from a thread of its own."""

    def __init__(self, samples: Any) -> None:
        self.samples, self.position = samples, 0
        self.device: Any = None

    def start(self) -> None:
        import miniaudio

        self.device = miniaudio.PlaybackDevice(nchannels=1, sample_rate=_RATE, app_name="promptblocks")
        next(frames := self._frames())
        self.device.start(frames)

    def stop(self) -> None:
        device, self.device = self.device, None
        if device:
            device.close()

    def _frames(self) -> Generator[bytes, int, None]:
        wanted = yield b""
        while True:
            start, self.position = self.position, self.position + wanted
            wanted = yield self.samples[start : start + wanted].tobytes()


class Player(QWidget):
    def __init__(self, sound: Sound, tell: Callable[[str], None]) -> None:
        super().__init__()
        self._tell = tell
        self.playback = playback = _Playback(sound.samples)
        self.button = icon_button("play", "Play or pause", self._toggle)
        self._wave = _Waveform(sound.peaks, lambda: playback.position / len(sound.samples), self._play_from)
        seconds = round(len(sound.samples) / _RATE)
        self.setLayout(
            row(self.button, self._wave, label(f"{seconds // 60}:{seconds % 60:02}", "hint", wrap=False), None)
        )
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._follow)
        self.destroyed.connect(lambda: playback.stop())

    def hideEvent(self, event: QHideEvent) -> None:
        self._pause()

    def _toggle(self) -> None:
        if self.playback.device:
            self._pause()
        else:
            self._play_from(self.playback.position / len(self.playback.samples))

    def _play_from(self, share: float) -> None:
        import miniaudio

        self._pause()
        self.playback.position = int(share * len(self.playback.samples))
        try:
            self.playback.start()
        except miniaudio.MiniaudioError:
            self._tell("No sound device could be opened.")
            return
        self._tell("This machine has no sound device." if self.playback.device.backend == "Null" else "")
        self.button.setIcon(icon("pause"))
        self._timer.start()

    def _pause(self) -> None:
        self._timer.stop()
        self.playback.stop()
        self.button.setIcon(icon("play"))

    def _follow(self) -> None:
        # Playback stops half a second past the end, since the device reads ahead of what is heard.
        if self.playback.position > len(self.playback.samples) + _RATE // 2:
            self._pause()
            self.playback.position = 0
        self._wave.update()


class _Waveform(QWidget):
    def __init__(self, peaks: list[float], played: Callable[[], float], on_click: Callable[[float], None]) -> None:
        super().__init__()
        self._peaks, self._played, self._on_click = peaks, played, on_click
        self.setFixedSize(3 * len(peaks), 32)

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, played = QPainter(self), self._played() * len(self._peaks)
        for place, peak in enumerate(self._peaks):
            height = max(2, int(peak * self.height()))
            colour = QColor(theme.colours.accent if place < played else theme.colours.muted)
            painter.fillRect(3 * place, (self.height() - height) // 2, 2, height, colour)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._on_click(event.position().x() / self.width())
