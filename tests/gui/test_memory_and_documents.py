from datetime import UTC, datetime

from building import chain
from driving import LEFT, NO_KEYS, texts_in
from papers import write_pdf
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QToolButton

from promptblocks.runtime.flow_files import open_flow


def test_files_are_picked_or_dropped_asked_about_and_deleted(open_editor, endpoint, tmp_path):
    editor = open_editor(open_flow("documents"))
    attach = next(b for b in editor.chat.findChildren(QToolButton) if b.toolTip().startswith("Attach"))
    QTest.mouseClick(attach, LEFT)
    editor.choose_file(write_pdf(tmp_path / "lease.pdf", "The rent is 900."))
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(tmp_path / "gone.txt")])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(5, 5), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS)
        QApplication.sendEvent(editor.chat.message.viewport(), event)
    editor.send("What is the rent?")
    editor.until(lambda: any("There is no file" in text for text in texts_in(editor.banner)))
    editor.press("gone.txt")
    record = editor.say("")
    assert record.end.output.endswith("[1] lease.pdf, page 1")
    assert "What is the rent?\nAttached: lease.pdf" in texts_in(editor.chat)
    assert editor.say("Rent?").start.request.files == []
    editor.window.raise_dock("Documents")
    editor.click_row(editor.window.documents.table, 0)
    editor.press("Delete", editor.window.documents)
    editor.answer("Delete")
    editor.until(lambda: editor.window.documents.table.topLevelItemCount() == 0)


def test_files_are_added_to_a_named_collection(open_editor, tmp_path):
    editor = open_editor(chain())
    panel = editor.window.documents
    (file := tmp_path / "tea.txt").write_bytes("Tea costs £5.".encode("cp1252"))
    editor.window.raise_dock("Documents")
    editor.until(lambda: "0 sources of ann" in texts_in(panel))
    pick_encoding(panel.encoding, "cp1252")
    editor.press("Add files…", panel)
    editor.type(editor.dialog(QDialog).findChild(QLineEdit), "drinks\r", replace=True)
    editor.choose_file(file)
    editor.until(lambda: panel.table.topLevelItemCount() == 1)
    assert (panel.table.topLevelItem(0).text(1), panel.outcome.text()) == ("drinks", "Added tea.txt to drinks.")


def test_a_memory_is_exported_and_imported_for_another_user(open_editor, tmp_path):
    editor = open_editor(chain())
    backend, panel = editor.window.backend, editor.window.memory
    backend.post(lambda: backend.workspace.memory.add_all("ann", [("I keep bees.", "memo", datetime.now(UTC))]))
    backend.data_changed.emit()
    editor.window.raise_dock("Memory")
    editor.click_row(panel.table, 0)
    QTest.mouseClick(panel.export_button, LEFT)
    editor.choose_file(tmp_path / "ann.json")
    editor.until((tmp_path / "ann.json").exists)
    editor.type(editor.chat.user, "bob\r", replace=True)
    editor.until(lambda: panel.table.topLevelItemCount() == 0)
    QTest.mouseClick(panel.import_button, LEFT)
    editor.choose_file(tmp_path / "ann.json")
    editor.until(lambda: "Added 1 of" in panel.outcome.text())
    assert panel.table.topLevelItem(0).text(0) == "I keep bees."


def pick_encoding(button, title):
    (action,) = (action for action in button.menu().actions() if action.text().startswith(title))
    button.menu().popup(button.mapToGlobal(button.rect().bottomLeft()))
    QTest.mouseClick(button.menu(), LEFT, NO_KEYS, button.menu().actionGeometry(action).center())


def test_an_attachments_guessed_encoding_is_told_and_another_can_be_named(open_editor, endpoint, tmp_path):
    editor, path = open_editor(open_flow("documents")), tmp_path / "a.txt"
    path.write_bytes("Price: £5".encode("cp1252"))
    editor.chat.attachments.add([path])
    editor.say("")
    editor.until(lambda: any("a.txt is not plain Unicode" in text for text in texts_in(editor.chat)))
    editor.chat.attachments.add([path])
    pick_encoding(editor.chat.attachments.encoding, "cp1252")
    assert "£5" in editor.say("Price?").end.output
    assert editor.chat.attachments.encoding.text() == "Encoding"


def test_a_dataset_is_read_again_in_a_named_encoding(open_editor, tmp_path):
    editor, path = open_editor(chain()), tmp_path / "a.csv"
    path.write_bytes("message\nЦена\n".encode("cp1251"))
    editor.keys("Ctrl+O")
    editor.choose_file(path)
    editor.until(lambda: editor.lab and editor.lab.dataset.model.dataset.rows)
    page = editor.lab.dataset
    assert any("a.csv is not plain Unicode" in text for text in texts_in(page))
    pick_encoding(page.encoding, "cp1252")
    editor.until(lambda: page.model.dataset.rows == [{"message": "Öåíà"}])
