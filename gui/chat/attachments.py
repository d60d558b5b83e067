"""Holds the files that will go with the next message."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...common.text import counted, one_line
from ...flows.values.attachments import medium_of
from ..widgets.asking import pick_files
from ..widgets.basics import button, clear, row, tooltip
from ..widgets.encoding import EncodingButton

_MAX_NAMED = 2


class Attachments(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.paths: list[Path] = []
        self._chips, self.encoding = row(), EncodingButton()
        self.setLayout(row(self._chips, self.encoding))
        self.hide()

    async def pick(self, *, folder: bool = False) -> None:
        title = "Attach a folder" if folder else "Attach documents, pictures or recordings"
        self.add(await pick_files(self.window(), title, folder=folder))

    def add(self, paths: Iterable[Path]) -> None:
        self._show(list(dict.fromkeys([*self.paths, *paths])))

    def remove(self, paths: list[Path]) -> None:
        self._show([path for path in self.paths if path not in paths])

    def _show(self, paths: list[Path]) -> None:
        self.paths = paths
        clear(self._chips)
        for group in filter(None, [*([path] for path in paths[:_MAX_NAMED]), paths[_MAX_NAMED:]]):
            title = (
                counted(len(group), "more file")
                if group[1:]
                else one_line(group[0].name, 24) + ("/" if group[0].is_dir() else "")
            )
            chip = button(title, lambda group=group: self.remove(group), "chip", "close")
            chip.setToolTip(tooltip("\n".join(["Click to remove:", *map(str, group)])))
            chip.setMinimumWidth(40)
            self._chips.addWidget(chip)
        self._chips.addStretch()
        self.encoding.setVisible(not all(medium_of(path.name) for path in paths))
        if not paths:
            self.encoding.show_encoding("")
        self.setVisible(bool(paths))
