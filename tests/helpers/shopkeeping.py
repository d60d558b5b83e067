"""An agent with an HTTP tool, an MCP server and an approval, for a real model."""

import json
import threading

from building import chain
from website import Reply, Website


def kill_and_resume_an_agent(command, saved, **settings):
    """Gives the finished runs of both messages."""
    with Website() as site:
        parcel = {"name": "parcel", "description": "Says where a parcel is.", "type": "HTTP", "approve": True}
        parcel |= {"settings": {"url": site.url + "/parcel?number={{number}}"}, "arguments": {"number": "Its number."}}
        tools = [parcel, {"type": "MCP", "settings": {"server": "home", "tool": "switch_light"}}]
        settings |= {"tools": tools, "environment": False, "temperature": 0, "max_tokens": 100, "max_rounds": 2}
        path, allowed = saved(chain(agent=("Agent", settings))), ("--allow-host", site.host, "--json")

        asked = command("run", path, "-m", "Use the tool parcel for the number 4471.", *allowed, status=3)
        waiting = json.loads(asked.stdout)
        (question,) = waiting["questions"]
        assert (waiting["status"], "4471" in question["text"], site.seen) == ("waiting", True, [])

        arrived = threading.Event()
        site.routes["/parcel"] = lambda seen: arrived.set() or site.stall(seen)
        with command.start("resume", "last", "--answer", f"{question['block']}=yes", *allowed) as process:
            assert arrived.wait(120)
            process.kill()
        site.routes["/parcel"] = Reply("It is in Lisbon.")
        done = json.loads(command("resume", "last", *allowed).stdout)
        assert (done["status"], done["steps"][1]["calls"]) == ("done", waiting["steps"][1]["calls"])
        assert done["steps"][1]["seconds"] == waiting["steps"][1]["seconds"]
        assert "It is in Lisbon." in json.dumps(done["steps"][-2]["calls"][-1]["messages"])

        message = "Use the tool switch_light for the room kitchen and the state on."
        lit = json.loads(command("run", path, "-m", message, *allowed).stdout)
        assert "The kitchen light is on." in lit["steps"][3]["outputs"]["OutMessage"]
        return done, lit
