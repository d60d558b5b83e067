"""Runs Graphviz's `dot`. It is also a script, so it imports nothing of ours."""

import json
import subprocess
import sys
import threading
from functools import lru_cache

# Graphviz cannot be interrupted and holds the GIL, so all but a small graph gets a process of its own.
_MAX_SECONDS = 4
_ONE_AT_A_TIME = threading.Lock()


@lru_cache(maxsize=64)
def centres(graph: str, *, is_small: bool) -> dict[str, list[float]] | None:
    """Each node's centre, with y growing upwards. None if it takes too long, or Graphviz cannot run here."""
    try:
        if is_small:
            with _ONE_AT_A_TIME:
                return _laid_out(graph)
        done = subprocess.run(
            [sys.executable, "-P", __file__],
            input=graph.encode(),
            capture_output=True,
            timeout=_MAX_SECONDS,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        return json.loads(done.stdout)
    except (ImportError, OSError, ValueError, subprocess.SubprocessError):
        return None


def _laid_out(text: str) -> dict[str, list[float]]:
    import pygraphviz

    graph = pygraphviz.AGraph(string=text)
    nodes = json.loads(graph.draw(format="json0", prog="dot") or b"")["objects"]
    graph.close()
    return {node["name"]: [float(number) for number in node["pos"].split(",")] for node in nodes}


if __name__ == "__main__":
    print(json.dumps(_laid_out(sys.stdin.read())))
