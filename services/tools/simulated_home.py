"""Runs as an MCP server whose devices are a simulation, kept in the file that it is given."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from filelock import FileLock
from mcp.server import MCPServer
from pydantic import Field

Room = Literal["living room", "bedroom", "kitchen", "bathroom"]
Power = Literal["on", "off"]
_NOTICE = "(This is a simulation: no real device changed.)"


def build(file: Path) -> MCPServer:
    server = MCPServer("Simulated home", instructions="A simulation. It controls no real device.", log_level="ERROR")

    def devices(device: str | None = None, **changes: Any) -> dict[str, Any]:
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            state = {f"{room} light": {"power": "off"} for room in get_args(Room)}
            state |= {"air conditioner": {"power": "off", "temperature": 24, "mode": "cool"}}
            with suppress(FileNotFoundError, ValueError, TypeError):  # A damaged file starts the home afresh.
                state |= json.loads(file.read_bytes())
            if device:
                state[device] |= {key: value for key, value in changes.items() if value is not None}
                (draft := file.with_suffix(".tmp")).write_text(json.dumps(state))
                draft.replace(file)
        return state

    @server.tool()
    def switch_light(room: Room, state: Power) -> str:
        """Switch the simulated light of one room on or off."""
        devices(f"{room} light", power=state)
        return f"The {room} light is {state}. {_NOTICE}"

    @server.tool()
    def set_air_conditioner(
        power: Power,
        temperature: Annotated[int, Field(ge=16, le=30, description="In degrees Celsius.")] | None = None,
        mode: Literal["cool", "heat", "fan"] | None = None,
    ) -> str:
        """Switch the simulated air conditioner on or off, and set its temperature or mode."""
        now = devices("air conditioner", power=power, temperature=temperature, mode=mode)["air conditioner"]
        setting = f", in {now['mode']} mode at {now['temperature']} °C" if power == "on" else ""
        return f"The air conditioner is {power}{setting}. {_NOTICE}"

    @server.resource("home://devices", title="Simulated devices", mime_type="application/json")
    def state() -> str:
        return json.dumps(devices())

    return server


if __name__ == "__main__":
    build(Path(sys.argv[1])).run()
