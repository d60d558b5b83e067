"""A user's home, opened: blocks, settings, models, memory and journal."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..common.errors import UserError
from ..common.text import well_formed
from ..experts.pool import Experts
from ..flows.document import Flow
from ..flows.engine.gate import Gate
from ..flows.engine.run import Engine
from ..flows.engine.script import Script
from ..flows.events import Listener, Outcome
from ..flows.journal.store import Journal
from ..flows.network import Network
from ..flows.record import RunRecord
from ..flows.registry import Registry
from ..flows.request import Request
from ..memory.documents import DocumentStore
from ..memory.export import import_memory
from ..memory.store import MemoryStore
from ..models.chat import ModelError, OnProgress, Progress
from ..models.pool import ModelPool
from ..settings import folders
from ..settings.store import SettingsFile
from ..tools.access import Access
from ..tools.listing import ToolListing
from ..tools.servers import Servers
from ..tools.web import Web
from . import tracing
from .block_library import BlockLibrary
from .conversation import Conversation
from .isolation import IsolatedStores


class Workspace:
    """Its journal, memory and models belong to the one thread that runs flows."""

    def __init__(
        self,
        home: Path | None = None,
        *,
        model: str | None = None,
        registry: Registry | None = None,
        on_progress: OnProgress = lambda _: None,
        data: Path | None = None,
    ) -> None:
        """With `data`, the journal, memory and files are kept there, and only settings are read from the home."""
        self._on_progress = on_progress
        self.home = home or folders.home()
        self.registry = registry or Registry.installed()
        self.settings_file = SettingsFile(self.home)
        self.models = ModelPool(self.settings_file.load(), model, on_progress)
        self.experts = Experts(self.home, self.models.settings.experts, on_progress)
        self.access = Access(self.settings_file, self.models.settings.tools)
        self.servers = Servers(self.access, self.home)
        self.tool_listing = ToolListing(self.home, self.servers)
        self.library = BlockLibrary(self.home, self.registry)
        data = data or self.home
        self.memory = MemoryStore(data / "memory.db")
        self.documents = DocumentStore(data / "documents.db")
        self.isolated = IsolatedStores(data / "isolated")
        self.journal = Journal(data / "journal.db")
        self._network: Network | None = None
        self._types: Mapping[str, object] = {}

    @property
    def services(self) -> list[object]:
        stores = (self.memory, self.documents, self.journal.files)
        return [self.models, self.experts, *stores, self.servers, Web(self.access)]

    def services_for(self, request: Request) -> list[object]:
        """A step gets the first service of the kind that it asks for."""
        return [*self.isolated.of(request), *self.services] if request.isolated else self.services

    def reload_settings(self) -> None:
        self.models.settings = self.settings_file.load()
        self.access.settings = self.models.settings.tools
        self.experts.settings = self.models.settings.experts

    def user(self, name: str | None = None) -> str:
        return well_formed(name or "").strip() or self.models.settings.user or folders.login_name()

    def conversation(self, user: str | None = None, after: RunRecord | None = None) -> Conversation:
        """A new one, or the one that a recorded run belongs to."""
        if after and user and self.user(user) != after.start.request.user:
            raise UserError(f"Run {after.id[:8]} is another user's, so this message cannot follow it.")
        return Conversation.after(after) if after else Conversation(self.user(user))

    def network(self, flow: Flow) -> Network:
        """The last one is kept, as a chat, a batch or a server runs one flow again and again."""
        if self._network is None or self._network.flow is not flow or self._types != self.registry.types:
            self._network, self._types = Network(flow, self.registry), dict(self.registry.types)
        return self._network

    def prepare(
        self,
        flow: Flow,
        request: Request,
        *,
        listeners: Sequence[Listener] = (),
        gate: Gate | None = None,
        pinned: Mapping[str, Outcome] | None = None,
    ) -> Engine:
        """A journaled run, ready to start. A flow with errors, or inputs that do not fit it, is refused here."""
        return self.engine(self.network(flow), request, [self.journal.writer(), *listeners], gate, pinned)

    def engine(
        self,
        network: Network,
        request: Request,
        listeners: Sequence[Listener] = (),
        gate: Gate | None = None,
        pinned: Mapping[str, Outcome] | None = None,
        script: Script | None = None,
    ) -> Engine:
        """A run that reaches the world, and is traced if that is asked for."""
        services = self.services_for(request)
        engine = Engine(
            network, request, services=services, listeners=listeners, gate=gate, pinned=pinned, script=script
        )
        if tracer := tracing.tracer():
            from .spans import Spans

            engine.listeners.append(Spans(tracer, engine, self.models))
        return engine

    async def import_memory(self, user: str, path: Path) -> str:
        """Says what was added. The facts get their embeddings now, so that no question waits for them."""
        report, total = import_memory(self.memory, user, path), self.memory.count(user)
        try:
            if embedder := await self.models.embedder():
                await self.memory.search.embed_new(
                    user, embedder, on_done=lambda done: self._on_progress(Progress("Indexing the facts", done, total))
                )
        except ModelError as error:
            return f"{report} They are found by their words only, for now. {error}"
        finally:
            self._on_progress(Progress(""))
        return report

    async def close(self) -> None:
        await self.models.close()
        await self.experts.close()
        await self.servers.close()
        self.memory.close()
        self.documents.close()
        self.isolated.close()
        self.journal.close()
