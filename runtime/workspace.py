"""A user's home, opened: blocks, settings, models, memory and journal."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..common.text import well_formed
from ..experts.pool import Experts
from ..flows.document import Flow
from ..flows.engine.gate import Gate
from ..flows.engine.run import Engine
from ..flows.events import Listener, Outcome
from ..flows.journal.store import Journal
from ..flows.network import Network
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
    ) -> None:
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
        self.memory = MemoryStore(self.home / "memory.db")
        self.documents = DocumentStore(self.home / "documents.db")
        self.isolated = IsolatedStores(self.home / "isolated")
        self.journal = Journal(self.home / "journal.db")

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

    def conversation(self, user: str | None = None) -> Conversation:
        return Conversation(self.user(user))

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
        network = Network(flow, self.registry)
        listeners = [self.journal.writer(), *listeners]
        services = self.services_for(request)
        return Engine(network, request, services=services, listeners=listeners, gate=gate, pinned=pinned)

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
