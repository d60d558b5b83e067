"""A flow with cases beside it, run in this process."""

import textwrap
from pathlib import Path

from building import flow

from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.cases.sidecar_files import SidecarFiles
from promptblocks.lab.cases.suite import Suite, SuiteOptions


def desk(prompt="Answer: {{InMessage}}", **settings):
    """A question is answered and approved. A statement is thanked for."""
    return flow(
        {
            "in": "InputMessage",
            "sort": "Check",
            "draft": ("Basic", {"prompt": prompt, **settings}),
            "approve": ("AskUser", {"question": "Send?", "approval": True, "draft": "{{InMessage}}"}),
            "out": "OutMessage",
            "thanks": ("OutMessage", {"text": "Thanks."}),
        },
        "in.Output -> sort.Invoke, sort.Ask -> draft.Invoke, draft.Output -> approve.Invoke, "
        "approve.Approved -> out.Invoke, approve.Rejected -> thanks.Invoke, sort.Statement -> thanks.Invoke, "
        "sort.Request -> thanks.Invoke",
        "in.OutMessage -> sort.InMessage, sort.OutMessage -> draft.InMessage, "
        "draft.OutMessage -> approve.InMessage, approve.OutMessage -> out.InMessage",
    )


DESK_CASES = """
    - name: asks
      message: Where?
      answers: {approve: yes}
      expect: {contains: "Answer: Where?", fired: sort.Ask}
    - name: tells
      message: It rains.
      expect: {exact: Thanks., not_fired: draft}
"""


def beside(document, cases=None, name="desk"):
    path = Path(f"{name}.json")
    path.parent.mkdir(exist_ok=True)
    FlowFile.create(path, document)
    if cases is not None:
        Path(f"{name}.cases.yaml").write_text(textwrap.dedent(cases).lstrip("\n"), encoding="utf-8")
    return SidecarFiles(path)


async def report_of(bench, document, cases=None, **options):
    return await Suite(bench, document, beside(document, cases), SuiteOptions(**options)).run()


async def results_of(bench, document, cases=None, **options):
    return (await report_of(bench, document, cases, **options)).models[-1].cases


async def verdicts(bench, document, cases=None, **options):
    return [result.status for result in await results_of(bench, document, cases, **options)]
