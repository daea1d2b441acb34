"""The service as an ASGI app: which part answers at which path, and how new settings replace the old.

An upstream whose table has not changed keeps its endpoint, and so its sessions.
"""

import asyncio
import os
import re
from collections import ChainMap
from contextlib import ExitStack

from prometheus_client.exposition import choose_encoder
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pfc.errors import PfcError
from pfc.gateway.gateway import ConnectorGateway
from pfc.home import Home
from pfc.mcp.config import Config, Server
from pfc.mcp.http.access import LOOPBACK
from pfc.mcp.http.app import Endpoint
from pfc.mcp.http.front import PATH, Front
from pfc.mcp.http.sessions import Sessions
from pfc.mcp.serve import GuardedServer
from pfc.mcp.streams import log
from pfc.notices.settings import FILE_NAME
from pfc.page.app import approvers_app
from pfc.page.server import at_its_path
from pfc.service.health import Readiness
from pfc.service.metrics import Metrics
from pfc.service.settings import NOT_FOR_THE_PAGE, Settings

_IP_ADDRESS = re.compile(r"([0-9.]+|\[[0-9a-fA-F:.]+\])(:[0-9]+)?")


class Service:
    def __init__(self, home: Home, gateway: ConnectorGateway, host: str, port: int) -> None:
        self._home, self._gateway, self._host, self._port = home, gateway, host, port
        self._front = Front(host, Config(), f"The MCP endpoints are {PATH}/NAME, for each NAME in pfc.toml.")
        self._servers: dict[str, Server] = {}
        self._for_commands = dict(os.environ)
        self._page: ASGIApp | None = None
        self.page_address: str | None = None
        self._peers: list[str] = []
        self._open_page = ExitStack()
        self.readiness = Readiness(gateway)
        gateway.telemetry = self.metrics = Metrics(self._sessions, gateway.telemetry)

    async def apply(self, settings: Settings) -> None:
        """If this raises, nothing has changed."""
        await self._move_page(settings.approvals.page or self._local_page(settings), settings.approvals.peers)
        # The secret of an upstream that has left the file is still in this process's environment.
        for name in self._for_commands.keys() - settings.config.for_servers().keys():
            del self._for_commands[name]
        self._front.configure(settings.config)
        before, self._servers = self._servers, settings.upstreams
        self.metrics.names |= self._servers.keys()
        for name, server in before.items():
            if self._servers.get(name) != server:
                self._front.remove(f"{PATH}/{name}")
        new = [
            self._add(name, settings.config)
            for name in self._servers
            if before.get(name) != self._servers[name]
        ]
        for guarded in new:
            try:
                await guarded.check(settings.config)
            except (PfcError, OSError) as cause:
                log("warning", upstream=guarded.connector, reason=str(cause))

    async def drain(self) -> None:
        await self._front.close()

    def close(self) -> None:
        self._open_page.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].rstrip("/")
        if path in self._front.endpoints:
            await self.metrics.measure(path.removeprefix(f"{PATH}/"), self._front, scope, receive, send)
        else:
            await (await self._other_part(path, Headers(scope=scope)))(scope, receive, send)

    async def _other_part(self, path: str, headers: Headers) -> ASGIApp:
        if path == "/healthz":
            return PlainTextResponse("ok\n")
        if path == "/readyz":
            fault = await self.readiness.fault()
            return PlainTextResponse(f"{fault or 'ready'}\n", 503 if fault else 200)
        # A scraper asks by IP address. A page that has rebound its own name to this host cannot.
        if path == "/metrics" and (
            _IP_ADDRESS.fullmatch(headers.get("host", "")) or not self._front.site.fault(headers)
        ):
            self.metrics.ready.set(await self.readiness.fault() is None)
            encode, kind = choose_encoder(headers.get("accept", ""))
            return Response(encode(self.metrics.registry), headers={"content-type": kind})
        if self._page is None or NOT_FOR_THE_PAGE.match(path):
            return self._front
        return self._page

    def _add(self, name: str, config: Config) -> GuardedServer:
        server = self._servers[name]
        own = {each: os.environ[each] for each in server.secret_variables if each in os.environ}
        environment = os.environ if server.url else ChainMap(own, self._for_commands)
        guarded = GuardedServer(self._home, self._gateway, name, server, environment=environment)
        self._front.endpoints[f"{PATH}/{name}"] = Endpoint(guarded, guarded.connect, config)
        return guarded

    def _sessions(self) -> dict[str, Sessions]:
        return {name: self._front.endpoints[f"{PATH}/{name}"].sessions for name in self._servers}

    def _local_page(self, settings: Settings) -> str | None:
        if self._host in LOOPBACK:
            return f"{'https' if settings.tls else 'http'}://localhost:{self._port}/"
        where = self._home.path / FILE_NAME
        log("warning", reason=f'There is no approvers\' page until {where} says page = "https://...".')
        return None

    async def _move_page(self, address: str | None, peers: list[str]) -> None:
        if (address, peers) == (self.page_address, self._peers):
            return
        opened, page = ExitStack(), None
        if address is not None:
            app = await asyncio.to_thread(opened.enter_context, approvers_app(self._home, address, peers))
            page = at_its_path(app, address)
        earlier, self._open_page = self._open_page, opened
        self._page, self.page_address, self._peers = page, address, peers
        await asyncio.to_thread(earlier.close)
