"""Shows the shipped examples, each with a picture of its flow."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from ...flows.blocks.registry import Registry
from ...flows.document.file import FlowFile
from ...resources import examples
from ..canvas.picture import as_image, drawing_of
from ..state import EditorState
from ..widgets.basics import button, column, row

_PICTURE = QSize(440, 150)


class Gallery(QDialog):
    def __init__(self, parent: QWidget, registry: Registry) -> None:
        super().__init__(parent)
        self.setWindowTitle("Examples")
        self._files = [FlowFile.open(path) for path in examples().values()]
        self.list = QListWidget()
        self.list.setIconSize(_PICTURE)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for file in self._files:
            drawing = drawing_of(EditorState(file.flow, registry), file.flow.view, self)
            picture = as_image(drawing).scaled(
                _PICTURE * 2, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
            QListWidgetItem(QPixmap.fromImage(picture), f"{file.flow.name}\n{file.flow.description}", self.list)
        self.list.setCurrentRow(0)
        self.list.itemActivated.connect(self.accept)
        self.setLayout(
            column(
                self.list, row(None, button("Cancel", self.reject), button("Open", self.accept, "primary")), margin=12
            )
        )
        self.resize(860, 620)

    @property
    def chosen(self) -> FlowFile:
        return self._files[self.list.currentRow()]
