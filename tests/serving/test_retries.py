"""A request that is sent again acts once."""

import asyncio
import json
import threading

import httpx2
import openai
import pytest
from building import asking_twice, until
from paying import paid, paying_then_asking
from scripted import Plain, Stream

from promptblocks.serving import retries

NINE = {"model": "m", "messages": [{"role": "user", "content": "9"}]}


def counted(number):
    return {"X-Stainless-Retry-Count": str(number)}


async def given_up(client, path, body, headers, when):
    """Sends a request, and hangs up once `when` holds."""
    async with httpx2.AsyncClient(base_url=client.url, trust_env=False, timeout=60) as other:
        sending = asyncio.ensure_future(other.post(path, json=body, headers=headers))
        await until(when)
        sending.cancel()
        await asyncio.wait([sending])


async def test_the_openai_client_that_times_out_joins_its_own_run(serve, endpoint, site):
    client, retried = await serve(paying_then_asking(site)), threading.Event()
    endpoint.reply_with(Stream([lambda: retried.wait(60), "Paid."]))

    async def on_request(request):
        if request.headers["x-stainless-retry-count"] == "1":
            request.extensions["timeout"] = dict.fromkeys(request.extensions["timeout"], 60)
            asyncio.get_running_loop().call_later(0.3, retried.set)

    async with httpx2.AsyncClient(event_hooks={"request": [on_request]}, trust_env=False) as http:
        impatient = openai.AsyncOpenAI(base_url=f"{client.url}/v1", api_key="k", timeout=2, http_client=http)
        reply = await impatient.chat.completions.create(**NINE)
    assert (reply.choices[0].message.content, paid(site), len(endpoint.requests)) == ("Paying.\nPaid.", ["9"], 1)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "body"),
    [("/v1/chat/completions", NINE), ("/v1/responses", {"input": "9"}), ("/runs", {"message": "9"})],
)
async def test_a_key_joins_the_run_then_gets_its_result_also_after_a_restart(serve, endpoint, site, path, body, stream):
    client, go_on = await serve(paying_then_asking(site)), threading.Event()
    endpoint.reply_with(Stream(["Pa", lambda: go_on.wait(60), "id."]))
    body, key = body | {"stream": stream}, {"Idempotency-Key": "k1"}
    sending = [asyncio.ensure_future(client.post(path, json=body, headers=key))]
    await until(lambda: endpoint.requests)
    sending.append(asyncio.ensure_future(client.post(path, json=body, headers=key)))
    await asyncio.sleep(0.2)
    go_on.set()
    replies = await asyncio.gather(*sending)
    replies.append(await (await serve(paying_then_asking(site))).post(path, json=body, headers=key))
    assert paid(site) == ["9"] and len({reply.headers["x-run-id"] for reply in replies}) == 1
    assert all(reply.status_code == 200 and "Paying." in reply.text and "id." in reply.text for reply in replies)


async def test_a_key_is_one_users_and_for_one_request(serve, site):
    client, key = await serve(paying_then_asking(site)), {"Idempotency-Key": "1"}
    for user, message, status in (("ann", "1", 200), ("bo", "2", 200), ("ann", "3", 422)):
        body = {"Method": "SendMessage", "Message": message, "User": user}
        assert (await client.post("/Request", json=body, headers=key)).status_code == status
    assert paid(site) == ["1", "2"]


async def test_equal_requests_that_are_no_retries_are_each_run(serve, site):
    client = await serve(paying_then_asking(site))
    for count in (1, 0, 0, 1):  # the first try of the first never arrived
        await client.post("/v1/chat/completions", json=NINE, headers=counted(count))
    assert paid(site) == ["9"] * 3


async def test_a_retry_after_a_busy_server_is_not_taken_for_an_earlier_request(serve, site):
    client = await serve(paying_then_asking(site))
    for room, count, status in ((1, 0, 200), (0, 0, 429), (1, 1, 200)):
        client.service._max_runs = room
        assert (await client.post("/v1/chat/completions", json=NINE, headers=counted(count))).status_code == status
    assert paid(site) == ["9"] * 2


@pytest.mark.parametrize("stream", [False, True])
async def test_a_late_retry_resumes_the_run_that_was_stopped(serve, endpoint, site, monkeypatch, stream):
    monkeypatch.setattr(retries, "GRACE_SECONDS", 0)
    client, body = await serve(paying_then_asking(site)), NINE | {"stream": stream}
    endpoint.reply_with(Stream([], stall=True), "Paid.")
    await given_up(client, "/v1/chat/completions", body, counted(0), lambda: endpoint.requests)
    await until(lambda: not client.service.live)
    reply = await client.post("/v1/chat/completions", json=body, headers=counted(1))
    if stream:
        chunks = [json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: {")]
        text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    else:
        text = reply.json()["choices"][0]["message"]["content"]
    assert (text, paid(site), len(client.journal.runs())) == ("Paying.\nPaid.", ["9"], 1)


async def test_a_retry_does_not_send_an_action_that_is_in_doubt(serve, site, monkeypatch):
    monkeypatch.setattr(retries, "GRACE_SECONDS", 0)
    client, site.routes["/pay"] = await serve(paying_then_asking(site)), site.stall
    await given_up(client, "/v1/chat/completions", NINE, counted(0), lambda: site.seen)
    await until(lambda: not client.service.live)
    refused = await client.post("/v1/chat/completions", json=NINE, headers=counted(1))
    assert (refused.status_code, refused.headers["x-should-retry"], paid(site)) == (409, "false", ["9"])
    assert "may have happened" in refused.text


async def test_the_retry_of_a_failed_run_gets_its_failure(serve, endpoint, site):
    client = await serve(paying_then_asking(site))
    endpoint.reply_with(Plain(400, "no"), "fine")
    for _ in range(2):
        assert (await client.post("/runs", json={"message": "9"}, headers={"Idempotency-Key": "k"})).status_code == 502
    assert paid(site) == ["9"]


async def test_the_retry_of_an_answer_does_not_answer_the_next_question(serve):
    client = await serve(asking_twice())
    run = (await client.post("/runs", json={"message": "it"})).json()["run"]
    for _ in range(2):
        reply = await client.post(f"/runs/{run}/answer", json={"answer": "yes"}, headers={"Idempotency-Key": "k"})
        assert reply.json()["questions"][0]["block"] == "Second"
