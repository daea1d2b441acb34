"""The signing keys of the issuer at which callers sign in, found through its metadata and kept for a while.

Only pfc.toml says where keys come from, and never a token. Whatever callers send, the issuer is asked at most
once in REFETCH_SECONDS, by one request at a time.
"""

import asyncio
import math
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2
import jwt
import orjson

from pfc.errors import PfcError
from pfc.format.canonical import JsonObject
from pfc.format.text import quoted
from pfc.mcp.config import SignIn, Tls
from pfc.mcp.http.link import read_body
from pfc.mcp.http.network import client_for_server
from pfc.mcp.setting_values import is_protected_url
from pfc.mcp.streams import log

FRESH_SECONDS = 300
REFETCH_SECONDS = 10
# How long keys still serve while the issuer cannot be reached.
STALE_SECONDS = 3600
_FETCH_SECONDS = 10
_MAX_BYTES = 1 << 20
# No shared secrets, since the keys are public: anyone could sign with one.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")


class IssuerUnavailableError(PfcError):
    """Nothing is known against the token, so its bearer should try again and not sign in again."""


def check_authorities(settings: SignIn | None) -> None:
    """Raises for a `ca_file` that cannot be used, with which nobody could sign in."""
    if settings and settings.ca_file:
        try:
            ssl.create_default_context(cafile=settings.ca_file)
        except OSError as cause:
            raise PfcError(f"Cannot load sign_in.ca_file: {cause.strerror}.") from None


class IssuerKeys:
    def __init__(self, settings: SignIn, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._clock = settings, clock
        self._keys: list[JsonObject] = []
        self._fetched_at = self._tried_at = -math.inf
        self._has_failed = False
        self._fetching: asyncio.Task[None] | None = None

    async def matching(self, key_id: object, algorithm: str) -> list[jwt.PyJWK]:
        """The keys that a token with this header could be signed by."""
        if self._age >= FRESH_SECONDS or not self._kept(key_id):
            fetching = self._fetch_if_due()
            # An issuer that is down holds up no caller whose key is known.
            if not (self._has_failed and self._kept(key_id)):
                await asyncio.shield(fetching)
        if not (kept := self._kept(key_id)) and self._has_failed:
            raise IssuerUnavailableError("pfc cannot get the issuer's keys. Its log says why.")
        keys = []
        for each in kept:
            with suppress(jwt.PyJWTError, LookupError, TypeError, ValueError):  # It is of another type.
                if each.get("alg", algorithm) == algorithm:
                    keys.append(jwt.PyJWK(each, algorithm))
        return keys

    @property
    def _age(self) -> float:
        return self._clock() - self._fetched_at

    def _kept(self, key_id: object) -> list[JsonObject]:
        keys = self._keys if self._age < STALE_SECONDS else []
        return [key for key in keys if key_id in (None, key.get("kid"))]

    def _fetch_if_due(self) -> "asyncio.Task[None]":
        if self._fetching is None or self._clock() - self._tried_at >= REFETCH_SECONDS:
            self._tried_at = math.inf  # Until it has ended.
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                self._keys = await self._published_keys()
            self._fetched_at, self._has_failed = self._clock(), False
        except (PfcError, httpx2.HTTPError, httpx2.InvalidURL, OSError) as cause:
            self._has_failed = True
            why = str(cause) or "it did not answer in time"
            log("error", reason=f"Cannot get the keys of {self._settings.issuer}: {why}")
        finally:
            self._tried_at = self._clock()

    async def _published_keys(self) -> list[JsonObject]:
        metadata = await self._metadata()
        if (stated := metadata.get("issuer")) != self._settings.issuer:
            raise PfcError(f"it calls itself {quoted(str(stated))}, and sign_in.issuer must be exactly that.")
        if not (isinstance(address := metadata.get("jwks_uri"), str) and is_protected_url(address)):
            raise PfcError("its metadata has no jwks_uri that is an https:// address.")
        if not isinstance(keys := (await self._get(address)).get("keys"), list):
            raise PfcError("its jwks_uri does not give a set of keys.")
        # A key that is published with its private part proves nothing.
        public = (key for key in keys if isinstance(key, dict) and "d" not in key)
        return [key for key in public if key.get("use", "sig") == "sig"]

    async def _metadata(self) -> JsonObject:
        """From where OpenID Connect puts it, or else RFC 8414."""
        issuer = urlsplit(self._settings.issuer.rstrip("/"))
        for path in (
            f"{issuer.path}/.well-known/openid-configuration",
            f"/.well-known/oauth-authorization-server{issuer.path}",
        ):
            if metadata := await self._get(issuer._replace(path=path).geturl()):
                return metadata
        raise PfcError("it publishes no metadata under /.well-known/. Check sign_in.issuer.")

    async def _get(self, url: str) -> JsonObject:
        """Empty unless the answer is a JSON object. No redirect is followed."""
        async with (
            client_for_server(httpx2.URL(url), {}, Tls(ca_file=self._settings.ca_file)) as client,
            client.stream("GET", url, headers={"accept": "application/json"}) as response,
        ):
            if response.is_server_error:
                raise PfcError(f"it answered with status {response.status_code}.")
            body = await read_body(response, _MAX_BYTES) if response.status_code == 200 else None
        document: Any = None
        with suppress(ValueError):
            document = orjson.loads(body or b"")
        return document if isinstance(document, dict) else {}
