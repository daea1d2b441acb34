"""The guard for pydantic-ai: a capability that wraps the execution of each of an agent's tools."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ApprovalRequired, ToolFailed
from pydantic_ai.messages import ToolCallPart
from pydantic_ai.tools import ToolDefinition

from pfc.frameworks.tools import GuardedTools, Ran, Refusal
from pfc.gateway.gateway import ConnectorGateway


@dataclass
class Guard(AbstractCapability[Any]):
    """`Agent(model, capabilities=[Guard(gateway, "office")])` checks each tool call as one of `office:NAME`."""

    gateway: ConnectorGateway
    connector: str

    def __post_init__(self) -> None:
        self._tools = GuardedTools(self.gateway, self.connector)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        async def proceed(_checked: Any) -> Ran:
            value = await handler(args)  # These are the same arguments, validated.
            return Ran(value, value)

        value = await self._tools.arun(call.tool_name, call.args_as_dict(), proceed)
        if not isinstance(value, Refusal):
            return value
        if value.request_id is not None:
            raise ApprovalRequired(metadata={"request_id": value.request_id})
        raise ToolFailed(value.message)
