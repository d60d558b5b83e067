"""The chat page's routes: who reaches what."""

import asyncio
import json

import pytest
from building import asking_first, chain, listing_messages
from scripted import Plain, Stream
from visiting import Visitor, file, said, visiting

from promptblocks.runtime.flow_files import open_flow
from promptblocks.serving.chat_page import live_turn

KEY = {"Authorization": "Bearer sesame"}


async def test_no_route_reaches_another_visitors_run_even_with_its_ids(serve_openly):
    server = await serve_openly(asking_first())
    ann, bo = await visiting(server), await visiting(server)
    turn = await ann.say("secret", files=[file("a.txt", b"mine")])
    attached = f"{ann.run}/files/{turn['files'][0]['sha256']}"
    refused = [
        await bo.get(f"{ann.run}/events"),
        await bo.get(attached),
        await bo.post(f"{ann.run}/answer", json={"at": turn["at"], "answer": "yes"}),
        await bo.post(f"{ann.run}/retry"),
        await bo.post(f"{ann.run}/feedback", json={"rating": "down"}),
        await bo.post(ann.chat, json={"after": ann.last, "message": "go on"}),
        await bo.post(bo.chat, json={"after": None, "user": "host"}),
    ]
    assert [response.status_code for response in refused] == [404, 404, 404, 404, 404, 409, 400]
    assert await bo.turns(ann.chat) == (await bo.get("conversations")).json() == []
    await bo.delete(ann.chat)
    await bo.post("forget")
    assert await ann.turns(ann.chat) == [turn] and (await ann.get(attached)).content == b"mine"
    for path in (f"/runs/{ann.last}", f"/runs/{ann.last}/export", "/flow", "/v1/models"):
        assert (await ann.get(server.url + path)).status_code == 401
    assert (await ann.post(f"{server.url}/runs", json={"user": "host"})).status_code == 401
    assert (await server.get(f"/runs/{ann.last}", headers=KEY)).status_code == 200


async def test_a_name_opens_no_memory_and_the_journal_holds_no_cookie(serve, endpoint, home):
    server = await serve(open_flow("recall").flow)
    await server.post("/runs", json={"message": "My code is 1111."})
    ann, bo = await visiting(server), await visiting(server)
    await ann.say("My code is 2222.", name="host")
    user, memory = server.journal.runs()[0].user, server.service.workspace.memory
    await bo.say("My code is 3333.", name=user)
    await bo.say("What is my code?", name="host")
    assert [code in str(endpoint.requests[-1]) for code in ("1111", "2222", "3333")] == [False, False, True]
    token = ann.cookies["promptblocks_visitor"].encode()
    assert not any(token in path.read_bytes() for path in home.glob("*.db*"))
    assert memory.count(user) == 1
    await ann.post("forget")
    assert (memory.count(user), memory.count("host"), len(server.journal.runs())) == (0, 1, 3)


async def test_a_call_needs_the_cookie_and_the_pages_own_header(serve):
    server, message = await serve(listing_messages()), {"after": None, "message": "hi"}
    assert "cookie" in (await (stranger := Visitor(server)).post(stranger.chat, json=message)).text
    ann = await visiting(server)
    assert (await ann.post(ann.chat, json=message, headers={"Sec-Fetch-Site": "same-site"})).status_code == 403
    del ann.headers["X-Chat-Page"]
    assert (await ann.post(ann.chat, json=message)).status_code == 403
    assert not server.journal.runs()


async def test_behind_https_the_cookie_is_secure_and_none_can_be_planted(serve):
    server = await serve(listing_messages(), origins=["https://localhost"])
    planted = {"Origin": "https://localhost", "Cookie": f"promptblocks_visitor={'a' * 64}"}
    cookie = (await Visitor(server).post("visit", headers=planted)).headers["set-cookie"]
    assert cookie.startswith("__Host-") and "a" * 64 not in cookie
    assert {"Secure", "HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))


async def test_without_the_flag_the_page_needs_the_key_and_the_flag_needs_a_key(serve, monkeypatch, command):
    assert "PROMPTBLOCKS_SERVE_KEY" in command("serve", "starter", "--open-page", "--port", 0, status=2).stderr
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    assert (await Visitor(await serve(listing_messages())).post("visit")).status_code == 401


async def test_what_is_sent_twice_is_taken_once(serve):
    ann = await visiting(server := await serve(asking_first()))

    async def twice(path, body):
        first, second = sorted(await asyncio.gather(*(ann.post(path, json=body) for _ in "12")), key=str)
        assert second.status_code == 409
        turn = await ann.ended(first)
        assert (await ann.post(path, json=body)).status_code == 409
        return turn

    turn = await twice(ann.chat, {"after": None, "message": "it"})
    turn = await twice(f"{ann.run}/answer", {"at": turn["at"], "answer": "yes"})
    assert said(turn) == ["One moment.", "Send it?", "yes", "echo: it"] and len(server.journal.runs()) == 1


async def test_a_stranger_is_told_no_cause_but_that_of_their_own_file(serve_openly, endpoint):
    ann = await visiting(await serve_openly(open_flow("documents").flow))
    assert "bad.pdf" in (await ann.say("", files=[file("bad.pdf", b"%PDF-1.4 \0\1")]))["error"]
    endpoint.reply_with(Plain(400, {"error": "internal detail"}))
    turn = await ann.say("When do we open?", files=[file("e.md", b"We open at nine.")])
    assert turn["status"] == "failed" and "internal detail" not in str(turn) and "using only" not in str(turn)


async def test_a_retry_repeats_no_call_and_takes_a_mended_flow(serve, endpoint):
    def greeting(prompt):
        return chain(ask=("Basic", {"prompt": prompt})).changed(name="Shop")

    endpoint.reply_with(Plain(400, {"error": "no"}), "fine")
    ann = await visiting(await serve(greeting("old {{InMessage}}")))
    assert (await ann.say("hi"))["status"] == "failed"
    ann.base_url = f"{(await serve(greeting('new {{InMessage}}'))).url}/chat/"
    assert said(await ann.ended(await ann.post(f"{ann.run}/retry"))) == ["fine"]
    assert endpoint.prompts == ["old hi", "new hi"]

    endpoint.reply_with("first", Plain(400, {"error": "no"}), "second")
    bo = await visiting(await serve(chain(a="Basic", b="Basic")))
    await bo.say("hi")
    assert said(await bo.ended(await bo.post(f"{bo.run}/retry"))) == ["second"]
    assert endpoint.prompts[2:] == ["hi", "first", "first"]


@pytest.mark.parametrize("watches", [True, False])
async def test_a_run_stops_when_its_visitor_has_left(serve, endpoint, monkeypatch, watches):
    endpoint.reply_with(Stream(["so far"], stall=True))
    monkeypatch.setattr(live_turn, "UNWATCHED_SECONDS", 600 if watches else 0)
    ann = await visiting(server := await serve(chain(ask="Basic")))
    ann.last = (await ann.post(ann.chat, json={"after": None, "message": "hi"})).json()["run"]
    if watches:
        async with ann.stream("GET", f"{ann.run}/events") as events:
            async for line in events.aiter_lines():
                if "so far" in line:
                    break
            monkeypatch.setattr(live_turn, "UNWATCHED_SECONDS", 0)
    await asyncio.gather(*(live.task for live in server.service.live))
    assert [run.status for run in server.journal.runs()] == ["stopped"]


async def test_the_operators_forks_are_not_shown_but_are_deleted_with_the_conversation(serve, command):
    ann = await visiting(server := await serve(listing_messages()))
    await ann.say("one")
    await asyncio.to_thread(command, "fork", ann.last, "--step", 2)
    assert json.loads(said(await ann.say("two"))[0]) == ["one", "two"]
    assert len(await ann.turns(ann.chat)) == 2 and len(server.journal.runs()) == 3
    await ann.delete(ann.chat)
    assert not server.journal.runs()


async def test_a_run_that_was_marked_down_is_found_exported_and_kept_as_a_case_that_fails_until_mended(
    serve, command, saved, tmp_path
):
    path = saved(document := chain(ask="Basic").changed(name="Shop"))
    ann = await visiting(server := await serve(document))
    good = (await server.post("/runs", json={"message": "fine"})).json()["run"]
    marked = await server.post(f"/runs/{good}/feedback", json={"rating": "up"})
    assert marked.json()["feedback"] == {"rating": "up", "comment": ""}
    await ann.say("tea", name="Ann")
    feedback = {"rating": "down", "comment": "Only an echo\n- name: \x07"}
    await ann.post(f"{ann.run}/feedback", json=feedback)
    listed = json.loads(command("runs", "--marked", "down", "--json").stdout)
    assert [(run["run"], run["feedback"]) for run in listed] == [(ann.last, feedback)]
    assert [run.run for run in server.journal.runs(search="ONLY")] == [ann.last]

    (tmp_path / "run.json").write_bytes((await server.get(f"/runs/{ann.last}/export")).content)
    await ann.post(f"{ann.run}/feedback", json={"rating": None})
    assert not server.journal.runs(marked="down")
    assert command("keep", "run.json", path).stdout.startswith("# Marked down: Only an echo - name:")
    command("test", path, "--offline", status=1)
    path.write_text(path.read_text().replace('"Basic"', '"Basic", "settings": {"prompt": "Sell {{InMessage}}"}'))
    await asyncio.to_thread(command, "test", path)
