"""A client for one OpenAI-compatible endpoint."""

import asyncio
import json
import math
import re
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from ...common.addresses import is_loopback, is_nearby
from ...common.text import one_line, well_formed
from ..settings.store import ModelSettings
from .chat import ChatRequest, Message, ModelError, NoImagesError, NoToolsError, OnChunk, Reply, TooLongError
from .client import client_for
from .fragments import Fragments
from .llama_cpp import profile_in, with_limits_in_words
from .profile import Profile
from .refusals import Body, Refusals, context_in, is_too_long, reason_in, refuses_images, refuses_tools
from .silence import Silence

MAX_REPLY_LENGTH = 5_000_000
# Within OpenAI's 8,192 tokens an input, in any script; and sqlite-vec's widest vector.
_MAX_EMBEDDED_LENGTH, _MAX_DIMENSIONS = 2000, 8192
_SMALLEST_CONTEXT = 512
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]{1,12}")


class Endpoint:
    def __init__(self, name: str, settings: ModelSettings, key: str) -> None:
        self._name, self._settings, self._key = name, settings, key
        address = urlsplit(settings.base_url)
        # At Azure, the address names the model.
        self._model = settings.model or address.path.partition("/openai/deployments/")[2]
        host = address.hostname or ""
        self._provider = "local" if is_loopback(host) else host
        self._silence = Silence(settings.timeout) if is_nearby(host) else None
        self._client = client_for(settings, key)
        self._slots = asyncio.Semaphore(settings.max_in_flight)
        self._refusals = Refusals()
        self._profile = Profile().with_settings(settings)
        # None until it has been asked. Only a server on the user's own machine or network is.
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
                self._profile, self.is_llama_cpp = profile_in(told).with_settings(self._settings), True
            self.is_llama_cpp = bool(self.is_llama_cpp)
        return self._profile

    async def chat(self, request: ChatRequest, on_chunk: OnChunk | None = None) -> Reply:
        await self.model_id()
        async with self._slots, self.shared_slots:
            is_limited = "max_tokens" in request.parameters and not (request.room_to_think and self._profile.reasoning)
            reply = await self._asked(self._body(request, is_limited=is_limited), on_chunk)
            if reply.spent_on_thinking or reply.reasoning:
                self._profile = replace(self._profile, reasoning=True)
            has_shown_nothing = not reply.text or request.schema
            if reply.spent_on_thinking and is_limited and request.room_to_think and has_shown_nothing:
                reply = _after(reply, await self._asked(self._body(request, is_limited=False), on_chunk))
        if _was_shortened(request.messages, reply.tokens_in):
            notice = self._sentence(
                f"read only {reply.tokens_in:,} tokens of a longer prompt. Give it a larger context; for Ollama, "
                "set OLLAMA_CONTEXT_LENGTH"
            )
            return replace(reply, notices=[*reply.notices, notice])
        return reply

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        await self.model_id()
        async with self._slots, self.shared_slots, self._explaining_errors():
            inputs = [text[:_MAX_EMBEDDED_LENGTH] for text in texts]
            body = {"model": self._model, "input": inputs, "encoding_format": "float"}
            reply: Any = await self._client.post("/embeddings", body=body, cast_to=object)
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = [[float(number) for number in row["embedding"]] for row in rows]
            sizes = {len(vector) if 0 < math.hypot(*vector) < math.inf else 0 for vector in vectors}
            if len(vectors) != len(texts) or len(sizes) != 1 or not 0 < min(sizes) <= _MAX_DIMENSIONS:
                raise self._error("did not send one usable vector for each text")
            return vectors

    async def models(self) -> list[str]:
        async with self._explaining_errors():
            listing = await self._client.get("/models", cast_to=object)
            return sorted(str(entry["id"]) for entry in listing["data"] or ())  # pyright: ignore[reportIndexIssue]

    async def close(self) -> None:
        await self._client.close()

    async def _only_model(self) -> str:
        offered = await self.models()
        if len(offered) != 1:
            raise ModelError(
                f"Say which model {self._settings.base_url} should run, in the model settings or with "
                f"PROMPTBLOCKS_MODEL. It offers: {one_line(', '.join(offered), 300) or 'none'}."
            )
        return offered[0]

    def _body(self, request: ChatRequest, *, is_limited: bool) -> Body:
        body = {**request.parameters, "model": self._model, "messages": request.messages}
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        if not is_limited:
            body.pop("max_tokens", None)
        if self._settings.reasoning is False:
            body.pop("reasoning_effort", None)
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = [{"type": "function", "function": self._offered(tool)} for tool in request.tools]
        return body

    def _offered(self, tool: Body) -> Body:
        return tool | {"parameters": with_limits_in_words(tool["parameters"])} if self.is_llama_cpp else tool

    async def _asked(self, wanted: Body, on_chunk: OnChunk | None) -> Reply:
        """Again and again, each time without what the endpoint has just refused."""
        notices: list[str] = []
        async with self._explaining_errors():
            while True:
                body = self._refusals.fitted(wanted)
                try:
                    return replace(await self._read(body, on_chunk), notices=notices)
                except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                    reason = reason_in(error.body)
                    if is_too_long(reason) or refuses_tools(reason) or refuses_images(reason):
                        raise
                    learned = self._refusals.learn(body, reason)
                    if learned is None:
                        raise
                    if self._refusals.refuses_wholly("reasoning_effort"):
                        self._profile = replace(self._profile, reasoning=False)
                    notices += map(self._sentence, learned)

    async def _read(self, body: Body, on_chunk: OnChunk | None) -> Reply:
        fragments = Fragments(on_chunk)
        watch = self._silence.watching() if self._silence else nullcontext(lambda: None)
        async with watch as heard, aclosing(self._frames(body)) as frames:
            async for frame in frames:
                if frame.get("error"):
                    raise self._error(f"reported an error: {reason_in(frame)}")
                fragments.add(frame)
                if fragments.length:  # a server may open the stream before the call's turn has come
                    heard()
                if fragments.length > MAX_REPLY_LENGTH:
                    raise self._error(f"sent more than {MAX_REPLY_LENGTH:,} characters")
        if not fragments.answered:
            raise self._error("sent no reply. Check that the address is that of its OpenAI-compatible API")
        return fragments.reply(self._model, self._provider)

    async def _frames(self, body: Body) -> AsyncGenerator[Any, None]:
        options: Any = {"timeout": httpx2.Timeout(None, connect=10)} if self._silence else {}
        # Plain dictionaries, since endpoints add fields of their own and building models costs more.
        kind = openai.AsyncStream[object]
        stream = await self._client.post(
            "/chat/completions", body=body, cast_to=object, options=options, stream=True, stream_cls=kind
        )
        async with stream:
            if "json" in stream.response.headers.get("content-type", ""):  # it does not stream
                yield json.loads(await stream.response.aread())
            else:
                async for frame in stream:
                    yield frame

    @asynccontextmanager
    async def _explaining_errors(self) -> AsyncIterator[None]:
        try:
            yield
        except (openai.APITimeoutError, httpx2.TimeoutException, TimeoutError):
            raise self._error(f"sent nothing for {self._settings.timeout:g} seconds") from None
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, httpx2.ConnectError):
                raise self._error(f"cannot be reached ({cause}). Is it running, and is the address right?") from None
            raise self._error("closed the connection before the reply was whole") from None
        except openai.APIStatusError as error:
            reason = reason_in(error.body) or error.response.reason_phrase
            if error.status_code in (401, 403):
                verdict = "refused the key" if self._key else "needs a key"
                raise self._error(f"{verdict} ({error.status_code}: {reason}). Check the model settings") from None
            raise self._error(f"answered {error.status_code}: {reason}") from None
        except openai.APIError as error:
            raise self._error(f"reported an error: {reason_in(error.body) or error.message}") from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise self._error("sent something that is not an OpenAI-compatible reply") from None

    def _error(self, what: str) -> ModelError:
        if refuses_tools(what):
            self._profile = replace(self._profile, tools=False)
            return NoToolsError(self._sentence(what))
        if refuses_images(what):
            self._profile = replace(self._profile, images=False)
            return NoImagesError(self._sentence(what))
        if is_too_long(what):
            self._profile = replace(self._profile, context=context_in(what) or self._profile.context)
            return TooLongError(self._sentence(what))
        return ModelError(self._sentence(what))

    def _sentence(self, what: str) -> str:
        if self._key:
            what = what.replace(self._key, "[key]")
        text = f"The model '{self._name}' at {self._settings.base_url} {one_line(well_formed(what), 400)}"
        return text if text.endswith((".", "?")) else text + "."


def _after(wasted: Reply, reply: Reply) -> Reply:
    """The tokens of both were paid for."""
    return replace(
        reply,
        tokens_in=wasted.tokens_in + reply.tokens_in,
        tokens_out=wasted.tokens_out + reply.tokens_out,
        notices=wasted.notices + reply.notices,
    )


def _was_shortened(messages: list[Message], tokens: int) -> bool:
    """Ollama cuts a prompt to its context, and only the count shows it. A word is at least one token."""
    texts = [text for each in messages if isinstance(text := each.get("content"), str)]
    characters = sum(map(len, texts))
    if tokens < _SMALLEST_CONTEXT or characters <= tokens:
        return False
    is_a_contexts_size = abs(tokens - 2 ** round(math.log2(tokens))) <= 4
    words = sum(len(_WORD.findall(text)) for text in texts)
    return words > 1.1 * tokens or (is_a_contexts_size and characters > 5 * tokens)
