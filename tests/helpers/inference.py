"""A loopback server that speaks Hugging Face's inference protocol, and what planning tests share."""

import io
import json
import threading
import wave
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image

from promptblocks.runtime.flow_files import open_flow
from promptblocks.services.settings.store import SettingsFile


def png(colour="red"):
    Image.new("RGB", (64, 48), colour).save(content := io.BytesIO(), "png")
    return content.getvalue()


def wav(seconds=1.0):
    with wave.open(content := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"\x00\x20\x00\xe0" * int(4000 * seconds))
    return content.getvalue()


MODELS = {
    "mood": ("text-classification", [[{"label": "POSITIVE", "score": 0.9}, {"label": "NEGATIVE", "score": 0.1}]]),
    "names": ("token-classification", [{"entity_group": "PER", "word": "Ann", "score": 0.9, "start": 0, "end": 3}]),
    "ears": ("automatic-speech-recognition", {"text": " Ann is glad. "}),
    "voice": ("text-to-speech", wav()),
    "painter": ("text-to-image", png()),
    "captions": ("image-to-text", [{"generated_text": "a red square"}]),
}


class Inference(ThreadingHTTPServer):
    """`replies` has, by the end of a path, JSON, bytes, a status and a body, or a function that gives one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests = {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def offer(self, home, models=MODELS):
        """In the order of their downloads."""
        self.replies |= {name: reply for name, (_, reply) in models.items()}
        entries = [
            {"id": f"org/{name}", "task": task, "runs": ["remote"], "downloads": 100 - n, "description": f"Is {name}."}
            for n, (name, (task, _)) in enumerate(models.items())
        ]
        SettingsFile(home).change_experts({"remote": True, "address": self.url, "token_variable": ""})
        (home / "experts.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))

    @property
    def asked(self):
        return [path.rpartition("/")[2] for path, _, _ in self.requests]

    def text_sent_to(self, name):
        return [json.loads(body)["inputs"] for path, _, body in self.requests if path.endswith(name)]

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append((self.path, self.headers, body))
        reply = self.server.replies.get(self.path.partition("?")[0].rpartition("/")[2], (404, {"error": "Not found"}))
        reply = reply(self.path) if callable(reply) else reply
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream" if isinstance(reply, bytes) else "application/json")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def task(name, number, dep=(-1,), **args):
    return {"task": name, "id": number, "dep": list(dep), "args": args}


CALL = [
    task("automatic-speech-recognition", 0, audio="call.wav"),
    task("text-classification", 1, [0], text="<resource>-0"),
    task("token-classification", 2, [0], text="<GENERATED>-0"),
]


def planning(endpoint, *plans, choice="no idea"):
    """The model gives these plans in turn, and the last one from then on."""
    queue = list(plans)

    def script(body):
        system = body["messages"][0]["content"]
        if system.startswith("You plan"):
            plan = queue.pop(0) if len(queue) > 1 else queue[0]
            return plan if isinstance(plan, str) else json.dumps(plan)
        return choice if system.startswith("You choose") else "Here it is."

    endpoint.script = script


def recording(name="call.wav"):
    Path(name).write_bytes(wav())
    return Path(name)


def started(bench, *paths, flow=None, message="Do it."):
    bench.reload_settings()
    request = bench.conversation("ann").request(message, files=bench.journal.files.attach(paths))
    return bench.prepare(flow or open_flow("hugginggpt").flow, request)
