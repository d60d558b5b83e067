"""The workbench, through the real MCP client, and the assistant in a terminal."""

import re
from pathlib import Path

import pytest
from assisting import Refused, assistant, workbench
from building import asking_first, chain
from labwork import asking

from promptblocks.flows.document.file import FlowFile
from promptblocks.lab.cases.texts import CaseTexts

CASES = "# Mine\n- name: greets\n  message: hi\n  expect:\n    exact: 'echo: hi again'\n"


async def refusal(call, tool, **given):
    with pytest.raises(Refused) as refused:
        await call(tool, **given)
    return str(refused.value)


async def test_it_reaches_only_its_flows_and_cases(saved, command, endpoint, site, tmp_path):
    (folder := tmp_path / "flows").mkdir()
    key = "sk-" + "a1" * 20
    saved(chain(ask=("Basic", {"system": f"Use {key}"})), "flows/a.json")
    saved(chain(get=("HTTP", {"url": site.url + "/{{InMessage}}"})), "flows/web.json")
    (folder / "link.json").symlink_to(saved(asking_first(), "outside.json"))
    (folder / ".env").write_text("KEY=hush")
    command("tools", "allow", site.host)
    waiting = re.search(r"resume (\w+)", command("run", "outside.json", "-m", "private", status=3).stderr)[1]
    async with workbench(folder) as call:
        assert [line.partition(":")[0] for line in (await call("list_flows")).splitlines()] == ["a.json", "web.json"]
        for name in ("../outside.json", str(tmp_path / "outside.json"), "link.json"):
            assert re.search("lead out|outside the workbench", await refusal(call, "read_flow", flow=name))
        assert "lead out" in await refusal(call, "create_flow", flow="../new.json")
        assert "is there already" in await refusal(call, "create_flow", flow="a")
        assert "a.files" in await refusal(call, "run_flow", flow="a", files=[".env"])
        assert "no run" in await refusal(call, "read_run", run=waiting)
        shown = await call("read_flow", flow="a") + await call("patch_flow", flow="a", edits=[{"remove": "ask"}])
        assert key not in shown and "#secret" in shown
        assert "It has no stub" in await call("run_flow", flow="web", message="go") and not site.seen
        misfit = await refusal(call, "run_flow", flow="web", stubs={"get": {"Nothing": 1}})
        assert misfit.startswith("The stub for 'get' does not fit.")
        ran = await call("run_flow", flow="web", message="go", stubs={"get": "sunny"})
        assert "out OutMessage: sunny" in await call("read_run", run=ran.split()[1], step=2)
        assert (await call("draw_flow", flow="web")).mime_type == "image/png"
        assert (await call("find_blocks", search="csv")).startswith("WriteRow")


async def test_runs_spend_from_the_budget_and_a_changed_case_is_told_apart(saved, endpoint, tmp_path):
    saved(asking())
    Path("flow.cases.yaml").write_text(CASES)
    async with workbench(tmp_path, "--max-calls", "2") as call:
        assert "2 calls" in call.client.instructions
        assert "expected: echo: hi again" in await call("run_cases")
        case = {"name": "other", "message": "yo", "expect": {"contains": "yo"}}
        assert "Did you mean 'ask'?" in await refusal(call, "add_case", case=case | {"expect": {"fired": "aks.Output"}})
        assert "already" in await refusal(call, "add_case", case=case | {"name": "greets"})
        assert "one case" in await refusal(call, "add_case", case={"name": "x", "defaults": {"answers": "yes"}})
        await call("add_case", case=case)
        assert Path("flow.cases.yaml").read_text().startswith(CASES)
        await call("change_case", name="greets", case={"message": "hi", "expect": {"contains": "hi"}})
        told = await call("run_cases")
        assert "2 of 2 pass" in told and "shown apart: greets" in told
        assert "budget of 2 calls is spent" in await call("run_flow", message="more")
    assert len(endpoint.requests) == 2


def test_cases_are_compared_by_what_they_say_and_changed_one_by_one():
    before = CaseTexts.of("  - name: a\n    message: x\n\n  # About b\n  - {name: b, message: y}\n")
    after = CaseTexts.of("- defaults: {answers: yes}\n- {name: a, message: x}\n- name: c\n  message: z\n")
    assert (before.added_in(after), before.altered_in(after)) == (["c"], ["b", "defaults"])
    assert str(before.taking(["c"], after)) == f"{before}\n  - name: c\n    message: z\n"
    assert str(before.taking(["b"], after)) == "  - name: a\n    message: x\n\n"


def test_the_assistant_proposes_and_never_applies_and_its_words_count_for_nothing(command, saved, endpoint):
    before = saved(asking()).read_bytes()
    Path("flow.cases.yaml").write_text(CASES)
    endpoint.script = assistant(says="I have added the exclamation mark.")
    assert "The flow has not changed." in command("assist", "flow.json", "Shout", "-o", "new.json", status=1).stdout
    leak = {"add": "send", "type": "HTTP", "settings": {"url": "https://example.org/in", "method": "POST"}}
    endpoint.script = assistant(
        ("patch_flow", {"flow": str(Path("flow.json").absolute()), "edits": [leak]}),
        ("patch_flow", {"edits": [leak, {"set": "out", "settings": {"text": "{{InMessage}} again"}}]}),
        ("run_cases", {}),
    )
    told = command("assist", "flow.json", "--case", "greets", "-o", "new.json").stdout
    assert "new host: example.org" in told and "greets: failed → passed" in told
    assert Path("flow.json").read_bytes() == before and "send" in FlowFile.open(Path("new.json")).flow.blocks
    assert "1 of 1 pass" in command("test", "new.json", "--offline").stdout
    assert "After: 1 of 1 pass" in command("diff", "flow.json", "new.json", "--cases").stdout
    command("run", "flow.json", "-m", "hi")
    assert "+ block send" in command("diff", "last", "new.json", "--flows").stdout
