"""Runs dialogs as coroutines, since `exec()` inside a coroutine would re-enter the event loop."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QListWidget, QMessageBox, QPlainTextEdit, QWidget

from ...common.errors import UserError
from .basics import button, column, label, row


async def accepted(dialog: QDialog) -> bool:
    """Show a dialog and return whether it was accepted. Read its fields at once: it is deleted at the next await."""
    finished = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: finished.done() or finished.set_result(code))
    dialog.open()
    try:
        return await finished == QDialog.DialogCode.Accepted
    finally:
        dialog.hide()  # The caller may have been cancelled.
        dialog.deleteLater()


async def choose(parent: QWidget, question: str, *options: str) -> str | None:
    """Return the option that was clicked, or None for Cancel. The first option is the default."""
    box = QMessageBox(parent)
    box.setWindowTitle("promptblocks")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = {box.addButton(option, QMessageBox.ButtonRole.AcceptRole): option for option in options}
    box.setDefaultButton(next(iter(buttons)))
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    await accepted(box)
    return next((option for made, option in buttons.items() if made is box.clickedButton()), None)


async def show_text(parent: QWidget, title: str, text: str) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    box = QPlainTextEdit(readOnly=True, plainText=text)
    dialog.setLayout(column(box, button("Close", dialog.accept), margin=10))
    dialog.resize(720, 480)
    await accepted(dialog)


async def pick_file(parent: QWidget, title: str, kinds: str, *, save_as: Path | None = None) -> Path | None:
    dialog = QFileDialog(parent, title, filter=f"{kinds};;All files (*)")
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.suffix)
        dialog.selectFile(str(save_as))
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return Path(dialog.selectedFiles()[0]) if await accepted(dialog) else None


async def pick_files(parent: QWidget, title: str, *, folder: bool = False) -> list[Path]:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles)
    return [Path(name) for name in dialog.selectedFiles()] if await accepted(dialog) else []


async def pick_folder(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return Path(dialog.selectedFiles()[0]) if await accepted(dialog) else None


async def pick_from(parent: QWidget, title: str, question: str, options: list[str]) -> str | None:
    dialog, choices = QDialog(parent), QListWidget()
    dialog.setWindowTitle(title)
    choices.addItems(options)
    choices.setCurrentRow(0)
    choices.itemActivated.connect(dialog.accept)
    buttons = row(None, button("Cancel", dialog.reject), button("OK", dialog.accept, "primary"))
    dialog.setLayout(column(label(question), choices, buttons, margin=14))
    dialog.resize(420, 460)
    return options[choices.currentRow()] if await accepted(dialog) else None


async def ask_text(parent: QWidget, title: str, question: str, text: str, use: Callable[[str], object]) -> None:
    """Ask for a text and pass it to `use`. If that raises a `UserError`, the dialog stays open and shows it."""
    dialog, box, fault = QDialog(parent), QLineEdit(text), label(role="error")

    def submit() -> None:
        try:
            use(box.text().strip())
            dialog.accept()
        except UserError as error:
            fault.setText(str(error))

    dialog.setWindowTitle(title)
    buttons = row(None, button("Cancel", dialog.reject), button("OK", submit, "primary"))
    dialog.setLayout(column(label(question), box, fault, buttons, margin=14))
    dialog.setMinimumWidth(360)
    box.selectAll()
    box.returnPressed.connect(submit)
    await accepted(dialog)
