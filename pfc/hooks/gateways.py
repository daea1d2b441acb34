"""Whether an MCP call will be checked by a gateway of this home, so that the hook can leave it to that.

The answer is yes only if every definition that the client could mean is such a gateway. In doubt it is no, which
costs a second receipt and never a check.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pfc import inputs
from pfc.clients import jsonc
from pfc.clients.configuration import ServerEntry
from pfc.errors import PfcError
from pfc.format.canonical import JsonObject
from pfc.hooks.dialects import CLAUDE_CODE, CODEX, GEMINI, Dialect, Environment, user_home
from pfc.location import home_path
from pfc.mcp.jsonrpc import member

# For each server that is defined, whether it is behind a gateway.
Servers = dict[str, bool]

_RESOURCE_READERS = ("ReadMcpResourceTool", "read_mcp_resource")


def is_mcp_call(event: JsonObject) -> bool:
    return event["tool_name"].startswith("mcp_") or event["tool_name"] in _RESOURCE_READERS


def is_behind_gateway(dialect: Dialect, event: JsonObject, servers: Servers, home: Path) -> bool:
    if dialect is GEMINI:  # It says how the server was started.
        return _is_gateway(member(event, "mcp_context"), home)
    tool, stated = event["tool_name"], member(event, "mcp_server")
    if stated.get("source", "project") not in ("project", "local", "user"):
        return False
    if name := stated.get("name") or (
        tool in _RESOURCE_READERS and member(event, "tool_input").get("server")
    ):
        return isinstance(name, str) and servers.get(name, False)
    meant = [
        guarded for name, guarded in servers.items() if _plain(tool).startswith(f"mcp__{_plain(name)}__")
    ]
    return bool(meant) and all(meant)


def configured_servers(dialect: Dialect, environment: Environment, cwd: str, home: Path) -> Servers:
    """As the client's files define them now. None at all if one of those cannot be read."""
    servers: Servers = {}
    try:
        for table in _tables(dialect, environment, Path(environment.get("CLAUDE_PROJECT_DIR", cwd))):
            for name, entry in table.items():
                servers[name] = servers.get(name, True) and _is_gateway(entry, home)
    except (PfcError, OSError, ValueError):
        return {}
    return servers


def _tables(dialect: Dialect, environment: Environment, project: Path) -> Iterator[JsonObject]:
    folders = [project, *project.parents]
    if dialect is CODEX:
        for folder in (dialect.user_folder(environment), *(each / ".codex" for each in folders)):
            if (path := folder / "config.toml").exists():
                yield member(inputs.read_toml(path), "mcp_servers")
    elif dialect is CLAUDE_CODE:
        own = _json(Path(environment.get("CLAUDE_CONFIG_DIR") or user_home(environment), ".claude.json"))
        yield member(own, "mcpServers")
        for folder in folders:
            yield member(own, "projects", str(folder), "mcpServers")
            yield member(_json(folder / ".mcp.json"), "mcpServers")


def _json(path: Path) -> Any:
    text = inputs.read_text(path) if path.exists() else ""
    return {} if jsonc.is_blank(text) else jsonc.parse(text).value


def _is_gateway(definition: Any, home: Path) -> bool:
    entry = ServerEntry("", jsonc.parse(json.dumps(definition, default=str)))
    if not entry.is_wrapped or {"url", "tcp"} & definition.keys():
        return False
    named = entry.option("--home") or member(definition, "env").get("PFC_HOME")
    return home_path(named and str(named)).resolve() == home.resolve()


def _plain(name: str) -> str:
    """Clients put `_` for what a tool's name cannot hold, and do not agree on what that is."""
    return re.sub(r"[^A-Za-z0-9]", "_", name)
