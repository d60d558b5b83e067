"""Has pytest collect files of cases. It loads with every pytest, so it imports nothing until it finds one."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ...runtime.workspace import Workspace
    from ..scoring.case import Case
    from .suite import Suite

_OPENED = pytest.StashKey["tuple[Workspace, asyncio.Runner]"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "Let the cases of promptblocks flows ask the model for what is not recorded."
    parser.addoption("--cases-online", action="store_true", help=text)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_cases = file_path.name.endswith((".cases.yaml", ".cases.yml"))
    return CasesFile.from_parent(parent, path=file_path) if is_cases else None


class CasesFile(pytest.File):
    suite: "Suite"

    def collect(self) -> Iterator[pytest.Item]:
        from ...common.errors import UserError
        from ...flows.document.file import FlowFile
        from .sidecar_files import SidecarFiles
        from .suite import Suite, SuiteOptions

        options = SuiteOptions(offline=not self.config.getoption("cases_online"))
        try:
            files = SidecarFiles.of_cases(self.path)
            self.suite = Suite(_opened(self.config)[0], FlowFile.open(files.flow).named(), files, options)
        except UserError as error:
            raise self.CollectError(str(error)) from None
        for case in self.suite.cases:
            yield CaseItem.from_parent(self, name=case.name, suite=self.suite, case=case)

    def teardown(self) -> None:
        self.suite.close()
        for warning in dict.fromkeys(self.suite.report.warnings):
            self.warn(pytest.PytestWarning(warning))


class CaseItem(pytest.Item):
    def __init__(self, *, suite: "Suite", case: "Case", **rest: Any) -> None:
        super().__init__(**rest)
        self._suite, self._case = suite, case

    def runtest(self) -> None:
        result = _opened(self.config)[1].run(self._suite.run_case(self._case, self._suite.report.models[0]))
        if result.status != "passed":
            pytest.fail("\n".join(result.reasons()), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._case.line - 1, self.name


def _opened(config: pytest.Config) -> "tuple[Workspace, asyncio.Runner]":
    if _OPENED not in config.stash:
        from ...runtime.workspace import Workspace

        # With a factory, the runner leaves the thread's current loop to the other tests.
        workspace, runner = config.stash[_OPENED] = Workspace(), asyncio.Runner(loop_factory=asyncio.new_event_loop)
        config.add_cleanup(runner.close)
        config.add_cleanup(lambda: runner.run(workspace.close()))
    return config.stash[_OPENED]
