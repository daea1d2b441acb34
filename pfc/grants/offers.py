"""What the servers behind a grant offer, asked for before it is signed. Each is asked at most once.

A connector's server is the one that was given, or else the one in pfc.toml, or else what `list_tools` finds.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pfc.errors import InputError, PfcError
from pfc.format.canonical import JsonObject
from pfc.format.scope import DEFAULT_OPERATION, format_tool, target_of
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.grants.fitting import misfits, on_arguments

if TYPE_CHECKING:
    from pfc.mcp.connect import ToolInfo

# The tools of a connector's server, or None if it knows no such server.
ListTools = Callable[[str], "Sequence[ToolInfo] | None"]


class Offers:
    def __init__(
        self,
        home: Path,
        command: Sequence[str] = (),
        url: str | None = None,
        list_tools: ListTools | None = None,
    ) -> None:
        if isinstance(command, str):
            raise InputError("Give the server's command as a list of words.")
        self._home, self._command, self._url, self._list_tools = home, command, url, list_tools
        self.has_given_server = bool(command or url)
        self._listed: dict[str, Sequence[ToolInfo]] = {}

    def names(self, connector: str, *, read_only: bool) -> list[str]:
        tools = (tool for tool in self._tools(connector) if tool.read_only or not read_only)
        return [format_tool(connector, tool.name, DEFAULT_OPERATION) for tool in tools]

    def definitions(self, targets: Iterable[str]) -> dict[str, JsonObject]:
        """Of those targets whose server has been asked, and offers them."""
        offered = {
            target_of(connector, tool.name): tool.definition
            for connector, tools in self._listed.items()
            for tool in tools
        }
        return {target: offered[target] for target in targets if target in offered}

    def examined(
        self, targets: frozenset[str], terms: Terms, warn: Callable[[str], None], *, pin: bool
    ) -> dict[str, JsonObject]:
        """The definitions that can be had, once the terms have been held against them. To `pin`, all are needed."""
        if pin:
            self.require(targets)
        else:
            self._consult(targets, warn, for_terms=bool(on_arguments(terms)))
        found = self.definitions(targets)
        for misfit in misfits(terms, targets, found):
            warn(misfit)
        return found

    def require(self, targets: Iterable[str]) -> None:
        """Raises unless each has a definition, except resources and prompts, which never do."""
        tools = _real_tools(targets)
        for connector in _connectors(tools):
            self._tools(connector)
        found = self.definitions(tools)
        if missing := [target for target in tools if target not in found]:
            raise InputError(f"Cannot pin {quoted(missing[0])}, which its server does not offer.")

    def _consult(self, targets: Iterable[str], warn: Callable[[str], None], *, for_terms: bool) -> None:
        """Ask the server that was given. `for_terms`, a caller who can find servers has them all asked."""
        if not (self.has_given_server or self._listed or (for_terms and self._list_tools)):
            return
        tools = _real_tools(targets)
        connectors = _connectors(tools)
        if self.has_given_server and not self._listed:
            for connector in connectors:
                self._tools(connector)
        elif for_terms and self._list_tools is not None and not self.has_given_server:
            for connector in connectors:
                try:
                    self._find(connector)
                except PfcError as cause:
                    warn(f"The terms were not checked against the server of {quoted(connector)}. {cause}")
        for target in sorted(set(tools) - self.definitions(tools).keys()):
            if target.partition(":")[0] in self._listed:
                warn(f"The server does not offer {quoted(target)}. See `pfc tools`.")

    def _tools(self, connector: str) -> "Sequence[ToolInfo]":
        if (tools := self._find(connector)) is None:
            raise InputError(
                f"Name the MCP server of {quoted(connector)}: put its command after --, give --upstream URL, "
                f"describe it under [upstreams.{connector}] in pfc.toml, or run `pfc wrap` first."
            )
        return tools

    def _find(self, connector: str) -> "Sequence[ToolInfo] | None":
        from pfc.mcp.protocol import PSEUDO_TOOLS

        if connector not in self._listed and (tools := self._ask(connector)) is not None:
            self._listed[connector] = [tool for tool in tools if tool.name not in PSEUDO_TOOLS]
        return self._listed.get(connector)

    def _ask(self, connector: str) -> "Sequence[ToolInfo] | None":
        from pfc.mcp.config import load_config
        from pfc.mcp.connect import list_server_tools

        if self.has_given_server and self._listed:
            raise InputError("One server cannot stand for several connectors. Describe them in pfc.toml.")
        config = load_config(None, self._home)
        described = config.upstreams.get(connector)
        if self.has_given_server or (described and (described.command or described.url)):
            return list_server_tools(config.server(connector, self._command, self._url), config)
        return None if self._list_tools is None else self._list_tools(connector)


def _real_tools(targets: Iterable[str]) -> list[str]:
    from pfc.mcp.protocol import PSEUDO_TOOLS

    return sorted(target for target in targets if target.partition(":")[2] not in PSEUDO_TOOLS)


def _connectors(targets: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(target.partition(":")[0] for target in targets))
