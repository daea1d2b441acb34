"""What a grant lets its holder see of a server: the lists of tools, resources and prompts, and tools' views."""

from collections.abc import Mapping
from functools import partial

from pfc.format.scope import Scope, target_of
from pfc.gateway import nonblocking
from pfc.gateway.gateway import ConnectorGateway
from pfc.mcp import answers, protocol
from pfc.mcp.jsonrpc import Message
from pfc.mcp.listing import Definition
from pfc.mcp.streams import log


class Offer:
    """With `shows_expired`, tools stay listed after their grant has expired, and say so."""

    def __init__(self, gateway: ConnectorGateway, connector: str, *, shows_expired: bool) -> None:
        self._gateway = gateway
        self._connector = connector
        self._shows_expired = shows_expired
        self._pinned: tuple[str, dict[str, str]] | None = None  # The last token asked about, and its pins.

    async def pins(self, token_id: str) -> dict[str, str]:
        if self._pinned is None or self._pinned[0] != token_id:
            if (pins := await nonblocking.read(self._gateway, partial(self._gateway.pins, token_id))) is None:
                return {}
            self._pinned = token_id, pins
        return self._pinned[1]

    async def listed(
        self, token_id: str, request: Message, result: Message, tools: Mapping[str, Definition]
    ) -> Message:
        """The server's answer to a list request, cut down to the grant. `tools` say which resources are views."""
        if tools and (views := await nonblocking.read(self._gateway, partial(self.views, token_id, tools))):
            return answers.keeping(answers.unshared(result), "resources", "uri", views.__contains__)
        scope = await nonblocking.read(self._gateway, partial(self._gateway.scope, token_id))
        if scope != Scope() or request["method"] != "tools/list" or not self._shows_expired:
            return await self._within(scope, token_id, request, result)
        # An empty list would not tell an agent why its tools have gone.
        scope = await nonblocking.read(
            self._gateway, partial(self._gateway.scope, token_id, even_expired=True)
        )
        return answers.marked_expired(await self._within(scope, token_id, request, result))

    def views(self, token_id: str, tools: Mapping[str, Definition]) -> set[str]:
        """Those of the tools that the token shows. None where reading resources has its own terms. It blocks."""
        scope = self._gateway.scope(token_id)
        if scope is None or scope.allows(self._connector, protocol.READ_RESOURCE):
            return set()
        pins = self._gateway.pins(token_id) or {}
        return {
            tool.view
            for name, tool in tools.items()
            if tool.view
            and answers.is_granted(name, scope, self._connector)
            and pins.get(target_of(self._connector, name)) in (None, tool.hash)
        }

    async def _within(self, scope: Scope | None, token_id: str, request: Message, result: Message) -> Message:
        granted = answers.filtered(request, result, scope, self._connector)
        if request["method"] != "tools/list" or scope is None or not (pins := await self.pins(token_id)):
            return granted
        unchanged = answers.without_changed(granted, pins, self._connector)
        if hidden := len(granted["tools"]) - len(unchanged["tools"]):
            log("tools-changed", hidden=hidden)
        return unchanged
