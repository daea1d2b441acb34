"""The grants that `pfc setup` proposes: one for each server, and one for a coding agent's own tools.

What a server calls read-only passes, and the rest asks. A grant for observing asks nothing, and its signed group says
so. Neither kind lets a file tool reach pfc's home unasked, as far as the client's configuration shows.
"""

import asyncio
import os
import tomllib
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pfc.clients.launching import Launch
from pfc.errors import PfcError
from pfc.format.scope import DEFAULT_OPERATION, Scope, format_tool
from pfc.grants.changes import said_by
from pfc.grants.granting import DEFAULT_TTL
from pfc.grants.spec import GrantSpec
from pfc.hooks.preset import coding_grant
from pfc.learning.suggesting import OBSERVING
from pfc.mcp import protocol
from pfc.mcp.config import load_config
from pfc.mcp.connect import ToolInfo, ask_for_tools, connect
from pfc.mcp.handover import FROM_ENVIRONMENT


@dataclass(frozen=True)
class Proposal:
    name: str
    spec: GrantSpec
    # What its server listed, which is what gets pinned.
    offered: list[ToolInfo] = field(default_factory=list)

    def lines(self) -> list[str]:
        terms = said_by(self.spec.tools, self.spec.terms(None))
        pinned = ", with each tool's definition pinned" if self.spec.pin else ""
        heading = f"The grant {self.name}, for {self.spec.ttl or DEFAULT_TTL}, in the group {self.spec.group}{pinned}:"
        return [heading, *(f"  {line}" for line in terms)]


def for_server(name: str, launch: Launch, command: list[str], home: Path, group: str) -> Proposal:
    """Lists the server's tools. With no command, `launch` holds its URL. Raises PfcError if that fails."""
    if launch.unknown:
        raise PfcError(f"Only the client can fill in {launch.unknown[0]}.")
    with chdir(launch.folder):
        config = load_config(None, home)
        server = config.server(name, command, None if command else FROM_ENVIRONMENT, launch.environment)
        upstream = connect(server, config, environment=launch.environment)
        offered = [
            tool for tool in asyncio.run(ask_for_tools(upstream)) if tool.name not in protocol.PSEUDO_TOOLS
        ]
        values = [word.partition("=")[2] for word in command[1:]]  # As in `--root=DIR`.
        exposes_home = any(_overlaps(word, home) for word in (*command[1:], *filter(None, values)))
    tools = {format_tool(name, tool.name, DEFAULT_OPERATION): tool.read_only for tool in offered}
    tools |= {f"{name}:{method}": True for method in protocol.PSEUDO_TOOLS}
    options: dict[str, Any] = {
        "tools": [*tools],
        "group": group,
        "pin": True,
        "require_approval": exposes_home,
    }
    if not (exposes_home or group.endswith(OBSERVING)):
        options["approve_when"] = [tool for tool, read_only in tools.items() if not read_only]
    spec = GrantSpec.of(None, options)
    # A name that no grant can hold fails here, before anything is signed.
    Scope.of(spec.tools)
    spec.terms(None)
    return Proposal(name, spec, offered)


def for_coding(name: str, home: Path, group: str) -> Proposal:
    preset = tomllib.loads(coding_grant(home=home))
    if group.endswith(OBSERVING):  # Only the refusals stay, which protect pfc and what starts it.
        preset = {key: value for key, value in preset.items() if not key.startswith("approve-")}
    return Proposal(name, GrantSpec.of(None, {**preset, "group": group}))


def _overlaps(word: str, home: Path) -> bool:
    """Whether an argument is a folder that holds the home, or lies in it."""
    folder, home = os.path.realpath(os.path.expanduser(word)), home.resolve()
    return os.path.isdir(folder) and (home.is_relative_to(folder) or Path(folder).is_relative_to(home))
