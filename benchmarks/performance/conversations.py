"""A long conversation on the served chat page."""

import time

from sides import Figures

from promptblocks.flows.document.flow import Flow
from promptblocks.runtime.workspace import Workspace
from promptblocks.services.settings.named_models import save_model
from promptblocks.services.settings.store import ModelSettings
from promptblocks.serving.chat_page.conversations import VisitorChat, VisitorChats
from promptblocks.serving.guard import Policy
from promptblocks.serving.service import Service

_FLOW = {
    "blocks": {
        "in": {"type": "InputMessage"},
        "ask": {"type": "Basic", "settings": {"history": 10, "prompt": "0 20 0 {{InMessage}}"}},
        "out": {"type": "OutMessage"},
    },
    "events": ["in.Output -> ask.Invoke", "ask.Output -> out.Invoke"],
    "data": ["in.OutMessage -> ask.InMessage", "ask.OutMessage -> out.InMessage"],
}


async def long_chat(turns: int, url: str) -> Figures:
    """Each turn has about 500 characters, half of them the model's."""
    workspace = Workspace()
    save_model(workspace.settings_file, "scripted", ModelSettings(base_url=url, model="scripted"), make_default=True)
    workspace.reload_settings()
    service = Service(workspace, Flow(**_FLOW), "chat", "Ann", 1)
    conversation, words = workspace.conversation("Ann"), 0
    for number in range(turns):
        record = await service.start(conversation, f"{number:05}" * 50, {}, ()).finished()
        assert record.end and record.status == "done", record.end
        words += len(record.start.request.message) + len(record.end.output)
    chats, times = VisitorChats(service, Policy()), []
    for _ in range(5):
        start = time.perf_counter()
        assert (await chats.turns(VisitorChat(conversation.user, conversation.id), None))["has_earlier"]
        times.append(time.perf_counter() - start)
    await workspace.close()
    stored = sum(path.stat().st_size for path in workspace.home.glob("journal.db*"))
    return {"seconds": min(times), "bytes": stored, "words": words}
