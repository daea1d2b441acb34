"""The guard for LangChain and LangGraph: a middleware whose methods also serve a `ToolNode`."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import interrupt

from pfc.frameworks.tools import GuardedTools, Ran, Refusal
from pfc.gateway.gateway import ConnectorGateway


class Guard(AgentMiddleware):
    """`create_agent(model, tools, middleware=[Guard(gateway, "office")])` checks each call as one of `office:NAME`."""

    def __init__(self, gateway: ConnectorGateway, connector: str) -> None:
        super().__init__()
        self._tools = GuardedTools(gateway, connector)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        def proceed(checked: Any) -> Ran:
            return _ran(handler(_with_arguments(request, checked)))

        call = request.tool_call
        return _answer(request, self._tools.run(call["name"], call["args"], proceed))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        async def proceed(checked: Any) -> Ran:
            return _ran(await handler(_with_arguments(request, checked)))

        call = request.tool_call
        return _answer(request, await self._tools.arun(call["name"], call["args"], proceed))


def _with_arguments(request: ToolCallRequest, arguments: Any) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": arguments})


def _ran(value: Any) -> Ran:
    if isinstance(value, ToolMessage):
        return Ran(value, value.content, value.status == "error")
    return Ran(value, value)


def _answer(request: ToolCallRequest, value: Any) -> Any:
    if not isinstance(value, Refusal):
        return value
    call = request.tool_call
    if value.request_id is not None:
        # Resuming runs the node from its start. If the call is refused again, `interrupt` first hands back each
        # earlier answer, and then pauses anew.
        question = {"request_id": value.request_id, "tool": call["name"], "args": call["args"]}
        while interrupt(question) is not False:
            pass
    return ToolMessage(value.message, name=call["name"], tool_call_id=call["id"], status="error")
