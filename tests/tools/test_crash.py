import asyncio
import os
import subprocess
import sys

import pytest
from acting import http, kill_while_acting
from building import chain, composite, flow, until, with_types
from website import Reply

from promptblocks.runtime import time_travel
from promptblocks.runtime.time_travel import UnsureActionsError


@pytest.fixture
def killed(command, saved, site):
    kill_while_acting(command, site, saved(http(f"{site.url}/pay", method="POST", body='{"cents": 5}')))
    return ("resume", "last", "--allow-host", site.host)


def test_after_a_kill_resume_says_so_and_acts_again_only_when_told(command, site, killed):
    refusal = command(*killed, status=2).stderr
    assert f'step 2 (act): POST {site.url}/pay {{"cents": 5}}' in refusal and "--act-again" in refusal
    assert len(site.seen) == 1
    assert (command(*killed, "--act-again").stdout, len(site.seen)) == ("paid\n", 2)


def test_an_action_taken_as_done_is_not_sent_and_the_run_replays(command, site, killed):
    assert "taken as done" in command(*killed, "--assume-done").stderr
    command("replay", "last")
    assert len(site.seen) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_terminal_is_asked(command, site, killed):
    program = [sys.executable, "-m", "promptblocks.cli", *killed]
    for typed, status, requests in ((b"\n", 2, 1), (b"again\n", 0, 2)):
        keyboard, terminal = os.openpty()
        os.write(keyboard, typed)
        result = subprocess.run(program, stdin=terminal, capture_output=True, text=True)
        os.close(keyboard)
        os.close(terminal)
        assert "Type 'again'" in result.stderr
        assert (result.returncode, len(site.seen)) == (status, requests)


@pytest.mark.parametrize(("method", "status", "asks"), [("POST", 502, True), ("POST", 429, False), ("GET", 502, False)])
async def test_a_failed_request_is_repeated_unasked_only_if_it_cannot_have_acted(allowed, site, method, status, asks):
    site.routes["/"] = Reply("", status)
    record = await allowed.run(http(site.url, method=method))
    site.routes.clear()
    if asks:
        with pytest.raises(UnsureActionsError):
            await time_travel.resume(allowed, record.id)
    engine = await time_travel.resume(allowed, record.id, unsure="again" if asks else None)
    assert ((await engine.run()).output, len(site.seen)) == ("ok", 2)


async def test_a_stop_is_like_a_crash_each_time_and_spares_the_action_before_it(allowed, site):
    site.routes["/second"] = site.stall
    posts = {
        name: ("HTTP", {"url": f"{site.url}/{name}", "method": "POST", "body": "{{InMessage}}"})
        for name in ("first", "second")
    }
    engine = allowed.start(chain(**posts))
    for requests in (2, 3):
        running = asyncio.ensure_future(engine.run())
        await until(lambda count=requests: len(site.seen) == count)
        engine.stop()
        await running
        with pytest.raises(UnsureActionsError, match=r"happened:\n  step 3 \(second\)[^\n]*$"):
            await time_travel.resume(allowed, engine.started.run)
        engine = await time_travel.resume(allowed, engine.started.run, unsure="again" if requests == 2 else "done")
    assert (await engine.run()).status == "done"
    assert [seen.target for seen in site.seen] == ["/first", "/second", "/second"]


async def test_an_action_that_the_run_itself_cancelled_holds_up_no_answer(allowed, site):
    site.routes = {"/slow": site.stall, "/bad": Reply("", 404)}
    body = composite(
        {"slow": ("HTTP", {"url": f"{site.url}/slow", "method": "POST"}), "bad": ("HTTP", {"url": f"{site.url}/bad"})},
        "i.Invoke -> slow.Invoke, i.Invoke -> bad.Invoke, slow.Output -> o.Output",
        takes=(),
        gives=(),
    )
    document = flow(
        {"in": "InputMessage", "try": "Body", "ask": ("AskUser", {"question": "And now?"}), "out": "OutMessage"},
        "in.Output -> try.Invoke, try.Error -> ask.Invoke, ask.Output -> out.Invoke",
        "ask.OutMessage -> out.InMessage",
    )
    record = await allowed.run(with_types(document, Body=body))
    engine = await time_travel.resume(allowed, record.id, answers={"ask": "leave it"})
    assert (await engine.run()).output == "leave it"
    assert [seen.target for seen in site.seen].count("/slow") <= 1


async def test_an_action_that_was_refused_and_is_cut_off_at_its_second_try_is_in_doubt(allowed, site):
    site.routes["/pay"] = Reply("no", 402)
    record = await allowed.run(http(f"{site.url}/pay", method="POST"))
    site.routes["/pay"] = site.stall
    task = asyncio.ensure_future((engine := await time_travel.resume(allowed, record.id)).run())
    await until(lambda: len(site.seen) == 2)
    engine.stop()
    await task
    with pytest.raises(UnsureActionsError):
        await time_travel.resume(allowed, record.id)


async def test_only_the_start_of_an_action_waits_for_the_disk(allowed, site):
    allowed.journal.runs()
    statements = []
    allowed.journal._store._connection.set_trace_callback(statements.append)
    await allowed.run(http(site.url))
    assert "PRAGMA synchronous=FULL" not in statements
    site.routes["/"] = lambda _: statements.append("sent") or Reply()
    await allowed.run(http(site.url, method="POST"))
    assert [text for text in statements if text in ("PRAGMA synchronous=FULL", "sent")][1:] == ["sent"]
