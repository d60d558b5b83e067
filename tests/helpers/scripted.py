"""An OpenAI-compatible endpoint on loopback that answers from a script."""

import json
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@dataclass
class Stream:
    """Each piece is content, a delta, raw bytes, seconds to wait, or a function to call."""

    pieces: list
    finish: str | None = "stop"
    stall: bool = False
    drop: bool = False


@dataclass
class Plain:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def last_message(body):
    return body["messages"][-1]["content"]


def options_of(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return schema and next(iter(schema["properties"].values()))["enum"]


def sensible(body):
    """Sorts by punctuation where it is given options, and otherwise echoes."""
    text, options = last_message(body), options_of(body)
    if not options:
        return f"echo: {text}"
    index = 0 if "?" in text else 2 if "!" in text else 1
    return json.dumps({"type": options[min(index, len(options) - 1)]})


class Endpoint(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = sensible
        self.requests, self.keys, self.paths, self.headers = [], [], [], []
        self.models = ["scripted"]
        # What it answers at /props, if it stands for llama.cpp's server.
        self.properties = None
        self.hung_up = threading.Event()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reply_with(self, *replies):
        """In order; the last one repeats."""
        queue = list(replies)
        self.script = lambda body: queue.pop(0) if len(queue) > 1 else queue[0]

    @property
    def prompts(self):
        return [last_message(body) for body in self.requests]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path == "/props":
            self._plain(Plain(200 if self.server.properties else 404, self.server.properties))
            return
        self._plain(Plain(200, {"data": [{"id": model} for model in self.server.models]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.append(self.headers["Authorization"])
        self.server.paths.append(urlsplit(self.path).path)
        self.server.headers.append(self.headers)
        reply = self.server.script(body)
        if isinstance(reply, Plain):
            self._plain(reply)
            return
        stream = reply if isinstance(reply, Stream) else Stream([reply[:3], reply[3:]])
        try:
            self._stream(stream, body["model"])
        except ConnectionError:  # the client left before the pieces were written
            self.close_connection = True
            if stream.stall:
                self.server.hung_up.set()

    def _plain(self, reply):
        is_text = isinstance(reply.body, str)
        content = (reply.body if is_text else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        kind = "text/html" if is_text else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, reply, model):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in reply.pieces:
            if callable(piece):
                piece()
            elif isinstance(piece, float):
                time.sleep(piece)
            elif isinstance(piece, bytes):
                self._chunk(piece)
            else:
                self._frame(model, [{"delta": piece if isinstance(piece, dict) else {"content": piece}}])
        while reply.stall and not self.server.closing.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                self.server.hung_up.set()
                break
        if reply.stall or reply.drop:
            self.close_connection = True
            return
        if reply.finish:
            self._frame(model, [{"delta": {}, "finish_reason": reply.finish}])
            self._frame(model, [], usage={"prompt_tokens": 10, "completion_tokens": 5})
            self._chunk(b"data: [DONE]\n\n")
        self._chunk(b"")

    def _frame(self, model, choices, **more):
        self._chunk(f"data: {json.dumps({'model': model, 'choices': choices, **more})}\n\n".encode())

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
