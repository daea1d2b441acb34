"""Where each MCP client keeps its configuration, and the servers that such a file names.

A file is held as its exact text, so that an edit leaves every other byte alone. It is replaced in one step, after a
backup, and only if nobody has changed it meanwhile. A diff hides the values under an entry's secret keys.
"""

import difflib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import platformdirs

from pfc.clients import jsonc
from pfc.errors import PfcError
from pfc.mcp.config import read_text
from pfc.mcp.jsonrpc import member

_MAX_FILE_BYTES = 64 << 20
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET = ("env", "headers", "auth", "oauth")

CLIENTS: dict[str, Callable[[], list[Path]]] = {
    "claude-desktop": lambda: [_settings_folder("Claude") / "claude_desktop_config.json"],
    "claude-code": lambda: [Path.cwd() / ".mcp.json", _claude_code_folder() / ".claude.json"],
    "cursor": lambda: [Path.cwd() / ".cursor/mcp.json", Path.home() / ".cursor/mcp.json"],
    "vscode": lambda: [Path.cwd() / ".vscode/mcp.json", _settings_folder("Code") / "User/mcp.json"],
}


def _settings_folder(application: str) -> Path:
    return platformdirs.user_config_path(application, appauthor=False, roaming=True)


def _claude_code_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home())


@dataclass(frozen=True)
class ServerEntry:
    """One server in a client's configuration."""

    name: str
    node: jsonc.Node

    @property
    def command_line(self) -> list[str]:
        """Empty unless the entry starts a local server."""
        command, args = member(self.node.value).get("command"), member(self.node.value).get("args", [])
        usable = isinstance(args, list) and all(isinstance(word, str) for word in (command, *args))
        return [command, *args] if usable and command else []

    @property
    def gateway_at(self) -> int:
        """Where `gateway` follows pfc in the command line, as it also does after `uvx` or `python -m`. Else 0."""
        pairs = enumerate(itertools.pairwise(self.command_line), 1)
        return next((at for at, (program, word) in pairs if word == "gateway" and _is_pfc(program)), 0)

    @property
    def is_wrapped(self) -> bool:
        return self.gateway_at > 0

    @property
    def holds_its_server(self) -> bool:
        """False for a gateway whose server is a URL or stands in pfc.toml."""
        return "--" in self.command_line[self.gateway_at : -1]

    def option(self, name: str) -> str | None:
        """The value that the gateway takes for one of its options, which is the last one given."""
        words = itertools.takewhile(lambda word: word != "--", self.command_line[self.gateway_at :])
        parts = (part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word]))
        return dict(itertools.pairwise(parts)).get(name)

    def as_launched(self) -> tuple[list[str], dict[str, str], str]:
        """The command line, environment and folder that a client started from here would use."""
        added = {name: _expanded(str(value)) for name, value in member(self.node.value, "env").items()}
        folder = _expanded(str(member(self.node.value).get("cwd") or "."))
        return [*map(_expanded, self.command_line)], {**os.environ, **added}, folder


def _is_pfc(program: str) -> bool:
    """By its path, or as a runner names a package, with extras or a version."""
    return re.fullmatch(r"pfc(\.exe|[\[@=].*)?", PurePath(program).name) is not None


def _expanded(text: str) -> str:
    """Variables as the clients write them. One that only the client can know stays as it is."""
    values = {**os.environ, "workspaceFolder": str(Path.cwd()), "userHome": str(Path.home())}
    return _VARIABLE.sub(lambda use: values.get(use[1], use[0] if use[2] is None else use[2]), text)


def _places(client_or_path: str) -> list[Path]:
    return CLIENTS[client_or_path]() if client_or_path in CLIENTS else [Path(client_or_path)]


def existing_files(client_or_path: str) -> list["ClientFile"]:
    """The file at a path, or every file that a client in CLIENTS reads here."""
    places = dict.fromkeys(each.resolve() for each in _places(client_or_path))
    return [ClientFile(path) for path in places if path.exists()]


def client_files(client_or_path: str, names: Sequence[str] = ()) -> list["ClientFile"]:
    """As `existing_files`, but they must name a server, and each of `names`."""
    places, files = _places(client_or_path), existing_files(client_or_path)
    if not files:
        raise PfcError(
            f"Found no {' or '.join(map(str, places))}. Give a file's path or one of: {', '.join(CLIENTS)}."
        )
    where = " or ".join(str(file.path) for file in files)
    known = dict.fromkeys(entry.name for file in files for entry in file.entries)
    if not known:
        raise PfcError(f'There are no MCP servers under "mcpServers" or "servers" in {where}.')
    if missing := [name for name in names if name not in known]:
        raise PfcError(f"There is no server {missing[0]!r} in {where}. There are: {', '.join(known)}.")
    return files


class ClientFile:
    """One configuration file of a client. A missing file has no text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = self._read()
        try:
            self.entries = _entries(self.text)
        except ValueError as cause:
            raise PfcError(f"{self.path} is not valid JSON: {cause}.") from None

    def diff(self, text: str) -> list[str]:
        old, new = (_masked(version).replace("\r\n", "\n").split("\n") for version in (self.text, text))
        return list(difflib.unified_diff(old, new, str(self.path), str(self.path), n=0, lineterm=""))

    def save(self, text: str) -> Path:
        """As `replace`, after a backup, which is returned and never overwrites an earlier one."""
        names = (f"{self.path}.pfc-backup{f'-{count}' if count > 1 else ''}" for count in itertools.count(1))
        backup = Path(next(name for name in names if not os.path.lexists(name)))
        self.replace(text, backup)
        return backup

    def replace(self, text: str, backup: Path | None = None) -> None:
        """In one step. No text deletes the file."""
        if self._read() != self.text:
            raise PfcError(f"{self.path} changed meanwhile, so nothing was written. Run the command again.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if backup:
                self._write(backup, self.text)
            if text:
                self._write(self.path, text)
            else:
                self.path.unlink()
        except OSError as cause:
            raise PfcError(f"Cannot write beside {self.path}: {cause.strerror}.") from None

    def _read(self) -> str:
        return read_text(self.path, _MAX_FILE_BYTES) if os.path.lexists(self.path) else ""

    def _write(self, target: Path, text: str) -> None:
        with tempfile.TemporaryDirectory(dir=self.path.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if self.path.exists():
                shutil.copymode(self.path, draft)
            draft.replace(target)


def _masked(text: str) -> str:
    """Without the secrets that may share a line with a command."""
    if jsonc.is_blank(text):
        return text
    owners = [jsonc.parse(text), *(entry.node for entry in _entries(text))]
    blocks = (node for owner in owners for key, node in owner.members().items() if key in _SECRET)
    return jsonc.edited(
        text, [(node.start, node.end, '"..."') for block in blocks for node in block.members().values()]
    )


def _entries(text: str) -> list[ServerEntry]:
    if jsonc.is_blank(text):  # As clients leave a file that nobody has filled in.
        return []
    return [
        ServerEntry(*item) for table in _server_tables(jsonc.parse(text)) for item in table.members().items()
    ]


def _server_tables(root: jsonc.Node) -> Iterator[jsonc.Node]:
    """At the top; under "mcp" in VS Code's settings; under each project in Claude Code's."""
    top = root.members()
    owners = [top]
    if "mcp" in top:
        owners.append(top["mcp"].members())
    if "projects" in top:
        owners += [project.members() for project in top["projects"].members().values()]
    return (owner[key] for owner in owners for key in ("mcpServers", "servers") if key in owner)
