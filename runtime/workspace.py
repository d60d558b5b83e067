"""Opens a user's home, with its blocks, settings, models, memory and journal."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..common.errors import UserError
from ..flows.blocks.outcome import Outcome
from ..flows.blocks.protocols import WarmsUp
from ..flows.blocks.registry import Registry
from ..flows.blocks.request import Request
from ..flows.document.file import FlowFile
from ..flows.document.flow import Flow
from ..flows.engine.events import Listener
from ..flows.engine.network import Network
from ..flows.engine.pausing import Gate
from ..flows.engine.record import RunRecord
from ..flows.engine.replay import Script
from ..flows.engine.run import Engine
from ..flows.journal.store import Journal
from ..flows.values.json_values import digest
from ..services.documents.store import DocumentStore
from ..services.experts.pool import Experts
from ..services.files.folder import Folder, Folders
from ..services.files.ledger import Ledger
from ..services.memory.export import import_memory
from ..services.memory.store import MemoryStore
from ..services.models.chat import ModelError, OnProgress, Progress
from ..services.models.classifiers import Classifiers
from ..services.models.pool import ModelPool
from ..services.settings import folders
from ..services.settings.keys import KeyStore
from ..services.settings.store import SettingsFile, UserSettings
from ..services.tools.access import Access
from ..services.tools.listing import ToolListing
from ..services.tools.servers import Servers
from ..services.tools.web import Web
from . import tracing
from .block_library import BlockLibrary
from .conversation import Conversation
from .isolation import IsolatedStores

_NETWORKS_KEPT = 8


class Workspace:
    """Holds an open home. Its journal, memory and models belong to the one thread that runs flows."""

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
        self.models = ModelPool(self.settings_file.load(), KeyStore(self.home), model, on_progress)
        self.experts = Experts(self.home, self.models.settings.experts, on_progress)
        self.access = Access(self.settings_file, self.models.settings.tools)
        self.servers = Servers(self.access, self.home)
        self.tool_listing = ToolListing(self.home, self.servers)
        self.library = BlockLibrary(self.home, self.registry)
        data = data or self.home
        self.folders, self.ledger = Folders(self.access, self.home, data), Ledger(data)
        self.memory = MemoryStore(data / "memory.db")
        self.documents = DocumentStore(data / "documents.db")
        self.classifiers = Classifiers(data / "examples.db")
        self.isolated = IsolatedStores(data / "isolated")
        self.journal = Journal(data / "journal.db", self.isolated.discard)
        self._networks: deque[Network] = deque(maxlen=_NETWORKS_KEPT)
        self._types: Mapping[str, object] = {}

    @property
    def services(self) -> list[object]:
        stores = (self.memory, self.documents, self.journal.files)
        return [self.models, self.experts, self.classifiers, *stores, self.servers, Web(self.access)]

    def services_for(self, request: Request) -> list[object]:
        """Return a run's services. Isolated stores come first, as a step gets the first of the kind it asks for."""
        return [*self.isolated.of(request), *self.services] if request.isolated else self.services

    def reload_settings(self) -> None:
        self.use_settings(self.settings_file.load())

    def use_settings(self, settings: UserSettings) -> None:
        """Apply settings that no other thread holds. Call this on the thread that runs flows."""
        self.models.settings = settings
        self.access.settings = settings.tools
        self.experts.settings = settings.experts

    def user(self, name: str | None = None) -> str:
        return self.models.settings.user_named(name)

    def conversation(self, user: str | None = None, after: RunRecord | None = None) -> Conversation:
        """Return a new conversation, or the one that a recorded run belongs to."""
        if after and user and self.user(user) != after.start.request.user:
            raise UserError(f"Run {after.id[:8]} is another user's, so this message cannot follow it.")
        return Conversation.after(after) if after else Conversation(self.user(user), anonymous=self.is_unnamed(user))

    def is_unnamed(self, name: str | None) -> bool:
        return not (name or "").strip() and not self.models.settings.user

    def flow_of(self, file: FlowFile, edited: Flow | None = None) -> Flow:
        self.note_source(flow := file.named(edited), file.path)
        return flow

    def note_source(self, flow: Flow, path: Path) -> None:
        """Have the flow's runs remember its file, so that a resume can tell if that has changed."""
        self.journal.sources[flow.run_name] = Path(os.path.abspath(path))

    def source_of(self, flow: Flow) -> str:
        """Return the path of the flow's file, by which its folder and its rows are known. It may be empty."""
        return str(self.journal.sources.get(flow.run_name, ""))

    def move_source(self, old: Path, new: Path) -> None:
        """Move a flow's rows and folder to its new path, so that it keeps them when it is first saved."""
        before, after = os.path.abspath(old), os.path.abspath(new)
        self.journal.row_tries.move_flow(digest(before), digest(after))
        self.ledger.move_flow(before, after)
        self.folders.move_flow(before, after)

    def network(self, flow: Flow) -> Network:
        """Return the flow's network. The last few are cached, as a chat, a batch or a server reruns the same flows."""
        if self._types != self.registry.types:
            self._networks.clear()
            self._types = dict(self.registry.types)
        for network in self._networks:
            if network.flow is flow:
                return network
        self._networks.append(Network(flow, self.registry))
        self.warm_up(flow)
        return self._networks[-1]

    def warm_up(self, flow: Flow) -> None:
        """Begin the slow set-up that its blocks need. Any thread may call this."""
        for block, _ in self.registry.blocks_within(flow):
            if isinstance(block, WarmsUp):
                block.warm_up(lambda stage: self._on_progress(Progress(stage, is_slow=True)))

    def prepare(
        self,
        flow: Flow,
        request: Request,
        *,
        listeners: Sequence[Listener] = (),
        gate: Gate | None = None,
        pinned: Mapping[str, Outcome] | None = None,
    ) -> Engine:
        """Return a journaled run that is ready to start. Refuse a flow with errors, or inputs that do not fit it."""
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
        """Return a run that reaches the world, and is traced if that is asked for."""
        folder = Folder(self.folders, self.source_of(network.flow), network.flow.run_name)
        services = [*self.services_for(request), folder]
        engine = Engine(
            network, request, services=services, listeners=listeners, gate=gate, pinned=pinned, script=script
        )
        if tracer := tracing.tracer():
            from .spans import Spans

            engine.listeners.append(Spans(tracer, engine, self.models))
        return engine

    async def import_memory(self, user: str, path: Path) -> str:
        """Import facts and return a report. They are embedded at once, so that no question waits for that."""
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
        await self.folders.writer.close()
        self.ledger.close()
        self.memory.close()
        self.documents.close()
        self.classifiers.close()
        self.isolated.close()
        self.journal.close()
