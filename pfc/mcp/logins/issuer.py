"""Signing in, refreshing and signing out, by way of the official SDK's OAuth client.

The SDK does discovery, registration and PKCE, and lets only one process at a time spend a refresh token. Its errors
become pfc's here. The issuer's description of an error may repeat a token, so only `pfc login` shows it.
"""

import asyncio
import logging
import math
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import httpx2
from mcp.client import oauth as sdk

from pfc.errors import InputError, PfcError
from pfc.format.text import printable
from pfc.mcp.config import OAuth, Tls
from pfc.mcp.http.network import client_for_sign_in, why_unreachable
from pfc.mcp.http.secrets import Secrets
from pfc.mcp.logins import NoTokenError
from pfc.mcp.logins.stored import PERSON, LoginFile

# A client that was registered by hand needs an address that is known beforehand.
FIXED_REDIRECT = "http://127.0.0.1:8976/callback"
_PASTED_REDIRECT = "http://127.0.0.1:8976/{issuer_hash}/callback"
_LASTING_KINDS = (PERSON, "grant_tokens")

# Or Python would print the SDK's warnings among the gateway's JSON lines.
logging.getLogger(sdk.__name__).addHandler(logging.NullHandler())


class Issuer:
    """The authorization server of one connector."""

    def __init__(self, file: LoginFile, oauth: OAuth, client_secret: str | None, tls: Tls) -> None:
        self._file, self._oauth, self._client_secret, self._tls = file, oauth, client_secret, tls
        self._secrets = Secrets(httpx2.URL(file.url), {"secret": client_secret or ""})
        self._auth = self._auth_for(oauth.scopes)

    async def renew_if_needed(self, rejected: str | None) -> None:
        with self._errors():
            await self._auth.get_access_token(rejected_token=rejected)

    async def tokens(self) -> sdk.Tokens:
        with self._errors():
            if (tokens := await self._auth.get_tokens()) is None:
                raise sdk.AuthorizationRequiredError(reason="no_tokens")
            return tokens

    async def is_signed_in(self) -> bool:
        """As far as the stored tokens show. It asks no server."""
        with self._errors():
            return (await self._auth.status()).state == "authorized"

    async def sign_in(self, more_scopes: Sequence[str], ask: Callable[[str], str] | None) -> sdk.Tokens:
        """`ask` is given the address to visit, and returns the one that it led to. Without it, a browser opens."""
        with self._errors(for_a_person=True):
            if self._oauth.is_machine:
                return await self._auth.refresh()
            auth = self._auth
            if more_scopes:
                held = await auth.get_tokens()
                scopes = [*(self._oauth.scopes or ()), *(held.requested_scopes if held else ()), *more_scopes]
                auth = self._auth_for([*dict.fromkeys(scopes)])
            if ask is None:
                await sdk.authorize_in_browser(auth)
            else:
                session, redirect = secrets.token_hex(16), (await auth.get_settings()).redirect_uri
                visit = await auth.start_authorization(
                    session_id=session, redirect_uri=redirect or _PASTED_REDIRECT
                )
                await auth.finish_authorization(ask(visit.url).strip(), session_id=session)
        return await self.tokens()

    async def sign_out(self) -> bool:
        """Whether the issuer revoked the tokens. They are deleted in any case."""
        with self._errors():
            return await self._auth.delete_tokens()

    def _auth_for(self, scopes: Sequence[str] | None) -> sdk.UserAuth:
        oauth, client, redirect = self._oauth, None, self._oauth.redirect_uri
        if oauth.client_id and oauth.issuer:
            client = sdk.RegisteredClient(
                issuer=oauth.issuer, client_id=oauth.client_id, client_secret=self._client_secret
            )
            redirect = redirect or FIXED_REDIRECT
        try:
            settings = sdk.ServerSettings(
                client=client,
                issuer=oauth.issuer,
                resource=oauth.resource,
                grant=sdk.client_credentials if oauth.is_machine else None,
                scopes=(scopes or ()) if oauth.is_machine else scopes,
                redirect_uri=redirect,
                # One address for all issuers would let one pose as another. Here there is only one.
                allow_fixed_redirect_uri=oauth.issuer is not None,
            )
        except ValueError as cause:
            raise InputError(f"The OAuth settings of {self._file.connector} are wrong: {cause}.") from None
        app = sdk.OAuthApp(
            "pfc",
            store=_Store(self._file),
            server_settings={self._file.url: settings},
            http_client_factory=partial(client_for_sign_in, self._tls),
        )
        return app.auth(self._file.url, user_id="pfc")

    @contextmanager
    def _errors(self, *, for_a_person: bool = False) -> Iterator[None]:
        try:
            yield
        except sdk.OAuthError as error:
            why = printable(self._explained(error))
            if for_a_person and error.description:
                why += f' The issuer said: "{self._secrets.quotable(error.description)}".'
            is_outage = isinstance(error, sdk.OAuthUnavailableError) and not isinstance(
                error.__cause__, PfcError
            )
            if is_outage and not for_a_person:
                wait = f" in {math.ceil(error.retry_after)} s" if error.retry_after else ""
                raise NoTokenError(f"{why} Try again{wait}.") from None
            raise PfcError(why) from None

    def _explained(self, error: sdk.OAuthError) -> str:
        name, cause = self._file.connector, error.__cause__
        if isinstance(cause, PfcError):
            return str(cause)
        if isinstance(error, sdk.PreRegistrationRequiredError):
            return (
                f"{error.issuer} does not let pfc register itself. Register a client there with the redirect URI "
                f"{FIXED_REDIRECT}, and give its issuer and client_id under [upstreams.{name}.oauth] in pfc.toml."
            )
        if error.reason == "no_tokens":
            return f"pfc is signed out of {name}."
        if isinstance(error, sdk.AuthorizationRequiredError):
            return f"The sign-in to {name} has ended ({error})."
        if error.reason == "resource_mismatch":
            return (
                f"The metadata of {name} names another resource than its URL, such as only its origin. "
                f"If tokens for that are meant for this server, give it as upstreams.{name}.oauth.resource."
            )
        if error.reason == "insecure_server_url":
            return (
                f"The server of {name} and its issuer need https:// addresses, unless they are on loopback."
            )
        if why := why_unreachable(cause, self._secrets.quotable):
            return f"pfc got no token for {name}. {error}, since pfc cannot reach it {why}"
        detail = f": {cause.strerror}" if isinstance(cause, OSError) and cause.strerror else ""
        return f"pfc got no token for {name} ({error}{detail})."


class _Store(sdk.InMemoryOAuthStore):
    """Tokens go to the file. A sign-in that is under way stays in the memory of `pfc login`."""

    def __init__(self, file: LoginFile) -> None:
        super().__init__()
        self._file = file

    async def get(self, key: sdk.StoreKey) -> str | None:
        if key.kind not in _LASTING_KINDS:
            return await super().get(key)
        return self._file.values().get(_name(key))

    async def compare_and_set(
        self, key: sdk.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind not in _LASTING_KINDS:
            return await super().compare_and_set(key, expected, value, ttl)
        return await asyncio.to_thread(self._file.compare_and_set, _name(key), expected, value)


def _name(key: sdk.StoreKey) -> str:
    return PERSON if key.kind == PERSON else f"{key.kind}/{key.id}"
