"""Only what changes is drawn again, so the screen is compared with a picture made from nothing."""

import numpy
from building import chain
from driving import NO_KEYS
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

MIDDLE = Qt.MouseButton.MiddleButton


def on_screen(editor):
    editor.settle()
    window, surface = editor.window, editor.canvas.viewport()
    corner = surface.mapTo(window, QPoint())
    shot = window.screen().grabWindow(window.winId(), corner.x(), corner.y(), surface.width(), surface.height())
    image = shot.toImage().convertToFormat(QImage.Format.Format_RGB32)
    return numpy.array(image.constBits(), dtype=int)


def require_nothing_stale(editor):
    before = on_screen(editor)
    editor.canvas.viewport().update()
    after = on_screen(editor)
    # A curve that is drawn in two strips differs in a few pixels of its edge.
    assert len(set(after)) > 20 and (abs(before - after) > 60).sum() < 200


def pan(editor, by):
    surface, start = editor.canvas.viewport(), QPoint(30, 30)
    QTest.mousePress(surface, MIDDLE, pos=start)
    for part in range(1, 5):
        QTest.mouseMove(surface, start + by * part / 4)
        editor.settle()
    QTest.mouseRelease(surface, MIDDLE, pos=start + by)


def test_a_pan_follows_the_mouse_a_zoom_keeps_its_spot_and_nothing_stale_is_left(open_editor):
    editor = open_editor(chain(ask="Basic"))
    canvas, before = editor.canvas, editor.title("ask")
    pan(editor, QPoint(80, 40))
    at = editor.title("ask")
    assert at == before + QPoint(80, 40)
    assert (canvas.mapFromScene(canvas.visible_rect.topLeft())).manhattanLength() <= 2
    require_nothing_stale(editor)

    zoom, turn = canvas.zoom, (QPoint(), QPoint(0, -240), Qt.MouseButton.NoButton, NO_KEYS)
    QApplication.sendEvent(
        canvas.viewport(), QWheelEvent(QPointF(at), QPointF(at), *turn, Qt.ScrollPhase.NoScrollPhase, False)
    )
    assert canvas.zoom < zoom and (editor.title("ask") - at).manhattanLength() <= 3

    editor.click(at)
    for keys in ("Del", "Ctrl+Z", "N", "Ctrl+A", "Del"):
        editor.keys(keys, canvas)
        require_nothing_stale(editor)
    assert not editor.flow.blocks
    pan(editor, QPoint(40, 40))
    require_nothing_stale(editor)
    editor.keys("Ctrl+Z")
    require_nothing_stale(editor)
