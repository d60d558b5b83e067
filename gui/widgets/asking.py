"""Dialogs as coroutines. `exec()` inside a coroutine would re-enter the event loop."""

import asyncio
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget


async def accepted(dialog: QDialog) -> bool:
    """The dialog is deleted once the caller next waits, so read its fields straight away."""
    finished = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: finished.done() or finished.set_result(code))
    dialog.open()
    try:
        return await finished == QDialog.DialogCode.Accepted
    finally:
        dialog.deleteLater()


async def choose(parent: QWidget, question: str, *options: str) -> str | None:
    """The option that was clicked, or None for Cancel. The first is the default."""
    box = QMessageBox(parent)
    box.setWindowTitle("promptblocks")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = {box.addButton(option, QMessageBox.ButtonRole.AcceptRole): option for option in options}
    box.setDefaultButton(next(iter(buttons)))
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    await accepted(box)
    return next((option for made, option in buttons.items() if made is box.clickedButton()), None)


async def pick_file(parent: QWidget, title: str, kinds: str, *, save_as: Path | None = None) -> Path | None:
    dialog = QFileDialog(parent, title, filter=f"{kinds};;All files (*)")
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.suffix)
        dialog.selectFile(str(save_as))
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return Path(dialog.selectedFiles()[0]) if await accepted(dialog) else None
