"""An MCP server as a connector, for programs that use pfc as a library. Needs the `mcp` SDK."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from pfc.errors import InputError
from pfc.format.scope import DEFAULT_OPERATION
from pfc.gateway.calls import Call, ToolFailedError
from pfc.mcp import protocol
from pfc.mcp.jsonrpc import lookalike

if TYPE_CHECKING:
    from collections.abc import Mapping

    from mcp import Client, ClientSession


class McpAdapter:
    """Runs admitted calls on an open SDK client or session. Use it with `ConnectorGateway.acall`.

    `operations` maps a tool to the argument that holds its operation, as in pfc.toml.
    """

    def __init__(
        self, name: str, session: "Client | ClientSession", operations: "Mapping[str, str] | None" = None
    ) -> None:
        self.name = name
        self._session = session
        self._operations = operations or {}

    async def execute(self, call: Call) -> Any:
        """The server's result as JSON. A result with `isError` raises ToolFailedError."""
        key = self._operations.get(call.tool)
        # Otherwise a grant to read could run a call whose arguments say to write.
        actual = DEFAULT_OPERATION if key is None else call.arguments.get(key)
        if call.operation != actual or (key and lookalike(call.arguments, [key])):
            raise InputError(
                "The call's operation is not the one that its arguments name, so it was not sent."
            )
        if _holds_decimal(call.arguments):
            raise InputError("The SDK would send a number that no double holds as text, so it was not sent.")
        result: Any
        if call.tool == protocol.READ_RESOURCE:
            result = await self._session.read_resource(call.arguments["uri"])
        elif call.tool == protocol.GET_PROMPT:
            result = await self._session.get_prompt(call.arguments["name"], call.arguments.get("arguments"))
        elif call.tool == protocol.SUBSCRIBE:
            raise InputError("An adapter has nowhere to deliver updates. Subscribe through `pfc gateway`.")
        else:
            result = await self._session.call_tool(call.tool, call.arguments)
        value = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        if value.get("isError"):
            raise ToolFailedError(value)
        return value


def _holds_decimal(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_decimal, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Decimal)
