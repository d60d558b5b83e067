import gzip
import itertools
import json
import zlib

import pytest
from acting import error_of, http, outputs_of
from building import errors_of
from website import Reply, Website, redirect

from promptblocks.runtime import time_travel

UNSURE = "It may have taken effect."


async def test_values_arrive_encoded_and_a_replay_sends_nothing(allowed, site):
    site.routes["/items/a%2Fb%20%22c%22%0D%0A"] = Reply({"id": 7}, 201, {"X-Left": "3", "Set-Cookie": "login=1"})
    text = 'a/b "c"\r\n'
    document = http(
        site.url + "/items/{{x}}?n={{n}}",
        {"x": text, "n": 2},
        method="POST",
        headers={"X-Note": "<{{x}}>"},
        body='{"text": "{{x}}", "n": {{n}}, "said": {{#query#}}}',
    )
    record = await allowed.run(document, "你好")
    outputs, (seen,) = outputs_of(record), site.seen
    assert (outputs["Json"], outputs["Status"], outputs["Headers"]["x-left"]) == ({"id": 7}, 201, "3")
    assert "set-cookie" not in outputs["Headers"]
    assert json.loads(seen.body) == {"text": text, "n": 2, "said": "你好"}
    assert (seen.headers["x-note"], seen.headers["content-type"]) == ('<a/b "c"%0D%0A>', "application/json")
    replayed = await time_travel.replay(allowed, allowed.journal.load(record.id)).run()
    assert (replayed.status, replayed.output, len(site.seen)) == ("done", '{"id": 7}', 1)


@pytest.mark.parametrize(
    ("charset", "encoding"), [("gbk", "gbk"), ("utf-8", "utf-8-sig"), ("utf8mb4", "utf-8"), ("idna", "utf-8")]
)
async def test_a_reply_is_read_in_its_encoding_or_else_as_utf8(allowed, site, charset, encoding):
    site.routes["/"] = Reply('"你好"'.encode(encoding), headers={"Content-Type": f"text/plain; charset={charset}"})
    assert outputs_of(await allowed.run(http(site.url, method="POST")))["Json"] == "你好"


async def test_a_silent_server_and_a_dripping_one_meet_the_timeout(allowed, site):
    def drip():
        while not site.closing.wait(0.02):
            yield b"."

    site.routes = {"/silent": site.stall, "/drip": Reply(drip())}
    assert error_of(await allowed.run(http(f"{site.url}/drip", timeout=0.3))).endswith("did not finish within 0.3 s.")
    assert error_of(await allowed.run(http(f"{site.url}/silent", timeout=0.3, method="POST"))).endswith(UNSURE)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"x" * 50_001),
        Reply(itertools.repeat(b"x" * 4096)),
        Reply(gzip.compress(b"x" * 5_000_000), headers={"Content-Encoding": "gzip"}),
        Reply(zlib.compress(b"x" * 5_000_000), headers={"Content-Encoding": "deflate"}),
    ],
    ids=["plain", "endless", "gzip", "deflate"],
)
async def test_too_much_is_refused(allowed, site, reply):
    site.routes = {"/": reply, "/fits": Reply(gzip.compress(b"x" * 50_000), headers={"Content-Encoding": "gzip"})}
    assert "more than the limit of 50,000 bytes" in error_of(await allowed.run(http(site.url, max_bytes=50_000)))
    assert (await allowed.run(http(f"{site.url}/fits", max_bytes=50_000))).end.output == "x" * 50_000


@pytest.mark.parametrize(
    ("reply", "says", "unsure"),
    [
        (Reply("no such item", 404), "answered 404: no such item", False),
        (Reply("upstream", 504), "answered 504", True),
        (redirect("/gone", 303), "answered 410", True),
        (redirect("/", 307), "redirected more than 10 times", True),
        (redirect("ftp://127.0.0.1/x"), "starts with http://", True),
        (lambda _: None, "failed", True),
        (Reply("half", headers={"Content-Length": 100}), "failed", True),
        (Reply("not gzip", headers={"Content-Encoding": "gzip"}), "failed", True),
    ],
)
async def test_a_failure_says_whether_an_action_may_have_happened(allowed, site, reply, says, unsure):
    site.routes = {"/": reply, "/gone": Reply("", 410)}
    read, written = [error_of(await allowed.run(http(site.url, method=method))) for method in ("GET", "POST")]
    assert says in read and says in written
    assert (UNSURE in read, written.endswith(UNSURE)) == (False, unsure)


async def test_a_server_that_is_down_has_surely_not_acted(bench):
    with Website() as gone:
        bench.access.hosts.add(gone.host)
    message = error_of(await bench.run(http(gone.url, method="POST")))
    assert "The request to 127.0.0.1 failed" in message and UNSURE not in message


async def test_a_failing_status_can_be_passed_on(allowed, site):
    site.routes["/"] = Reply("busy", 503)
    outputs = outputs_of(await allowed.run(http(site.url, fail_on_status=False)))
    assert (outputs["Status"], outputs["OutMessage"], outputs["Json"]) == (503, "busy", None)


@pytest.mark.parametrize(("status", "then"), [(302, ("GET", "")), (303, ("GET", "")), (307, ("POST", "[1]"))])
async def test_a_redirect_keeps_or_drops_the_body_as_a_browser_does(allowed, site, status, then):
    site.routes["/a/old"] = redirect("new", status)
    assert (await allowed.run(http(f"{site.url}/a/old", method="POST", body="[1]"))).end.output == "ok"
    last = site.seen[-1]
    assert (last.target, last.method, last.body, "content-type" in last.headers) == ("/a/new", *then, status == 307)


@pytest.mark.parametrize(
    "url", ["", "words", "file:///x", "http://", "http://[", "http://127.0.0.1:99999/", "http://a b/"]
)
async def test_a_bad_address_is_named_as_one(bench, url):
    message = error_of(await bench.run(http("{{url}}", {"url": url})))
    assert "address" in message or "name of a host" in message


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"headers": {"Authorization": "Bearer abc"}}, "Set it up as a secret"),
        ({"url": "https://shop.test/?api_key=abc"}, "Set it up as a secret"),
        ({"headers": {"Host": "x"}}, "cannot be set"),
        ({"url": "shop.test"}, "must start with http"),
        ({"url": "{{#secret.hook#}}"}, "Write out the host"),
        ({"body": '"{{secret.key}}"'}, "A secret is written"),
    ],
)
def test_the_check_finds_a_faulty_request(settings, says):
    (fault,) = errors_of(http(**{"url": "https://shop.test"} | settings))
    assert says in fault
