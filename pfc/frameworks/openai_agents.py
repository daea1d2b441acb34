"""The guard for openai-agents: copies of function tools, whose calls go through a gateway.

The framework decides whether to pause before it invokes a tool. So `needs_approval` only opens the request, and the
call is decided when the tool is invoked.
"""

import asyncio
import copy
import inspect
import json
from collections.abc import Iterable
from typing import Any

from agents import FunctionTool, RunContextWrapper
from agents.tool import (
    maybe_invoke_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from pfc.errors import InputError
from pfc.frameworks.tools import GuardedTools, Ran, Refusal
from pfc.gateway.gateway import ConnectorGateway


def guard(gateway: ConnectorGateway, connector: str, tools: Iterable[FunctionTool]) -> list[FunctionTool]:
    """`Agent(tools=guard(gateway, "office", [...]))` checks each call of those tools as one of `office:NAME`."""
    guarded = GuardedTools(gateway, connector)
    return [_guarded(guarded, tool) for tool in tools]


def _guarded(tools: GuardedTools, tool: FunctionTool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise InputError(f"A {type(tool).__name__} is no function tool, so its calls cannot be guarded.")

    async def needs_approval(
        context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        is_asked = await asyncio.to_thread(tools.ask, tool.qualified_name, arguments)
        return is_asked or await _asks_by_itself(tool, context, arguments, call_id)

    async def invoke(context: ToolContext[Any], text: str) -> Any:
        try:
            arguments = json.loads(text or "{}")
        except ValueError:
            return "The arguments are not JSON, so nothing was run."
        value = await tools.arun(tool.qualified_name, arguments, lambda checked: _run(tool, context, checked))
        return value.message if isinstance(value, Refusal) else value

    guarded = copy.copy(tool)
    guarded.on_invoke_tool, guarded.needs_approval = invoke, needs_approval
    return guarded


async def _asks_by_itself(
    tool: FunctionTool, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
) -> bool:
    if not callable(tool.needs_approval):
        return bool(tool.needs_approval)
    # As the framework has it, a rule is not trusted with arguments that validation would change.
    prepare = getattr(tool.on_invoke_tool, "prepare_arguments", None)
    prepared = prepare and prepare(json.dumps(arguments), tool.name)
    if prepared is not None and not prepared.unchanged:
        return True
    answer = tool.needs_approval(context, arguments, call_id)
    return bool(await answer if inspect.isawaitable(answer) else answer)


async def _run(tool: FunctionTool, context: ToolContext[Any], arguments: Any) -> Ran:
    """The framework turns an exception into text for the model, which must not be recorded as a success."""
    failed = False

    async def note_failure(context: RunContextWrapper[Any], error: Exception) -> Any:
        nonlocal failed
        failed = True
        return await maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )

    watched = set_function_tool_failure_error_function(copy.copy(tool), note_failure)
    value = await watched.on_invoke_tool(context, json.dumps(arguments))
    return Ran(value, value, failed)
