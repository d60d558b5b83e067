"""Short ways to set up tools, and flows that use them."""

import sys
import threading
from pathlib import Path

from building import flow
from website import Reply

from promptblocks.services.settings.tools import Server, ToolAccessSettings

WORKSHOP = (sys.executable, str(Path(__file__).with_name("workshop_server.py")))


def single(kind, settings=None, inputs=None):
    """in -> act -> out, where `act` takes only the inputs given."""
    return flow(
        {"in": "InputMessage", "act": (kind, settings or {}, inputs or {}), "out": "OutMessage"},
        "in.Output -> act.Invoke, act.Output -> out.Invoke",
        "act.OutMessage -> out.InMessage",
    )


def http(url, inputs=None, **settings):
    return single("HTTP", {"url": url, **settings}, inputs)


def approval(**settings):
    answers = {name: ("OutMessage", {}, {"InMessage": name}) for name in ("sent", "kept")}
    asking = {"question": "Send {{InMessage}}?", "approval": True, **settings}
    return flow(
        {"in": "InputMessage", "ask": ("AskUser", asking), **answers},
        "in.Output -> ask.Invoke, ask.Approved -> sent.Invoke, ask.Rejected -> kept.Invoke",
        "in.OutMessage -> ask.InMessage",
    )


def workshop(**more):
    return Server(name="shop", command=WORKSHOP, **more)


def set_tools(workspace, **tools):
    checked = ToolAccessSettings(**tools)
    workspace.settings_file.change_tools(lambda _: {key: getattr(checked, key) for key in tools})
    workspace.reload_settings()


def error_of(record):
    assert record.status == "failed"
    return record.end.error.message


def outputs_of(record):
    assert record.status == "done", record.end.error
    return record.step(2).outcome.outputs


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def kill_while_acting(command, site, path):
    """Runs a flow that posts to /pay, and kills it once the server has the request."""
    arrived = threading.Event()
    site.routes["/pay"] = lambda seen: arrived.set() or site.stall(seen)
    with command.start("run", path, "-m", "go", "--allow-host", site.host) as process:
        came = arrived.wait(60)
        process.kill()
    assert came
    site.routes["/pay"] = Reply("paid")
