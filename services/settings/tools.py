"""Defines what flows may reach, and the names that they know it by. These settings never hold a secret's value."""

import re
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ...common.errors import UserError, faults_of

ALIAS = r"[A-Za-z_][A-Za-z0-9_-]{0,39}"
SECRET_IN_ADDRESS = "{secret}"
_NAMES_A_KEY = re.compile(r".*(key|token|secret|password)", re.I)
ModelT = TypeVar("ModelT", bound=BaseModel)


def host_entry(text: str) -> str:
    """Return `host` or `host:port`, spelled as requests are compared. A pasted address gives its host."""
    try:
        parts = urlsplit(text.strip() if "://" in text else f"//{text.strip()}")
        name, port = (parts.hostname or "").rstrip(".").encode("idna").decode(), parts.port
    except ValueError:
        name, port = "", None
    if not re.fullmatch(r"[\w.:-]+", name) or port == 0:
        raise ValueError("give a host, such as api.example.com or localhost:8080")
    return (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")


def _alias(name: str) -> str:
    if not re.fullmatch(ALIAS, name):
        raise ValueError("a name has up to 40 letters, digits, _ and -, and starts with a letter")
    return name


def _address(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
        raise ValueError("an address starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("leave the login out of the address")
    return url


def _without_query(url: str) -> str:
    if urlsplit(url).query:
        raise ValueError("leave the query out of the address")
    return url


def _without_key(url: str) -> str:
    for name, value in parse_qsl(urlsplit(url).query):
        if _NAMES_A_KEY.fullmatch(name) and value != SECRET_IN_ADDRESS and len(value) >= 8:
            raise ValueError(f"keep the key as a secret, name that secret, and write {name}={SECRET_IN_ADDRESS}")
    return url


def variable_name(name: str) -> str:
    # A text with mixed case and digits looks like a key.
    if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}|[a-z_]{1,31}", name):
        raise ValueError("give the name of an environment variable, such as OPENAI_API_KEY, and not the key")
    return name


Host = Annotated[str, AfterValidator(host_entry)]
Alias = Annotated[str, AfterValidator(_alias)]
Address = Annotated[str, AfterValidator(_address), AfterValidator(_without_query)]
ServerAddress = Annotated[str, AfterValidator(_address), AfterValidator(_without_key)]
VariableName = Annotated[str, AfterValidator(variable_name)]


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Secret(_Entry):
    name: Alias = "secret"
    variable: VariableName = Field(
        default="", description="The environment variable that holds it. Empty means the system keyring."
    )
    hosts: tuple[Host, ...] = Field(default=(), description="The only hosts that a flow may send it to, one a line.")


class Server(_Entry):
    name: Alias = "server"
    command: tuple[str, ...] = Field(default=(), description="The program to start and its arguments, one a line.")
    url: ServerAddress = Field(default="", description="Or the address of one that is running.")
    variables: tuple[VariableName, ...] = Field(default=(), description="Environment variables to pass to the program.")
    secret: str = Field(
        default="", description="The secret to send as a bearer token, or where the address has {secret}."
    )
    timeout: float = Field(default=60, gt=0, le=86_400, description="Seconds that a call may take.")

    @model_validator(mode="after")
    def _one_way(self) -> "Server":
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or an address")
        if self.secret and self.command:
            raise ValueError("a secret goes with an address; a program gets its key from a variable")
        if SECRET_IN_ADDRESS in self.url and not self.secret:
            raise ValueError(f"name the secret that {SECRET_IN_ADDRESS} stands for")
        if self.variables and self.url:
            raise ValueError("variables go with a command; an address gets its key from a secret")
        return self


class PublicBlock(_Entry):
    name: str = Field(default="", description="The flow and the block.")
    fingerprint: str = Field(default="", description="Of the block as it was when you allowed it.")


class FlowFolder(_Entry):
    flow: str = Field(default="", description="The path of the flow's file.")
    folder: str = Field(default="", description="The folder whose files its blocks may read and write.")


class ToolAccessSettings(_Entry):
    servers: tuple[Server, ...] = Field(default=(), description="MCP servers. Their tools appear in the palette.")
    hosts: tuple[Host, ...] = Field(default=(), description="The hosts that any flow may reach, one a line.")
    secrets: tuple[Secret, ...] = Field(default=(), description="A flow writes one as {{#secret.NAME#}}.")
    searxng: Address = Field(default="", description="The address of a SearXNG instance, for WebSearch.")
    public_blocks: tuple[PublicBlock, ...] = Field(default=(), description="Blocks that may reach any public host.")
    folders: tuple[FlowFolder, ...] = Field(default=(), description="The folder that you gave each flow.")

    @model_validator(mode="after")
    def _named_once(self) -> "ToolAccessSettings":
        for entries in (self.servers, self.secrets):
            if len({entry.name for entry in entries}) < len(entries):
                raise ValueError("two servers, or two secrets, have one name")
        return self


def checked(model: type[ModelT], what: str, **values: Any) -> ModelT:
    try:
        return model(**values)
    except ValidationError as error:
        raise UserError(f"{what}: {'; '.join(faults_of(error))}.") from None
