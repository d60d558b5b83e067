"""Asks, on the engine's behalf, whether a flow may reach a host."""

from PySide6.QtWidgets import QWidget

from ...services.tools.access import Caller, Grant
from ..backend import Backend
from ..widgets.asking import choose


def ask_about_hosts(window: QWidget, backend: Backend) -> None:
    async def asked(host: str, caller: Caller) -> Grant | None:
        grants: dict[str, Grant | None] = {
            "Do not allow": None,
            "Always allow this host": "host",
            "Let this block reach any public host": "public",
        }
        question = f"The block '{caller.block}' of the flow '{caller.flow}' wants to reach {host}."
        return grants.get(await choose(window, question, *grants) or "")

    backend.workspace.access.ask = lambda host, caller: backend.in_window(asked(host, caller))
