"""What stands before the MCP endpoints on one port: the Host and Origin checks, CORS, OAuth's metadata, and routing."""

import asyncio

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from pfc.mcp import jsonrpc
from pfc.mcp.config import Config
from pfc.mcp.http.access import SiteCheck
from pfc.mcp.http.app import Endpoint
from pfc.mcp.http.sessions import json_response
from pfc.mcp.http.sign_in import METADATA_PATH, ResourceServer
from pfc.mcp.protocol import SESSION_HEADER

PATH = "/mcp"


class Front:
    """`where` tells a caller who has the wrong path what the right one looks like."""

    def __init__(self, host: str, config: Config, where: str) -> None:
        self._host, self._where = host, where
        self.endpoints: dict[str, Endpoint] = {}  # By path.
        self._closing: set[asyncio.Task[None]] = set()
        self._sign_in: ResourceServer | None = None
        self.configure(config)

    def configure(self, config: Config) -> None:
        self.site = SiteCheck(self._host, config)
        if config.sign_in != (
            self._sign_in and self._sign_in.settings
        ):  # Or else the issuer's keys are kept.
            self._sign_in = ResourceServer(config.sign_in) if config.sign_in else None
        self._behind_site_check: ASGIApp = CORSMiddleware(
            self._route,
            allow_origins=[origin.lower() for origin in config.http.allowed_origins],
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),  # A tool's schema chooses the names of its Mcp-Param headers.
            allow_private_network=True,
            expose_headers=(SESSION_HEADER, "www-authenticate", "retry-after"),
        )
        for endpoint in self.endpoints.values():
            endpoint.configure(config)

    def remove(self, path: str) -> None:
        """Its running calls finish in the background."""
        task = asyncio.create_task(self.endpoints.pop(path).close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(each.close() for each in self.endpoints.values()))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = self.site.fault(Headers(scope=scope))
        await (refusal(403, fault) if fault else self._behind_site_check)(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].rstrip("/")
        if endpoint := self.endpoints.get(path):
            await endpoint(scope, receive, send, self._sign_in)
        elif self._sign_in and (described := path.removeprefix(METADATA_PATH)) in self.endpoints:
            await json_response(self._sign_in.metadata(scope, described), 200)(scope, receive, send)
        else:
            await refusal(404, self._where)(scope, receive, send)


def refusal(status: int, text: str) -> ASGIApp:
    return json_response(jsonrpc.error(None, jsonrpc.INVALID_REQUEST, text), status)
