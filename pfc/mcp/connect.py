"""Connects to an MCP server over either transport, and asks it for its tools in either protocol style.

Listing calls no tool. The HTTP libraries are loaded only for a server that has a URL.
"""

import asyncio
import itertools
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from pfc.errors import PfcError
from pfc.format.pins import definition_of
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.child import Child
from pfc.mcp.config import Config, Server
from pfc.mcp.jsonrpc import Message, RequestId, member
from pfc.mcp.listing import TIMEOUT_SECONDS, read_tools
from pfc.mcp.upstream import NoAnswer, StdioUpstream, Upstream

# Some servers offer a tool only to a client that can do what it needs. Listing needs none of it.
_CAPABILITIES: Message = {"roots": {}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
_HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": _CAPABILITIES,
    "clientInfo": {"name": "pfc", "version": "1"},
}
_ENVELOPE = {
    "_meta": {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: _CAPABILITIES}
}
_ANSWERS: dict[str, Message] = {"ping": {}, "roots/list": {"roots": []}}


@dataclass(frozen=True)
class ToolInfo:
    name: str
    description: str
    read_only: bool  # The server's own claim, which nothing verifies.
    definition: Message = field(default_factory=dict, repr=False, compare=False)  # What a pin covers.


def connect(
    server: Server, config: Config, child: Child | None = None, environment: Mapping[str, str] = os.environ
) -> Upstream:
    """A new connection to `server`. `child` is its process, if the caller has started it already."""
    if server.url is None:
        return StdioUpstream(
            child or Child(server.command, config.for_command(server, environment)),
            config.limits.message_bytes,
        )
    try:
        from pfc.mcp.http.client import HttpUpstream
        from pfc.mcp.logins.account import account_of
    except ModuleNotFoundError as cause:
        raise missing_http_extra(cause) from None
    headers, account = server.headers(environment), account_of(server, config.home, environment)
    return HttpUpstream(
        server.url, headers, config.limits.message_bytes, server.tls, account, server.connector
    )


def missing_http_extra(cause: ModuleNotFoundError) -> PfcError:
    return PfcError(f"Streamable HTTP needs {cause.name}, which comes with an extra: pip install 'pfc[http]'")


def list_server_tools(server: Server, config: Config) -> list[ToolInfo]:
    """This blocks, even when a coroutine calls it."""

    def ask() -> list[ToolInfo]:
        return asyncio.run(ask_for_tools(connect(server, config)))

    if not _in_event_loop():
        return ask()  # On the caller's thread, where Ctrl-C reaches it.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(ask).result()


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


async def ask_for_tools(upstream: Upstream) -> list[ToolInfo]:
    client = _Client(upstream)
    try:
        return await asyncio.wait_for(client.list_tools(), TIMEOUT_SECONDS)
    except TimeoutError:
        raise PfcError(f"The MCP server did not list its tools within {TIMEOUT_SECONDS} seconds.") from None
    finally:
        await upstream.close()


class _Client:
    """Asks one question at a time."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._ids = itertools.count(1)
        self._answers: asyncio.Queue[Message | PfcError] = asyncio.Queue()
        upstream.start(self)

    async def list_tools(self) -> list[ToolInfo]:
        params: Message = _ENVELOPE
        if "result" in await self._ask("initialize", _HANDSHAKE):
            self._upstream.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
            params = {}
        return [_describe(tool) for tool in await read_tools(self._ask, params)]

    async def _ask(self, method: str, params: Message) -> Message:
        request_id = next(self._ids)
        self._upstream.send(jsonrpc.request(request_id, method, params))
        while True:
            answer = await self._answers.get()
            if isinstance(answer, PfcError):
                raise answer
            if answer.get("id") == request_id:
                return answer

    def on_message(self, message: Message, related: RequestId | None) -> None:
        if "method" not in message:
            self._answers.put_nowait(message)
        elif jsonrpc.is_request(message):
            unsupported = jsonrpc.error(message["id"], jsonrpc.METHOD_NOT_FOUND, "Method not found")
            known = _ANSWERS.get(message["method"])
            self._upstream.send(unsupported if known is None else jsonrpc.result(message["id"], known))

    def on_no_answer(self, request_id: RequestId, why: NoAnswer) -> None:
        self.on_closed(why.reason)

    def on_closed(self, reason: str) -> None:
        self._answers.put_nowait(PfcError(f"Cannot list the tools. {reason}"))


def _describe(tool: dict[str, Any]) -> ToolInfo:
    description = tool.get("description")
    read_only = member(tool, "annotations").get("readOnlyHint") is True
    return ToolInfo(
        tool["name"], description if isinstance(description, str) else "", read_only, definition_of(tool)
    )
