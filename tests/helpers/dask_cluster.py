"""A real Dask scheduler and two worker processes on loopback, started as the docs say."""

import json
import os
import subprocess
import sys
import time


class DaskCluster:
    def __init__(self, folder, threads=8, **variables):
        """`variables` are set for the workers alone."""
        self._folder, self._processes = folder, []
        folder.mkdir()
        file = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        self.homes = [folder / f"home{number}" for number in (1, 2)]
        arguments = (
            "worker",
            "--scheduler-file",
            file,
            "--no-nanny",
            "--nthreads",
            threads,
            "--local-directory",
            folder,
            "--dashboard-address",
            "127.0.0.1:0",
        )
        self.workers = [self._start(*arguments, PROMPTBLOCKS_HOME=str(home), **variables) for home in self.homes]
        deadline = time.monotonic() + 90
        while self.log.count("Registered to") < 2:
            assert time.monotonic() < deadline, self.log
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def _start(self, *arguments, **variables):
        command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
        with (self._folder / "log").open("a") as log:
            self._processes.append(subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log))
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
