"""The servers that a client's configuration names, whatever the syntax of its file."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from pfc.mcp import handover
from pfc.mcp.jsonrpc import member

# Marks a user's own copy of an entry in a team's file, and names that file. No PFC_ variable reaches a server.
COPY_OF = "PFC_COPY_OF"
# Marks an entry that had a URL, and notes what else it had.
WRAPPED_FROM = "PFC_WRAPPED_FROM"
_TABLES = ("mcpServers", "servers", "mcp_servers", "context_servers")
ADDRESSES = ("url", "httpUrl", "serverUrl", "tcp")


@dataclass(frozen=True)
class ServerEntry:
    """One server. `place` holds the keys that lead to its `definition` in the file."""

    place: tuple[str, ...]
    definition: dict[str, Any]

    @property
    def name(self) -> str:
        return self.place[-1]

    @property
    def project(self) -> str | None:
        """The one folder that it is for, in Claude Code's own file."""
        return self.place[1] if self.place[0] == "projects" else None

    @property
    def is_remote(self) -> bool:
        return any(self.definition.get(key) for key in ADDRESSES)

    @property
    def was_remote(self) -> bool:
        """Whether `pfc wrap` made it from an entry that had a URL."""
        env = member(self.definition, "env")
        return self.is_wrapped and all(
            isinstance(env.get(name), str) for name in (WRAPPED_FROM, handover.URL)
        )

    @property
    def is_switched_off(self) -> bool:
        return self.definition.get("disabled") is True or self.definition.get("enabled") is False

    @property
    def copy_of(self) -> str | None:
        source = member(self.definition, "env").get(COPY_OF)
        return source if isinstance(source, str) and self.project else None

    @property
    def command_line(self) -> list[str]:
        """Empty unless the entry starts a local server."""
        command, args = self.definition.get("command"), self.definition.get("args", [])
        usable = isinstance(args, list) and all(isinstance(word, str) for word in (command, *args))
        return [command, *args] if usable and command and not self.is_remote else []

    @property
    def gateway_at(self) -> int:
        """Where `gateway` follows pfc in the command line, as it also does after `uvx` or `python -m`. Else 0."""
        pairs = enumerate(itertools.pairwise(self.command_line), 1)
        return next((at for at, (program, word) in pairs if word == "gateway" and _is_pfc(program)), 0)

    @property
    def is_wrapped(self) -> bool:
        return self.gateway_at > 0

    @property
    def server_at(self) -> int:
        """Where the server's own command starts. That is the end, for a gateway to a URL or to pfc.toml."""
        line = self.command_line
        if not self.is_wrapped:
            return 0
        return line.index("--", self.gateway_at) + 1 if "--" in line[self.gateway_at :] else len(line)

    @property
    def server_command(self) -> list[str]:
        return self.command_line[self.server_at :]

    def option(self, name: str) -> str | None:
        """The value that the gateway takes for one of its options, which is the last one given."""
        words = self.command_line[self.gateway_at : self.server_at]
        parts = (part for word in words for part in (word.split("=", 1) if word[:2] == "--" else [word]))
        return dict(itertools.pairwise(parts)).get(name)


def entries_in(document: Any) -> Iterator[ServerEntry]:
    """At the top; under "mcp" in VS Code's settings; under each project in Claude Code's."""
    for owner in [(), ("mcp",), *(("projects", folder) for folder in member(document, "projects"))]:
        for table in _TABLES:
            for name, definition in member(document, *owner, table).items():
                yield ServerEntry((*owner, table, name), member(definition))


def _is_pfc(program: str) -> bool:
    """By its path, or as a runner names a package, with extras or a version."""
    return re.fullmatch(r"pfc(\.exe|[\[@=].*)?", PurePath(program).name) is not None
