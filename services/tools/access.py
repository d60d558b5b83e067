"""Decides which hosts a flow may reach, and which secrets it may send there."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ...common.errors import UserError, suggest
from ..settings.keys import KeyStore
from ..settings.store import SettingsFile
from ..settings.tools import PublicBlock, ToolAccessSettings, checked, host_entry

Grant = Literal["host", "public"]
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class CallingBlock:
    flow: str
    block: str
    # This hashes the block's type and settings, so that one block's permission passes to no other of its name.
    fingerprint: str


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(int(ip) % 2**32) if ip in _NAT64 else None)
        if inner or ip.is_site_local or ip.is_reserved:
            return bool(inner) and is_public(str(inner))
    return ip.is_global and not ip.is_multicast


def listed(host: str, port: int, entries: Iterable[str]) -> bool:
    """Tell whether a host and port are listed. An entry with no port stands for every port of its host."""
    name = _name(host)
    return not {name, f"{name}:{port}"}.isdisjoint(entries)


class Access:
    def __init__(self, file: SettingsFile, settings: ToolAccessSettings) -> None:
        self._file, self.settings = file, settings
        self.hosts: set[str] = set()
        self.public_blocks: set[str] = set()
        # A front end that can ask the user sets this.
        self.ask: Callable[[str, CallingBlock], Awaitable[Grant | None]] | None = None
        # A front end that cannot ask gives its user this advice.
        self.how_to_allow = "Allow it with --allow-host {}."
        self._asking = asyncio.Lock()

    def allow(self, hosts: Iterable[str], public_blocks: Iterable[str] = ()) -> None:
        """Allow hosts, and let blocks reach any public host, for this process only."""
        self.hosts.update(checked(ToolAccessSettings, "A host to allow", hosts=list(hosts)).hosts)
        self.public_blocks.update(public_blocks)

    def change(self, change: Callable[[ToolAccessSettings], dict[str, Any]]) -> None:
        self.settings = self._file.change_tools(change)

    def allows(self, entry: str) -> bool:
        """Tell whether a host is allowed. `entry` has its port too, if that is not the scheme's own."""
        name, allowed = re.sub(r":\d+$", "", entry), {*self.hosts, *self.settings.hosts}
        return not allowed.isdisjoint((name, entry) if name != entry else (name, f"{name}:443", f"{name}:80"))

    async def address_for(self, host: str, port: int, caller: CallingBlock, refused: set[str]) -> str | None:
        """Return None if the host is allowed by name, or else its public address, which must not be looked up again.

        `refused` gathers the hosts that the user has turned down in this run, which are not asked about again.
        """
        shown = _shown(host, port)
        if self.ask and not self._grant(host, port, caller):
            async with self._asking:  # Calls that wait here share the first one's answer.
                if not self._grant(host, port, caller) and shown not in refused:
                    if grant := await self.ask(shown, caller):
                        self._remember(grant, shown, caller)
                    else:
                        refused.add(shown)
        grant = self._grant(host, port, caller)
        if grant is None:
            how = "You did not allow it." if self.ask else self.how_to_allow.format(shown)
            raise UserError(f"The flow may not reach {shown}. {how}")
        return None if grant == "host" else await _public_address(host, port, shown)

    async def secret(self, name: str, host: tuple[str, int] | None) -> str:
        """Return a secret that may be sent to `host`. None stands for a server that the user set up with it."""
        secrets = {secret.name: secret for secret in self.settings.secrets}
        if name not in secrets:
            raise UserError(
                f"The secret '{name}' is not set up.{suggest(name, secrets)} See `promptblocks tools secret`."
            )
        if host and not listed(*host, secrets[name].hosts):
            raise UserError(f"The secret '{name}' may not be sent to {_shown(*host)}. Add that to the secret's hosts.")
        return await asyncio.to_thread(KeyStore(self._file.path.parent).of_secret, secrets[name])

    def _grant(self, host: str, port: int, caller: CallingBlock) -> Grant | None:
        if listed(host, port, (*self.hosts, *self.settings.hosts)):
            return "host"
        known = any(block.fingerprint == caller.fingerprint for block in self.settings.public_blocks)
        return "public" if known or caller.block in self.public_blocks else None

    def _remember(self, grant: Grant, host: str, caller: CallingBlock) -> None:
        block = PublicBlock(name=f"{caller.flow}: {caller.block}", fingerprint=caller.fingerprint)
        key, entry = ("hosts", host) if grant == "host" else ("public_blocks", block)
        self.change(lambda tools: {key: (*getattr(tools, key), entry)})


def _shown(host: str, port: int) -> str:
    return _name(host) + (f":{port}" if port not in (80, 443) else "")


def _name(host: str) -> str:
    return host_entry(f"[{host}]" if ":" in host else host)


async def _public_address(host: str, port: int, shown: str) -> str:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise UserError(f"Cannot find the host {shown}: {error.strerror}.") from error
    addresses = [str(entry[4][0]) for entry in found]
    if not all(map(is_public, addresses)):
        raise UserError(
            f"{shown} is a loopback or private address, which 'any public host' leaves out. Allow it by name."
        )
    return addresses[0]
