"""Shows a run's pictures, plays its recordings, and saves any of its files."""

import asyncio
import tempfile
from pathlib import Path

import shiboken6
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from ...common.errors import UserError
from ...common.files import write_atomically
from ...common.images import upright
from ...common.text import counted, one_line
from ...flows.values.attachments import medium_of
from ...flows.values.json_values import Values
from ..backend import Backend
from .asking import pick_file
from .basics import button, column, label, row, show_text
from .player import Player, sound_of

_MAX_SHOWN = 8
_PICTURE_SIZE = (290, 220)


class MediaList(QWidget):
    def __init__(self, files: list[Values], backend: Backend) -> None:
        super().__init__()
        layout = column(*(MediaView(file, backend) for file in files[:_MAX_SHOWN]))
        if len(files) > _MAX_SHOWN:
            layout.addWidget(label(f"and {counted(len(files) - _MAX_SHOWN, 'more file')}", "hint"))
        self.setLayout(layout)


class MediaView(QWidget):
    def __init__(self, file: Values, backend: Backend) -> None:
        super().__init__()
        self._file, self._files = file, backend.workspace.journal.files
        self.note = label(role="hint")
        self.note.hide()
        opener = button("Open", lambda: backend.spawn(self._opened()), "link")
        save = button("Save…", lambda: backend.spawn(self._saved()), "link")
        title = label(one_line(file["name"], 26), "hint", wrap=False)
        self._body = column(
            self.note, row(title, *([opener] if medium_of(file["name"]) else []), save, None), spacing=2
        )
        self.setLayout(self._body)
        backend.spawn(self._show())

    async def _show(self) -> None:
        medium = medium_of(self._file["name"])
        try:
            if medium == "image":
                image = await asyncio.to_thread(self._thumbnail)
                if shiboken6.isValid(self):
                    self._body.insertWidget(0, QLabel(pixmap=QPixmap.fromImage(image)), 0, Qt.AlignmentFlag.AlignLeft)
            elif medium == "audio":
                sound = await asyncio.to_thread(lambda: sound_of(self._files.content(self._file)))
                if shiboken6.isValid(self):
                    self._body.insertWidget(0, Player(sound, lambda text: show_text(self.note, text)))
        except UserError as error:
            if shiboken6.isValid(self):
                show_text(self.note, str(error))

    def _thumbnail(self) -> QImage:
        picture = upright(self._file["name"], self._files.content(self._file), flat=True)
        picture.thumbnail(_PICTURE_SIZE)
        return QImage(picture.tobytes(), *picture.size, 3 * picture.width, QImage.Format.Format_RGB888).copy()

    async def _opened(self) -> None:
        """Open the file in the system's viewer, which is chosen by the file's suffix."""
        path = Path(tempfile.mkdtemp(prefix="promptblocks-")) / Path(self._file["name"]).name
        await self._write(path)
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            raise UserError(f"No program here opens {path.name}. Save it instead.")

    async def _saved(self) -> None:
        name = Path(Path(self._file["name"]).name)
        if path := await pick_file(self.window(), "Save file", f"Files (*{name.suffix})", save_as=Path.cwd() / name):
            await self._write(path)

    async def _write(self, path: Path) -> None:
        await asyncio.to_thread(lambda: write_atomically(path, self._files.content(self._file)))
