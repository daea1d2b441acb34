"""A client's configuration files, in JSON or TOML, and the servers that they give it in this folder.

A file is held as its exact text, so that an edit leaves every other byte alone. It is replaced in one step, and only
if nobody has changed it meanwhile. No backup is left where it could be committed.
"""

import itertools
import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pfc.clients import jsonc
from pfc.clients.differences import differences
from pfc.clients.entries import ServerEntry, entries_in
from pfc.clients.known import CLAUDE_CODE, CLIENTS, client_of
from pfc.clients.repository import git_folder, may_be_committed, repository_of
from pfc.errors import PfcError
from pfc.location import home_path
from pfc.mcp.config import read_text
from pfc.mcp.jsonrpc import member

_MAX_FILE_BYTES = 64 << 20


class ClientFile:
    """One configuration file of a client. A missing file has no text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_toml = path.suffix == ".toml"
        self.text = self._read()
        self.document = self.parse(self.text)
        self.entries = list(entries_in(self.document))

    def parse(self, text: str) -> Any:
        try:
            if self.is_toml:
                return tomllib.loads(text.removeprefix("\ufeff"))
            # Clients leave a file blank until somebody fills it in.
            return {} if jsonc.is_blank(text) else jsonc.parse(text).value
        except (ValueError, RecursionError) as cause:
            raise PfcError(
                f"{self.path} is not valid {'TOML' if self.is_toml else 'JSON'}: {cause}."
            ) from None

    def diff(self, text: str) -> list[str]:
        return [f"{self.path}:", *differences(self.document, self.parse(text))]

    def save(self, text: str, home: Path | None = None) -> Path | None:
        """As `replace`, after a backup, which is returned and never overwrites an earlier one."""
        backup = self._place_for_backup(home) if self.text else None
        self.replace(text, backup)
        return backup

    def replace(self, text: str, backup: Path | None = None) -> None:
        """In one step. No text deletes the file."""
        if self._read() != self.text:
            raise PfcError(f"{self.path} changed meanwhile, so nothing was written. Run the command again.")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if backup:
                backup.parent.mkdir(0o700, parents=True, exist_ok=True)
                self._write(backup, self.text)
            if text:
                self._write(self.path, text)
            else:
                self.path.unlink()
        except OSError as cause:
            raise PfcError(f"Cannot write beside {self.path}: {cause.strerror}.") from None

    def _place_for_backup(self, home: Path | None) -> Path | None:
        for folder in (self.path.parent, home_path(home) / "backups"):
            endings = (f"-{count}" if count > 1 else "" for count in itertools.count(1))
            places = (folder / f"{self.path.name}.pfc-backup{ending}" for ending in endings)
            if not may_be_committed(free := next(path for path in places if not os.path.lexists(path))):
                return free
        return None

    def _read(self) -> str:
        return read_text(self.path, _MAX_FILE_BYTES) if os.path.lexists(self.path) else ""

    def _write(self, target: Path, text: str) -> None:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "draft")
            with draft.open("wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            if self.path.exists():
                shutil.copymode(self.path, draft)
            else:
                draft.chmod(0o600)
            draft.replace(target)


class Configuration:
    """The file at a path, or every file that a client in CLIENTS reads in this folder."""

    def __init__(self, client_or_path: str) -> None:
        self.client = client_of(client_or_path)
        self.is_whole = client_or_path in CLIENTS
        self._places = self.client.files() if self.is_whole else [Path(client_or_path)]
        paths = dict.fromkeys(place.resolve() for place in self._places)
        self.files = [ClientFile(path) for path in paths if path.exists()]
        # Only Claude Code prefers a user's own entry for a project to the project's.
        self.takes_copies = self.is_whole and self.client is CLAUDE_CODE
        self.project = str(claude_code_project(Path.cwd()) if self.takes_copies else Path.cwd())

    def servers(self) -> Iterator[tuple[ClientFile, ServerEntry]]:
        """Without those of other projects, unless the file was named."""
        for file in self.files:
            for entry in file.entries:
                if not self.is_whole or entry.project in (None, self.project):
                    yield file, entry

    def require(self, names: Sequence[str] = (), *, anywhere: bool = False) -> None:
        """Raises unless there is some server, and each of `names`. With `anywhere`, other projects count."""
        if not self.files:
            places = " or ".join(str(path) for path in dict.fromkeys([self._places[-1], *self._nearest()]))
            raise PfcError(f"Found no {places}. Give a file's path or one of: {', '.join(CLIENTS)}.")
        where = " or ".join(str(file.path) for file in self.files)
        every = [entry for file in self.files for entry in file.entries]
        known = dict.fromkeys(each.name for each in (every if anywhere else (e for _, e in self.servers())))
        if not known:
            raise PfcError(f"There are no MCP servers for this folder in {where}.")
        if missing := [name for name in names if name not in known]:
            raise PfcError(f"There is no server {missing[0]!r} in {where}. There are: {', '.join(known)}.")

    def own_file(self) -> ClientFile:
        path = self.client.user_files()[0].resolve()
        return next((file for file in self.files if file.path == path), None) or ClientFile(path)

    def own_entry(self, name: str) -> ServerEntry | None:
        """The user's entry for this project, which the client starts in place of any other of that name."""
        own = self.own_file().entries if self.takes_copies else ()
        return next((each for each in own if (each.project, each.name) == (self.project, name)), None)

    def is_hidden(self, file: ClientFile, entry: ServerEntry) -> bool:
        """Whether the user's own entry takes the place of this one of the project's."""
        return self.own_entry(entry.name) is not None and file.path.name == ".mcp.json"

    def source_of(self, copy: ServerEntry) -> ServerEntry | None:
        entries = ClientFile(Path(copy.copy_of)).entries if copy.copy_of else ()
        return next((entry for entry in entries if entry.name == copy.name), None)

    def is_switched_off(self, entry: ServerEntry) -> bool:
        if not self.takes_copies:
            return entry.is_switched_off
        project = member(self.own_file().document, "projects", self.project)
        user = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "settings.json")
        paths = (user, Path(".claude/settings.json"), Path(".claude/settings.local.json"))
        lists = [project.get("disabledMcpServers")]
        if entry.project is None and entry not in self.own_file().entries:
            settings = [project, *(member(ClientFile(path).document) for path in paths)]
            lists += [each.get("disabledMcpjsonServers") for each in settings]
        return any(isinstance(names, list) and entry.name in names for names in lists)

    def is_the_administrators(self, file: ClientFile) -> bool:
        return self.is_whole and file.path in map(Path.resolve, self.client.system_files())

    def is_shared(self, file: ClientFile) -> bool:
        return file.path not in map(Path.resolve, self.client.user_files()) and may_be_committed(file.path)

    def _nearest(self) -> list[Path]:
        return self.client.project_files()[:1] if self.is_whole else []


def claude_code_project(folder: Path) -> Path:
    """All folders and working trees of a repository count as one project."""
    shared = git_folder(folder)
    return shared.parent if shared and shared.name == ".git" else repository_of(folder) or folder
