"""Asks, on the engine's behalf, whether a flow may reach a host."""

import asyncio

from PySide6.QtWidgets import QWidget

from ...services.tools.access import Access, Caller, Grant
from ..widgets.asking import choose


def ask_about_hosts(window: QWidget, access: Access) -> None:
    loop = asyncio.get_event_loop()

    async def asked(host: str, caller: Caller) -> Grant | None:
        grants: dict[str, Grant | None] = {
            "Do not allow": None,
            "Always allow this host": "host",
            "Let this block reach any public host": "public",
        }
        question = f"The block '{caller.block}' of the flow '{caller.flow}' wants to reach {host}."
        return grants.get(await choose(window, question, *grants) or "")

    async def ask(host: str, caller: Caller) -> Grant | None:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asked(host, caller), loop))

    access.ask = ask
