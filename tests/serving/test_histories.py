"""Chat completions name no conversation. An answer must still reach its own question, and no one else's."""

import base64
import itertools

import openai
import pytest
from building import flow, listing_messages
from paying import paid, paying_a_file
from website import Reply


def with_file(text, content):
    data = f"data:text/plain;base64,{base64.b64encode(content.encode()).decode()}"
    return [{"type": "text", "text": text}, {"type": "file", "file": {"filename": "a.txt", "file_data": data}}]


async def say(client, *contents, system=None, **more):
    messages = [{"role": ("user", "assistant")[n % 2], "content": content} for n, content in enumerate(contents)]
    messages = [{"role": "system", "content": system}] * bool(system) + messages
    return (
        (await client.openai.chat.completions.create(model="m", messages=messages, **more)).choices[0].message.content
    )


def keeping(source, pin="OutMessage", first="Output"):
    """The first message keeps what `source` gives and says "Kept.". Each later one says what was kept."""
    blocks = {"in": "InputMessage", "info": "MessageInfo", "first": ("If", {"condition": "turn == 1"}), "find": source}
    blocks |= {"set": ("SetVariable", {"name": "it"}), "kept": ("OutMessage", {"text": "Kept."})}
    return flow(
        blocks | {"get": ("GetVariable", {"name": "it"}), "out": "OutMessage"},
        f"in.Output -> info.Invoke, info.Output -> first.Invoke, first.Then -> find.Invoke, find.{first} -> set.Invoke,"
        "set.Output -> kept.Invoke, first.Else -> get.Invoke, get.Output -> out.Invoke",
        f"info.Turn -> first.turn, find.{pin} -> set.InMessage, get.OutMessage -> out.InMessage",
    )


def counting(site):
    numbers = itertools.count(1)
    site.routes["/next"] = lambda _: Reply(str(next(numbers)))
    return ("HTTP", {"url": f"{site.url}/next"})


async def test_a_yes_pays_the_file_that_was_sent_with_it(serve, site):
    client = await serve(paying_a_file(site))
    (question,) = {await say(client, with_file("Pay this", amount), user="ann") for amount in ("9000", "90")}
    await say(client, with_file("Pay this", "90"), question, "yes", user="ann")
    assert paid(site) == ["90"]
    for history, words in (
        (with_file("Pay this", "90"), "has been answered"),
        (with_file("Pay this", "9"), "not those"),
    ):
        with pytest.raises(openai.ConflictError, match=words):
            await say(client, history, question, "yes", user="ann")
    assert paid(site) == ["90"]


async def test_where_the_history_lacks_the_file_two_questions_are_refused_and_asking_again_works(serve, site):
    client = await serve(paying_a_file(site))
    (question,) = {await say(client, with_file("Pay this", amount)) for amount in ("9000", "90")}
    with pytest.raises(openai.ConflictError, match="which question"):
        await say(client, "Pay this", question, "yes")
    await say(client, with_file("Pay this", "90"))
    await say(client, "Pay this", question, "yes")
    assert paid(site) == ["90"]


async def test_two_callers_with_the_same_words_each_get_their_own_file(serve):
    client = await serve(keeping("ReadFiles"))
    (reply,) = {await say(client, with_file("My payslip", text)) for text in ("Ann earns 1", "Bo earns 2")}
    for text in ("Ann earns 1", "Bo earns 2"):
        assert await say(client, with_file("My payslip", text), reply, "Show it") == text
    assert "earns" not in await say(client, with_file("My payslip", "Cy earns 3"), reply, "Show it")
    with pytest.raises(openai.ConflictError, match="keep different things"):
        await say(client, "My payslip", reply, "Show it")


async def test_system_messages_tell_callers_apart_and_may_change(serve, site):
    client = await serve(keeping(counting(site)))
    reply = await say(client, "Hello", system="For Ann")
    assert await say(client, "Hello", reply, "Mine?", system="For Ann, later") == "1"
    await say(client, "Hello", system="For Bo")
    assert [await say(client, "Hello", reply, "Mine?", system=text) for text in ("For Ann", "For Bo")] == ["1", "2"]
    await say(client, "Hello", system="For Bo")
    with pytest.raises(openai.ConflictError, match="Send `user`"):
        await say(client, "Hello", reply, "Mine?", system="For Bo")


async def test_equal_conversations_that_keep_the_same_go_on_but_share_no_id(serve):
    client = await serve(listing_messages())
    (first,) = {await say(client, "a") for _ in range(4)}
    assert await say(client, "a", first, "b") == '["a", "b"]'
    runs = [client.journal.load(run.run) for run in client.journal.runs()]
    assert len({run.start.request.conversation for run in runs}) == 5


async def test_an_answer_is_refused_once_the_flow_has_changed(serve, site):
    question = await say(before := await serve(paying_a_file(site)), sent := with_file("Pay this", "90"))
    after = await serve(paying_a_file(site, "/new"))
    with pytest.raises(openai.ConflictError, match="flow has changed"):
        await say(after, sent, question, "yes")
    answer = f"/runs/{before.journal.runs()[0].run}/answer"
    assert (await after.post(answer, json={"answer": "yes"})).json()["error"]["code"] == "flow_changed"
    assert not site.seen
    await say(after, sent, await say(after, sent), "yes")
    await after.post(answer, json={"answer": "yes", "as_recorded": True})
    assert [seen.target for seen in site.seen] == ["/new", "/pay"]


async def test_a_flow_that_only_looks_otherwise_takes_the_answer(serve, site):
    question = await say(await serve(paying_a_file(site)), sent := with_file("Pay this", "90"))
    await say(await serve(paying_a_file(site, description="New words", layout={"in": [9, 9]})), sent, question, "yes")
    assert paid(site) == ["90"]


async def test_a_chat_neither_sees_nor_answers_a_question_for_the_owner(serve, site):
    client = await serve(paying_a_file(site, asks="owner"))
    reply = await say(client, sent := with_file("Pay this", "90"))
    assert "Pay it?" not in reply and "people who run this chat" in reply
    run = client.journal.runs()[0].run
    await say(client, sent, reply, with_file("yes", "1"))
    for block in (None, "ask"):
        body, user = {"answer": "yes", "block": block}, {"X-OpenWebUI-User-Id": "host"}
        assert (await client.post(f"/runs/{run}/answer", json=body, headers=user)).status_code == 409
    assert not site.seen
    await client.post(f"/runs/{run}/answer", json={"answer": "yes"})
    assert paid(site) == ["90"]
