"""Starts the Qt application, runs its event loop, and exits cleanly."""

import asyncio
import gc
import os
import signal
import sys
import traceback

import qasync
from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon, QPixmapCache
from PySide6.QtWidgets import QApplication

from ..common.errors import describe
from ..flows.document.file import FlowFile
from ..flows.engine.record import RunRecord
from ..resources import FOLDER
from .backend import Backend, OpenWorkspace
from .display import cannot_open
from .window import MainWindow

_PIXMAP_CACHE_KB = 200_000
_SWITCH_SECONDS = 0.0001


def run_editor(open_workspace: OpenWorkspace, opening: FlowFile | RunRecord | None, user: str | None) -> int:
    # Many calls into Qt give up the GIL, and each would wait 5 ms to get it back from a busy engine.
    sys.setswitchinterval(_SWITCH_SECONDS)
    qInstallMessageHandler(_explain_failed_start)
    application = QApplication(["promptblocks"])
    qInstallMessageHandler(None)
    application.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
    application.setQuitOnLastWindowClosed(False)
    QPixmapCache.setCacheLimit(_PIXMAP_CACHE_KB)
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        loop.run_until_complete(_edit(open_workspace, opening, user))
    return 0


async def _edit(open_workspace: OpenWorkspace, opening: FlowFile | RunRecord | None, user: str | None) -> None:
    backend = Backend(open_workspace)
    try:
        window = MainWindow(backend, user)
        closed = asyncio.Event()
        window.closed.connect(closed.set)

        def show_fault(_: type[BaseException], error: BaseException, __: object) -> None:
            traceback.print_exception(error)
            backend.failed.emit(f"Something went wrong inside the editor: {describe(error)}")

        sys.excepthook = show_fault
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: QTimer.singleShot(0, window.leave_unasked))
        window.show()
        window.files.start(opening)
        _collect_garbage_here(window)
        await closed.wait()
    finally:
        await backend.close()


def _collect_garbage_here(window: MainWindow) -> None:
    """Collect garbage on the window's thread only, since a Qt object freed on the engine's thread would crash."""

    def collect() -> None:
        young, middle, old = gc.get_count()
        if young > 700:
            gc.collect(2 if old > 30 else 1 if middle > 10 else 0)

    gc.freeze()
    timer = QTimer(window, interval=300)
    timer.timeout.connect(collect)
    timer.start()


def _explain_failed_start(kind: QtMsgType, _: QMessageLogContext, text: str) -> None:
    if kind == QtMsgType.QtFatalMsg:
        where = os.environ.get("QT_QPA_PLATFORM") or os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
        reason = cannot_open(f"Qt could not use the display '{where}'", "Check DISPLAY and QT_QPA_PLATFORM.")
        print(f"error: {reason}", file=sys.stderr, flush=True)
        os._exit(2)  # Qt would abort as soon as this handler returned.
