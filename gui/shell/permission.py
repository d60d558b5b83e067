"""Asks, on the engine's behalf, whether a flow may reach a host, and which folder it may use."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...services.tools.access import CallingBlock, Grant
from ..backend import Backend
from ..widgets.asking import choose, pick_folder


def ask_for_access(window: QWidget, backend: Backend) -> None:
    async def asked(host: str, caller: CallingBlock) -> Grant | None:
        grants: dict[str, Grant | None] = {
            "Do not allow": None,
            "Always allow this host": "host",
            "Let this block reach any public host": "public",
        }
        question = f"The block '{caller.block}' of the flow '{caller.flow}' wants to reach {host}."
        return grants.get(await choose(window, question, *grants) or "")

    backend.workspace.access.ask = lambda host, caller: backend.in_window(asked(host, caller))
    backend.workspace.folders.ask = lambda flow: backend.in_window(chosen_folder(window, flow))


async def chosen_folder(window: QWidget, flow: str) -> Path | None:
    return await pick_folder(window, f"The one folder whose files '{flow}' may read and write")
