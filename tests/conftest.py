import gc
import os
import subprocess
import sys

import pytest
from building import World, registry
from forking import CAN_FORK, ForkedCommand
from hubs import hub  # noqa: F401
from hypothesis import HealthCheck, settings
from inference import Inference
from scripted import Endpoint
from website import other_site, site  # noqa: F401

from promptblocks.flows.document.file import FlowFile
from promptblocks.runtime.workspace import Workspace

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# pytest-qt would stop the whole run on a server that lacks Qt's system libraries.
try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    if os.environ.get("CI"):
        raise
    collect_ignore, WITHOUT_QT = ["gui"], f"The editor's tests were left out: {error}. See docs/architecture.md."
else:
    pytest_plugins, WITHOUT_QT = ["pytestqt.plugin"], ""

REAL_PARTS = ("embedded", "window", "experts")
settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="Run the slow tests at their full size.")


@pytest.fixture
def size(request):
    """Gives the first of two sizes, or with --thorough the second."""
    return lambda quick, thorough: thorough if request.config.getoption("thorough") else quick


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a server, a browser or a timer, so one more worker keeps the cores busy."""
    return min(16, (os.cpu_count() or 1) + 1)


def pytest_collection_finish():
    """The modules and tests live to the end, so the collector need not look through them again and again."""
    gc.collect()
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    if WITHOUT_QT:
        terminalreporter.write_line(WITHOUT_QT, yellow=True)


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """No test sees the user's own data, models or keyring."""
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "PROMPTBLOCKS_MODEL", "PROMPTBLOCKS_EMBEDDINGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PROMPTBLOCKS_HOME", str(tmp_path / "home"))
    if not any(request.node.get_closest_marker(mark) for mark in REAL_PARTS):
        monkeypatch.setenv("PROMPTBLOCKS_EMBEDDINGS", "none")  # the default one would be downloaded
    if request.node.get_closest_marker("embedded") and not request.node.get_closest_marker("default_model"):
        monkeypatch.setenv("PROMPTBLOCKS_MODEL", "embedded-small")  # it is several times quicker
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("PROMPTBLOCKS_WARM_MINUTES", "0")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def endpoint(monkeypatch):
    server = Endpoint()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PROMPTBLOCKS_MODEL", "scripted")
    yield server
    server.close()


@pytest.fixture
def inference(home):
    server = Inference()
    server.offer(home)
    yield server
    server.close()


class Bench(Workspace):
    def __init__(self, home=None):
        super().__init__(home, registry=registry())
        self.world = World()

    @property
    def services(self):
        return [*super().services, self.world]

    def start(self, flow, message="hi", user="ann", inputs=None, **options):
        return self.prepare(flow, self.conversation(user).request(message, inputs), **options)

    async def run(self, flow, message="hi", **options):
        return await self.start(flow, message, **options).run_recorded()


@pytest.fixture
async def bench():
    workspace = Bench()
    yield workspace
    await workspace.close()


@pytest.fixture
def open_bench():
    return Bench


class CommandLine:
    """The installed program, in a process of its own."""

    def __init__(self, forks):
        self._forks = forks

    def start(self, *arguments, within=(), **options):
        if self._forks and not (within or options or "PYTHONPATH" in os.environ):
            return ForkedCommand(list(map(str, arguments)))
        command = [*within, sys.executable, "-m", "promptblocks.cli", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, encoding="utf-8", **pipes, **options)

    def __call__(self, *arguments, status=0, typed="", **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate(typed)
        assert "Traceback" not in err
        assert process.returncode == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)


@pytest.fixture
def command(request):
    """With --thorough, and with real models or windows, each command starts a new Python."""
    is_real = any(request.node.get_closest_marker(mark) for mark in REAL_PARTS)
    return CommandLine(forks=CAN_FORK and not is_real and not request.config.getoption("thorough"))


@pytest.fixture
def saved(tmp_path):
    return lambda flow, name="flow.json": FlowFile.create(tmp_path / name, flow).path
