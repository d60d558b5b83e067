import asyncio
import base64
import json
import signal
import threading

import httpx2
import pytest
from building import asking_first, chain, listing_messages, python, until, with_fields
from hypothesis import given
from hypothesis import strategies as st
from openapi_spec_validator import validate
from scripted import Stream, last_message

from promptblocks.runtime.flow_files import shipped
from promptblocks.serving.openai_api.chat_request import ChatCompletion, read_messages

ECHO = chain(ask="Basic")


def sending(message, **more):
    return {"Method": "SendMessage", "Message": message, **more}


def events_of(reply):
    frames = [frame.split("\n") for frame in reply.text.strip().split("\n\n")]
    return [(kind.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for kind, data in frames]


def refusal(reply):
    return reply.status_code, reply.json()["error"]["message"]


async def test_a_request_is_answered_in_its_own_shape_and_is_journaled(serve):
    client = await serve(ECHO)
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` sends
    reply = await client.post("/Request", content=json.dumps(sending("你好 \ud83d")), headers=form)
    assert reply.json() == sending("echo: 你好 \ufffd")
    record = client.journal.load(reply.headers["X-Run-Id"])
    assert (record.status, record.start.request.user) == ("done", "host")
    await client.post("/Request", json=sending("x", user="ann"))
    assert client.journal.load("last").start.request.user == "ann"


async def test_500_callers_at_once_each_get_their_own_answer(serve, endpoint):
    client, all_in = await serve(ECHO), threading.Event()
    endpoint.script = lambda body: all_in.wait(60) and f"echo: {last_message(body)}"

    async def call(number):
        reader, writer = await asyncio.open_connection(client.base_url.host, client.base_url.port)
        body = json.dumps({"messages": [{"role": "user", "content": f"caller {number}"}], "user": f"u{number}"})
        head = f"POST /v1/chat/completions HTTP/1.0\r\nHost: localhost\r\nContent-Length: {len(body)}"
        writer.write(f"{head}\r\n\r\n{body}".encode())
        reply = json.loads((await reader.read()).partition(b"\r\n\r\n")[2])
        writer.close()
        return reply["choices"][0]["message"]["content"]

    calls = asyncio.gather(*map(call, range(500)))
    await until(lambda: len(client.service.live) == 500)
    all_in.set()
    assert await calls == [f"echo: caller {number}" for number in range(500)]
    assert all(f"User: u{last_message(b).split()[1]}\n" in b["messages"][0]["content"] for b in endpoint.requests)


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/Request", b"", "The body is empty"),
        ("/Request", b'{"Method": ', "ends too early"),
        ("/Request", b"\xff\xfe\xfd", "The body"),
        ("/Request", b"[" * 100_000, "nests more than"),
        ("/Request", b"[]", "must be a JSON object"),
        ("/Request", b'{"Method": "Other", "Message": 3}', "Method: Input should be 'SendMessage'; Message"),
        ("/runs", b'{"mesage": "x"}', "mesage: unknown key"),
        ("/runs", b'{"inputs": {"times": "many"}}', "'times' must be a whole number"),
        ("/runs", b'{"inputs": {"times": 1, "tone": "loud"}}', "one of: dry, warm"),
        ("/runs", b'{"inputs": {"time": 1}}', "Did you mean 'times'"),
        ("/runs", b'{"files": [{"name": "a", "content": "!!!"}]}', "not valid base64"),
        ("/runs", b"{}", "'times' is required"),
        ("/v1/chat/completions", b'{"messages": []}', "messages"),
        ("/v1/chat/completions", b'{"messages": [{"role": "assistant", "content": "x"}]}', "must be the user's"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_body_gets_400_and_the_server_goes_on(serve, path, body, words):
    client = await serve(with_fields())
    status, message = refusal(await client.post(path, content=body))
    assert status == 400 and words in message
    assert client.journal.runs() == []
    assert (await client.post("/runs", json={"inputs": {"times": "3"}})).json()["results"] == {
        "times": 3,
        "tone": "dry",
    }


async def test_an_oversized_request_gets_413_whether_or_not_it_says_its_size(serve):
    client = await serve(ECHO, max_body=0.01)

    async def unannounced():
        for _ in range(100):
            yield b" " * 1000

    for content in (b" " * 30_000_000, unannounced()):
        assert refusal(await client.post("/Request", content=content)) == (
            413,
            "The request is too large: the limit is 0.01 MB.",
        )
    assert (await client.post("/Request", json=sending("x"))).status_code == 200


async def test_with_a_key_every_route_of_the_flow_needs_it(serve, monkeypatch):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "open-sesame")
    client, right = await serve(ECHO), {"Authorization": "bearer open-sesame"}
    paths = (await client.get("/openapi.json", headers=right)).json()["paths"]
    calls = [(method, path) for path in paths.keys() - {"/health"} for method in paths[path]]
    for method, path in [*calls, ("post", "/mcp"), ("get", "/openapi.json"), ("post", "/")]:
        for header in (None, b"Bearer wrong", b"Bearer \xe9", b"Basic open-sesame", b"Bearer open-sesam"):
            reply = await client.request(method, path, headers={"Authorization": header} if header else {})
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert (await client.get("/health")).json() == {"status": "ok"}
    assert (await client.post("/Request", json=sending("x"), headers=right)).json() == sending("echo: x")


async def test_foreign_hosts_and_origins_are_refused(serve):
    client = await serve(ECHO, origins=["http://localhost:3000/"])
    foreign = [{"Host": host} for host in ("evil.test", "localhost.evil.test", "127.0.0.1.evil.test:80", "")]
    foreign += [{"Origin": origin} for origin in ("http://evil.test", "null", "http://localhost:1")]
    for headers in foreign:
        assert (await client.post("/Request", json=sending("x"), headers=headers)).status_code == 403
    assert client.journal.runs() == []
    for headers in ({"Host": "LOCALHOST:1"}, {"Host": "[::1]:1"}, {"Origin": client.url}):
        assert (await client.get("/flow", headers=headers)).status_code == 200
    listed = await client.get("/flow", headers={"Origin": "http://localhost:3000"})
    assert (listed.status_code, listed.headers["Access-Control-Allow-Origin"]) == (200, "http://localhost:3000")


async def test_a_dead_model_gets_502_and_a_fault_of_the_flow_gets_500(serve, endpoint):
    broken, client = await serve(chain(code=python("1 / 0"))), await serve(ECHO)
    status, message = refusal(await broken.post("/Request", json=sending("x")))
    assert status == 500 and message.startswith("code: ")
    endpoint.close()
    chat = {"messages": [{"role": "user", "content": "x"}], "stream": True}
    for reply in await asyncio.gather(
        client.post("/Request", json=sending("x")), client.post("/v1/chat/completions", json=chat)
    ):
        assert reply.status_code == 502 and "cannot be reached" in refusal(reply)[1]
        assert client.journal.load(reply.json()["error"]["run"]).status == "failed"
    assert (await client.get("/health")).status_code == 200


async def test_a_question_is_streamed_and_is_answered_once(serve):
    client = await serve(asking_first())
    events = events_of(await client.post("/runs", json={"message": "it"}, headers={"Accept": "text/event-stream"}))
    assert [kind for kind, _ in events if "step" not in kind] == ["started", "text", "question", "ended"]
    assert events[-2][1] == {"block": "ask", "text": "Send it?", "choices": ["yes", "no"]}
    path = f"/runs/{events[0][1]['run']}/answer"
    assert (await client.post(path, json={"answer": "perhaps"})).json()["status"] == "waiting"
    assert "is not waiting" in refusal(await client.post(path, json={"answer": "yes", "block": "model"}))[1]
    replies = await asyncio.gather(*(client.post(path, json={"answer": "yes", "stream": True}) for _ in range(5)))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409, 409]
    events = events_of(next(reply for reply in replies if reply.status_code == 200))
    assert "".join(data["text"] for kind, data in events if kind == "text") == "echo: it"
    assert events[-1][1]["output"] == "One moment.\necho: it"


async def test_a_message_follows_only_the_run_that_it_names(serve):
    client = await serve(listing_messages())

    async def say(message, **more):
        return (await client.post("/runs", json={"message": message, **more})).json()

    first = await say("a", user="ann")
    assert (await say("b", user="ann"))["output"] == '["b"]'
    second = await say("c", after=first["run"])
    assert (second["output"], second["user"]) == ('["a", "c"]', "ann")
    assert client.journal.load(second["run"]).start.request.history == [{"user": "a", "assistant": '["a"]'}]
    assert "another user's" in (await say("d", after=first["run"], user="bob"))["error"]["message"]


async def test_a_file_is_read_in_the_encoding_that_its_sender_names(serve, endpoint):
    client = await serve(shipped("documents"))
    file = {"name": "a.txt", "content": base64.b64encode("Price: £5".encode("cp1252")).decode()}
    await client.post("/runs", json={"message": "Price?", "files": [file | {"encoding": "windows-1252"}]})
    assert "£5" in endpoint.prompts[-1]
    status, cause = refusal(await client.post("/runs", json={"files": [file | {"encoding": "rot13"}]}))
    assert (status, "no encoding 'rot13'" in cause) == (400, True)


async def test_a_served_run_is_exported_for_the_debugger_and_no_other_run_is(serve, command, tmp_path):
    client = await serve(ECHO)
    file = {"name": "../note.txt", "content": base64.b64encode(b"hello").decode()}
    run = (await client.post("/runs", json={"message": "x", "files": [file]})).json()["run"]
    assert client.journal.files.content(client.journal.load(run).start.request.files[0]) == b"hello"
    (tmp_path / "run.json").write_bytes((await client.get(f"/runs/{run}/export")).content)
    assert command("replay", "run.json").stdout == "echo: x\n"
    assert len((await client.get(f"/runs/{run}")).json()["steps"]) == 3
    private = await client.service.workspace.run(ECHO.changed(name="Private"))
    unnamed = await client.service.workspace.run(chain(say="Template"))
    for other in ("last", run[:8], private.id, unnamed.id):
        assert (await client.get(f"/runs/{other}")).status_code == 404


async def test_the_openapi_document_is_valid_and_has_the_flows_inputs(serve):
    client = await serve(with_fields())
    validate(document := (await client.get("/openapi.json")).json())
    inputs = document["components"]["schemas"]["Inputs"]
    assert inputs["required"] == ["times"] and inputs["properties"]["tone"]["enum"] == ["dry", "warm"]
    assert refusal(await client.get("/Request"))[0] == 405 and refusal(await client.get("/nowhere"))[0] == 404


@given(st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), st.text("abc", min_size=1))))
def test_no_earlier_message_is_lost_from_the_history(earlier):
    messages = [{"role": role, "content": text} for role, text in [*earlier, ("user", "now")]]
    turns, message, *_ = read_messages(ChatCompletion(messages=messages).messages)
    kept = [(role, text) for turn in turns for role in ("user", "assistant") for text in turn[role].split()]
    assert (kept, message) == ([pair for pair in earlier if pair[0] != "system"], "now")


def test_sigterm_lets_a_run_finish(command, endpoint, saved):
    def midway():
        process.send_signal(signal.SIGTERM)

    endpoint.reply_with(Stream(["all ", midway, 0.8, "of it"]))
    with command.start("serve", saved(ECHO), "--port", 0) as process:
        url = process.stderr.readline().split(" at ")[1].split()[0]
        assert "Choose another" in command("serve", "recall", "--port", url.rpartition(":")[2], status=2).stderr
        assert httpx2.post(f"{url}/Request", json=sending("x"), timeout=30).json() == sending("all of it")
        assert (process.wait(20), process.stderr.read()) == (0, "")


def test_another_address_is_refused_without_a_key(command):
    assert "PROMPTBLOCKS_SERVE_KEY" in command("serve", "recall", "--host", "0.0.0.0", status=2).stderr


def test_mcp_ends_on_a_signal_though_its_input_is_open(command):
    with command.start("mcp", "starter") as process:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        process.terminate()
        assert process.wait(20) == 0
