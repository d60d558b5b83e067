from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton

from ...common.text import COMMON_ENCODINGS, Encodings, titled_encoding


class EncodingButton(QPushButton):
    """Lets the user name the encoding of text files, where the guess is wrong."""

    picked = Signal(str)

    def __init__(self) -> None:
        super().__init__(autoDefault=False)
        self.setToolTip("If a text file's letters look wrong, choose how it was saved")
        menu = QMenu(self)
        for encoding in ("", *COMMON_ENCODINGS):
            title = titled_encoding(encoding) or "Guess it"
            menu.addAction(title, lambda encoding=encoding: self._pick(encoding))
        self.setMenu(menu)
        self.show_encoding("")

    @property
    def encodings(self) -> Encodings:
        return {"": self._encoding}

    def show_encoding(self, encoding: str) -> None:
        self._encoding = encoding
        self.setText(encoding or "Encoding")

    def _pick(self, encoding: str) -> None:
        self.show_encoding(encoding)
        self.picked.emit(encoding)
