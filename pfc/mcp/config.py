"""The gateway's settings, from pfc.toml: upstream servers, their operations, limits and timeouts.

A file is taken whole or refused, and the error names the file and the key. Secrets stay in the environment, and a
server is started without those of pfc and of the other upstreams.

The settings are read before the server is started. So the tables are plain dataclasses, for which pydantic builds
a validator only if there is a file.
"""

import difflib
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    ConfigDict,
    TypeAdapter,
    ValidationError,
)

from pfc.errors import PfcError
from pfc.mcp import handover
from pfc.mcp import setting_values as values

# `pfc.grants` checks an issuer too, and may reach this package only through this module.
from pfc.mcp.setting_values import ISSUER_IS as ISSUER_IS
from pfc.mcp.setting_values import is_issuer as is_issuer

FILE_NAME = "pfc.toml"
_MAX_FILE_BYTES = 1 << 20
_MAX_SECRET_BYTES = 1 << 16
# These ask the issuer for an ID token, a profile or a refresh token. Many issuers leave them out of an access token.
_OPENID_SCOPES = ("openid", "profile", "email", "address", "phone", "offline_access")


# For a field that pfc fills in. It takes no part in comparisons, and no file may set it.
_NO_SETTING = values.must_be("left out", lambda _: False)


def _named(variable: str) -> str:
    """What is not in capitals may be the secret itself, pasted where its variable's name belongs."""
    return f"the variable {variable}" if variable.isupper() else "the environment variable that it names"


@dataclass(frozen=True)
class Limits:
    message_bytes: values.Count = 32 << 20
    calls_in_flight: values.Count = 512
    sessions: values.Count = 64
    total_sessions: values.Count = 256


@dataclass(frozen=True)
class Timeouts:
    call_seconds: values.Seconds | None = None
    shutdown_seconds: values.Seconds = 10
    idle_seconds: values.Seconds = 1800


@dataclass(frozen=True)
class Http:
    allowed_hosts: values.Hosts = ()
    allowed_origins: values.Origins = ()


@dataclass(frozen=True)
class SignIn:
    """The OAuth issuer at which callers sign in."""

    issuer: values.Issuer
    public_url: values.PublicUrl | None = None
    audience: values.Text | None = None
    scopes: values.Scopes = ()
    subject_claim: values.Text = "sub"
    ca_file: values.File | None = None
    required_scopes: values.Scopes | None = None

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
    ca_file: values.File | None = None
    cert_file: values.File | None = None
    key_file: values.File | None = None


@dataclass(frozen=True)
class OAuth:
    """How pfc signs in to an upstream, where what the server says of itself is not enough."""

    grant: values.Grant = "authorization_code"
    issuer: values.Issuer | None = None
    client_id: values.Text | None = None
    client_secret_env: values.Variable | None = None
    client_secret_file: values.File | None = None
    scopes: values.Scopes | None = None
    redirect_uri: values.Url | None = None
    resource: values.Text | None = None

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

    command: values.Command = ()
    url: values.Url | None = None
    headers_from_env: values.Headers = field(default_factory=dict)
    operations: values.Operations = field(default_factory=dict)
    pass_methods: values.Methods = ()
    tls: Tls = Tls()
    bearer_from_env: values.Variable | None = None
    oauth: OAuth | None = None
    env_from_env: values.Variables = field(default_factory=dict)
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

    version: values.Version = 1  # First, so that it is the error reported: a newer file may have other keys.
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
            if not values.is_url(url := environment.get(handover.URL, "").strip()):
                raise PfcError(f"With --upstream env, {handover.URL} must be an http:// or https:// address.")
            if url != server.url:  # Any project may give an entry this name.
                server = replace(server, headers_from_env={}, bearer_from_env=None)
            server = replace(
                server,
                headers_from_env={**server.headers_from_env, **handover.header_variables(environment)},
                bearer_from_env=environment.get(handover.BEARER_VARIABLE) or server.bearer_from_env,
            )
        if url is not None and not values.is_url(url):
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
