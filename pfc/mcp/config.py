"""The gateway's settings, from pfc.toml: upstream servers, their operations, limits and timeouts.

A file is taken whole or refused, and the error names the file and the key. Secrets stay in the environment, and a
server is started without those of pfc and of the other servers. This module imports nothing heavy, because the
settings are read before the server is started.
"""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pfc.errors import PfcError
from pfc.mcp.protocol import is_http_url

FILE_NAME = "pfc.toml"
_MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Server:
    """One upstream: a command to start, or a URL."""

    command: Sequence[str] = ()
    url: str | None = None
    headers_from_env: Mapping[str, str] = field(default_factory=dict)
    operations: Mapping[str, str] = field(default_factory=dict)
    pass_methods: Sequence[str] = ()

    def headers(self, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
        headers = {}
        for header, variable in self.headers_from_env.items():
            value = environment.get(variable, "").strip()
            if not (value and value.isascii() and value.isprintable()):
                raise PfcError(
                    f"headers_from_env.{header}: set the variable {variable} to one line of ASCII."
                )
            headers[header] = value
        return headers


@dataclass(frozen=True)
class Config:
    upstreams: Mapping[str, Server] = field(default_factory=dict)
    message_bytes: int = 32 << 20
    calls_in_flight: int = 512
    sessions: int = 64
    call_seconds: float | None = None
    shutdown_seconds: float = 10
    idle_seconds: float = 1800
    allowed_hosts: Sequence[str] = ()
    allowed_origins: Sequence[str] = ()

    def for_servers(self, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
        """`environment` without pfc's own variables, or the secrets that it holds for HTTP upstreams."""
        secret = {name for server in self.upstreams.values() for name in server.headers_from_env.values()}
        return {
            name: text
            for name, text in environment.items()
            if not (name.startswith("PFC_") or name in secret)
        }

    def server(self, connector: str | None, command: Sequence[str], url: str | None) -> Server:
        """The upstream named `connector`. A command or URL from the command line replaces the file's."""
        server = self.upstreams.get(connector or "", Server())
        if command and url is not None:
            raise PfcError("Give either --upstream URL or a command, not both.")
        if url is not None and not is_http_url(url):
            raise PfcError("--upstream must be an http:// or https:// address.")
        if command or url:
            server = replace(server, command=command, url=url)
        if not (server.command or server.url):
            raise PfcError(
                "Name the MCP server: put its command after --, give --upstream URL, "
                f"or describe it under [upstreams.{connector or 'NAME'}] in {FILE_NAME}."
            )
        return server


def load_config(path: Path | None, home: Path) -> Config:
    """Read `path`, or else the home folder's pfc.toml if there is one."""
    if path is None:
        path = home / FILE_NAME
        if not path.exists():
            return Config()
    from pfc.mcp.config_schema import checked

    try:
        document = checked(tomllib.loads(read_text(path, _MAX_FILE_BYTES).removeprefix("\ufeff")))
    except ValueError as cause:
        raise PfcError(f"{path}: {cause}") from None
    except RecursionError:
        raise PfcError(f"{path}: it is nested too deeply.") from None
    upstreams = {name: Server(**table) for name, table in document["upstreams"].items()}
    return Config(upstreams, **document["limits"], **document["timeouts"], **document["http"])


def read_text(path: Path, limit: int) -> str:
    """A settings file exactly as written, line ends and byte-order mark included."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise PfcError(f"{path} is larger than the limit of {limit} bytes.")
        return data.decode()
    except OSError as cause:
        raise PfcError(f"Cannot read {path}: {cause.strerror}.") from None
    except UnicodeDecodeError:
        raise PfcError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
