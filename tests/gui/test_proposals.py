"""Changes from outside and from the assistant, as proposals on the canvas."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from assisting import assistant, workbench
from building import chain, registry
from driving import LEFT, NO_KEYS, texts_in
from labwork import asking
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QPlainTextEdit
from scripted import Stream, last_message, sensible

from promptblocks.flows.document.behaviour import same_behaviour
from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.document.flow import Flow
from promptblocks.runtime.flow_files import shipped
from promptblocks.runtime.patching import patch_flow

CASES = "- name: greets\n  message: hi\n  expect:\n    exact: 'echo: hi again'\n"
SHOUT = {"set": "out", "settings": {"text": "{{InMessage}} again"}}


def patch_on_disk(*edits):
    file = FlowFile.open(Path("flow.json"))
    file.save(patch_flow(file.flow, registry(), list(edits)).flow)


def proposal(editor):
    editor.until(lambda: editor.proposals.is_shown and "Running" not in editor.proposals.view.cases.text())
    return editor.proposals.view


def lines(view):
    return [view.list.item(at).text() for at in range(view.list.count())]


def click_line(editor, view, start, *, tick=False):
    item = view.list.item(next(at for at, line in enumerate(lines(view)) if line.startswith(start)))
    QTest.mouseClick(view.list.viewport(), LEFT, NO_KEYS, view.list.visualItemRect(item).center())
    if tick:
        editor.keys("Space", view.list)


def test_a_client_builds_the_triage_from_nothing_while_the_editor_shows_it(open_editor, endpoint, tmp_path, shot):
    triage = shipped("triage")
    edits = [{"add": name, **spec.model_dump(exclude_defaults=True)} for name, spec in triage.blocks.items()]
    edits += [{"connect": wire} for wire in (*triage.data, *triage.events)]
    case = {"name": "an order", "message": "Where is 1001?", "answers": "yes", "expect": {"contains": "Thursday"}}

    async def build():
        async with workbench(tmp_path) as call:
            assert "classes" in await call("describe_block", type="Check")
            assert "No problems." in await call("patch_flow", flow="flow.json", edits=edits)
            await call("add_case", case=case)
            return await call("run_cases")

    endpoint.script = lambda body: '{"order": 1001}' if "order (integer" in json.dumps(body) else sensible(body)
    editor = open_editor(Flow())
    editor.window.resize(1366, 768)
    with ThreadPoolExecutor() as threads:
        built = threads.submit(asyncio.run, build())
        editor.qtbot.waitUntil(built.done, timeout=100_000)
    assert "1 of 1 pass" in built.result()
    editor.until(lambda: "After: 1 of 1 pass" in proposal(editor).cases.text())
    view = proposal(editor)
    assert view.preview.marks == dict.fromkeys(triage.blocks, "added") and not editor.flow.blocks
    shot(editor, "9 built")
    editor.press("Keep", view)
    assert (editor.flow.blocks, editor.flow.events, editor.document.modified) == (triage.blocks, triage.events, False)
    editor.keys("Ctrl+Z")
    assert not editor.flow.blocks


def test_an_outside_change_is_kept_by_block_and_unsaved_work_stays(open_editor, endpoint, shot):
    editor = open_editor(
        chain(ask=("Basic", {"system": "Answer kindly, and in no more than two short sentences."}), old="Template")
    )
    editor.window.resize(1366, 768)
    editor.type(editor.setting("out", "text"), "Mine: {{InMessage}}", replace=True)
    mine = editor.flow
    patch_on_disk(
        {"set": "ask", "settings": {"system": "Answer coldly, and in no more than two short sentences."}},
        {"add": "send", "type": "HTTP", "settings": {"url": "https://example.org/in", "method": "POST"}},
        {"connect": "ask.Output -> send.Invoke"},
        {"remove": "old"},
        {"connect": "ask.Output -> out.Invoke"},
        {"set": "out", "settings": {"text": "Theirs: {{InMessage}}"}},
    )
    view = proposal(editor)
    assert view.preview.marks == {"ask": "edited", "send": "added", "old": "removed", "out": "edited"}
    assert "new host: example.org" in view.reach.text() and editor.flow is mine
    click_line(editor, view, "ask")
    assert "Answer kindlycoldly, and" in view.details.toPlainText()
    shot(editor, "10 outside")
    editor.press("Revert", view)
    assert editor.flow == mine and editor.document.modified
    editor.keys("Ctrl+Z")
    assert "send" in editor.flow.blocks
    editor.keys("Ctrl+Y")
    editor.press("Save")
    patch_on_disk({"set": "ask", "settings": {"temperature": 1}}, {"set": "old", "title": "New"})
    click_line(editor, view := proposal(editor), "New", tick=True)
    editor.press("Keep", view)
    assert (editor.flow.blocks["ask"].settings["temperature"], editor.flow.blocks["old"].title) == (1, "")
    editor.window.commands["Compare with the saved file"].trigger()
    assert proposal(editor).preview.marks == {"old": "edited"}
    editor.press("Revert all")
    assert same_behaviour(editor.flow, FlowFile.open(Path("flow.json")).flow)


def test_a_weakened_case_is_shown_apart_and_gains_nothing(open_editor, endpoint, command, saved):
    saved(asking())
    Path("flow.cases.yaml").write_text(CASES)
    command("test", "flow.json", status=1)
    editor = open_editor(asking())
    Path("flow.cases.yaml").write_text(CASES.replace("exact: 'echo: hi again'", "contains: hi"))
    editor.press("See the change")
    editor.press("Put them back", proposal(editor))
    assert Path("flow.cases.yaml").read_text() == CASES
    Path("flow.cases.yaml").write_text(CASES.replace("exact: 'echo: hi again'", "contains: hi"))
    patch_on_disk({"set": "ask", "title": "Mended"})
    view = proposal(editor)
    assert "greets" in view.altered.text() and "After: 0 of 1 pass" in view.cases.text()
    assert lines(view) == ["Mended: edited", "Case, changed: greets"]


def test_mend_this_takes_a_failing_case_to_a_passing_one(open_editor, endpoint, shot):
    other = {"name": "other", "message": "yo", "expect": {"contains": "yo again"}}
    endpoint.script = assistant(("patch_flow", {"edits": [SHOUT]}), ("add_case", {"case": other}), ("run_cases", {}))
    Path("flow.cases.yaml").write_text(CASES)
    editor = open_editor(asking())
    editor.window.resize(1366, 768)
    before, on_disk = editor.flow, Path("flow.json").read_bytes()
    editor.keys("Ctrl+F5")
    editor.press("Mend this")
    shot(editor, "11 mend", editor.dialog(QDialog))
    editor.press("Ask", editor.dialog(QDialog))
    view = proposal(editor)
    assert "expected: echo: hi again" in next(last_message(body) for body in endpoint.requests if "tools" in body)
    assert "greets: failed → passed" in view.cases.text() and "5 calls" in view.said.text()
    assert (editor.flow, Path("flow.json").read_bytes(), Path("flow.cases.yaml").read_text()) == (
        before,
        on_disk,
        CASES,
    )
    shot(editor, "12 mended")
    editor.press("Keep", view)
    editor.until(lambda: "other" in Path("flow.cases.yaml").read_text())
    endpoint.requests.clear()
    editor.keys("Ctrl+F5")
    editor.until(lambda: editor.cases.standing.report.models[0].headline() == "2 of 2 pass")
    assert endpoint.requests == []


def test_a_wrong_step_is_handed_over_and_the_assistant_can_be_stopped_and_stepped_through(open_editor, endpoint):
    asked = threading.Event()
    editor = open_editor(asking())
    editor.say("hi")
    editor.click("ask")
    endpoint.script = lambda _: Stream([asked.set], stall=True)
    editor.keys("Ctrl+Shift+M")
    dialog = editor.dialog(QDialog)
    editor.type(dialog.findChild(QPlainTextEdit), "A greeting")
    editor.press("Ask", dialog)
    editor.until(asked.is_set)
    assert all(part in endpoint.prompts[-1] for part in ("should have come: A greeting", "out OutMessage: echo: hi"))
    editor.press("Stop", editor.assistant)
    editor.until(lambda: any("changed nothing" in text and "stopped" in text for text in texts_in(editor.assistant)))
    editor.press("See its steps")
    editor.until(lambda: editor.document.title == "Assistant" and editor.view.record.status == "stopped")
