"""Joins a home folder, a server and the clients' transport, and runs until the input ends or a signal arrives.

On stdio the token is the one named at the start. Over HTTP each caller's bearer secret or subject selects it.
"""

import asyncio
import gc
import os
import shutil
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pfc.format.grants import bearer_hash
from pfc.format.receipts import CallerKind
from pfc.format.subjects import OAuthSubject
from pfc.gateway import nonblocking
from pfc.gateway.gateway import ConnectorGateway
from pfc.gateway.subjects import SubjectGrants
from pfc.home import Home
from pfc.mcp.child import Child, cannot_start
from pfc.mcp.config import Config, Server
from pfc.mcp.connect import connect, missing_http_extra
from pfc.mcp.mediator import Mediator
from pfc.mcp.stdio import serve_stdio
from pfc.mcp.streams import log, log_fault
from pfc.mcp.subject_mediator import SubjectMediator
from pfc.mcp.upstream import Upstream


@dataclass(frozen=True)
class GuardedServer:
    """One upstream behind a gateway. `token` is an id or a grant's name. Over HTTP it admits no other's callers."""

    home: Home
    gateway: ConnectorGateway
    connector: str
    server: Server
    token: str | None = None
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    # By the hash of the secret. Whether a token is in force is asked afresh, but which token it is never changes.
    _bearers: dict[str, str] = field(default_factory=dict)

    async def token_for(self, secret: str) -> str | None:
        if (token_id := self._bearers.get(bearer_hash(secret))) is None:
            token_id = await nonblocking.read(self.gateway, lambda: self.gateway.token_for_bearer(secret))
            if token_id is not None:
                self._bearers[bearer_hash(secret)] = token_id
        return token_id if token_id and self._serves(token_id) else None

    def mediator_for(self, owner: str | OAuthSubject | None) -> Mediator:
        """`owner` is the id of a bearer's token, a subject who has signed in, or None for a stranger."""
        if isinstance(owner, OAuthSubject):
            return SubjectMediator(
                self.gateway, self.connector, self.server, owner, self._subjects, self._serves
            )
        caller: CallerKind = "bearer" if owner else "none"
        return Mediator(self.gateway, self.connector, self.server, lambda: owner or "", caller)

    def connect(self, config: Config, child: Child | None = None) -> Upstream:
        return connect(self.server, config, child, self.environment)

    async def check(self, config: Config) -> None:
        """Raises for a wrong setting, so that it is reported now and not to the first caller."""
        if self.server.url:
            await self.connect(config).close()
            if self.server.oauth:
                self.server.oauth.client_secret(self.environment)
        elif shutil.which(program := self.server.command[0]) is None:
            raise cannot_start(program, "there is no such program")
        else:
            config.for_command(self.server, self.environment)

    def on_stdio(self, config: Config, child: Child | None) -> bool:
        """False if the upstream stopped first."""
        return asyncio.run(self._on_stdio(config, child))

    def on_http(self, config: Config, address: str) -> None:
        asyncio.run(self._on_http(config, address))

    async def _on_stdio(self, config: Config, child: Child | None) -> bool:
        mediator = Mediator(self.gateway, self.connector, self.server, self._own_token, "local")
        if not await mediator.is_in_force():
            log("warning", reason="--token names no grant in force on this connector. Calls will be refused.")
        return await serve_stdio(mediator, self.connect(config, child), config, begin())

    async def _on_http(self, config: Config, address: str) -> None:
        try:
            from pfc.mcp.http.app import Endpoint
            from pfc.mcp.http.server import serve_one
        except ModuleNotFoundError as cause:
            raise missing_http_extra(cause) from None
        await self.check(config)
        await serve_one(address, Endpoint(self, self.connect, config), config, begin())

    @cached_property
    def _subjects(self) -> SubjectGrants:
        return SubjectGrants(self.gateway, self.connector)

    def _serves(self, token_id: str) -> bool:
        return self.token is None or token_id == self._own_token()

    def _own_token(self) -> str:
        return self.home.resolve_token(self.token) if self.token else ""


def begin() -> asyncio.Event:
    """Returns the event that asks the gateway to stop."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)
    loop.set_exception_handler(_log_kind_only)
    gc.freeze()  # What is loaded now stays, so collections during calls need not walk it.
    gc.set_threshold(2000)  # The command line collects rarely, which would let ended sessions pile up.
    return stop


def _log_kind_only(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio's own report would print a callback's arguments."""
    log_fault(context.get("exception"))
