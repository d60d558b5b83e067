"""The Python block gives what Python gives. The first run on a machine builds the interpreter."""

import asyncio
import json
import socket
import sys
import textwrap

import pytest
from building import chain, errors_of, essence, flow, run

from promptblocks.flows.blocks.request import Request
from promptblocks.runtime import time_travel
from promptblocks.services.sandbox.interpreters.modules import IMPORTABLE

pytestmark = pytest.mark.timeout(600)


def source(body):
    return "def main(InMessage):\n" + textwrap.indent(body, "    ")


def block(body, **settings):
    return chain(py=("Python", {"code": source(body), **settings}))


def effects(record):
    return [effect.start.kind for effect in record.step(2).effects.values()]


@pytest.mark.parametrize(
    "body",
    [
        "from urllib.parse import quote, parse_qs\nreturn [quote('茶 a/b'), parse_qs('a=1&a=2')]",
        "import hmac, hashlib\nreturn hmac.new(b'k', b'm', hashlib.sha256).hexdigest()",
        "import string, textwrap, html\nreturn textwrap.wrap(html.escape('<' + string.digits), 5)",
        "import csv, io\nreturn list(csv.DictReader(io.StringIO('a,b\\n1,\"2,3\"')))",
        "import uuid\nreturn str(uuid.uuid5(uuid.NAMESPACE_DNS, 'tea'))",
        "import xml.etree.ElementTree as ET\nreturn ET.fromstring('<a><b>x</b></a>').findtext('b')",
        "from xml.dom import minidom\nreturn minidom.parseString('<a>x</a>').firstChild.tagName",
        "import gzip\nreturn gzip.decompress(gzip.compress(b'tea')).decode()",
        "from dataclasses import dataclass, asdict\n@dataclass\nclass A:\n    n: int\nreturn asdict(A(1))",
        "from datetime import datetime\nfrom zoneinfo import ZoneInfo\n"
        "return datetime.strptime('1 Jul 2024', '%d %b %Y').replace(tzinfo=ZoneInfo('Europe/Oslo')).isoformat()",
        "import json_repair, yaml\nreturn [json_repair.loads('{a: 1,'), yaml.safe_load('a: [1]')]",
        "import re\nreturn re.sub('h', lambda match: match[0].upper(), InMessage)",
        "import re\nreturn re.findall('(?x) h  # a letter', InMessage) + [re.subn('i', '', InMessage)[1]]",
        "def twice():\n    yield 1\n    yield 2**70\nreturn list(twice())",
        "found = {'a': 1, 'b': 2}\ndel found['a']\nreturn found",
        "class Odd(Exception): pass\ntry: raise Odd('x')\nexcept Odd as error: return str(error)",
        "class A:\n    @property\n    def n(self): return 1\nreturn A().n",
        "class A:\n    def __str__(self): return 'a'\n    def __len__(self): return 0\nreturn [f'{A()}', bool(A())]",
        "return ['茶'.encode('gbk').hex(), bytearray(2).hex(), '\\\\u8336'.encode().decode('unicode_escape')]",
        "type = 1\ntry: return InMessage.translate({104: 'H'})\nexcept Exception as error: return str(error)",
        "import re\ntry: return re.sub('h', lambda match: 'H', InMessage)\nexcept: return 'swallowed'",
        "return next(n for n in [1, 2] if n > 1)",
        "return any(row['a'] for row in [{'a': 1}, {}])",
        "return hasattr({}, 'get')",
        "it = (w for w in 'a,1,b,2'.split(','))\nreturn dict(zip(it, it))",
        "import re\nreturn bool(re.search('a$', 'a\\n'))",
        "import random\nrandom.seed(7)\nreturn [random.random(), random.Random(3).sample(range(9), 3)]",
        "import asyncio\nasync def late(n):\n    return await asyncio.sleep(n / 100, n)\n"
        "async def both():\n    return await asyncio.gather(late(2), late(1))\nreturn asyncio.run(both())",
        "return int('１２')",
        "import os\nreturn len(os.urandom(4))",
        "import uuid\nreturn uuid.uuid1().version",
        "import re\nreturn re.sub('(h)', r'\\1\\n', InMessage)",
        "try: import hmac\nexcept ImportError: return 'none'\nreturn hmac.__name__",
    ],
)
async def test_it_gives_what_this_python_gives(body):
    names = {}
    exec(source(body), names)
    assert errors_of(block(body)) == []
    record = await run(block(body))
    assert record.status == "done", record.end.error
    here = await asyncio.to_thread(names["main"], "hi")
    assert record.step(2).outcome.outputs["OutMessage"] == json.loads(json.dumps(here))


async def test_every_module_that_the_check_allows_imports():
    record = await run(block(f"import {', '.join(sorted(IMPORTABLE))}", seconds=60))
    assert record.status == "done", record.end.error


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return open(__import__('os').path.abspath('secret.txt')).read()", "FileNotFoundError"),
        ("open('made.txt', 'w')", "FileNotFoundError"),
        ("import os; return os.environ['SANDBOX_CANARY']", "KeyError"),
        ("import os; os.system('true')", "AttributeError"),
        ("return 'a' * 300_000_000", "256 MB of memory"),
        ("return [['a' * 10**6] * 1000] * 1000", "256 MB of memory"),
        ("while True: pass", "limit of 1 s"),
        ("return main(1)", "RecursionError"),
        ("import json; json.loads('[' * 10**6)", "RecursionError"),
        ("return {1, 2}", "not JSON serializable"),
        ("return 1 / 0", "line 4 (return 1 / 0): ZeroDivisionError"),
    ],
)
async def test_it_reaches_nothing_and_cannot_run_away(body, words, tmp_path, monkeypatch):
    (tmp_path / "secret.txt").write_text("canary")
    monkeypatch.setenv("SANDBOX_CANARY", "canary")
    record = await run(block(f"import hmac\nprint('before')\n{body}", seconds=1 if "while" in body else 60))
    assert words in record.end.error.message
    assert not (tmp_path / "made.txt").exists()


async def test_it_cannot_connect_to_a_server_on_this_machine():
    with socket.create_server(("127.0.0.1", 0)) as server:
        record = await run(block(f"import hmac\n__import__('socket').socket().connect({server.getsockname()})"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "the network" in record.end.error.message


async def test_a_second_run_prints_once_and_calls_share_nothing():
    body = "print('once')\nimport string\nstring.seen = getattr(string, 'seen', 0) + 1\nreturn string.seen"
    for _ in range(2):
        record = await run(block(body))
        assert (record.end.output, record.step(2).outcome.printed, effects(record)) == ("1", "once\n", [])


async def test_an_error_after_a_try_names_its_own_line():
    record = await run(block("try:\n\n    int('x')  # why\nexcept ValueError: pass\n\nreturn 1/0"))
    assert "line 7 (return 1/0)" in record.end.error.message


async def test_the_clock_and_random_numbers_replay(bench):
    document = block(
        "import uuid, secrets, random, time, datetime\ntime.sleep(100)\n"
        "return [str(uuid.uuid4()), secrets.token_hex(), random.random(), time.time(), str(datetime.datetime.now())]"
    )
    record, other = await bench.run(document), await bench.run(document)
    replayed = await time_travel.replay(bench, record).run_recorded()
    assert (replayed.status, essence(replayed)) == ("done", essence(record))
    assert sorted(effects(record)) == ["clock", "random"]
    assert all(a != b for a, b in zip(json.loads(record.end.output), json.loads(other.end.output), strict=True))


@pytest.mark.parametrize("more", ["", ", hmac"])
async def test_local_time_is_that_of_the_steps_clock(more):
    body = (
        f"import time, datetime{more}\nnow = datetime.datetime.now()\n"
        "return [str(now), now.timestamp() == time.time(), time.strftime('%H:%M %z')]"
    )
    record = await run(block(body), request=Request("hi", frozen_at="2024-03-01T23:30:00+05:30"))
    assert json.loads(record.end.output) == ["2024-03-01 23:30:00", True, "23:30 +0530"]


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is moved by XDG_CACHE_HOME")
def test_the_first_build_tells_its_progress_once_and_a_simple_condition_needs_none(
    command, saved, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    blocks = {"in": "InputMessage", "if": ("If", {"condition": "len(InMessage) > 1"})}
    command("run", saved(flow(blocks, "in.Output -> if.Invoke", "in.OutMessage -> if.InMessage")), "-m", "hi")
    assert not (tmp_path / "cache").exists()
    told = command("run", saved(block("return 1")), "-m", "hi").stderr.splitlines()
    assert told == [f"Setting up Python, once: part {number} of 2" for number in (1, 2)]
    assert command("run", "flow.json", "-m", "hi").stderr == ""
