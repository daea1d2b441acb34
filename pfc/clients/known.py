"""All that differs between the MCP clients: their files, what they give a server, and what their files do not show."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from pfc.clients.repository import repository_of

Places = Callable[[], list[Path]]

_BRACED = re.compile(r"\$\{(?:env:)?(?P<name>[^}]+?)(?::-(?P<default>[^}]*))?\}")
_BRACED_OR_BARE = re.compile(r"\$(\{)?(?P<name>\w+)(?(1)(?::-(?P<default>[^}]*))?\})")
_SDK_VARIABLES = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
_SENSITIVE = re.compile("TOKEN|SECRET|PASSW|KEY|AUTH|CREDENTIAL|PRIVATE|CERT", re.IGNORECASE)


@dataclass(frozen=True)
class Client:
    """The defaults describe a file of no known client."""

    user_files: Places = list
    project_files: Places = list
    # An administrator's, which pfc reads and never edits.
    system_files: Places = list
    # Whether a variable of the client's own environment reaches a server.
    passes_on: Callable[[str], bool] = lambda _: True
    variable: re.Pattern[str] | None = _BRACED
    # An application that is opened from the desktop has an environment that no shell can see.
    is_desktop: bool = False
    other_servers: str | None = None

    def files(self) -> list[Path]:
        return [*self.system_files(), *self.project_files(), *self.user_files()]


def _settings(application: str) -> Path:
    return platformdirs.user_config_path(application, appauthor=False, roaming=True)


def _folder(variable: str, default: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _system(linux: str, macos: str, *names: str) -> Places:
    folder = Path("/Library/Application Support", macos) if sys.platform == "darwin" else Path("/etc", linux)
    return lambda: [folder / name for name in names]


def _upwards(name: str, top: Path | None = None) -> list[Path]:
    """In this folder and each one above it, as far as `top`."""
    here = Path.cwd()
    return [folder / name for folder in (here, *here.parents) if top is None or folder.is_relative_to(top)]


def _in_workspace(name: str) -> Places:
    """An editor is usually opened on the repository, even if this command is run further down."""
    return lambda: _upwards(name, repository_of(Path.cwd()) or Path.cwd())


CLAUDE_CODE = Client(
    user_files=lambda: [_folder("CLAUDE_CONFIG_DIR") / ".claude.json"],
    project_files=lambda: _upwards(".mcp.json"),
    system_files=_system("claude-code", "ClaudeCode", "managed-mcp.json"),
    other_servers="plugins, claude.ai connectors and --mcp-config",
)

CLIENTS = {
    "claude-code": CLAUDE_CODE,
    "claude-desktop": Client(
        user_files=lambda: [_settings("Claude") / "claude_desktop_config.json"],
        passes_on=_SDK_VARIABLES.__contains__,
        variable=None,
        is_desktop=True,
        other_servers="extensions and connectors",
    ),
    "codex": Client(
        user_files=lambda: [_folder("CODEX_HOME", ".codex") / "config.toml"],
        project_files=_in_workspace(".codex/config.toml"),
        system_files=lambda: [Path("/etc/codex", name) for name in ("config.toml", "managed_config.toml")],
        passes_on=(*_SDK_VARIABLES, "LANG", "LC_ALL", "TMPDIR", "TZ").__contains__,
        variable=None,
        other_servers="plugins, apps and -c options",
    ),
    "cursor": Client(
        user_files=lambda: [Path.home() / ".cursor/mcp.json"],
        project_files=_in_workspace(".cursor/mcp.json"),
        is_desktop=True,
        other_servers="plugins and extensions",
    ),
    "gemini": Client(
        user_files=lambda: [_folder("GEMINI_CLI_HOME") / ".gemini/settings.json"],
        project_files=lambda: [Path.cwd() / ".gemini/settings.json"],
        system_files=_system("gemini-cli", "GeminiCli", "system-defaults.json", "settings.json"),
        passes_on=lambda name: not _SENSITIVE.search(name),
        variable=_BRACED_OR_BARE,
        other_servers="extensions",
    ),
    "vscode": Client(
        user_files=lambda: [_settings("Code") / "User/mcp.json"],
        project_files=_in_workspace(".vscode/mcp.json"),
        is_desktop=True,
        other_servers="extensions, other profiles, dev containers and other clients' files",
    ),
    "windsurf": Client(
        user_files=lambda: [Path.home() / ".codeium/windsurf/mcp_config.json"], is_desktop=True
    ),
    "zed": Client(
        user_files=lambda: [_folder("XDG_CONFIG_HOME", ".config") / "zed/settings.json"],
        project_files=_in_workspace(".zed/settings.json"),
        variable=None,
        is_desktop=True,
        other_servers="extensions",
    ),
}


def client_of(client_or_path: str) -> Client:
    """For a path, the one client that reads it here, as far as that can be told."""
    if client_or_path in CLIENTS:
        return CLIENTS[client_or_path]
    path = Path(client_or_path).resolve()
    readers = (each for each in CLIENTS.values() if path in map(Path.resolve, each.files()))
    return next(readers, CLIENTS["codex"] if path.suffix == ".toml" else Client())
