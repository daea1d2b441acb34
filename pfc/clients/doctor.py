"""Checks a gateway set-up from end to end. It lists tools and runs none."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pfc.audit.files import verify_ledger
from pfc.errors import PfcError
from pfc.format.scope import DEFAULT_OPERATION, format_tool
from pfc.format.text import counted, quoted
from pfc.home import Home
from pfc.mcp import protocol
from pfc.mcp.child import Child
from pfc.mcp.config import Config, Server, load_config
from pfc.mcp.connect import ask_for_tools, connect
from pfc.mcp.upstream import StdioUpstream


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Setup:
    """One gateway: `launch` is the command line that starts it, and the rest is what that line says."""

    launch: Sequence[str]
    environment: Mapping[str, str]
    token: str
    connector: str
    server: Server
    config: Config


def check_home(home: Home) -> Finding:
    try:
        home.gateway().close()
        report = verify_ledger(home.ledger_path, trust=home.trust())
    except PfcError as cause:
        return Finding("home", False, str(cause))
    if not report.ok:
        return Finding("home", False, f"The ledger fails its audit. Run `pfc verify {home.ledger_path}`.")
    return Finding("home", True, f"The gateway's key loads and {home.ledger_path} verifies.")


def check_settings(path: Path | None, home: Path) -> Finding:
    try:
        upstreams = load_config(path, home).upstreams
    except PfcError as cause:
        return Finding("settings", False, str(cause))
    return Finding("settings", True, f"They name {counted(len(upstreams), 'upstream')}.")


def check_gateway(home: Home, setup: Setup) -> Iterator[Finding]:
    """Stops at the first failure, since each check relies on those before it."""
    yield (finding := check_home(home))
    if not finding.ok:
        return
    subject = "grant"
    try:
        granted = _granted(home, setup)
        yield Finding(subject, True, "It is private." if granted is None else f"It allows {_names(granted)}.")
        subject = "server"
        offered = _offered(setup, granted)
        yield Finding(subject, True, f"It answers, with {counted(len(offered), 'tool')}.")
        subject = "gateway"
        gateway = StdioUpstream(Child(setup.launch, setup.environment), setup.config.message_bytes)
        shown = asyncio.run(ask_for_tools(gateway))
        if {tool.name for tool in shown} != (offered if granted is None else offered & granted):
            raise PfcError("It does not list exactly the granted tools.")
        yield Finding(subject, True, f"It starts, and shows the client {counted(len(shown), 'tool')}.")
    except PfcError as cause:
        yield Finding(subject, False, str(cause))


def _granted(home: Home, setup: Setup) -> set[str] | None:
    with home.gateway() as gateway:
        scope = gateway.scope(home.resolve_token(setup.token))
    if scope is None:
        return None
    if not scope.targets:
        raise PfcError(
            f"{quoted(setup.token)} is unknown, expired, revoked or another agent's. Make a grant with `pfc grant`."
        )
    calls = [call for call in scope.calls() if call[0] == setup.connector]
    if not calls:
        others = _names({connector for connector, _, _ in scope.calls()})
        raise PfcError(f"It allows nothing on the connector {quoted(setup.connector)}, only on {others}.")
    for connector, tool, operation in calls:
        if operation != DEFAULT_OPERATION and tool not in setup.server.operations:
            raise PfcError(
                f"It allows {format_tool(connector, tool, operation)}, but pfc.toml does not say which "
                f"argument holds that operation. Set upstreams.{connector}.operations.{tool}."
            )
    for tool, argument in setup.server.operations.items():
        if [operation for _, name, operation in calls if name == tool] == [DEFAULT_OPERATION]:
            raise PfcError(
                f"It names no operation of {tool}, but pfc.toml takes one from the argument {quoted(argument)}. "
                f"Grant {format_tool(setup.connector, tool, 'OPERATION')}."
            )
    return {tool for _, tool, _ in calls}


def _offered(setup: Setup, granted: set[str] | None) -> set[str]:
    tools = asyncio.run(ask_for_tools(connect(setup.server, setup.config, environment=setup.environment)))
    offered = {tool.name for tool in tools} - set(protocol.PSEUDO_TOOLS)
    if missing := (granted or set()) - offered - set(protocol.PSEUDO_TOOLS):
        raise PfcError(f"The grant allows {_names(missing)}, which it does not offer. See `pfc tools`.")
    return offered


def _names(names: set[str]) -> str:
    return ", ".join(sorted(names))
