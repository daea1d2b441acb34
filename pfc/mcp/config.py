"""The gateway's settings, from pfc.toml: upstream servers, their operations, limits and timeouts.

A file is taken whole or refused, and the error names the file and the key. Secrets stay in the environment, and a
server is started without those of pfc and of the other upstreams.

The settings are read before the server is started. So the tables are plain dataclasses, for which pydantic builds
a validator only if there is a file.
"""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    ConfigDict,
    StrictFloat,
    StrictInt,
    TypeAdapter,
    ValidationError,
    WrapValidator,
)

from pfc.errors import PfcError
from pfc.limits import MAX_NAME_LENGTH
from pfc.mcp import handover
from pfc.mcp.protocol import HEADER_NAME, PASSABLE, is_known

FILE_NAME = "pfc.toml"
_MAX_FILE_BYTES = 1 << 20
_MAX_SECRET_BYTES = 1 << 16
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
# These ask the issuer for an ID token, a profile or a refresh token. Many issuers leave them out of an access token.
_OPENID_SCOPES = ("openid", "profile", "email", "address", "phone", "offline_access")
ISSUER_IS = "an https:// address with no query, written exactly as the `iss` of the issuer's tokens"


def _must_be(expected: str, holds: Callable[[Any], object]) -> WrapValidator:
    """Reports a value of another type, or one for which `holds` is false, in the words of `expected`."""

    def validate(value: object, as_typed: Callable[[object], object]) -> object:
        with suppress(ValidationError):
            if holds(value := as_typed(value)):
                return value
        raise ValueError(expected)

    return WrapValidator(validate)


def _each(pattern: str) -> Callable[[list[str]], bool]:
    return lambda texts: all(re.fullmatch(pattern, text) for text in texts)


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text if text.isprintable() else "")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def is_protected_url(text: str) -> bool:
    """Whether nobody on the network can read or change what goes to it."""
    return _is_url(text) and (text.startswith("https://") or urlsplit(text).hostname in LOOPBACK_HOSTS)


def is_origin(text: str) -> bool:
    """In the form that clients send, which has no default port. Any other would never match."""
    is_plain = re.fullmatch(r"[\w+.-]+://([\w.-]+|\[[\w:.]+\])(:[0-9]+)?", text)
    return bool(is_plain) and not re.fullmatch(r"https:.*:443|http:.*:80", text)


def _named(variable: str) -> str:
    """What is not in capitals may be the secret itself, pasted where its variable's name belongs."""
    return f"the variable {variable}" if variable.isupper() else "the environment variable that it names"


def is_issuer(text: str) -> bool:
    return is_protected_url(text) and len(text) <= MAX_NAME_LENGTH and not re.search(r"[\s?#@]", text)


_Version = Annotated[StrictInt, _must_be("the number 1; a higher one is for a newer pfc", lambda n: n == 1)]
_Count = Annotated[StrictInt, _must_be("a whole number above 0", lambda n: n > 0)]
_Seconds = Annotated[StrictInt | StrictFloat, _must_be("a number of seconds above 0", lambda n: 0 < n < 1e9)]
_Command = Annotated[Sequence[str], _must_be('a list such as ["mcp-server-git", "-r", "."]', bool)]
_Url = Annotated[str, AfterValidator(str.strip), _must_be("an http:// or https:// address", _is_url)]
_File = Annotated[
    str, _must_be("the full path of a file", lambda text: os.path.isabs(text) and text.isprintable())
]
_Headers = Annotated[
    Mapping[str, str],
    _must_be(
        "a table from header names to the names of environment variables",
        lambda table: all(
            HEADER_NAME.fullmatch(name) and text.isidentifier() for name, text in table.items()
        ),
    ),
]
_Variables = Annotated[
    Mapping[str, str],
    _must_be(
        "a table from the server's environment variables to the gateway's, by their names",
        lambda table: all(name.isidentifier() and text.isidentifier() for name, text in table.items()),
    ),
]
_Operations = Annotated[
    Mapping[str, str],
    _must_be("a table from tool names to argument names", lambda table: all(table.values())),
]
_Methods = Annotated[
    Sequence[str],
    _must_be(
        "a list of methods other than those pfc handles itself",
        lambda methods: not any(is_known(method.casefold()) for method in set(methods) - PASSABLE),
    ),
]
_Hosts = Annotated[
    Sequence[str],
    _must_be(
        'a list of host names without ports, such as ["mcp.example.com"]', _each(r"[\w.-]+|\[[\w:.]+\]")
    ),
]
_Origins = Annotated[
    Sequence[str],
    _must_be(
        'a list of origins without paths, such as ["https://app.example.com"]', _each(r"[\w+.-]+://[^/]+")
    ),
]
_Issuer = Annotated[str, _must_be(ISSUER_IS, is_issuer)]
_PublicUrl = Annotated[
    str,
    _must_be(
        'an https:// address in lower case with no path or default port, such as "https://mcp.example.com"',
        lambda text: (
            is_protected_url(text)
            and re.fullmatch(r"https?://[a-z0-9.:\[\]-]+/?", text)
            and is_origin(text.rstrip("/"))
        ),
    ),
]
_Text = Annotated[str, _must_be("one line of text", lambda text: text and text.isprintable())]
_Scopes = Annotated[Sequence[str], _must_be('a list such as ["mcp"]', _each(r"[!#-\[\]-~]+"))]
_Variable = Annotated[str, _must_be("the name of an environment variable", str.isidentifier)]
_GRANTS = ("authorization_code", "client_credentials")
_Grant = Annotated[str, _must_be(" or ".join(f'"{each}"' for each in _GRANTS), _GRANTS.__contains__)]
# For a field that pfc fills in. It takes no part in comparisons, and no file may set it.
_NO_SETTING = _must_be("left out", lambda _: False)


@dataclass(frozen=True)
class Limits:
    message_bytes: _Count = 32 << 20
    calls_in_flight: _Count = 512
    sessions: _Count = 64
    total_sessions: _Count = 256


@dataclass(frozen=True)
class Timeouts:
    call_seconds: _Seconds | None = None
    shutdown_seconds: _Seconds = 10
    idle_seconds: _Seconds = 1800


@dataclass(frozen=True)
class Http:
    allowed_hosts: _Hosts = ()
    allowed_origins: _Origins = ()


@dataclass(frozen=True)
class SignIn:
    """The OAuth issuer at which callers sign in."""

    issuer: _Issuer
    public_url: _PublicUrl | None = None
    audience: _Text | None = None
    scopes: _Scopes = ()
    subject_claim: _Text = "sub"
    ca_file: _File | None = None
    required_scopes: _Scopes | None = None

    @property
    def scopes_to_ask_for(self) -> Sequence[str]:
        return self.scopes or self.required_scopes or ()

    @property
    def scopes_to_hold(self) -> Sequence[str]:
        if self.required_scopes is not None:
            return self.required_scopes
        return [scope for scope in self.scopes if scope not in _OPENID_SCOPES]


@dataclass(frozen=True)
class Tls:
    ca_file: _File | None = None
    cert_file: _File | None = None
    key_file: _File | None = None


@dataclass(frozen=True)
class OAuth:
    """How pfc signs in to an upstream, where what the server says of itself is not enough."""

    grant: _Grant = "authorization_code"
    issuer: _Issuer | None = None
    client_id: _Text | None = None
    client_secret_env: _Variable | None = None
    client_secret_file: _File | None = None
    scopes: _Scopes | None = None
    redirect_uri: _Url | None = None
    resource: _Text | None = None

    @property
    def is_machine(self) -> bool:
        return self.grant == "client_credentials"

    def fault(self, url: str | None) -> str | None:
        has_secret = self.client_secret_env or self.client_secret_file
        if self.client_secret_env and self.client_secret_file:
            return "has both client_secret_env and client_secret_file. Keep one."
        if self.is_machine and not has_secret:
            return "needs client_secret_env or client_secret_file for client credentials."
        if has_secret and not self.client_id:
            return "needs the client_id that the secret belongs to."
        if (self.client_id or self.redirect_uri) and not self.issuer:
            return "needs the issuer that the client is registered with, so that no other can ask for its secret."
        if (self.is_machine or self.resource) and not url:
            return (
                "needs a url in its upstream's table, so that its tokens go to no other server of that name."
            )
        return None

    def client_secret(self, environment: Mapping[str, str] = os.environ) -> str | None:
        if self.client_secret_file:
            secret = read_text(Path(self.client_secret_file), _MAX_SECRET_BYTES).removeprefix("\ufeff")
        elif self.client_secret_env:
            secret = environment.get(self.client_secret_env, "")
        else:
            return None
        if not ((secret := secret.strip()) and secret.isprintable()):
            place = self.client_secret_file or "the variable that client_secret_env names"
            raise PfcError(f"The OAuth client's secret must be one line of text in {place}.")
        return secret


@dataclass(frozen=True)
class Server:
    """One upstream: a command to start, or a URL."""

    command: _Command = ()
    url: _Url | None = None
    headers_from_env: _Headers = field(default_factory=dict)
    operations: _Operations = field(default_factory=dict)
    pass_methods: _Methods = ()
    tls: Tls = Tls()
    bearer_from_env: _Variable | None = None
    oauth: OAuth | None = None
    env_from_env: _Variables = field(default_factory=dict)
    connector: Annotated[str, _NO_SETTING] = field(default="", compare=False)

    @property
    def has_authorization(self) -> bool:
        """Whether it is given an Authorization header, which a sign-in would have to replace."""
        is_named = "authorization" in map(str.lower, self.headers_from_env)
        return bool(is_named or self.bearer_from_env or "@" in urlsplit(self.url or "").netloc)

    @property
    def secret_variables(self) -> set[str]:
        others = (self.bearer_from_env, (self.oauth or OAuth()).client_secret_env)
        return {*self.headers_from_env.values(), *self.env_from_env.values(), *filter(None, others)}

    def headers(self, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
        def value_of(variable: str, setting: str) -> str:
            value = environment.get(variable, "").strip()
            if not (value and value.isascii() and value.isprintable()):
                raise PfcError(f"{setting}: set {_named(variable)} to one line of ASCII.")
            return value

        headers = {
            header: value_of(variable, f"headers_from_env.{header}")
            for header, variable in self.headers_from_env.items()
        }
        if self.bearer_from_env:
            headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {value_of(self.bearer_from_env, 'bearer_from_env')}"
        return headers


@dataclass(frozen=True)
class Config:
    __pydantic_config__ = ConfigDict(extra="forbid")  # The tables below inherit this.

    version: _Version = 1  # First, so that it is the error reported: a newer file may have other keys.
    upstreams: Mapping[str, Server] = field(default_factory=dict)
    limits: Limits = Limits()
    timeouts: Timeouts = Timeouts()
    http: Http = Http()
    sign_in: SignIn | None = None
    home: Annotated[Path | None, _NO_SETTING] = field(default=None, compare=False)

    def for_command(self, server: Server, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
        """The environment in which that server is started."""
        own = {}
        for name, variable in server.env_from_env.items():
            if variable not in environment:
                raise PfcError(f"env_from_env.{name}: set {_named(variable)}.")
            own[name] = environment[variable]
        return self.for_servers(environment) | own

    def for_servers(self, environment: Mapping[str, str] = os.environ) -> dict[str, str]:
        """`environment` without pfc's own variables, or the secrets that it holds for any one upstream."""
        secret = {name for server in self.upstreams.values() for name in server.secret_variables}
        return {
            name: text
            for name, text in environment.items()
            if not (name.startswith("PFC_") or name in secret)
        }

    def described(self, connector: str) -> Server:
        """What the file says of `connector`, which may be nothing."""
        return self.upstreams.get(connector, Server(connector=connector))

    def server(
        self,
        connector: str | None,
        command: Sequence[str],
        url: str | None,
        environment: Mapping[str, str] = os.environ,
    ) -> Server:
        """The upstream named `connector`. A command or URL from the command line replaces the file's."""
        server = self.described(connector or "")
        if command and url is not None:
            raise PfcError("Give either --upstream URL or a command, not both.")
        if url == handover.FROM_ENVIRONMENT:
            if not _is_url(url := environment.get(handover.URL, "").strip()):
                raise PfcError(f"With --upstream env, {handover.URL} must be an http:// or https:// address.")
            if url != server.url:  # Any project may give an entry this name.
                server = replace(server, headers_from_env={}, bearer_from_env=None)
            server = replace(
                server,
                headers_from_env={**server.headers_from_env, **handover.header_variables(environment)},
                bearer_from_env=environment.get(handover.BEARER_VARIABLE) or server.bearer_from_env,
            )
        if url is not None and not _is_url(url):
            raise PfcError("--upstream must be an http:// or https:// address.")
        if command or url:
            # Some issuers make the same token whatever server it is asked for.
            oauth = server.oauth if server.url in (None, url) else None
            server = replace(server, command=command, url=url, oauth=oauth)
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
            return Config(home=home)
    try:
        document = tomllib.loads(read_text(path, _MAX_FILE_BYTES).removeprefix("\ufeff"))
        config = TypeAdapter(Config).validate_python(document)
    except ValidationError as cause:
        raise PfcError(f"{path}: {_first_fault(cause)}") from None
    except ValueError as cause:
        raise PfcError(f"{path}: {cause}") from None
    except RecursionError:
        raise PfcError(f"{path}: it is nested too deeply.") from None
    for name, server in config.upstreams.items():
        if server.command and server.url:
            raise PfcError(f"{path}: upstreams.{name} has both command and url. Keep one.")
        if server.url and server.env_from_env:
            raise PfcError(f"{path}: upstreams.{name} has a url, and env_from_env is for a command.")
        if server.oauth and server.has_authorization:
            raise PfcError(f"{path}: upstreams.{name} has both oauth and an Authorization header. Keep one.")
        if server.oauth and (fault := server.oauth.fault(server.url)):
            raise PfcError(f"{path}: upstreams.{name}.oauth {fault}")
    named = {name: replace(server, connector=name) for name, server in config.upstreams.items()}
    limits = config.limits
    if "total_sessions" not in document.get("limits", {}):  # A default must not undo what the file sets.
        limits = replace(limits, total_sessions=max(limits.total_sessions, 4 * limits.sessions))
    return replace(config, upstreams=named, limits=limits, home=home)


def _first_fault(cause: ValidationError) -> str:
    error = cause.errors()[0]
    *tables, key = place = [str(part) for part in error["loc"]]
    if error["type"] == "missing":
        return f"{'.'.join(place)} is missing."
    if error["type"] != "unexpected_keyword_argument":
        return f"{'.'.join(place)} must be {error.get('ctx', {}).get('error', 'a table')}."
    table, inner = (Server, tables[2:]) if tables[:1] == ["upstreams"] else (Config, tables)
    if inner:
        optional: dict[str, Any] = {"sign_in": SignIn, "oauth": OAuth}
        table = optional.get(inner[0]) or getattr(table, inner[0])
    keys = [each.name for each in fields(table) if each.compare]
    close = difflib.get_close_matches(key, keys, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(keys)}."
    return f"{'.'.join(place)} is not a setting. {hint}"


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
