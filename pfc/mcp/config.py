"""pfc.toml: upstream servers, operation mapping, limits and timeouts. Every error names the key at fault."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pfc.errors import PfcError
from pfc.mcp.protocol import HEADER_NAME, is_known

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
        if url is not None and not _is_url(url):
            raise PfcError(f"--upstream must be {_URL[0]}.")
        if command or url:
            server = replace(server, command=command, url=url)
        if not (server.command or server.url):
            raise PfcError(
                "Name the MCP server: put its command after --, give --upstream URL, "
                f"or describe it under [upstreams.{connector or 'NAME'}] in {FILE_NAME}."
            )
        return server


def _is_url(value: Any) -> bool:
    try:
        parts = urlsplit(value) if _is_text(value) and value.isprintable() else urlsplit("")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != ""


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_text_table(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_text, value.values()))


_Rule = tuple[str, Callable[[Any], bool]]
_TABLE: _Rule = ("a table", lambda value: isinstance(value, dict))
_COUNT: _Rule = ("a whole number above 0", lambda value: type(value) is int and value > 0)
_SECONDS: _Rule = (
    "a number of seconds above 0",
    lambda value: type(value) in (int, float) and 0 < value < 1e9,
)
_URL: _Rule = ("an http:// or https:// address", _is_url)
_SECTIONS: dict[str, dict[str, _Rule]] = {
    "limits": {"message_bytes": _COUNT, "calls_in_flight": _COUNT, "sessions": _COUNT},
    "timeouts": {"call_seconds": _SECONDS, "shutdown_seconds": _SECONDS, "idle_seconds": _SECONDS},
    "http": {
        "allowed_hosts": (
            'a list of host names without ports, such as ["mcp.example.com"]',
            lambda value: (
                _is_texts(value) and all(re.fullmatch(r"[\w.-]+|\[[\w:.]+\]", host) for host in value)
            ),
        ),
        "allowed_origins": (
            'a list of origins without paths, such as ["https://app.example.com"]',
            lambda value: _is_texts(value) and all(re.fullmatch(r"[\w+.-]+://[^/]+", item) for item in value),
        ),
    },
}
_TOP: dict[str, _Rule] = {
    "version": (
        "the number 1; a higher one is for a newer pfc",
        lambda value: type(value) is int and value == 1,
    ),
    "upstreams": _TABLE,
    **dict.fromkeys(_SECTIONS, _TABLE),
}
_SERVER: dict[str, _Rule] = {
    "command": (
        'a list such as ["mcp-server-git", "-r", "."]',
        lambda value: _is_texts(value) and bool(value),
    ),
    "url": _URL,
    "headers_from_env": (
        "a table from header names to the names of environment variables",
        lambda value: (
            _is_text_table(value)
            and all(HEADER_NAME.fullmatch(name) and text.isidentifier() for name, text in value.items())
        ),
    ),
    "operations": ("a table from tool names to argument names", _is_text_table),
    "pass_methods": (
        "a list of methods other than those pfc handles itself",
        lambda value: _is_texts(value) and not any(is_known(method.casefold()) for method in value),
    ),
}


def load_config(path: Path | None, home: Path) -> Config:
    """Read `path`, or else the home folder's pfc.toml if there is one."""
    if path is None:
        path = home / FILE_NAME
        if not path.exists():
            return Config()
    try:
        return _read(tomllib.loads(read_text(path, _MAX_FILE_BYTES).removeprefix("\ufeff")))
    except ValueError as cause:
        raise PfcError(f"{path}: {cause}") from None
    except RecursionError:
        raise PfcError(f"{path}: it is nested too deeply.") from None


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


def _read(document: dict[str, Any]) -> Config:
    _check({"version": 1, **document}, _TOP, "")  # The version first: a newer file may have other keys.
    settings: dict[str, Any] = {}
    for section, rules in _SECTIONS.items():
        settings |= _check(document.get(section, {}), rules, f"{section}.")
    tables = document.get("upstreams", {})
    upstreams = {}
    for name, table in _check(tables, dict.fromkeys(tables, _TABLE), "upstreams.").items():
        upstreams[name] = Server(**_check(table, _SERVER, f"upstreams.{name}."))
        if "command" in table and "url" in table:
            raise ValueError(f"upstreams.{name} has both command and url. Keep one.")
    return Config(upstreams, **settings)


def _check(table: dict[str, Any], rules: Mapping[str, _Rule], prefix: str) -> dict[str, Any]:
    for key, value in table.items():
        if key not in rules:
            close = difflib.get_close_matches(key, rules, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(rules)}."
            raise ValueError(f"{prefix}{key} is not a setting. {hint}")
        expected, holds = rules[key]
        if not holds(value):
            raise ValueError(f"{prefix}{key} must be {expected}.")
    return table


def checked_connector(name: str) -> str:
    if not name or name != name.strip() or ":" in name:
        raise PfcError(f"{name!r} cannot name a connector: a name holds no ':' and no space at either end.")
    return name
