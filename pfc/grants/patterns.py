"""Patterns such as `git:git_diff*`, expanded into the exact names that a grant lists.

No pattern is ever signed, so a tool that a server adds later is not granted.
"""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pfc.errors import InputError
from pfc.format.scope import DEFAULT_OPERATION, format_tool
from pfc.format.text import quoted

# Is shown each tool that is about to be granted, and whether it was chosen as read-only. It raises to decline.
Confirm = Callable[[dict[str, bool]], None]


def matching(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each pattern replaced by the known names that it matches. Only `*` is special."""
    names = []
    for text in asked:
        pattern = text.strip().replace("[", "[[]").replace("?", "[?]")
        found = [name for name in known if fnmatchcase(name, pattern)] if "*" in text else [text]
        if not found:
            raise InputError(f"The pattern {quoted(text)} matches no tool.")
        names += found
    return list(dict.fromkeys(names))


def expanded(
    asked: Sequence[str],
    home: Path,
    command: Sequence[str],
    url: str | None,
    read_only: bool,
    confirm: Confirm | None,
) -> list[str]:
    """Ask the server of each connector that has a pattern: at `command` or `url`, or else as pfc.toml says."""
    connectors = list(dict.fromkeys(text.partition(":")[0].strip() for text in asked if "*" in text))
    if not asked:
        raise InputError("Name the tools to allow, with --tool CONNECTOR:TOOL.")
    if not connectors:
        if read_only or url or command:
            raise InputError("--read-only and --upstream need a pattern, such as --tool 'git:*'.")
        return list(asked)
    if any("*" in connector for connector in connectors):
        raise InputError("A pattern needs its connector, such as --tool 'git:*'.")
    if len(connectors) > 1 and (command or url):
        raise InputError("One server cannot stand for several connectors. Describe them in pfc.toml.")
    offered = _offered(connectors, home, command, url, read_only)
    names = matching(asked, offered)
    if confirm is not None:  # A tool that was asked for by name is granted whether or not it is read-only.
        confirm({name: read_only and name in offered for name in names})
    return names


def _offered(
    connectors: Sequence[str], home: Path, command: Sequence[str], url: str | None, read_only: bool
) -> list[str]:
    from pfc.mcp.config import load_config
    from pfc.mcp.connect import list_server_tools
    from pfc.mcp.protocol import PSEUDO_TOOLS

    config = load_config(None, home)
    return [
        format_tool(connector, tool.name, DEFAULT_OPERATION)
        for connector in connectors
        for tool in list_server_tools(config.server(connector, command, url), config)
        if (tool.read_only or not read_only) and tool.name not in PSEUDO_TOOLS
    ]
