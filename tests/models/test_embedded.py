import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from promptblocks.services.models.chat import ModelError
from promptblocks.services.models.embedded.download import download
from promptblocks.services.models.embedded.hub import HubFile
from promptblocks.services.models.embedded.process import LocalServer

CONTENT = random.Random(0).randbytes(300_000)
FILE = HubFile("weights", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        start = int(self.headers["Range"][6:-1]) if hub.ranges else 0
        hub.starts.append(start)
        self.send_response(206 if hub.ranges else 200)
        self.send_header("Content-Length", len(CONTENT) - start)
        self.end_headers()
        self.wfile.write(hub.content[start : hub.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.ranges, server.cut_at, server.content, server.starts = True, None, CONTENT, []
        server.url = f"http://127.0.0.1:{server.server_port}/weights"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("ranges", [True, False])
def test_an_interrupted_download_goes_on_where_it_stopped(hub, tmp_path, ranges):
    hub.cut_at, hub.ranges, progress = 100_000, ranges, []
    with pytest.raises(ModelError, match="What has arrived is kept"):
        download(hub.url, FILE, tmp_path, progress.append)
    assert not (tmp_path / "weights").exists()
    hub.cut_at = None
    download(hub.url, FILE, tmp_path, progress.append)
    assert ((tmp_path / "weights").read_bytes(), hub.starts[-1]) == (CONTENT, 100_000 * ranges)
    assert (progress[-1].done, progress[-1].total) == (300_000, 300_000)


def test_a_damaged_download_is_thrown_away(hub, tmp_path):
    hub.content = CONTENT[::-1]
    with pytest.raises(ModelError, match="damaged"):
        download(hub.url, FILE, tmp_path, lambda _: None)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "words"), [(None, "No such file"), (b"text", "not a GGUF"), (b"GGUF\3\0\0\0", "llama.cpp")]
)
async def test_a_bad_model_file_is_a_message_and_not_a_crash(tmp_path, content, words):
    if content:
        (tmp_path / "bad.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=words):
        await LocalServer(tmp_path / "bad.gguf", lambda _: None).address()
