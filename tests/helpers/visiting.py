"""A visitor of the chat page, without a browser."""

import base64
import json
import re
import uuid
from html import unescape

import httpx2


class Visitor(httpx2.AsyncClient):
    def __init__(self, server):
        headers = {"X-Chat-Page": "1", "Connection": "close"}
        super().__init__(base_url=f"{server.url}/chat/", headers=headers, trust_env=False, verify=False, timeout=60)
        self.chat, self.last = f"conversations/{uuid.uuid4().hex}", None

    async def ended(self, response):
        assert response.status_code == 200, response.text
        self.last = response.json()["run"]
        events = await self.get(f"{self.run}/events")
        return json.loads(events.text.rpartition("data: ")[2])

    async def say(self, message, **more):
        return await self.ended(await self.post(self.chat, json={"after": self.last, "message": message, **more}))

    async def turns(self, chat):
        return (await self.get(chat)).json()["turns"]

    @property
    def run(self):
        return f"{self.chat}/runs/{self.last}"


async def visiting(server):
    await (visitor := Visitor(server)).post("visit")
    return visitor


def file(name, content):
    return {"name": name, "content": base64.b64encode(content).decode()}


def said(turn):
    return [part.get("text") or unescape(re.sub("<[^>]*>", "", part["html"])).strip() for part in turn["parts"]]
