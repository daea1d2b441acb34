"""Patterns such as `git:git_diff*`, expanded into the exact names that a grant lists."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pfc.cli.common import confirm, warn
from pfc.errors import InputError
from pfc.format.text import counted, quoted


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
    asked: Sequence[str], home: Path, command: Sequence[str], url: str | None, *, read_only: bool, yes: bool
) -> list[str]:
    """Ask each connector's server for its tools, and have the user confirm the names before they are signed."""
    connectors = list(dict.fromkeys(text.partition(":")[0].strip() for text in asked if "*" in text))
    if not asked:
        raise InputError("Name the tools to allow, with --tool CONNECTOR:TOOL.")
    if not connectors:
        # `--tool a:b c:d` leaves the later names where a server's command would be.
        if stray := [word for word in command if not re.fullmatch(r"[\w.-]+:[\w.#-]+", word)]:
            raise InputError(f"{quoted(stray[0])} is not an option. Give each tool its own --tool.")
        if read_only or url:
            raise InputError("--read-only and --upstream need a pattern, such as --tool 'git:*'.")
        return [*asked, *command]
    if any("*" in connector for connector in connectors):
        raise InputError("A pattern needs its connector, such as --tool 'git:*'.")
    if len(connectors) > 1 and (command or url):
        raise InputError("One server cannot stand for several connectors. Describe them in pfc.toml.")
    offered = _offered(connectors, home, command, url, read_only)
    names = matching(asked, offered)
    warn(f"{counted(len(names), 'tool')}:")
    for name in names:  # One that was asked for by name is granted whether or not it is read-only.
        warn(f"  {name}{'  (read-only, says the server)' if read_only and name in offered else ''}")
    confirm("Grant these?", yes=yes)
    return names


def _offered(
    connectors: Sequence[str], home: Path, command: Sequence[str], url: str | None, read_only: bool
) -> list[str]:
    from pfc.format.scope import DEFAULT_OPERATION, format_tool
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
