"""A web server on loopback that notes each request, and answers as its routes say."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    content: bytes

    @property
    def body(self):
        return self.content.decode()


@dataclass
class Reply:
    """The body is bytes, text, a JSON value, or a generator of bytes, which is sent as it comes."""

    body: object = "ok"
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(location, status=302):
    return Reply("", status, {"Location": location})


class Website(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        # By path: a Reply, or a function from the request to one. None hangs up.
        self.routes, self.seen = {}, []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stall(self, _):
        self.closing.wait()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.seen.append(seen)
        route = self.server.routes.get(self.path.partition("?")[0], Reply())
        if (reply := route(seen) if callable(route) else route) is None:
            return
        content = json.dumps(reply.body) if isinstance(reply.body, dict | list) else reply.body
        content = content.encode() if isinstance(content, str) else content
        whole = isinstance(content, bytes)
        self.send_response(reply.status)
        for name, value in (({"Content-Length": len(content)} if whole else {}) | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [content] if whole else content:
            self.wfile.write(piece)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with Website() as server:
        yield server


@pytest.fixture
def other_site():
    with Website() as server:
        yield server
