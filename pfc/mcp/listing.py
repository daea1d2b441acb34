"""Reading a server's whole list of tools, and a gateway's own view of that list on one connection.

A gateway does not rely on its client to list the tools. Before a pinned call or the reading of a tool's view it asks
the server itself, unless it has an answer that is recent and that nothing has put in doubt since.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pfc.errors import PfcError
from pfc.format.pins import definition_hash
from pfc.mcp import apps, jsonrpc, protocol
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.streams import log

TIMEOUT_SECONDS = 60
# A server need not say that its tools have changed, so no list is believed for longer than this.
BELIEVED_SECONDS = 10

Ask = Callable[[str, Message], Awaitable[Message]]


async def read_tools(ask: Ask, params: Message) -> list[Message]:
    """Every tool that has a name, and of those with one name the first. A cursor that repeats ends the list."""
    tools: dict[str, Message] = {}
    cursors = []
    for _ in range(protocol.MAX_PAGES):
        answer = await ask("tools/list", params)
        if member(answer, "error").get("code") == jsonrpc.METHOD_NOT_FOUND:
            return []
        page = member(answer, "result")
        if not isinstance(page.get("tools"), list):
            reason = member(answer, "error").get("message", "its answer holds no list")
            raise PfcError(f"The MCP server did not list its tools: {reason}")
        for tool in page["tools"]:
            if isinstance(name := member(tool).get("name"), str):
                tools.setdefault(name, tool)
        if (cursor := page.get("nextCursor")) is None or cursor in cursors:
            return list(tools.values())
        cursors.append(cursor)
        params = {**params, "cursor": cursor}
    raise PfcError(f"The MCP server's list of tools did not end within {protocol.MAX_PAGES} pages.")


class Definition(NamedTuple):
    hash: str
    view: str | None


class Definitions:
    """Each tool's definition, as the server at the other end of `send` lists it."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._turn = asyncio.Lock()
        self._asked: dict[str, asyncio.Future[Message]] = {}
        self._tools: dict[str, Definition] = {}
        self._believed_until = 0.0

    async def current(self, call: Message) -> dict[str, Definition]:
        """By the tool's name, and empty if the server does not say. It is asked in the style of `call`."""
        meta = jsonrpc.request_meta(call)
        envelope = {key: meta[key] for key in protocol.ENVELOPE_KEYS if key in meta}
        async with self._turn:
            if time.monotonic() >= self._believed_until:
                # Set first, so that a change which is announced during the listing is not lost.
                self._believed_until = time.monotonic() + BELIEVED_SECONDS
                self._tools = {}
                try:
                    async with asyncio.timeout(TIMEOUT_SECONDS):
                        tools = await read_tools(self._ask, {"_meta": envelope} if envelope else {})
                    self._tools = {
                        tool["name"]: Definition(definition_hash(tool), apps.view_of(tool)) for tool in tools
                    }
                except (PfcError, TimeoutError, ValueError, RecursionError):
                    log("tools-not-listed")
                finally:
                    if not self._tools:
                        self.doubt()
            return self._tools

    def doubt(self) -> None:
        """The list may have changed."""
        self._believed_until = 0.0

    def answered(self, request_id: object, response: Message) -> None:
        """Takes the response to a request of its own, and ignores any other."""
        asked = self._asked.get(request_id) if isinstance(request_id, str) else None
        if asked is not None and not asked.done():
            asked.set_result(response)

    async def _ask(self, method: str, params: Message) -> Message:
        request_id = jsonrpc.fresh_id()
        self._asked[request_id] = asyncio.get_running_loop().create_future()
        try:
            self._send(jsonrpc.request(request_id, method, params))
            return await self._asked[request_id]
        finally:
            del self._asked[request_id]
