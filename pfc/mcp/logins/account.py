"""A connector's account at its server: the access token to send, and what to tell a person when there is none.

The SDK takes a second to load, so that waits until there is a sign-in. After that a request costs one `stat`, which
is how a running gateway sees `pfc login`, `pfc logout`, and a refresh by another process.
"""

import asyncio
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pfc import disk
from pfc.errors import PfcError
from pfc.location import home_path
from pfc.mcp.config import OAuth, Server
from pfc.mcp.logins import NoTokenError
from pfc.mcp.logins.stored import PERSON, LoginFile

if TYPE_CHECKING:
    from mcp.client.oauth import Tokens

    from pfc.mcp.logins.issuer import Issuer


class Account:
    def __init__(self, file: LoginFile, server: Server, environment: Mapping[str, str] = os.environ) -> None:
        self.file = file
        self.oauth = server.oauth or OAuth()
        self._tls = server.tls
        self._environment = environment
        self._path = file.path
        self._issuer: Issuer | None = None
        self._tokens: Tokens | None = None
        self._seen: object = ()  # The state of the file when `_tokens` were read.

    @property
    def how_to_sign_in(self) -> str:
        if self.oauth.is_machine:
            return f"Check upstreams.{self.file.connector}.oauth in pfc.toml."
        return f"The person who runs pfc can sign in with `{login_command(self.file.connector, self.file.home)}`."

    def issuer(self) -> "Issuer":
        from pfc.mcp.logins.issuer import Issuer

        return Issuer(self.file, self.oauth, self.oauth.client_secret(self._environment), self._tls)

    async def token(self, rejected: str | None = None) -> str | None:
        """None if nobody has signed in, which many servers do not ask for. Raises NoTokenError."""
        try:
            state = disk.fingerprint(self._path)
            if self._tokens is None:
                if not (self.oauth.is_machine or (state and PERSON in self.file.values())):
                    return None
            elif (
                state == self._seen
                and not self._tokens.expires_soon
                and self._tokens.access_token != rejected
            ):
                return self._tokens.access_token
            return await self._fetch(rejected)
        except NoTokenError:  # An outage, which a sign-in would not cure.
            raise
        except (PfcError, OSError) as cause:
            raise NoTokenError(f"{cause} {self.how_to_sign_in}") from None

    async def _fetch(self, rejected: str | None) -> str:
        if self._issuer is None or self.oauth.client_secret_file:  # That file may hold a new secret.
            self._issuer = await asyncio.to_thread(self.issuer)
        await self._issuer.renew_if_needed(rejected)
        # In this order, a change in between only makes the next request look again.
        state = disk.fingerprint(self._path)
        self._tokens, self._seen = await self._issuer.tokens(), state or ()
        return self._tokens.access_token


def account_of(
    server: Server, home: Path | None, environment: Mapping[str, str] = os.environ
) -> Account | None:
    """None for a server that has no name, no URL, or an Authorization header of its own."""
    if home is None or server.url is None or not server.connector or server.has_authorization:
        return None
    return Account(LoginFile(home, server.connector, server.url), server, environment)


def login_command(connector: str, home: Path, *options: str) -> str:
    elsewhere = () if home == home_path() else ("--home", str(home))
    return shlex.join(["pfc", "login", connector, *options, *elsewhere])
