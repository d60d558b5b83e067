import asyncio
import csv
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from acting import error_of, stored
from building import chain
from hosted import completion, events, response, said, standing_in_for, use, warnings_of
from providers import refusal
from scripted import Plain

from promptblocks.flows.document.flow import Budgets
from promptblocks.runtime.prices import cost_of
from promptblocks.runtime.time_travel import replay
from promptblocks.services.models.rate_limits import wait_asked

ASK = chain(ask="Basic")
FOUR = chain(**dict.fromkeys("abcd", "Basic"))


def exhausted(delay, quota="GenerateRequestsPerMinutePerProjectPerModel-FreeTier"):
    """As Gemini sends it: in a list, and with no header."""
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    error = {"code": 429, "message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}
    return Plain(429, [{"error": error | {"details": details}}])


def tokens(prompt, completion=0, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, **more}


@pytest.mark.parametrize(
    ("host", "model", "usage", "dollars"),
    [
        ("api.openai.com", "gpt-4o", tokens(10_000, 300, prompt_tokens_details={"cached_tokens": 9000}), 0.01675),
        ("api.openai.com", "gpt-5", tokens(0, 1000, completion_tokens_details={"reasoning_tokens": 900}), 0.01),
        ("api.anthropic.com", "claude-sonnet-4-5", tokens(80_000), 0.24),
        ("api.anthropic.com", "claude-sonnet-4-5", tokens(250_000), 1.5),
        ("api.anthropic.com", "claude-sonnet-4-5", tokens(1000, cache_creation_input_tokens=1000), 0.00375),
        ("api.x.ai", "grok-4", tokens(1000, 100, total_tokens=2000), 0.018),
        ("openrouter.ai", "some/model", tokens(5, 5, cost=0.25), 0.25),
        ("models.invalid", "m", tokens(5, 5), None),
        ("api.openai.com", "gpt-4o", {}, None),
    ],
)
async def test_each_call_is_priced_by_itself(bench, endpoint, monkeypatch, host, model, usage, dollars):
    use(bench, monkeypatch, base_url=standing_in_for(host, endpoint, monkeypatch), model=model, protocol="chat")
    endpoint.reply_with(completion(usage, model))
    record = await bench.run(FOUR)
    expected = None if dollars is None else pytest.approx(4 * dollars)
    assert cost_of(record.summary()) == expected == cost_of(bench.journal.load(record.id).summary())
    assert cost_of(bench.journal.runs()[0]) == expected


async def test_a_budget_in_money_ends_the_run_at_a_stated_price(bench, endpoint, monkeypatch):
    use(bench, monkeypatch, base_url=endpoint.url, price="2/10/1", protocol="responses")
    usage = {"input_tokens": 100_000, "output_tokens": 10_000, "input_tokens_details": {"cached_tokens": 50_000}}
    endpoint.reply_with(response(said("ok"), usage=usage))
    record = await bench.run(FOUR.changed(budgets=Budgets(cost=0.4)))
    assert "budget of 0.4 US dollars" in error_of(record)
    assert (len(endpoint.requests), cost_of(record.summary())) == (2, pytest.approx(0.5))
    assert "budget of 0.4" in (await replay(bench, bench.journal.load(record.id)).run()).error.message


async def test_a_budget_in_money_does_not_pass_where_the_price_is_unknown(bench, endpoint, monkeypatch):
    use(bench, monkeypatch, base_url=standing_in_for("models.invalid", endpoint, monkeypatch))
    record = await bench.run(FOUR.changed(budgets=Budgets(cost=5)))
    assert ("price of a call is not known" in error_of(record), len(endpoint.requests)) == (True, 1)
    assert "not known" in (await replay(bench, bench.journal.load(record.id)).run()).error.message


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, None, 7),
        ({"retry-after": "2", "retry-after-ms": "1500"}, None, 1.5),
        ({}, exhausted("37s").body, 37),
        ({}, {"message": "Rate limit reached. Please try again in 1m2.5s."}, 62.5),
        ({}, {"message": "Please try again in 250ms. Visit the docs."}, 0.25),
        ({}, {"message": "Please retry after 6 seconds."}, 6),
        ({"retry-after": "nan"}, {"message": "Try again in a while."}, None),
    ],
)
def test_a_wait_is_read_from_a_header_or_the_body(headers, body, seconds):
    assert wait_asked(headers, body) == seconds


def test_a_wait_may_be_a_date():
    assert 3000 < wait_asked({"retry-after": formatdate(time.time() + 3600, usegmt=True)}, None) <= 3600


def test_a_wait_in_the_body_is_kept_and_shown(command, endpoint):
    times, replies = [], [exhausted("1.5s"), "ok"]
    endpoint.script = lambda _: times.append(time.monotonic()) or replies.pop(0)
    done = command("run", "starter", "-m", "hi")
    assert (done.stdout.strip(), times[1] - times[0] >= 1.5) == ("ok", True)
    assert "Waiting 2 s for the rate limit" in done.stderr and "had this call wait" in done.stderr


@pytest.mark.parametrize(
    ("reply", "says", "tries"),
    [
        (exhausted("900s"), "asks for 900 s, and the limit that max_wait sets is 300 s", 1),
        (exhausted("30s", "GenerateRequestsPerDayPerProjectPerModel-FreeTier"), "exceeded your current quota", 1),
        (refusal("You exceeded your current quota.", 429, code="insufficient_quota"), "exceeded your", 1),
        (exhausted("0.01s"), "still refused", 7),
    ],
)
async def test_a_limit_that_waiting_will_not_lift_fails_with_its_cause(bench, endpoint, reply, says, tries):
    endpoint.reply_with(reply)
    assert (says in error_of(await bench.run(ASK)), len(endpoint.requests)) == (True, tries)


async def test_a_rate_limit_within_a_stream_is_waited_for(bench, endpoint, monkeypatch):
    use(bench, monkeypatch, base_url=endpoint.url, protocol="responses")
    error = {"code": "rate_limit_exceeded", "message": "Rate limit reached. Please try again in 20ms."}
    endpoint.reply_with(events({"type": "error", "error": error}), response(said("ok")))
    record = await bench.run(ASK)
    assert (record.end.output, warnings_of(record)) == ("ok", [])


async def test_a_stopped_wait_holds_up_no_later_call(bench, endpoint):
    endpoint.reply_with(exhausted("1s"), "ok")
    waiting = asyncio.ensure_future(bench.run(ASK))
    while not endpoint.requests:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.2)
    waiting.cancel()
    assert (await bench.run(ASK)).end.output == "ok"


def test_a_batch_on_a_free_tier_has_no_failed_row(command, endpoint, saved):
    lock, passed = threading.Lock(), []

    def four_in_a_window(_):
        with lock:
            now = time.monotonic()
            if len(passed) >= 4 and (left := passed[-4] + 0.4 - now) > 0:
                return exhausted(f"{left:.3f}s")
            passed.append(now)
            return "ok"

    endpoint.script = four_in_a_window
    Path("rows.csv").write_text("message\n" + "".join(f"row {number}\n" for number in range(40)))
    command("batch", saved(ASK), "rows.csv", "-o", "out.csv", "--concurrency", 16)
    assert [row["status"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())] == ["done"] * 40
    assert len(endpoint.requests) < 120


def test_a_header_is_sent_with_each_call_and_kept_as_a_key_is(command, endpoint, home):
    headers = ("--header", "anthropic-workspace-id: wrkspc_CANARY", "--header", "authorization: Basic Q0FOQVJZ")
    command("models", "add", "mine", "--url", endpoint.url, "--model", "m", *headers)
    endpoint.reply_with(refusal("No access to wrkspc_CANARY with Q0FOQVJZ.", 403))
    failed = command("run", "starter", "-m", "hi", "--model", "mine", status=1)
    assert endpoint.headers[0]["anthropic-workspace-id"] == "wrkspc_CANARY"
    assert endpoint.headers[0].get_all("authorization") == ["Basic Q0FOQVJZ"]
    assert "No access to [key] with [key]" in failed.stderr and stored(home).count(b"CANARY") == 1
    command("models", "remove", "mine")
    assert b"CANARY" not in stored(home)
    refused = command("models", "add", "x", "--url", endpoint.url, "--header", "sk-CANARY", status=2).stderr
    assert "Name: value" in refused and "CANARY" not in refused
