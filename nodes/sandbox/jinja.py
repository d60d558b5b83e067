"""Jinja templates. Jinja's sandbox bounds neither time nor memory, so they are filled in a process of their own."""

import atexit
import json
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path

from ...common.errors import UserError
from ...flows.document.step import Step
from ...flows.document.values import MAX_VALUE_LENGTH, Values
from .python import DEFAULT_SECONDS, MAX_MEMORY_BYTES
from .waiting import Job, result_of

_WORKER = Path(__file__).with_name("jinja_worker.py")
_slots = threading.Semaphore(4)
_idle: list[subprocess.Popen[bytes]] = []


@lru_cache(maxsize=2000)
def jinja_variables(text: str) -> list[str] | str:
    """The names that the template reads, in order; or what is wrong with it."""
    from jinja2 import TemplateSyntaxError, meta, nodes
    from jinja2.visitor import NodeTransformer

    from .jinja_worker import environment

    class Unknown(NodeTransformer):
        """Jinja works out constant expressions as it reads, and reading a flow must run nothing."""

        def generic_visit(self, node: nodes.Node, *_: object) -> nodes.Node:
            is_bare = isinstance(node, nodes.Literal) and not any(node.iter_child_nodes())
            return nodes.Name("range", "load", lineno=node.lineno) if is_bare else super().generic_visit(node)

    try:
        tree = environment().parse(text)
        order = list(dict.fromkeys(node.name for node in tree.find_all(nodes.Name)))
        wanted = meta.find_undeclared_variables(Unknown().visit(tree).set_environment(tree.environment))
    except TemplateSyntaxError as error:
        return f"line {error.lineno}: {error.message}"
    except RecursionError:
        return "it nests too deep."
    except ValueError:  # Python reads no integer of more than 4,300 digits
        return "a number in it is too long."
    return [name for name in order if name in wanted]


async def render(step: Step, text: str, values: Values) -> str:
    seed = step.random() if "random" in text else 0
    request = json.dumps({"text": text, "values": values, "seed": seed}).encode() + b"\n"
    reply = await result_of(lambda job: _exchange(job, request))
    if "error" in reply:
        raise UserError(f"The template failed: {reply['error']}")
    return reply["text"]


def _exchange(job: Job, request: bytes) -> Values:
    with _slots:
        try:
            worker = _idle.pop()
        except IndexError:
            command = [sys.executable, "-P", str(_WORKER), str(4 * MAX_MEMORY_BYTES), str(MAX_VALUE_LENGTH)]
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert worker.stdin and worker.stdout
        line, limit = b"", threading.Timer(DEFAULT_SECONDS, worker.kill)
        limit.start()
        try:
            with job.held_by(worker.pid):
                worker.stdin.write(request)
                worker.stdin.flush()
                line = worker.stdout.readline()
        finally:
            limit.cancel()
            if line.endswith(b"\n"):
                _idle.append(worker)
            else:
                _end(worker)
    return json.loads(line) if line.endswith(b"\n") else {"error": f"it ran past its limit of {DEFAULT_SECONDS} s."}


def _end(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    worker.communicate()


atexit.register(lambda: [_end(worker) for worker in _idle])
