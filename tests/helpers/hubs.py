"""A model hub on loopback, and a tiny model for it to serve."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from promptblocks.services.models.embedded.hub import HubFile, Repository


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        start = int(self.headers["Range"][6:-1]) if hub.ranges else 0
        hub.asked.append((name, start))
        if name not in hub.files:
            self.send_error(403)
            return
        self.send_response(206 if hub.ranges else 200)
        self.send_header("Content-Length", len(hub.files[name]) - start)
        self.end_headers()
        self.wfile.write(hub.files[name][start : hub.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.ranges, server.cut_at, server.files, server.asked = True, None, {}, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def repository_of(files):
    listed = (HubFile(name, len(content), hashlib.sha256(content).hexdigest()) for name, content in files.items())
    return Repository("org/model", "main", tuple(listed))


def tiny_weights(template="{{ messages }}"):
    """Return the published files, and the tensors in them. Their numbers are exact in bfloat16."""
    order = np.random.default_rng(0)
    shapes = {"model.embed_tokens.weight": (300, 64), "model.norm.weight": (64,)}
    shapes |= {"model.layers.0.self_attn.q_proj.weight": (64, 64), "model.layers.0.mlp.up_proj.weight": (96, 64)}
    tensors = {name: order.integers(-8, 8, shape).astype(np.float32) for name, shape in shapes.items()}
    index, data = {}, b""
    for name, tensor in tensors.items():
        halves = (tensor.view(np.uint32) >> 16).astype("<u2").tobytes()
        index[name] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": [len(data), len(data) + len(halves)]}
        data += halves
    header = json.dumps(index).encode()
    config = {"model_type": "llama", "vocab_size": 3, "num_hidden_layers": 1, "max_position_embeddings": 2048}
    config |= {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 2, "num_key_value_heads": 2}
    config |= {"rms_norm_eps": 1e-6, "rope_theta": 1e4, "bos_token_id": 2, "eos_token_id": 2}
    added = [{"id": 2, "content": "<end>", "special": True}]
    tokenizer = {"model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]}, "added_tokens": added}
    described = {"config": config, "tokenizer": tokenizer, "tokenizer_config": {"chat_template": template}}
    files = {f"{name}.json": json.dumps(value).encode() for name, value in described.items()}
    return files | {"model.safetensors": len(header).to_bytes(8, "little") + header + data}, tensors
