"""Starts the editor. It imports Qt only once it knows that a window can open."""

import gc
from pathlib import Path

from ..flows.journal.run_file import import_run, is_run_file
from ..runtime.flow_files import open_flow
from ..runtime.workspace import Workspace
from .display import require_window


def launch(flow: str | None, user: str | None, model: str | None) -> int:
    gc.disable()  # Once it has started, the editor collects garbage itself.
    opening = None
    if flow:
        opening = import_run(Path(flow)) if is_run_file(Path(flow)) else open_flow(flow)
    require_window()
    from .application import run_editor

    return run_editor(lambda on_progress: Workspace(model=model, on_progress=on_progress), opening, user)
