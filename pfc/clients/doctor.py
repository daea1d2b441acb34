"""Checks a set-up from end to end: the home, the grant, the server, and the gateway in front of it.

It starts the real programs and lists their tools. It calls no tool, so it leaves no receipt.
"""

import asyncio
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from pfc import accelerator
from pfc.audit.files import verify_ledger
from pfc.clients.configuration import ClientFile, Configuration
from pfc.clients.entries import ServerEntry
from pfc.clients.launching import launch_of
from pfc.clients.wrap import is_stale
from pfc.errors import InputError, PfcError
from pfc.format.scope import DEFAULT_OPERATION, format_tool, target_of
from pfc.format.text import counted, quoted
from pfc.grants.definitions import changes_under
from pfc.grants.standing import standing_of
from pfc.home import Home
from pfc.location import home_path
from pfc.mcp import protocol
from pfc.mcp.child import Child
from pfc.mcp.config import Server, load_config
from pfc.mcp.connect import ToolInfo, ask_for_tools, connect
from pfc.mcp.logins.commands import missing_sign_in
from pfc.mcp.start import GatewayOptions
from pfc.mcp.upstream import StdioUpstream


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str
    # False where it only says what pfc cannot know, or did not try.
    checked: bool = True


# Reads a gateway's arguments as the command would. Only the command knows its own spelling.
OptionReader = Callable[[list[str]], GatewayOptions]


def check_accelerator() -> list[Finding]:
    """Nothing, where there is none or it is switched off."""
    if accelerator.is_stale():
        return [Finding("accelerator", False, accelerator.STALE)]
    return [Finding("accelerator", True, accelerator.IN_USE)] if accelerator.native() else []


def check_home_and_settings(home: Path | None, config: Path | None) -> list[Finding]:
    findings = [_check_home(Home(home))]
    findings += _troubles_of_grants(Home(home)) if findings[0].ok else []
    try:
        upstreams = load_config(config, home_path(home)).upstreams
    except PfcError as cause:
        return [*findings, Finding("settings", False, str(cause))]
    findings.append(Finding("settings", True, f"They name {counted(len(upstreams), 'upstream')}."))
    for name, server in upstreams.items():
        try:
            trouble = missing_sign_in(server, home_path(home))
        except PfcError as cause:
            trouble = str(cause)
        findings += [Finding(f"{name} sign-in", False, trouble)] if trouble else []
    return findings


def check_arguments(arguments: list[str], read: OptionReader) -> list[Finding]:
    """The gateway that `pfc gateway` would start here with these arguments."""
    line = [sys.executable, "-P", "-m", "pfc", "gateway", *arguments]
    return list(_check_gateway(line, os.environ, read(arguments)))


def check_client(
    client: str, read: OptionReader, *, has_hook: bool = False, may_have_none: bool = False
) -> list[Finding]:
    """Every server in a client's configuration, started as the client would start it."""
    found = Configuration(client)
    if not may_have_none:
        found.require()
    findings = [
        finding
        for file, entry in found.servers()
        if not found.is_hidden(file, entry)
        for finding in _check_entry(found, file, entry, read, has_hook)
    ]
    unknown = []
    if found.is_whole and found.client.other_servers:
        unknown.append(f"pfc does not see the servers that it gets from {found.client.other_servers}.")
    if found.client.is_desktop:
        unknown.append(
            "Opened from the desktop, it may have another PATH and other variables than this shell."
        )
    return [*findings, *(Finding(client, True, text, checked=False) for text in unknown)]


def _check_entry(
    found: Configuration, file: ClientFile, entry: ServerEntry, read: OptionReader, has_hook: bool
) -> list[Finding]:
    if found.is_switched_off(entry):
        return [Finding(entry.name, True, "It is switched off, so it was not started.", checked=False)]
    if not entry.is_wrapped and has_hook:
        return [Finding(entry.name, True, "It is not behind the gateway, so the hook checks its calls.")]
    if not entry.is_wrapped:
        return [Finding(entry.name, False, "It is not behind the gateway, so its calls are not checked.")]
    try:
        if is_stale(found, entry):
            raise PfcError(f"It has changed in {entry.copy_of}. Read it, then run `pfc wrap claude-code`.")
        launch = launch_of(found.client, file, entry)
        with chdir(launch.folder):
            options = read(launch.line[entry.gateway_at + 1 :])
            findings = _check_gateway(launch.line, launch.environment, options, launch.unknown)
            return [replace(each, subject=f"{entry.name} {each.subject}") for each in findings]
    except (PfcError, OSError) as cause:
        return [Finding(entry.name, False, str(cause))]


def _troubles_of_grants(home: Home) -> Iterator[Finding]:
    """A sub-agent's token that has no name is meant to be used up, so it is passed over."""
    for grant in home.grants():
        if grant.names or grant.token.extensions.parent is None:
            subject = f"grant {next(iter(grant.names), grant.token_id)}"
            yield from (Finding(subject, False, text) for text in grant.obstacles)
            yield from (Finding(subject, True, text) for text in grant.warnings)


def _check_home(home: Home) -> Finding:
    try:
        home.gateway().close()
        report = verify_ledger(home.ledger_path, trust=home.trust())
    except PfcError as cause:
        return Finding("home", False, str(cause))
    if not report.ok:
        return Finding("home", False, f"The ledger fails its audit. Run `pfc verify {home.ledger_path}`.")
    return Finding("home", True, f"The gateway's key loads and {home.ledger_path} verifies.")


def _check_gateway(
    line: list[str], environment: Mapping[str, str], options: GatewayOptions, unknown: Sequence[str] = ()
) -> Iterator[Finding]:
    """`line` starts the gateway. Stops at the first failure, since each check relies on those before it."""
    if not options.token or options.listen:
        raise InputError("To be checked, a gateway needs --token and no --listen.")
    home = Home(
        options.home or environment.get("PFC_HOME"),
        ledger=options.ledger or environment.get("PFC_LEDGER", ""),
    )
    config = load_config(options.config, home.path)
    options.patience()
    server = config.server(options.connector, options.command, options.upstream, environment)
    yield (finding := _check_home(home))
    if not finding.ok:
        return
    subject = "grant"
    try:
        warnings = warnings_if_it_works(home, options.token)
        granted = _granted(home, options.token, options.connector, server)
        yield Finding(subject, True, "It is private." if granted is None else f"It allows {_names(granted)}.")
        yield from (Finding(subject, True, warning) for warning in warnings)
        subject = "server"
        if unknown:
            why = f"Only the client can fill in {_names(set(unknown))}, so it was not started."
            yield Finding(subject, True, why, checked=False)
            return
        tools = asyncio.run(ask_for_tools(connect(server, config, environment=environment)))
        offered = _offered(tools, granted)
        yield Finding(subject, True, f"It answers, with {counted(len(offered), 'tool')}.")
        if finding_on_tools := _check_definitions(home, options.token, options.connector, tools):
            yield finding_on_tools
            if not finding_on_tools.ok:
                return
        subject = "gateway"
        gateway = StdioUpstream(Child(line, environment), config.limits.message_bytes)
        shown = asyncio.run(ask_for_tools(gateway))
        if {tool.name for tool in shown} != (offered if granted is None else offered & granted):
            raise PfcError("It does not list exactly the granted tools.")
        yield Finding(subject, True, f"It starts, and shows the client {counted(len(shown), 'tool')}.")
    except PfcError as cause:
        yield Finding(subject, False, str(cause))


def warnings_if_it_works(home: Home, token: str) -> tuple[str, ...]:
    found = standing_of(home, token)
    if found is not None and found.obstacles:
        raise PfcError(" ".join(found.obstacles))
    return () if found is None else found.warnings


def _granted(home: Home, token: str, connector: str, server: Server) -> set[str] | None:
    with home.gateway() as gateway:
        scope = gateway.scope(home.resolve_token(token))
    if scope is None:
        return None
    if not scope.targets:
        raise PfcError(
            f"{quoted(token)} is unknown, expired, revoked or another agent's. Make a grant with `pfc grant`."
        )
    calls = [call for call in scope.calls() if call[0] == connector]
    if not calls:
        others = _names({other for other, _, _ in scope.calls()})
        raise PfcError(f"It allows nothing on the connector {quoted(connector)}, only on {others}.")
    for _, tool, operation in calls:
        if operation != DEFAULT_OPERATION and tool not in server.operations:
            raise PfcError(
                f"It allows {format_tool(connector, tool, operation)}, but pfc.toml does not say which "
                f"argument holds that operation. Set upstreams.{connector}.operations.{tool}."
            )
    for tool, argument in server.operations.items():
        if [operation for _, name, operation in calls if name == tool] == [DEFAULT_OPERATION]:
            raise PfcError(
                f"It names no operation of {tool}, but pfc.toml takes one from the argument {quoted(argument)}. "
                f"Grant {format_tool(connector, tool, 'OPERATION')}."
            )
    return {tool for _, tool, _ in calls}


def _check_definitions(home: Home, token: str, connector: str, tools: list[ToolInfo]) -> Finding | None:
    """A change fails the check only under a pin, where it stops the tool from working."""
    listed = {target_of(connector, tool.name): tool.definition for tool in tools}
    if not (changes := changes_under(home, home.resolve_token(token), listed)):
        return None
    is_pinned = any(change.is_pinned for change in changes)
    effect = (
        "They are hidden and refused" if is_pinned else "The grant has no pins, so they are still allowed"
    )
    detail = (
        f"These have changed since the grant was made: {', '.join(map(str, changes))}. {effect}. "
        f"To read the changes and accept them: pfc amend {shlex.quote(token)} --pin"
    )
    return Finding("tools", not is_pinned, detail, checked=is_pinned)


def _offered(tools: list[ToolInfo], granted: set[str] | None) -> set[str]:
    offered = {tool.name for tool in tools} - set(protocol.PSEUDO_TOOLS)
    if missing := (granted or set()) - offered - set(protocol.PSEUDO_TOOLS):
        raise PfcError(f"The grant allows {_names(missing)}, which it does not offer. See `pfc tools`.")
    return offered


def _names(names: set[str]) -> str:
    return ", ".join(sorted(names))
