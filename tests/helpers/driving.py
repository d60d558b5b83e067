"""Drives the editor with mouse and key events, as a person would."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLabel, QLineEdit, QMessageBox, QTextEdit

from promptblocks.gui.widgets.picker import Picker

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def texts_in(widget):
    shown = [
        child
        for kind in (QLabel, QTextEdit, QAbstractButton)
        for child in widget.findChildren(kind)
        if child.isVisible()
    ]
    return [child.toPlainText() if isinstance(child, QTextEdit) else child.text() for child in shown]


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    def __getattr__(self, name):
        return getattr(self.window.tab, name)

    @property
    def flow(self):
        return self.document.flow

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=20_000)

    def settle(self):
        self.qtbot.wait(5)

    def focus(self, widget):
        widget.window().activateWindow()
        self.until(widget.window().isActiveWindow)  # on its way there, Qt may hand the focus to another widget
        widget.setFocus()
        self.until(widget.hasFocus)

    def keys(self, keys, widget=None):
        self.focus(widget := widget or self.surface)
        QTest.keySequence(widget, QKeySequence(keys))
        self.settle()

    def type(self, widget, text, *, replace=False):
        self.focus(widget)
        if replace:
            widget.selectAll()
        for index, line in enumerate(text.split("\n")):
            if index:
                QTest.keyClick(widget, Qt.Key.Key_Return)
            QTest.keyClicks(widget, line)

    def press(self, text, within=None):
        def found():
            buttons = (within or self.window).findChildren(QAbstractButton)
            return next((b for b in buttons if b.isVisible() and b.isEnabled() and b.text().startswith(text)), None)

        self.until(found)
        QTest.mouseClick(found(), LEFT)
        self.settle()

    def dialog(self, kind):
        def found():
            return next((each for each in self.window.findChildren(kind) if each.isVisible()), None)

        self.until(found)
        return found()

    def answer(self, option):
        self.press(option, self.dialog(QMessageBox))

    def choose_file(self, path):
        name = self.dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
        name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)
        self.settle()

    def pick(self, search):
        box = self.dialog(Picker).search
        QTest.keyClicks(box, search)
        QTest.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def title(self, block):
        return self.canvas.mapFromScene(self.canvas.drawing.boxes[block].pos() + QPointF(60, 12))

    def pin(self, end):
        block, name = end.split(".")
        item = self.canvas.drawing.blocks[block]
        return self.canvas.mapFromScene(item.pin_position(next(key for key in item.figure.ports if key[2] == name)))

    def click(self, at, modifier=NO_KEYS):
        QTest.mouseClick(self.surface.viewport(), LEFT, modifier, self.title(at) if isinstance(at, str) else at)
        self.settle()

    def double_click(self, at):
        QTest.mouseClick(self.surface.viewport(), LEFT, NO_KEYS, at := self.title(at) if isinstance(at, str) else at)
        QTest.mouseDClick(self.surface.viewport(), LEFT, NO_KEYS, at)
        self.settle()

    def drag(self, start, end):
        surface = self.surface.viewport()
        QTest.mousePress(surface, LEFT, NO_KEYS, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(surface, point)
        QTest.mouseRelease(surface, LEFT, NO_KEYS, end)
        self.settle()

    def wire(self, start, end):
        self.drag(self.pin(start), self.pin(end))

    def drop(self, data, at):
        # The offscreen platform has no drag loop. The test under a real display covers that part.
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(
                self.canvas.viewport(), kind(QPointF(at), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS)
            )
        self.settle()

    def drop_block(self, search, x, y):
        self.window.raise_dock("Blocks")
        palette = self.window.blocks
        self.type(palette.search, search, replace=True)
        self.drop(palette.list.mimeData([palette.list.currentItem()]), QPoint(x, y))

    def setting(self, block, name):
        self.click(block)
        self.show_tab(0)
        return self.inspector.settings.form.boxes[name]

    def show_tab(self, index):
        bar = self.inspector.tabs.tabBar()
        QTest.mouseClick(bar, LEFT, NO_KEYS, bar.tabRect(index).center())

    def show_pins(self):
        self.press("Show pins")

    def details(self):
        self.show_tab(1)
        return self.inspector.steps

    def add_after(self, exit_, search):
        self.click(self.pin(exit_))
        self.pick(search)
        return self.inspector.block

    def card_text(self, block):
        lines = self.canvas.drawing.blocks[block].figure.lines
        return " ".join("".join(f"<{s.text}>" if s.pin else s.text for s in line).strip() for line in lines)

    def on_wire(self, text):
        item = next(item for item in self.canvas.drawing.wires.values() if str(item.wire) == text)
        return self.canvas.mapFromScene(item.path().pointAtPercent(0.4))

    def ended(self, start):
        before = self.runner.record
        start()
        self.until(lambda: self.runner.record is not before and not self.runner.busy)
        self.settle()
        return self.runner.record

    def send(self, text):
        self.type(self.chat.message, text)
        QTest.keyClick(self.chat.message, Qt.Key.Key_Return)

    def say(self, text):
        return self.ended(lambda: self.send(text))

    def paused_before(self, block):
        self.until(lambda: self.runner.paused and [p.block for p in self.runner.record.paused.pending[:1]] == [block])

    def click_step(self, number):
        QTest.mouseClick(self.strip, LEFT, NO_KEYS, self.strip.bars()[number].center().toPoint())
        self.settle()

    def click_row(self, table, index, modifier=NO_KEYS):
        self.until(lambda: table.topLevelItemCount() > index)
        rect = table.visualItemRect(table.topLevelItem(index))
        QTest.mouseClick(table.viewport(), LEFT, modifier, rect.topLeft() + QPoint(20, 8))

    def activity(self, block):
        return self.canvas.drawing.blocks[block].highlight.activity
