"""The command line, environment and folder with which a client would start one of its servers."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from pfc.clients.configuration import ClientFile
from pfc.clients.entries import ServerEntry
from pfc.clients.known import Client
from pfc.clients.remote import as_gateway
from pfc.errors import PfcError
from pfc.mcp.jsonrpc import member

_WORKSPACE_SETTINGS = (".vscode", ".cursor", ".zed")


@dataclass
class Launch:
    line: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    folder: Path = field(default_factory=Path.cwd)
    # Variables such as ${input:key}, which only the client can fill in. They stay as they are written.
    unknown: list[str] = field(default_factory=list)


def launch_of(client: Client, file: ClientFile, entry: ServerEntry) -> Launch:
    """For an entry with a URL, the environment is the one that its gateway would get."""
    launch, definition = Launch(), as_gateway(entry).definition
    workspace = file.path.parents[1] if file.path.parent.name in _WORKSPACE_SETTINGS else Path.cwd()
    if file.path in map(Path.resolve, client.user_files()):
        workspace = Path.cwd()
    if entry.project is not None and not workspace.is_relative_to(entry.project) and not entry.copy_of:
        workspace = Path(entry.project)
    values = {
        **os.environ,
        "workspaceFolder": str(workspace),
        "workspaceFolderBasename": workspace.name,
        "userHome": str(Path.home()),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
    }

    def value_of(use: re.Match[str]) -> str:
        if ":" in use["name"]:
            launch.unknown.append(use[0])
        return values.get(use["name"], use[0] if use["default"] is None else use["default"])

    def filled(text: object) -> str:
        return client.variable.sub(value_of, str(text)) if client.variable else str(text)

    launch.line = [*map(filled, entry.command_line)]
    launch.folder = workspace / filled(definition.get("cwd") or ".")
    asked = definition.get("env_vars")
    names = [member(each).get("name", each) for each in asked] if isinstance(asked, list) else []
    launch.environment = {
        name: value for name, value in os.environ.items() if client.passes_on(name) or name in names
    }
    if definition.get("envFile"):
        launch.environment |= _env_file(workspace / filled(definition["envFile"]))
    launch.environment |= {name: filled(value) for name, value in member(definition, "env").items()}
    return launch


def _env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    if not path.is_file():
        raise PfcError(f"Its envFile, {path}, is missing.")
    try:
        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PfcError(f"Its envFile, {path}, is not UTF-8 text.") from None
    return {name: value for name, value in values.items() if value is not None}
