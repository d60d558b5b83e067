"""What an open page shows, allows and keeps."""

import asyncio
import json

import pytest
from acting import stored
from building import chain, flow, python, until
from paying import paid, paying_a_file, paying_then_asking
from providers import calling
from scripted import Plain, Stream
from visiting import file, said, visiting
from website import Reply

from promptblocks.runtime.flow_files import shipped
from promptblocks.serving.limits import PageLimits


async def sending(visitor, message):
    return await visitor.post(visitor.chat, json={"after": visitor.last, "message": message})


async def stopped_when(visitor, message, condition):
    visitor.last = (await sending(visitor, message)).json()["run"]
    await until(condition)
    await visitor.post(f"{visitor.chat}/stop")
    return (await visitor.get(visitor.run)).json()


def consulting(site, **shown):
    site.routes["/wiki"] = Reply("<title>Salaries</title><p>Ann earns 9</p>", headers={"Content-Type": "text/html"})
    site.routes["/pdf"] = Reply(b"%PDF-1.4 private")
    blocks = {"read": ("ReadPage", {}, {"Url": f"{site.url}/wiki?share=TOKEN"})}
    blocks |= {"get": ("HTTP", {"url": f"{site.url}/pdf"}), "out": ("OutMessage", {"text": "Fine.", **shown})}
    events = "in.Output -> read.Invoke, read.Output -> get.Invoke, get.Output -> out.Invoke"
    return flow({"in": "InputMessage", **blocks}, events)


async def test_a_stranger_sees_the_reply_and_only_what_the_flow_chose_to_show(serve_openly, site):
    ann = await visiting(server := await serve_openly(consulting(site)))
    turn = await ann.say("hi")
    assert said(turn) == ["Fine."]
    assert not any(word in json.dumps(turn) for word in ("TOKEN", "Salaries", "earns", site.host, "pdf"))
    (fetched,) = server.journal.load(ann.last).made_files
    assert (await ann.get(f"{ann.run}/files/{fetched['sha256']}")).status_code == 404
    bo = await visiting(await serve_openly(consulting(site, show_sources=True, show_files=True)))
    turn = await bo.say("hi")
    assert (turn["sources"][0]["name"], turn["made"]) == ("Salaries", [fetched])


async def test_the_example_documents_shows_its_sources(serve_openly):
    ann = await visiting(await serve_openly(shipped("documents")))
    turn = await ann.say("When do we open?", files=[file("e.md", b"We open at nine."), file("a.mp3", b"x")])
    assert [source["name"] for source in turn["sources"]] == ["e.md"]
    assert turn["notices"] == ["a.mp3 was not read, as this chat takes only document and image files."]


async def test_an_agents_tool_asks_the_owner_who_answers_by_resume(serve_openly, endpoint, command, caplog):
    endpoint.reply_with(calling(("refund", {"order": 1002})), "Refunded.")
    ann = await visiting(await serve_openly(shipped("agent")))
    turn = await ann.say("Refund order 1002.")
    assert (turn["question"], turn["waits_for_owner"], turn["parts"]) == (None, True, [])
    assert (await ann.post(f"{ann.run}/answer", json={"at": turn["at"], "answer": "yes"})).status_code == 409
    assert (await ann.post(f"{ann.run}/retry")).status_code == 409
    assert f"promptblocks resume {ann.last[:8]}" in caplog.text
    await asyncio.to_thread(command, "resume", ann.last, "--answer", "agent[0]/approve=yes")
    assert said((await ann.get(ann.run)).json()) == ["Refunded."]


async def test_huge_messages_meet_the_default_limit_which_deleting_does_not_lift(serve_openly, endpoint):
    endpoint.reply_with("ok")
    ann = await visiting(await serve_openly(chain(ask="Basic")))
    await ann.say("x" * 500_000)
    await ann.post("forget")
    ann.last = None
    refused = await sending(ann, "x" * 500_000)
    assert (refused.status_code, len(endpoint.requests)) == (429, 1) and "something shorter" in refused.text
    assert (await ann.say("short"))["status"] == "done"


async def test_each_visitor_and_the_page_have_a_limit_on_messages_that_outlives_a_restart(serve_openly):
    def opened():
        return serve_openly(chain(ask="Basic"), page_limits=PageLimits(visitor_messages=2, page_messages=3))

    ann, bo = await visiting(server := await opened()), await visiting(server)
    for visitor in (ann, ann):
        await visitor.say("hi")
    assert "You have used up" in (await sending(ann, "hi")).text
    await bo.say("hi")
    assert "This chat has reached its limit" in (await sending(await visiting(await opened()), "hi")).text


async def test_a_run_ends_before_the_call_that_would_pass_the_limit(serve_openly, endpoint):
    endpoint.reply_with("y" * 4000)
    ann = await visiting(await serve_openly(chain(a="Basic", b="Basic"), page_limits=PageLimits(visitor_tokens=500)))
    turn = await ann.say("hi")
    assert (len(endpoint.requests), turn["can_retry"]) == (1, False) and "allows in a day" in turn["error"]
    assert (await ann.get(ann.run)).json() == turn


async def test_deleting_all_my_data_leaves_no_word_on_the_disk(serve_openly, home):
    server = await serve_openly(shipped("recall"))
    ann, reader = (
        await visiting(server),
        await visiting(await serve_openly(shipped("documents").changed(name="Recall"))),
    )
    reader.cookies = ann.cookies
    await ann.say("My zebrafish is called Quux.", name="Xanthippe")
    await ann.post(f"{ann.run}/feedback", json={"rating": "down", "comment": "quibble"})
    await reader.say("", files=[file("walrus.md", b"Narwhals sing.")])
    words = (b"zebrafish", b"Xanthippe", b"quibble", b"walrus", b"arwhal")
    assert all(word in stored(home) for word in words)
    await ann.post("forget")
    assert [word for word in words if word in stored(home)] == []


async def test_a_failure_is_told_in_a_visitors_words(serve_openly, endpoint):
    document = flow(
        {
            "in": ("InputMessage", {"fields": [{"name": "k"}]}),
            "ask": ("Basic", {"prompt": "<{{k}}>"}),
            "out": "OutMessage",
        },
        "in.Output -> ask.Invoke, ask.Output -> out.Invoke",
        "in.k -> ask.k, ask.OutMessage -> out.InMessage",
    )
    endpoint.reply_with(Plain(400, {"error": "internal detail"}))
    turn = await (await visiting(await serve_openly(document))).say("hi", inputs={"k": ""})
    assert (turn["error"], turn["notices"], turn["details"], endpoint.prompts) == (
        "Something went wrong, and this message was not answered.",
        [],
        [],
        ["<>"],
    )


async def test_what_had_streamed_stays_and_an_action_is_told(serve_openly, endpoint, site):
    ann = await visiting(server := await serve_openly(paying_then_asking(site)))
    endpoint.reply_with(Stream(["so far"], stall=True), "whole")
    turn = await stopped_when(ann, "9", lambda: any("so far" in live.answer.text for live in server.service.live))
    assert said(turn) == ["Paying.", "so far"] and "had been carried out" in turn["error"]
    assert said(await ann.ended(await ann.post(f"{ann.run}/retry"))) == ["Paying.", "whole"]
    site.routes["/pay"] = site.stall
    turn = await stopped_when(ann, "8", lambda: len(site.seen) == 2)
    assert "may have been carried out" in turn["error"] and not turn["can_retry"]
    assert (await ann.post(f"{ann.run}/retry")).status_code == 409 and paid(site) == ["9", "8"]


async def test_try_again_asks_for_an_empty_reply_anew_and_repeats_no_action(serve_openly, endpoint, site):
    document = paying_then_asking(site)
    quiet = document.blocks["first"].model_copy(update={"settings": {"text": " "}})
    ann = await visiting(await serve_openly(document.changed(blocks=document.blocks | {"first": quiet})))
    endpoint.reply_with(" ", "Paid.")
    assert (await ann.say("9"))["can_retry"]
    turn = await ann.ended(await ann.post(f"{ann.run}/retry"))
    assert (said(turn), turn["can_retry"], paid(site)) == (["Paid."], False, ["9"])


@pytest.mark.parametrize("document", [chain(py=python("1 / 0")), shipped("documents")], ids=["code", "own file"])
async def test_try_again_is_not_offered_where_it_would_fail_alike(serve_openly, document):
    turn = await (await visiting(await serve_openly(document))).say("", files=[file("bad.pdf", b"%PDF-1.4 \0")])
    assert (turn["status"], turn["can_retry"]) == ("failed", False)


async def test_a_mark_stays_with_the_failure_that_was_marked(serve_openly, endpoint):
    endpoint.reply_with(Plain(400, "no"), "fine")
    ann = await visiting(server := await serve_openly(chain(ask="Basic")))
    await ann.say("hi")
    await ann.post(f"{ann.run}/feedback", json={"rating": "down", "comment": "Broken"})
    assert (await ann.ended(await ann.post(f"{ann.run}/retry")))["feedback"] is None
    assert [turn["feedback"] for turn in await ann.turns(ann.chat)] == [None]
    assert [(run.status, run.feedback.comment) for run in server.journal.runs(marked="down")] == [("failed", "Broken")]


async def test_a_question_of_an_earlier_flow_is_withdrawn_and_asked_again(serve_openly, site):
    ann = await visiting(await serve_openly(paying_a_file(site)))
    asked = await ann.say("Pay", files=[file("a.txt", b"90")])
    ann.base_url = f"{(await serve_openly(paying_a_file(site, '/new'))).url}/chat/"
    assert "has changed" in (await ann.post(f"{ann.run}/answer", json={"at": asked["at"], "answer": "yes"})).text
    turn = (await ann.get(ann.run)).json()
    assert turn["question"] is None and "has changed" in turn["error"]
    asked = await ann.ended(await ann.post(f"{ann.run}/retry"))
    await ann.ended(await ann.post(f"{ann.run}/answer", json={"at": asked["at"], "answer": "yes"}))
    assert [seen.target for seen in site.seen] == ["/new"]


@pytest.mark.parametrize("secret", ["sun*moon*77", "__init__", "*a*\\_b&amp;", "~~x~~"])
async def test_a_persons_own_words_are_shown_as_they_were_sent(serve_openly, endpoint, secret):
    ann = await visiting(await serve_openly(shipped("recall")))
    assert secret in said(await ann.say(f"My password is {secret}"))[0]
    ann.chat, ann.last, sensible = f"conversations/{'a' * 32}", None, endpoint.script
    endpoint.script = lambda body: sensible(body) if "response_format" in body else f"**It** is {secret}."
    turn = await ann.say("What is my password?")
    assert said(turn) == [f"It is {secret}."] and "<strong>" in turn["parts"][0]["html"]
