"""An event loop whose clock jumps ahead whenever nothing is ready, so that no test waits or races."""

import asyncio
import functools
import selectors
from types import SimpleNamespace
from unittest.mock import patch


class _Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        ready = super().select(0 if timeout is not None else None)
        if not ready and timeout:
            self.now += timeout
        return ready


class DrivenLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Jumping()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now


def in_driven_time(test):
    """For an async test that uses no thread and no socket."""

    @functools.wraps(test)
    def run(*arguments, **named):
        with asyncio.Runner(loop_factory=DrivenLoop) as runner:
            clock = SimpleNamespace(perf_counter=runner.get_loop().time)
            with patch("promptblocks.flows.engine.budget.time", clock):
                return runner.run(test(*arguments, **named))

    return run
