"""Whether an MCP call will be checked by a gateway of this home, so that the hook can leave it to that.

The answer is yes only if every definition that the client could mean is such a gateway. In doubt it is no, which
costs a second receipt and never a check.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pfc import inputs
from pfc.clients import jsonc
from pfc.clients.configuration import claude_code_project
from pfc.clients.entries import ServerEntry
from pfc.errors import PfcError
from pfc.format.canonical import JsonObject
from pfc.hooks.dialects import CLAUDE_CODE, CODEX, GEMINI, Dialect, Environment, user_home
from pfc.location import home_path
from pfc.mcp.jsonrpc import member

# For each server that is defined, whether it is behind a gateway. Beside its name stands whether the definition is
# in Claude Code's local scope, which is the user's own for one project.
Servers = dict[tuple[str, bool], bool]

_LAUNCHERS = re.compile(r"python[\d.]*( -[EIPs])* -m|uvx|pipx run")
_RESOURCE_READERS = ("ReadMcpResourceTool", "read_mcp_resource")


def is_mcp_call(event: JsonObject) -> bool:
    return event["tool_name"].startswith("mcp_") or event["tool_name"] in _RESOURCE_READERS


def is_behind_gateway(dialect: Dialect, event: JsonObject, servers: Servers, home: Path) -> bool:
    if dialect is GEMINI:  # It says how the server was started.
        return _is_gateway(dialect, member(event, "mcp_context"), home)
    tool, stated = event["tool_name"], member(event, "mcp_server")
    if stated.get("source", "project") not in ("project", "local", "user"):
        return False
    if name := stated.get("name") or (
        tool in _RESOURCE_READERS and member(event, "tool_input").get("server")
    ):
        scopes = (True,) if stated.get("source") == "local" else (True, False)
        meant = [
            guarded for (each, is_local), guarded in servers.items() if each == name and is_local in scopes
        ]
    else:
        meant = [
            guarded
            for (each, _), guarded in servers.items()
            if _plain(tool).startswith(f"mcp__{_plain(each)}__")
        ]
    return bool(meant) and all(meant)


def configured_servers(dialect: Dialect, environment: Environment, cwd: str, home: Path) -> Servers:
    """As the client's files define them now. None at all if one of those cannot be read."""
    servers: Servers = {}
    try:
        for table, is_local in _tables(
            dialect, environment, Path(environment.get("CLAUDE_PROJECT_DIR", cwd))
        ):
            for name, entry in table.items():
                servers[name, is_local] = servers.get((name, is_local), True) and _is_gateway(
                    dialect, entry, home
                )
    except (PfcError, OSError, ValueError):
        return {}
    return servers


def _tables(dialect: Dialect, environment: Environment, project: Path) -> Iterator[tuple[JsonObject, bool]]:
    folders = [project, *project.parents]
    if dialect is CODEX:
        for folder in (dialect.user_folder(environment), *(each / ".codex" for each in folders)):
            if (path := folder / "config.toml").exists():
                yield member(inputs.read_toml(path), "mcp_servers"), False
    elif dialect is CLAUDE_CODE:
        own = _json(Path(environment.get("CLAUDE_CONFIG_DIR") or user_home(environment), ".claude.json"))
        yield member(own, "mcpServers"), False
        for folder in folders:
            yield member(_json(folder / ".mcp.json"), "mcpServers"), False
        for folder in (*folders, claude_code_project(project)):
            yield member(own, "projects", str(folder), "mcpServers"), True


def _json(path: Path) -> Any:
    text = inputs.read_text(path) if path.exists() else ""
    return {} if jsonc.is_blank(text) else jsonc.parse(text).value


def _is_gateway(dialect: Dialect, definition: Any, home: Path) -> bool:
    entry = ServerEntry(("",), member(definition))
    if not entry.is_wrapped:
        return False
    # After `ssh` or `docker`, the same words mean another home. After a server's name, they mean nothing.
    program, *words = entry.command_line[: entry.gateway_at]
    if words and not _LAUNCHERS.fullmatch(" ".join([Path(program).name, *words[:-1]])):
        return False
    named = _home_of(dialect, entry.option("--home"), member(definition, "env"))
    return named is not None and named.is_absolute() and named.resolve() == home.resolve()


def _home_of(dialect: Dialect, option: str | None, added: JsonObject) -> Path | None:
    """The home that a gateway would find, given the variables that its entry adds. None if that is not sure."""
    if named := option or added.get("PFC_HOME"):
        return Path(str(named))
    is_withheld = dialect is CODEX and "PFC_HOME" in os.environ  # Codex passes few variables on.
    return None if is_withheld or {"PFC_HOME", "HOME", "XDG_DATA_HOME"} & added.keys() else home_path()


def _plain(name: str) -> str:
    """Clients put `_` for what a tool's name cannot hold, and do not agree on what that is."""
    return re.sub(r"[^A-Za-z0-9]", "_", name)
