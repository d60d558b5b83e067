"""A worker's side of what `Workers` speaks."""

import faulthandler
import json
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# If the parent is killed midway, nobody is left to enforce its limit.
_ORPHAN_SECONDS = 10
_speaking = threading.Lock()

Message = dict[str, Any]


def say(message: Message) -> None:
    # A build that outlives its parent is still worth finishing.
    with _speaking, suppress(OSError):
        print(json.dumps(message), flush=True)


def serve(start: Callable[[], Callable[[Message], Message]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        answer = start()
    except Exception as error:
        say({"broken": f"{type(error).__name__}: {str(error)[:500]}"})
        return
    say({"ready": True})
    for line in sys.stdin:
        request = json.loads(line)
        faulthandler.dump_traceback_later(request["seconds"] + _ORPHAN_SECONDS, exit=True)
        say(answer(request))
        faulthandler.cancel_dump_traceback_later()
