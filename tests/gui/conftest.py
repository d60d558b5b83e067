import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import qasync
from building import registry
from driving import Driver
from PySide6.QtCore import QEvent

from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.document.flow import Flow
from promptblocks.gui.backend import Backend
from promptblocks.gui.window import MainWindow
from promptblocks.runtime.workspace import Workspace


@pytest.fixture
def open_editor(qapp, qtbot, saved):
    qapp.setQuitOnLastWindowClosed(False)
    loop = qasync.QEventLoop(qapp, already_running=True)
    loop.set_default_executor(threads := ThreadPoolExecutor())
    asyncio.set_event_loop(loop)
    gc.disable()  # as in the editor: the engine's thread must not collect Qt objects
    gc.freeze()  # so that the collection below looks only at what this test made
    windows = []

    def opened(flow=None):
        window = MainWindow(Backend(lambda on_progress: Workspace(registry=registry(), on_progress=on_progress)), "ann")
        windows.append(window)
        window.resize(1600, 1100)
        window.show()
        window.files.start(FlowFile.open(saved(flow)) if isinstance(flow, Flow) else flow)
        driver = Driver(qtbot, window)
        driver.settle()
        return driver

    yield opened
    for window in windows:
        window.leave_unasked()
        closing = asyncio.ensure_future(window.backend.close())
        qtbot.waitUntil(closing.done, timeout=20_000)
        closing.result()
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    asyncio.set_event_loop(None)
    threads.shutdown()
    asyncio._set_running_loop(None)
    gc.collect()
    gc.enable()


@pytest.fixture
def shot():
    """Saves a picture of the window, if PROMPTBLOCKS_TEST_PICTURES names a folder for them."""

    def save(editor, name, widget=None):
        if folder := os.environ.get("PROMPTBLOCKS_TEST_PICTURES"):
            editor.qtbot.wait(500)
            (widget or editor.window).grab().save(os.path.join(folder, f"{name}.png"))

    return save
