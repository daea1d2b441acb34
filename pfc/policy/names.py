"""How a private policy names a tool. The gate uses this without loading the proof system."""

from pfc.format.scope import format_tool


def tool_name(tool: str, operation: str) -> str:
    """As a grant does, without the connector: TOOL, or TOOL#OPERATION."""
    return format_tool("", tool, operation).removeprefix(":")
