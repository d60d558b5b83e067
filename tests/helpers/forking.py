"""Runs the command line in a forked process, whose imports are done. They take most of a short command's time."""

import atexit
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection

from promptblocks import cli

CAN_FORK = sys.platform == "linux"
_LIBRARIES = ["httpcore2", "jsonschema", "mcp", "openai", "openpyxl", "sqlite_utils", "uvicorn", "yaml"]
_OURS = ["nodes", "services.models.endpoint", "serving.server"]


@cache
def _context():
    commands = [f"cli.{module.name}" for module in pkgutil.iter_modules(cli.__path__) if module.name != "__main__"]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*(f"promptblocks.{name}" for name in (*commands, *_OURS)), *_LIBRARIES])
    return context


def _main(arguments, environment, folder, pipes):
    for number, pipe in enumerate(pipes):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdin, sys.stdout = open(0, closefd=False), open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    time.tzset()
    sys.argv = ["promptblocks", *arguments]
    atexit._clear()
    try:
        cli.main()
    finally:
        atexit._run_exitfuncs()


class ForkedCommand:
    """It has as much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments):
        (their_in, our_in), (our_out, their_out), (our_errors, their_errors) = os.pipe(), os.pipe(), os.pipe()
        pipes = [Connection(number) for number in (their_in, their_out, their_errors)]
        self._process = _context().Process(target=_main, args=(arguments, dict(os.environ), os.getcwd(), pipes))
        self._process.start()
        for pipe in pipes:
            pipe.close()
        self.args, self.pid, self.returncode = arguments, self._process.pid, None
        self.stdin = open(our_in, "w", encoding="utf-8")  # noqa: SIM115
        self.stdout, self.stderr = (open(number, encoding="utf-8") for number in (our_out, our_errors))  # noqa: SIM115

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pipe in (self.stdout, self.stderr, self.stdin):
            with suppress(BrokenPipeError):
                pipe.close()
        self.wait()

    def poll(self):
        self.returncode = self._process.exitcode
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, typed="", timeout=None):
        readers = ThreadPoolExecutor()
        texts = [readers.submit(pipe.read) for pipe in (self.stdout, self.stderr)]
        readers.shutdown(wait=False)
        with suppress(BrokenPipeError), self.stdin:
            self.stdin.write(typed)
        self.wait(timeout)
        return tuple(text.result() for text in texts)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
