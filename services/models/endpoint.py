"""Calls one model at an OpenAI-compatible endpoint."""

import asyncio
import json
import math
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import openai

from ...common.addresses import is_loopback, is_nearby
from ...common.text import one_line
from ..settings.keys import Credentials
from ..settings.store import ModelSettings, Protocol
from . import responses
from .chat import ChatRequest, Message, ModelError, OnChunk, OnProgress, Reply, message, without_response_items
from .client import client_for
from .failures import EndpointError, Failures, refusal_in
from .idle_timeout import IdleTimeout
from .learned_profile import LearnedProfileFile
from .llama_cpp import profile_in
from .profile import Profile
from .rate_limits import Pace, is_used_up, wait_asked
from .refusals import ENCRYPTED_REASONING, Body, bad_generation_in, protocol_asked_for
from .stream_assembly import Fragments
from .translation import Translation
from .usage import LOCAL, price_of

ResultT = TypeVar("ResultT")
MAX_REPLY_LENGTH = 5_000_000
# The length is within OpenAI's 8,192 tokens an input, in any script. The width is the most that sqlite-vec takes.
_MAX_EMBEDDED_LENGTH, _MAX_DIMENSIONS = 2000, 8192
_MOST_BAD_GENERATIONS = 2
_SMALLEST_CONTEXT = 512
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]{1,12}")


class Endpoint:
    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        credentials: Credentials,
        home: Path | None = None,
        on_progress: OnProgress = lambda _: None,
    ) -> None:
        """With a `home`, what is learned of the endpoint is kept there."""
        self._settings, self._model = settings, settings.model_id
        host = urlsplit(settings.base_url).hostname or ""
        self._provider = LOCAL if is_loopback(host) else host
        self._idle_timeout = IdleTimeout(settings.timeout) if is_nearby(host) else None
        self._client = client_for(settings, credentials)
        self._slots = asyncio.Semaphore(settings.max_in_flight)
        self._pace = Pace(name, settings.max_wait, 3 * settings.retries, on_progress)
        self._learned_file = LearnedProfileFile(home, settings)
        self._learned = self._learned_file.load()
        self._saved = self._learned.model_copy(deep=True)
        self._failures = Failures(name, settings, credentials, self._learned)
        self._assumed = Profile(protocol="responses" if f".{host}".endswith(".api.openai.com") else "chat")
        # The user has been told, or need not be, that these options are left out.
        self._told = {ENCRYPTED_REASONING}
        # This is None until the server has been asked. Only one on the user's own machine or network is asked.
        self.is_llama_cpp: bool | None = None if is_nearby(host) else False
        self.shared_slots: AbstractAsyncContextManager[object] = nullcontext()

    async def model_id(self) -> str:
        self._model = self._model or await self._only_model()
        return self._model

    async def profile(self) -> Profile:
        if self.is_llama_cpp is None:
            address = f"{self._settings.base_url.removesuffix('/v1')}/props"
            with suppress(openai.APIError, ValueError, TypeError, LookupError):
                told = await self._client.get(address, cast_to=object, options={"max_retries": 0, "timeout": 5})
                self._assumed, self.is_llama_cpp = profile_in(told), True
                # The server may have been started with other options since these were learned.
                self._learned.context = self._learned.tools = self._learned.images = None
            self.is_llama_cpp = bool(self.is_llama_cpp)
        return self._profile

    async def chat(self, request: ChatRequest, on_chunk: OnChunk | None = None) -> Reply:
        await self.model_id()
        if request.schema or request.tools:
            await self.profile()
        translation = Translation(request, is_llama_cpp=bool(self.is_llama_cpp))
        body = request.parameters | translation.body() | {"model": self._model}
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        if self._settings.reasoning is False:
            body.pop("reasoning_effort", None)
        try:
            async with self._slots, self.shared_slots:
                reply = translation.restored(await self._with_room_to_think(request, body, on_chunk))
        finally:
            self._save_learned()
        if _was_shortened(request.messages, reply.tokens_in):
            notice = self._failures.sentence(
                f"read only {reply.tokens_in:,} tokens of a longer prompt. Give it a larger context; for Ollama, "
                "set OLLAMA_CONTEXT_LENGTH"
            )
            return replace(reply, notices=[*reply.notices, notice])
        return reply

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        await self.model_id()
        inputs, vectors = [text[:_MAX_EMBEDDED_LENGTH] for text in texts], []
        at_once = at_first = self._learned.texts_at_once or len(inputs)
        async with self._slots, self.shared_slots, self._failures.explained():
            while part := inputs[len(vectors) : len(vectors) + at_once]:
                try:
                    vectors += await self._paced(lambda part=part: self._embedded(part), [])
                except EndpointError as refusal:
                    # Providers word their limits on texts and tokens in many ways, so fewer are simply tried.
                    if refusal.status not in (400, 413, 422) or len(part) == 1:
                        raise
                    at_once = (len(part) + 1) // 2
            sizes = {len(vector) if 0 < math.hypot(*vector) < math.inf else 0 for vector in vectors}
            if len(sizes) != 1 or not 0 < min(sizes) <= _MAX_DIMENSIONS:
                raise self._failures.error("did not send one usable vector for each text")
        if at_once < at_first:
            self._learned.texts_at_once = at_once
            self._save_learned()
        return vectors

    async def models(self) -> list[str]:
        async with self._failures.explained():
            listing = await self._client.get("/models", cast_to=object)
            return sorted(str(entry["id"]) for entry in listing["data"] or ())  # pyright: ignore[reportIndexIssue]

    async def close(self) -> None:
        await self._client.close()

    @property
    def _profile(self) -> Profile:
        return self._assumed.corrected(self._learned).corrected(self._settings)

    def _save_learned(self) -> None:
        if self._learned != self._saved:
            self._saved = self._learned.model_copy(deep=True)
            self._learned_file.save(self._saved)

    async def _only_model(self) -> str:
        offered = await self.models()
        if len(offered) != 1:
            raise ModelError(
                f"Say which model {self._settings.base_url} should run, in the model settings or with "
                f"PROMPTBLOCKS_MODEL. It offers: {one_line(', '.join(offered), 300) or 'none'}."
            )
        return offered[0]

    async def _embedded(self, texts: list[str]) -> list[list[float]]:
        body = {"model": self._model, "input": texts, "encoding_format": "float"}
        reply: Any = await self._client.post("/embeddings", body=body, cast_to=object)
        rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
        if len(rows) != len(texts):
            raise self._failures.error("did not send one usable vector for each text")
        return [[float(number) for number in row["embedding"]] for row in rows]

    async def _with_room_to_think(self, request: ChatRequest, body: Body, on_chunk: OnChunk | None) -> Reply:
        unlimited = {option: value for option, value in body.items() if option != "max_tokens"}
        is_limited = "max_tokens" in body and not (request.room_to_think and self._profile.reasoning)
        reply = await self._asked(body if is_limited else unlimited, on_chunk)
        if reply.spent_on_thinking or reply.reasoning:
            self._learned.reasoning = True
        has_shown_nothing = not reply.text or request.schema
        if reply.spent_on_thinking and is_limited and request.room_to_think and has_shown_nothing:
            return _after(reply, await self._asked(unlimited, on_chunk))
        return reply

    async def _asked(self, wanted: Body, on_chunk: OnChunk | None) -> Reply:
        """Send a request, and mend and resend it for as long as the endpoint's refusals show how."""
        notices: list[str] = []
        protocol, has_switched, bad_generations = self._protocol_for(wanted), False, 0
        async with self._failures.explained():
            while True:
                body = self._fitted(wanted, protocol, notices)
                try:
                    reply = await self._paced(lambda b=body, p=protocol: self._read(b, p, on_chunk), notices)
                except EndpointError as refusal:
                    reason, written = refusal.reason, bad_generation_in(refusal.body)
                    if written is not None:
                        if (bad_generations := bad_generations + 1) > _MOST_BAD_GENERATIONS:
                            raise
                        wanted = wanted | {"messages": [*wanted["messages"], _correction(reason, written)]}
                        notices.append(self._failures.sentence(f"wrote what could not be used, and was told: {reason}"))
                    elif (asked := protocol_asked_for(reason)) and asked != protocol and refusal.status in (400, 404):
                        if has_switched or self._settings.protocol:
                            raise
                        protocol, has_switched = asked, True
                    elif not refusal.is_about_an_option or (option := self._learned.learn(body, reason)) is None:
                        raise
                    elif option:
                        notices += self._left_out(option, f"refused '{option}', so it is left out: {reason}")
                else:
                    self._learned.protocol = protocol if has_switched else self._learned.protocol
                    return replace(reply, notices=notices)

    def _protocol_for(self, body: Body) -> Protocol:
        """Choose the protocol. A request with chat-only options keeps them, unless /responses is known to be needed."""
        is_assumed = not (self._settings.protocol or self._learned.protocol or "tools" in body)
        return "chat" if is_assumed and body.keys() & responses.CHAT_ONLY else self._profile.protocol

    def _fitted(self, wanted: Body, protocol: Protocol, notices: list[str]) -> Body:
        for option in self._learned.refused_in(wanted):
            earlier = f"has refused '{option}' before, so it is left out. `promptblocks models reset` forgets that"
            notices += self._left_out(option, earlier)
        if protocol == "chat":
            return self._learned.applied(wanted | {"messages": without_response_items(wanted["messages"])})
        for option in sorted(wanted.keys() & responses.CHAT_ONLY):
            notices += self._left_out(option, f"is called through /responses, which has no '{option}'")
        return self._learned.applied(wanted | ({ENCRYPTED_REASONING: True} if "tools" in wanted else {}))

    def _left_out(self, option: str, what: str) -> list[str]:
        is_news = option not in self._told
        self._told.add(option)
        return [self._failures.sentence(what)] if is_news else []

    async def _paced(self, send: Callable[[], Awaitable[ResultT]], notices: list[str]) -> ResultT:
        began, sent_at, was_refused = time.monotonic(), 0.0, False
        while True:
            try:
                async with self._pace.turn() as sent_at:
                    result = await send()
            except (openai.APIError, EndpointError) as error:
                if (refusal := refusal_in(error)) is None:
                    raise
                asked = wait_asked(refusal.headers, refusal.body)
                if not (refusal.status == 429 or (refusal.status >= 500 and asked is not None)) or is_used_up(
                    refusal.body
                ):
                    raise refusal from None
                if objection := self._pace.refused(sent_at, asked):
                    raise self._failures.error(f"answered {refusal.status}. {objection}: {refusal.reason}") from None
                was_refused = True
            else:
                if was_refused and sent_at - began >= 1:
                    notices.append(
                        self._failures.sentence(f"had this call wait {sent_at - began:,.0f} s for its rate limit")
                    )
                return result

    async def _read(self, body: Body, protocol: Protocol, on_chunk: OnChunk | None) -> Reply:
        fragments = Fragments(on_chunk)
        watch = self._idle_timeout.watching() if self._idle_timeout else nullcontext(lambda: None)
        async with watch as heard, aclosing(self._frames(body, protocol)) as frames:
            async for frame in frames:
                if frame.get("error"):
                    raise EndpointError(frame)
                fragments.add(frame)
                if fragments.length:  # A server may open the stream before the call's turn has come.
                    heard()
                if fragments.length > MAX_REPLY_LENGTH:
                    raise self._failures.error(f"sent more than {MAX_REPLY_LENGTH:,} characters")
        if not fragments.answered:
            raise self._failures.error("sent no reply. Check that the address is that of its OpenAI-compatible API")
        reply = fragments.reply(self._model, self._provider)
        call = (fragments.usage, self._provider, reply.model, time.time(), self._settings.price)
        # Loading the list of prices takes half a second.
        cost = price_of(*call) if self._provider == LOCAL else await asyncio.to_thread(price_of, *call)
        return replace(reply, cost=cost)

    async def _frames(self, body: Body, protocol: Protocol) -> AsyncGenerator[Any, None]:
        path, frames_of = "/chat/completions", lambda frame: [frame]
        if protocol == "responses":
            # Azure has /responses beside its deployments, and not under each.
            resource, has_deployment, _ = self._settings.base_url.partition("/deployments/")
            path = f"{resource}/responses" if has_deployment else "/responses"
            body, frames_of = responses.body_for(body), responses.Events().frames
        options: Any = {"timeout": httpx2.Timeout(None, connect=10)} if self._idle_timeout else {}
        # Frames stay plain dictionaries, since endpoints add fields of their own and building models costs more.
        kind = openai.AsyncStream[object]
        stream = await self._client.post(path, body=body, cast_to=object, options=options, stream=True, stream_cls=kind)
        async with stream:
            if "json" in stream.response.headers.get("content-type", ""):  # This endpoint does not stream.
                for frame in frames_of(json.loads(await stream.response.aread())):
                    yield frame
            else:
                async for event in stream:
                    for frame in frames_of(event):  # pyright: ignore[reportArgumentType]
                        yield frame


def _correction(reason: str, written: str) -> Message:
    quoted = f"\nIt was: {one_line(written, 1000)}" if written else ""
    return message("user", f"Your last reply could not be used: {one_line(reason, 1000)}{quoted}\nWrite it again.")


def _after(wasted: Reply, reply: Reply) -> Reply:
    """Return the reply with the wasted call's tokens, cost and notices added, since both were paid for."""
    return replace(
        reply,
        tokens_in=wasted.tokens_in + reply.tokens_in,
        tokens_out=wasted.tokens_out + reply.tokens_out,
        tokens_cached=wasted.tokens_cached + reply.tokens_cached,
        cost=None if wasted.cost is None or reply.cost is None else wasted.cost + reply.cost,
        notices=wasted.notices + reply.notices,
    )


def _was_shortened(messages: list[Message], tokens: int) -> bool:
    """Tell whether the prompt was cut to the context, as Ollama does.

    Only the count of tokens shows it, given that a word is at least one token.
    """
    texts = [text for each in messages if isinstance(text := each.get("content"), str)]
    characters = sum(map(len, texts))
    if tokens < _SMALLEST_CONTEXT or characters <= tokens:
        return False
    is_a_contexts_size = abs(tokens - 2 ** round(math.log2(tokens))) <= 4
    words = sum(len(_WORD.findall(text)) for text in texts)
    return words > 1.1 * tokens or (is_a_contexts_size and characters > 5 * tokens)
