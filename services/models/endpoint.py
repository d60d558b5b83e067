"""A client for one OpenAI-compatible endpoint."""

import asyncio
import json
import math
import os
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from ...common.addresses import is_loopback
from ...common.text import one_line, well_formed
from ..settings.named_models import PRESETS
from ..settings.store import ModelSettings
from .chat import ChatRequest, ModelError, OnChunk, Reply
from .reasoning import ReasoningSplitter

MAX_REPLY_LENGTH = 5_000_000
# Within OpenAI's 8,192 tokens an input, in any script; and sqlite-vec's widest vector.
_MAX_EMBEDDED_LENGTH, _MAX_DIMENSIONS = 2000, 8192
_WHOLE = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "tool_calls"}
_CUT_OFF = {
    "length": "it reached the limit on tokens",
    "content_filter": "the endpoint's content filter stopped it",
    None: "the endpoint stopped sending before the end",
}
# Options that some endpoints refuse, with the words by which a refusal names them.
_OPTIONAL = {
    "response_format": ("response_format", "json_schema", "structured output"),
    "stream_options": ("stream_options", "include_usage"),
    "max_tokens": ("max_completion_tokens",),
    "temperature": ("'temperature' does not support", "unsupported parameter: 'temperature'"),
}


class Endpoint:
    def __init__(self, name: str, settings: ModelSettings, key: str) -> None:
        self._name = name
        self._settings = settings
        self._key = key
        self._model = settings.model
        self._refused: set[str] = set()
        self._slots = asyncio.Semaphore(settings.max_in_flight)
        self.shared_slots: AbstractAsyncContextManager[object] = nullcontext()
        self._host = urlsplit(settings.base_url).hostname or ""
        self._is_local = is_loopback(self._host)
        self._client = openai.AsyncOpenAI(
            base_url=settings.base_url,
            # Left empty, the client would send OPENAI_API_KEY to an endpoint that it was not meant for.
            api_key=key or "none",
            timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, 10)),
            max_retries=settings.retries,
            http_client=openai.DefaultAsyncHttpxClient(trust_env=not self._is_local),
        )
        # The client also takes headers from OPENAI_* variables, which belong to the endpoint that those name.
        if settings.base_url != os.environ.get("OPENAI_BASE_URL", PRESETS["openai"][0]).rstrip("/"):
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}

    async def chat(self, request: ChatRequest, on_chunk: OnChunk | None = None) -> Reply:
        async with self._slots, self.shared_slots, self._explaining_errors():
            self._model = self._model or await self._only_model()
            while True:
                body = self._body(request)
                try:
                    return await self._read(body, on_chunk)
                except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                    refusal = str(error).lower()
                    named = [o for o, words in _OPTIONAL.items() if o in body and any(w in refusal for w in words)]
                    if not named:
                        raise
                    self._refused.add(named[0])

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        async with self._slots, self.shared_slots, self._explaining_errors():
            self._model = self._model or await self._only_model()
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

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        body = {**request.parameters, "model": self._model, "messages": request.messages}
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if "max_tokens" in self._refused and "max_tokens" in body:
            body["max_completion_tokens"] = body["max_tokens"]
        return {option: value for option, value in body.items() if option not in self._refused}

    async def _read(self, body: dict[str, Any], on_chunk: OnChunk | None) -> Reply:
        splitter = ReasoningSplitter(on_chunk)
        finish, usage, timings, model, length, answered = None, {}, {}, self._model, 0, False
        async with aclosing(self._frames(body)) as frames:
            async for frame in frames:
                if frame.get("error"):
                    raise self._error(f"reported an error: {_reason(frame)}")
                usage, model = frame.get("usage") or usage, frame.get("model") or model
                timings = frame.get("timings") or timings
                for choice in (frame.get("choices") or ())[:1]:
                    part = choice.get("delta") or choice.get("message") or {}
                    reasoning = part.get("reasoning_content") or part.get("reasoning") or ""
                    content = part.get("content") or part.get("refusal") or ""
                    if isinstance(content, list):
                        content = "".join(piece.get("text", "") for piece in content)
                    splitter.add_reasoning(reasoning)
                    splitter.add_content(content)
                    finish = choice.get("finish_reason") or ("stop" if "message" in choice else finish)
                    answered, length = True, length + len(reasoning) + len(content)
                if length > MAX_REPLY_LENGTH:
                    raise self._error(f"sent more than {MAX_REPLY_LENGTH:,} characters")
        if not answered:
            raise self._error("sent no reply. Check that the address is that of its OpenAI-compatible API")
        text, reasoning = map(well_formed, splitter.finish())
        tokens = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
        provider = "local" if self._is_local else self._host
        cut_off = None if str(finish).lower() in _WHOLE else _CUT_OFF.get(finish, f"the endpoint said '{finish}'")
        cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or timings.get("cache_n") or 0)
        seconds = sum(float(timings.get(part) or 0) for part in ("prompt_ms", "predicted_ms")) / 1000
        return Reply(text, reasoning, cut_off, str(model), provider, *tokens, cached, seconds)

    async def _frames(self, body: dict[str, Any]) -> AsyncGenerator[Any, None]:
        # Plain dictionaries, since endpoints add fields of their own and building models costs more.
        stream = await self._client.post(
            "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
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
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise self._error(f"sent nothing for {self._settings.timeout:g} seconds") from None
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, httpx2.ConnectError):
                raise self._error(f"cannot be reached ({cause}). Is it running, and is the address right?") from None
            raise self._error("closed the connection before the reply was whole") from None
        except openai.APIStatusError as error:
            reason = _reason(error.body) or error.response.reason_phrase
            if error.status_code in (401, 403):
                verdict = "refused the key" if self._key else "needs a key"
                raise self._error(f"{verdict} ({error.status_code}: {reason}). Check the model settings") from None
            raise self._error(f"answered {error.status_code}: {reason}") from None
        except openai.APIError as error:
            raise self._error(f"reported an error: {error.message}") from None
        except (ValueError, TypeError, AttributeError, LookupError):
            raise self._error("sent something that is not an OpenAI-compatible reply") from None

    def _error(self, what: str) -> ModelError:
        if self._key:
            what = what.replace(self._key, "[key]")
        text = f"The model '{self._name}' at {self._settings.base_url} {one_line(well_formed(what), 400)}"
        return ModelError(text if text.endswith((".", "?")) else text + ".")


def _reason(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        body = inner
    return str(body or "")
