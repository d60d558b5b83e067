"""A worker that sleeps, prints or ends, as it is asked."""

import os
import sys
import time

from promptblocks.services.workers.child import restart_clock, serve

print("A library's greeting", flush=True)
if "broken" in sys.argv:
    sys.exit(3)


def answer(request):
    print("Noise", flush=True)
    for seconds in request.get("naps", ()):
        restart_clock(request.get("each", 60))
        time.sleep(seconds)
    if "exit" in request:
        os._exit(request["exit"])
    return {"pid": os.getpid(), "size": len(request.get("content", b""))}


serve(lambda: answer)
