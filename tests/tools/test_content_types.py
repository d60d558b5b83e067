"""What HTTP sends and receives agrees with its stated type."""

import json
from email import message_from_bytes
from urllib.parse import parse_qs

import pytest
from acting import error_of, http, outputs_of, set_tools, single
from building import flow
from papers import write_pdf
from website import Reply

from promptblocks.runtime import time_travel
from promptblocks.services.settings.tools import Secret

PDF, PNG = b"%PDF-1.4\n\xe2\xe3\xcf\xd3\n", b"\x89PNG\r\n\x1a\n\0\0\xff"
FORM, TEXT = "application/x-www-form-urlencoded", 'a&b="茶"\n<c>'
LONG = 91234567890123456712345


def typed(content, kind, **headers):
    return Reply(content, headers=({"Content-Type": kind} if kind else {}) | headers)


def warnings_of(record):
    return " ".join(record.step(2).outcome.warnings or ())


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        (typed(PDF, "application/pdf"), "item.pdf"),
        (typed(b"%PDF-1.4 all ASCII", "text/plain"), "item.pdf"),
        (typed(PNG, "image/png; charset=utf-8"), "item.png"),
        (typed(PNG, ""), "item.png"),
        (typed(b"ID3\xff\xfb", "audio/mpeg"), "item.mp3"),
        (
            typed(b"\xfe\1", "application/octet-stream", **{"Content-Disposition": 'attachment; filename="../a.dat"'}),
            "a.dat",
        ),
    ],
)
async def test_a_file_is_kept_whole_and_replays(allowed, site, reply, name):
    site.routes["/item"] = reply
    record = await allowed.run(http(f"{site.url}/item"))
    outputs = outputs_of(record)
    assert (outputs["OutMessage"], outputs["File"]["name"], record.made_files[0]["name"]) == ("", name, name)
    assert allowed.journal.files.content(outputs["File"]) == reply.body
    assert outputs_of(await time_travel.replay(allowed, allowed.journal.load(record.id)).run_recorded()) == outputs


async def test_a_request_with_a_secret_keeps_a_file_whole_unless_it_repeats_the_secret(allowed, site, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2hunter2")
    set_tools(allowed, secrets=[Secret(name="key", variable="KEY", hosts=(site.host,))])
    site.routes = {"/a": typed(PNG, "image/png"), "/b": typed(PNG + b"hunter2hunter2", "image/png")}
    whole, echo = [await allowed.run(http(site.url + path, query="key={{#secret.key#}}")) for path in site.routes]
    assert allowed.journal.files.content(outputs_of(whole)["File"]) == PNG
    assert "repeats a secret" in error_of(echo)


async def test_a_downloaded_document_can_be_read(allowed, site, tmp_path):
    site.routes["/"] = typed(write_pdf(tmp_path / "a.pdf", "The rent is 900.").read_bytes(), "application/pdf")
    document = flow(
        {"in": "InputMessage", "get": ("HTTP", {"url": site.url}), "read": ("ReadFiles", {"chosen": True})},
        "in.Output -> get.Invoke, get.Output -> read.Invoke",
        "get.File -> read.Files",
    )
    assert "rent is 900" in (await allowed.run(document)).steps[-1].outcome.outputs["OutMessage"]
    assert "rent is 900" in (await allowed.run(single("ReadPage", {}, {"Url": site.url}))).end.output


@pytest.mark.parametrize(
    ("reply", "text", "warning"),
    [
        (typed("茶".encode(), "application/octet-stream"), "茶", ""),
        (typed("茶".encode("utf-16"), "text/plain"), "茶", ""),
        (typed('<meta charset="gbk">茶'.encode("gbk"), "text/html"), '<meta charset="gbk">茶', ""),
        (
            typed("Le thé est préparé à côté.".encode("cp1252"), "text/plain; charset=utf-8"),
            "Le thé est préparé à côté.",
            "guessed",
        ),
        (typed("<html>", "application/json"), "<html>", "says that it is JSON"),
        (typed("[1234567890.12345678901]", "application/json"), "[1234567890.12345678901]", "rounded"),
        (typed("[0.30000000000000004]", "application/json"), "[0.30000000000000004]", ""),
    ],
)
async def test_a_text_is_read_as_it_was_written_or_the_doubt_is_told(allowed, site, reply, text, warning):
    site.routes["/"] = reply
    record = await allowed.run(http(site.url))
    assert (outputs_of(record)["OutMessage"], outputs_of(record)["File"]) == (text, None)
    assert warning in warnings_of(record) and bool(warning) == bool(warnings_of(record))


def as_its_server_reads_it(seen):
    whole = message_from_bytes(f"Content-Type: {seen.headers['content-type']}\n\n".encode() + seen.content)
    charset = whole.get_content_charset("utf-8")
    if whole.is_multipart():
        return whole.get_payload(0).get_payload(decode=True).decode(charset)
    if whole.get_content_type() == FORM:
        return parse_qs(seen.body, encoding=charset)["x"][0]
    return json.loads(seen.content.decode(charset))["x"]


@pytest.mark.parametrize(
    "stated",
    ["application/json", "application/vnd.api+json; charset=gbk", FORM, f"{FORM}; charset=gbk", "multipart/form-data"],
)
async def test_a_body_is_sent_as_the_type_that_the_user_stated(allowed, site, stated):
    bodies = [('{"x": "{{x}}"}', "json"), ('{"x": "{{x}}"}', "text"), ("x={{x}}", "form"), ("x={{x}}", "multipart")]
    bodies += [("x={{x}}", "json"), ("x={{x}}", "text")] * ("form" in stated)
    for body, kind in bodies:
        outputs_of(
            await allowed.run(
                http(site.url, {"x": TEXT}, method="POST", body=body, body_type=kind, headers={"content-type": stated})
            )
        )
        assert site.seen[-1].headers["content-type"].startswith(stated)
        assert as_its_server_reads_it(site.seen[-1]) == TEXT, (body, kind)


@pytest.mark.parametrize(
    ("stated", "kind", "body", "outcome"),
    [
        ("text/xml", "json", "<a>{{x}}</a>", "<a>a&amp;b=&quot;茶&quot;\n&lt;c&gt;</a>"),
        ("text/xml", "text", "<a>{{x}}</a>", "not valid XML"),
        ("text/plain", "json", "{{x}}", TEXT),
        ("text/plain; charset=latin-1", "text", "{{x}}", "'茶', which its stated charset latin-1 lacks"),
        ("application/json", "text", "Hello {{x}}", "not valid JSON"),
        ("", "file", "{{x}}", "must be one file"),
    ],
)
async def test_a_body_that_cannot_be_its_stated_type_is_not_sent(allowed, site, stated, kind, body, outcome):
    document = http(site.url, {"x": TEXT}, method="POST", body=body, body_type=kind, headers={"Content-Type": stated})
    record = await allowed.run(document)
    assert outcome in (site.seen[0].body if site.seen else error_of(record))


@pytest.mark.parametrize(("number", "digits"), [(LONG, str(LONG)), (1e16, "10000000000000000"), (1e-7, "0.0000001")])
async def test_a_number_keeps_its_digits_in_every_place(allowed, site, number, digits):
    site.routes[f"/{digits}"] = lambda seen: typed(seen.content, "application/json")
    settings = {"query": "n={{n}}", "headers": {"X-N": "{{n}}"}, "body": '{"n": {{n}}, "text": "{{n}}"}'}
    record = await allowed.run(http(site.url + "/{{n}}", {"n": number}, method="POST", **settings))
    assert (site.seen[0].target, site.seen[0].headers["x-n"]) == (f"/{digits}?n={digits}", digits)
    assert outputs_of(allowed.journal.load(record.id))["Json"] == {"n": number, "text": digits}


async def test_a_lost_connection_is_tried_again_and_an_earlier_doubt_is_not_forgotten(allowed, site):
    site.routes["/a"] = lambda _: Reply("late") if site.seen[1:] else None
    record = await allowed.run(http(f"{site.url}/a", retries=3, retry_wait=0))
    assert (record.end.output, len(site.seen), "Try 1 had no reply" in warnings_of(record)) == ("late", 2, True)
    site.routes["/b"] = lambda _: Reply("", 409 if site.seen[3:] else 502)
    failed = await allowed.run(http(f"{site.url}/b", method="POST", retries=1, retry_wait=0))
    assert "409" in error_of(failed) and error_of(failed).endswith("It may have taken effect.")
