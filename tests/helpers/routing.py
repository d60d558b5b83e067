"""A flow that sorts by meaning, and an endpoint whose embeddings count words."""

import re
import zlib

from building import flow
from scripted import Plain, sensible

from promptblocks.services.settings.named_models import save_model, use_for_embeddings
from promptblocks.services.settings.store import ModelSettings, SettingsFile

TOPICS = {
    "billing": ["my invoice is wrong", "charged twice on the invoice", "refund this charge"],
    "delivery": ["the parcel is late", "track my parcel", "courier lost the box"],
    "login": ["forgot my password", "password reset fails", "locked out of account"],
    "praise": ["lovely staff", "great service, lovely", "thanks so much"],
}
MANY = {f"topic_{n}": [f"word{n} other{n} note{k}" for k in range(3)] for n in range(77)}


def counting_words(chat=sensible):
    def script(body):
        if "input" not in body:
            return chat(body)
        vectors = [[0.0] * 1023 + [0.01] for _ in body["input"]]
        for vector, text in zip(vectors, body["input"], strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32(word.encode()) % 1023] += 1
        return Plain(200, {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]})

    return script


def embed_at(endpoint, home, monkeypatch, chat=sensible):
    monkeypatch.delenv("PROMPTBLOCKS_EMBEDDINGS")
    model = ModelSettings(base_url=endpoint.url, model="words", retries=0)
    save_model(SettingsFile(home), "words", model, make_default=False)
    use_for_embeddings(SettingsFile(home), "words")
    endpoint.script = counting_words(chat)


def embedded_texts(endpoint):
    return [text for body in endpoint.requests for text in body.get("input", ())]


def chats(endpoint):
    return [body for body in endpoint.requests if "messages" in body]


def rows_of(topics):
    return [("text", "label"), *((text, name) for name, texts in topics.items() for text in texts)]


def router(topics=TOPICS, **settings):
    """It replies with the class."""
    classes = [{"name": name, "examples": texts} for name, texts in topics.items()]
    return flow(
        {
            "in": "InputMessage",
            "sort": ("Check", {"method": "meaning", "classes": classes, **settings}),
            "out": "OutMessage",
        },
        "in.Output -> sort.Invoke, sort.Output -> out.Invoke",
        "in.OutMessage -> sort.InMessage, sort.Class -> out.InMessage",
    )
