"""Keeps the models that runs share, each opened when it is first needed."""

import asyncio
import importlib
import os
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..settings.keys import Credentials, KeyStore, checked_key
from ..settings.store import EMBEDDED, ModelSettings, UserSettings
from .chat import ChatRequest, ModelError, OnChunk, OnProgress, Reply, message
from .choice import Choice, choose, default_choice, without_folder
from .embedded.process import LocalServer
from .embedded.shipped import Shipped
from .embeddings import Embeddings, ModelEmbedder, calibrated, embedding_model, local_embedder
from .lazy_models import LazyModels
from .learned_profile import LearnedProfileFile
from .llama_cpp import with_thinking_if_asked
from .profile import Profile

if TYPE_CHECKING:
    from .endpoint import Endpoint

# A local model sends nothing while it reads a long prompt, or while other calls are ahead.
_LOCAL_TIMEOUT_SECONDS = 900
_NOTHING_TYPED = Credentials()


class ModelPool(Embeddings):
    def __init__(self, settings: UserSettings, keys: KeyStore, override: str | None, on_progress: OnProgress) -> None:
        self._keys = keys
        self.settings = settings
        self.override = override
        # This gives a place among the calls that several machines may have in flight to one endpoint.
        self.shared_limit: Callable[[ModelSettings], AbstractAsyncContextManager[object]] | None = None
        # This asks the user. False means that the settings have changed meanwhile.
        self.may_download: Callable[[Shipped], Awaitable[bool]] | None = None
        self._on_progress = on_progress
        self._endpoints: dict[tuple[str, ModelSettings], Endpoint] = {}
        self._retired: list[Endpoint] = []
        self._servers: dict[tuple[Path, int], LocalServer] = {}
        self._embedders: LazyModels[ModelEmbedder] = LazyModels()
        self._opening: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def choice(self, alias: str = "", instead: Mapping[str, str] | None = None) -> Choice:
        """Return an alias's model. `instead` has one run's overrides, by alias or "", each written as for --model."""
        instead = instead or {}
        if alias in instead:
            return default_choice(self.settings, instead[alias])
        return choose(alias, self.settings, instead.get("", self.override))

    async def profile(self, alias: str, instead: Mapping[str, str] | None = None) -> Profile:
        """Return a model's profile, loading a local one. An endpoint has tools and images until it says otherwise."""
        return await (await self._endpoint(await self._agreed(alias, instead))).profile()

    async def chat(
        self,
        alias: str,
        request: ChatRequest,
        on_chunk: OnChunk | None = None,
        instead: Mapping[str, str] | None = None,
    ) -> Reply:
        choice = await self._agreed(alias, instead)
        request = with_thinking_if_asked(request) if choice.file else request
        reply = await (await self._endpoint(choice)).chat(request, on_chunk)
        notices = [choice.notice, *reply.notices] if choice.notice else reply.notices
        return replace(reply, notices=notices, requested=await self.model_id(alias, instead), source=choice.source)

    async def model_id(self, alias: str, instead: Mapping[str, str] | None = None) -> str:
        """Return the name of the model that would answer. It starts no model."""
        choice = self.choice(alias, instead)
        # llama.cpp's server names a model by its file.
        return choice.model_id or without_folder(await (await self._endpoint(choice)).model_id())

    async def embedder(self) -> ModelEmbedder | None:
        if (name := embedding_model(self.settings)) is None:
            return None
        return await self._embedders.get(lambda: self._open_embedder(name), self.settings.models.get(name))

    async def test(self, choice: Choice, typed: Credentials = _NOTHING_TYPED) -> tuple[Reply, Profile]:
        """Make one short real call. `typed` has the credentials that the user has entered, which are not yet saved."""
        request = ChatRequest([message("user", "Say hello.")], {"max_tokens": 16})
        if choice.file:
            endpoint = await self._endpoint(choice)
            return await endpoint.chat(with_thinking_if_asked(request)), await endpoint.profile()
        endpoint = await self._connect(choice.name, choice.settings.model_copy(update={"retries": 0}), typed)
        try:
            return await endpoint.chat(request), await endpoint.profile()
        finally:
            await endpoint.close()

    async def offered(self, name: str, settings: ModelSettings, typed: Credentials = _NOTHING_TYPED) -> list[str]:
        endpoint = await self._connect(name, settings.model_copy(update={"retries": 0, "timeout": 15}), typed)
        try:
            return await endpoint.models()
        finally:
            await endpoint.close()

    def learned(self, settings: ModelSettings) -> list[str]:
        return LearnedProfileFile(self._keys.home, settings).load().in_words()

    def forget_learned(self, settings: ModelSettings) -> None:
        LearnedProfileFile(self._keys.home, settings).delete()
        self.forget_keys()

    def forget_keys(self) -> None:
        """Make later calls read their keys again. Calls in flight finish on the old connections."""
        self._retired += self._endpoints.values()
        self._endpoints.clear()
        self._embedders.clear()

    async def close(self) -> None:
        self.forget_keys()
        for closable in (*self._retired, *self._servers.values()):
            await closable.close()
        self._retired.clear()

    async def _agreed(self, alias: str, instead: Mapping[str, str] | None) -> Choice:
        """Return the model to call, asking before a download. The user may choose another, which is then returned."""
        while (model := (choice := self.choice(alias, instead)).to_download) and self.may_download:
            if model.is_begun or await self.may_download(model):
                break
        return choice

    async def _open_embedder(self, name: str) -> ModelEmbedder:
        if name == EMBEDDED:
            return await local_embedder(self._on_progress)
        endpoint = await self._endpoint(choice := self.choice(name))
        return await calibrated(f"{choice.settings.model}@{choice.settings.base_url}", endpoint.embed)

    async def _endpoint(self, choice: Choice) -> "Endpoint":
        if known := self._endpoints.get((choice.name, choice.settings)):
            return known
        async with self._opening[choice.name]:
            settings, key = await self._served(choice.file, choice.settings) if choice.file else (choice.settings, "")
            if (choice.name, settings) not in self._endpoints:
                endpoint = self._endpoints[choice.name, settings] = await self._connect(
                    choice.name, settings, Credentials(key), is_lasting=not choice.file
                )
                if choice.file:
                    endpoint.is_llama_cpp = True
                elif self.shared_limit:  # A local model is this machine's alone.
                    endpoint.shared_slots = self.shared_limit(settings)
            return self._endpoints[choice.name, settings]

    async def _served(self, path: Path, stated: ModelSettings) -> tuple[ModelSettings, str]:
        """Load a GGUF file, and return the settings and the key of the server that runs it."""
        if (place := (path, stated.context or 0)) not in self._servers:
            self._servers[place] = LocalServer(path, self._on_progress, self._warm_seconds(), stated.context or 0)
        server = self._servers[place]
        address, _ = await asyncio.gather(server.address(), _import_client())
        profile = vars(server.profile.corrected(stated))
        return ModelSettings(
            base_url=address, model=server.model, timeout=_LOCAL_TIMEOUT_SECONDS, **profile
        ), server.key

    async def _connect(
        self, name: str, settings: ModelSettings, typed: Credentials, *, is_lasting: bool = True
    ) -> "Endpoint":
        await _import_client()
        from .endpoint import Endpoint

        key = checked_key(typed.key) or await asyncio.to_thread(self._keys.of_model, name, settings)
        headers = typed.headers or await asyncio.to_thread(self._keys.headers_of, name, settings)
        return Endpoint(
            name, settings, Credentials(key, headers), self._keys.home if is_lasting else None, self._on_progress
        )

    def _warm_seconds(self) -> float:
        given = os.environ.get("PROMPTBLOCKS_WARM_MINUTES", "").strip()
        if given and not re.fullmatch(r"\d{1,4}(\.\d+)?", given):
            raise ModelError(f"PROMPTBLOCKS_WARM_MINUTES must be a number of minutes, and not '{given[:20]}'.")
        return 60 * (float(given) if given else self.settings.warm_minutes)


async def _import_client() -> None:
    # Importing openai takes most of a second, which other blocks should not wait for.
    await asyncio.to_thread(importlib.import_module, ".endpoint", __package__)
