"""What `pfc login`, `pfc logout` and `pfc doctor` do with a connector's account."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from pfc.errors import InputError, PfcError
from pfc.mcp.config import Server
from pfc.mcp.connect import missing_http_extra
from pfc.mcp.logins.account import Account, account_of
from pfc.mcp.logins.stored import PERSON, LoginFile


@dataclass(frozen=True)
class SignedIn:
    issuer: str
    scopes: Sequence[str]
    lasts: bool  # Whether pfc can get the next token without a person.


@dataclass(frozen=True)
class SignedOut:
    had_tokens: bool
    is_revoked: bool


def sign_in(
    server: Server,
    home: Path,
    environment: Mapping[str, str] = os.environ,
    scopes: Sequence[str] = (),
    ask: Callable[[str], str] | None = None,
) -> SignedIn:
    """A machine needs no sign-in, so for one this only tries its credentials."""
    if (account := account_of(server, home, environment)) is None:
        why = (
            "is given an Authorization header. Remove that to sign in"
            if server.url
            else "has no URL to sign in to"
        )
        raise InputError(f"{server.connector} {why}.")
    if scopes and account.oauth.is_machine:
        raise InputError(f"Give a machine's scopes as upstreams.{server.connector}.oauth.scopes in pfc.toml.")
    _require_sdk()
    tokens = asyncio.run(account.issuer().sign_in(" ".join(scopes).split(), ask))
    lasts = account.oauth.is_machine or tokens.refresh_token is not None or tokens.expires_at is None
    return SignedIn(tokens.authorization_server.issuer, tokens.scopes, lasts)


def sign_out(server: Server, home: Path) -> SignedOut:
    """Of every URL that the connector has had. The tokens are deleted even if they cannot be read or revoked."""
    paths, revoked = LoginFile.paths_of(home, server.connector), 0
    try:
        with suppress(PfcError):
            for file in LoginFile.all_of(home, server.connector):
                _require_sdk()
                revoked += asyncio.run(Account(file, replace(server, url=file.url)).issuer().sign_out())
    finally:
        for path in paths:
            path.unlink(missing_ok=True)
    return SignedOut(bool(paths), revoked == len(paths))


def missing_sign_in(server: Server, home: Path) -> str | None:
    """Why the server needs a sign-in, as far as its settings and tokens show. It asks no server."""
    account = account_of(server, home)
    if account is None or account.oauth.is_machine:
        return None
    if PERSON not in account.file.values():
        return f"Nobody has signed in. {account.how_to_sign_in}" if server.oauth else None
    _require_sdk()
    is_signed_in = asyncio.run(account.issuer().is_signed_in())
    return None if is_signed_in else f"Its sign-in has ended. {account.how_to_sign_in}"


def _require_sdk() -> None:
    try:
        import_module("pfc.mcp.logins.issuer")
    except ModuleNotFoundError as cause:
        raise missing_http_extra(cause) from None
