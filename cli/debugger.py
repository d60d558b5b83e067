"""Provides breakpoints and stepping in a terminal, through the same gate that the editor uses."""

import asyncio
import sys
import threading
from functools import partial

from ..common.errors import UserError
from ..common.text import one_line
from ..flows.blocks.registry import Registry
from ..flows.document.flow import Flow
from ..flows.document.paths import item_of
from ..flows.engine.breakpoints import Breakpoint
from ..flows.engine.events import Continued, Paused, RunEvent
from ..flows.engine.pausing import Gate
from ..flows.engine.run import Engine
from ..flows.values.json_values import as_text, like
from .terminal import report

_HELP = (
    "c continue, s step into, n step over, o step out, u BLOCK run to a block, i ITEM follow an item, "
    "set PIN=VALUE, q stop"
)


class TerminalDebugger:
    def __init__(
        self, flow: Flow, registry: Registry, breaks: list[str] | None, pause: bool, break_on_error: bool
    ) -> None:
        points = [Breakpoint.parse(text) for text in breaks or ()]
        for point in points:
            point.require_in(flow, registry)
        wanted = points or pause or break_on_error
        self.gate = Gate(paused=pause, breakpoints=points, break_on_error=break_on_error) if wanted else None
        self._paused: Paused | None = None
        self._asking = False

    def attached(self, engine: Engine) -> Engine:
        if self.gate:
            engine.listeners.append(partial(self._hear, engine))
        return engine

    def _hear(self, engine: Engine, event: RunEvent) -> None:
        if isinstance(event, Continued):
            self._paused = None
        elif isinstance(event, Paused):
            self._paused = event
            report(event.reason)
            for index, pending in enumerate(event.pending[:10]):
                inputs = ", ".join(f"{pin}={one_line(as_text(value), 60)}" for pin, value in pending.inputs.items())
                report(f"  {'then' if index else 'next'} {pending.block}.{pending.event}  {inputs}".rstrip())
            self._ask(engine)

    def _ask(self, engine: Engine) -> None:
        if self._asking:
            return
        self._asking, loop = True, asyncio.get_running_loop()
        report(f"({_HELP}) ", end="")

        def read() -> None:
            # The read is unbuffered, since a thread that holds the lock of sys.stdin makes Python abort at exit.
            line = sys.stdin.buffer.raw.readline()  # pyright: ignore[reportAttributeAccessIssue]
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._obey, engine, line.decode(errors="replace"))

        threading.Thread(target=read, daemon=True).start()

    def _obey(self, engine: Engine, line: str) -> None:
        assert self.gate is not None
        self._asking = False
        command, _, rest = line.strip().partition(" ")
        pin, equals, text = rest.partition("=")
        try:
            if not line or command == "q":
                engine.stop()
            elif command in ("s", ""):
                self.gate.step()
            elif command == "n":
                self.gate.step_over()
            elif command == "o":
                self.gate.step_out()
            elif command == "i" and self._paused and rest in [item_of(each.block) for each in self._paused.pending]:
                self.gate.follow(rest)
                self._ask(engine)
            elif command in ("c", "u"):
                self.gate.resume(rest or None)
            elif command == "set" and equals and self._paused and self._paused.pending:
                self.gate.edit_inputs({pin: like(self._paused.pending[0].inputs.get(pin, ""), text, pin)})
                self._ask(engine)
            else:
                raise UserError(f"'{line.strip()}' cannot be done here.")
        except UserError as error:
            report(str(error))
            self._ask(engine)
