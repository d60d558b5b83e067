import asyncio
import datetime
import json
import os
import ssl
import threading
from pathlib import Path

import pytest
from acting import stored
from building import chain, python
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hosted import use, warnings_of
from providers import REFUSING, TOO_LONG, refusal, refusing, thinking
from scripted import Plain, Stream, sensible
from website import Reply

from promptblocks.resources import examples
from promptblocks.runtime.flow_files import open_flow
from promptblocks.runtime.time_travel import replay
from promptblocks.runtime.turn import Turn, begin_turn


@pytest.mark.parametrize("provider", REFUSING)
async def test_what_a_provider_refuses_is_left_out_and_said_once(bench, endpoint, provider):
    option, reply = REFUSING[provider]
    endpoint.script = refusing(option, reply)
    records = [await bench.run(open_flow("recall").flow, text) for text in ("I keep bees.", "What do I keep?")]
    assert [record.status for record in records] == ["done", "done"]
    assert sum(option in body for body in endpoint.requests) == 1
    assert sum(f"refused '{option}'" in warning for warning in warnings_of(*records)) == 1


async def test_one_refused_schema_leaves_the_others_on(bench, endpoint):
    def script(body):
        if "odd" in json.dumps(body.get("response_format")):
            return refusal("Invalid schema for response_format 'reply': only objects are permitted.")
        return sensible(body) if "response_format" in body else '{"odd": "x"}'

    endpoint.script = script
    assert (await bench.run(chain(read=("Extract", {"fields": [{"name": "odd"}]})))).status == "done"
    await bench.run(open_flow("recall").flow, "I keep bees.")
    assert ["response_format" in body for body in endpoint.requests] == [True, False, True, True]


async def test_a_refusal_that_names_no_option_fails_with_the_providers_own_cause(bench, endpoint):
    endpoint.reply_with(refusal("Provider returned error", metadata={"raw": "Your credit balance is too low."}))
    assert "Provider returned error: Your credit balance" in (await bench.run(chain(ask="Basic"))).end.error.message
    assert len(endpoint.requests) == 1


async def test_a_limit_spent_on_thinking_fails_and_names_its_cause(bench, endpoint):
    endpoint.script = thinking()
    record = await bench.run(chain(ask=("Basic", {"max_tokens": 50, "reasoning_effort": "low"})))
    assert "on thinking" in record.end.error.message and "max_tokens" in record.end.error.message
    assert endpoint.requests[0]["reasoning_effort"] == "low"


async def test_with_room_to_think_the_limit_is_lifted_from_then_on(bench, endpoint):
    endpoint.script = thinking()
    flow = chain(ask=("Basic", {"max_tokens": 50, "room_to_think": True}))
    first, second = await bench.run(flow), await bench.run(flow)
    assert (first.end.output, second.end.output) == ("echo: hi", "echo: hi")
    assert (first.summary().tokens, second.summary().tokens, len(endpoint.requests)) == (30, 15, 3)


def test_every_limit_in_the_examples_has_room_to_think():
    for path in examples().values():
        text = path.read_text("utf-8")
        assert text.count('"max_tokens"') == text.count('"room_to_think": true'), path


@pytest.mark.parametrize("provider", TOO_LONG)
@pytest.mark.parametrize("settings", [{"history": 200}, {"prompt": "{{#histories#}}\n{{InMessage}}"}])
async def test_a_chat_that_outgrows_the_context_loses_its_oldest_turns(
    bench, endpoint, provider, settings, monkeypatch
):
    endpoint.script = lambda body: TOO_LONG[provider] if len(json.dumps(body["messages"])) > 2000 else "word " * 60
    conversation, flow = bench.conversation("ann"), chain(ask=("Basic", settings))
    for number in range(8):
        record = await begin_turn(bench, flow, conversation, Turn(f"Question {number}?")).run_recorded()
        assert record.status == "done"
    sent = json.dumps(endpoint.requests[-1])
    assert ("Question 6" in sent, "Question 0" in sent) == (True, False)
    assert "oldest turns were left out" in warnings_of(record)[0]
    assert (await replay(bench, bench.journal.load(record.id)).run()).status == "done"
    alone = await begin_turn(bench, flow, conversation, Turn("long " * 500)).run()
    assert alone.status == "failed"


@pytest.mark.parametrize(("tokens", "warned"), [(4096, True), (2050, True), (7300, False)])
async def test_a_prompt_that_was_silently_cut_is_told(bench, endpoint, tokens, warned):
    reply = {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": tokens}}
    endpoint.reply_with(Plain(200, reply))
    record = await bench.run(chain(ask="Basic"), "The river froze in January. " * 1200)
    assert any(f"read only {tokens:,} tokens" in warning for warning in warnings_of(record)) == warned


async def test_a_call_that_waits_in_a_local_queue_has_not_stalled(bench, endpoint, monkeypatch):
    one_at_a_time = threading.Lock()
    endpoint.script = lambda _: Stream([one_at_a_time.acquire, *["a", 0.05] * 10, one_at_a_time.release])
    use(bench, monkeypatch, base_url=endpoint.url, timeout=1.5, retries=0)
    records = await asyncio.gather(*(bench.run(chain(ask="Basic")) for _ in range(5)))
    assert [record.status for record in records] == ["done"] * 5


async def test_an_azure_address_keeps_its_version_and_names_its_model(bench, site, monkeypatch):
    site.routes["/openai/deployments/big/chat/completions"] = Reply(
        {"choices": [{"message": {"content": "ok"}}]}, headers={"Content-Type": "application/json"}
    )
    address = f"{site.url}/openai/deployments/big/chat/completions?api-version=2024-10-21"
    use(bench, monkeypatch, "k3y", base_url=address, model="")
    assert (await bench.run(chain(ask="Basic"))).end.output == "ok"
    (seen,) = site.seen
    assert (site.url + seen.target, seen.headers["api-key"], json.loads(seen.body)["model"]) == (address, "k3y", "big")


def test_the_presets_and_a_key_with_no_keyring(command, endpoint, home):
    for name in ("anthropic", "gemini"):
        command("models", "add", name, "--model", "m")
    assert "name of your Azure resource" in command("models", "add", "azure", status=2).stderr
    command("models", "add", "azure", "--url", "https://shop.openai.azure.com/openai/v1", "--model", "m")
    assert "AZURE_OPENAI_API_KEY, which is not set" in command("models", "test", "azure", status=1).stderr
    said = command("models", "add", "mine", "--url", endpoint.url, "--ask-key", typed="sk-CANARY\n").stderr
    assert "no system keyring" in said and str(home / "keys.json") in said
    command("run", "starter", "-m", "hi", "--model", "mine")
    assert endpoint.keys == ["Bearer sk-CANARY"]
    assert os.name == "nt" or (home / "keys.json").stat().st_mode & 0o077 == 0
    command("models", "remove", "mine")
    assert b"CANARY" not in stored(home)


async def test_a_socks_proxy_is_used(bench, endpoint, monkeypatch):
    asked = []

    async def proxy(reader, writer):
        await reader.readexactly(3)
        writer.write(b"\5\0")
        length = (await reader.readexactly(5))[-1]
        asked.append((await reader.readexactly(length + 2))[:-2])
        writer.write(b"\5\0\0\1" + bytes(6))
        from_endpoint, to_endpoint = await asyncio.open_connection("127.0.0.1", endpoint.server_port)
        await asyncio.gather(piped(reader, to_endpoint), piped(from_endpoint, writer))

    async def piped(reader, writer):
        while chunk := await reader.read(65536):
            writer.write(chunk)
        writer.close()

    async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        use(bench, monkeypatch, base_url="http://models.invalid/v1")
        assert ((await bench.run(chain(ask="Basic"))).end.output, asked) == ("echo: hi", [b"models.invalid"])
        await bench.models.close()


def own_certificate(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


async def test_a_certificate_that_ssl_cert_file_names_is_trusted(bench, endpoint, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate := own_certificate(Path("own.pem")))
    accept = endpoint.get_request
    endpoint.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), None)
    use(bench, monkeypatch, base_url=f"https://localhost:{endpoint.server_port}/v1", retries=0)
    assert "CERTIFICATE_VERIFY_FAILED" in (await bench.run(chain(ask="Basic"))).end.error.message
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    bench.models.forget_keys()
    assert (await bench.run(chain(ask="Basic"))).end.output == "echo: hi"


def test_with_the_libraries_that_some_machines_lack_a_flow_still_runs_on_an_endpoint(
    command, endpoint, tmp_path, saved
):
    lacking = ["xllamacpp", "onnxruntime", "sqlite_vec", "componentize_py", "semantic_text_splitter"]
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({lacking}))")
    bare = {"env": os.environ | {"PYTHONPATH": str(tmp_path), "PROMPTBLOCKS_EMBEDDINGS": "embedded"}}
    command("run", "recall", "-m", "I keep bees.", **bare)
    assert "I keep bees." in command("run", "recall", "-m", "Do I keep bees?", **bare).stdout
    command("arrange", "triage", "-o", "arranged.json", **bare)
    shouting = saved(chain(shout=python("InMessage.upper()")))
    assert "no build for this" in command("run", shouting, "-m", "hi", status=1, **bare).stderr
    assert "Choose an endpoint" in command("models", "test", "embedded", status=1, **bare).stderr
