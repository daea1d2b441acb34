"""`pfc tools`, `pfc wrap` and `pfc doctor`: setting the gateway up."""

import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pfc.cli.common import VIOLATION, HomeOption, JsonOption, YesOption, confirm, emit_json, say, warn
from pfc.cli.gateway import (
    CommandArgument,
    ConfigOption,
    ConnectorOption,
    TokenOption,
    UpstreamOption,
    gateway,
)
from pfc.cli.ledger import split_url
from pfc.errors import InputError, PfcError
from pfc.location import home_path

if TYPE_CHECKING:
    from pfc.clients.doctor import Finding
    from pfc.clients.wrap import Entry

_CLIENT_HELP = "claude-desktop, claude-code, cursor, vscode, or the path of a configuration file."
_SUMMARY_CHARACTERS = 80


def tools(
    command: CommandArgument = None,
    connector: ConnectorOption = None,
    upstream: UpstreamOption = None,
    config: ConfigOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List an MCP server's tools, and which of them it calls read-only."""
    from pfc.mcp.config import load_config
    from pfc.mcp.connect import list_server_tools

    settings = load_config(config, home_path(home))
    found = list_server_tools(settings.server(connector, command or (), upstream), settings)
    if as_json:
        emit_json(
            [
                {"name": tool.name, "description": tool.description, "readOnly": tool.read_only}
                for tool in found
            ]
        )
        return
    width = max((len(tool.name) for tool in found), default=0)
    for tool in found:
        summary = tool.description.strip().partition("\n")[0][:_SUMMARY_CHARACTERS]
        say(f"{tool.name:{width}}  {'read-only' if tool.read_only else '':9}  {summary}".rstrip())
    if not found:
        warn("The server offers no tools.")


def wrap(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help=_CLIENT_HELP)],
    servers: Annotated[list[str] | None, typer.Argument(metavar="[SERVER]...", help="Default: all.")] = None,
    token: Annotated[
        str | None, typer.Option(metavar="NAME", help="The grant to use. Default: one named like the server.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the gateway out again.")] = False,
    yes: YesOption = False,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Edit an MCP client's configuration so that its servers run behind the gateway."""
    from pfc.clients.wrap import client_files, plain_name
    from pfc.mcp.config import load_config

    if not undo:
        load_config(config, home_path(home))  # A gateway that cannot start would take the server with it.
    asked = {"--home": home and home_path(home), "--config": config and config.absolute(), "--token": token}
    given = {option: str(value) for option, value in asked.items() if value}

    def options(server: str) -> list[str]:
        name = plain_name(server)
        defaults = {"--home": str(home_path(home)), "--token": name, "--connector": name}
        return [word for pair in (defaults | given).items() for word in pair]

    def needs_edit(entry: "Entry") -> bool:
        return _can_undo(entry) if undo else _can_wrap(entry, given, named=bool(servers))

    entries: list[Entry] = []
    changes = []
    for file in client_files(client, servers or ()):
        named = (entry for entry in file.entries if not servers or entry.name in servers)
        if chosen := [entry for entry in named if needs_edit(entry)]:
            entries += chosen
            changes.append((file, file.unwrapped(chosen) if undo else file.wrapped(chosen, options)))
        else:
            say(f"Nothing to change in {file.path}.")
    if not changes:
        return
    for file, text in changes:
        for line in file.diff(text):
            say(line.expandtabs(4), {"+": "green", "-": "red"}.get(line[:1]))
    confirm("Write this change?", yes=yes)
    for file, text in changes:
        say(f"Saved. The file as it was is in {file.save(text)}.")
    say("Restart the client.")
    if undo:
        return
    if token and token.startswith("dtk_"):
        warn("A token's id changes when the grant is renewed. A name from `pfc grant --name` does not.")
    for name in dict.fromkeys(plain_name(entry.name) for entry in entries if not token):
        say(f"To grant or renew: pfc grant --name {name} --tool {name}:TOOL")
    say(f"To check the set-up: pfc doctor --client {shlex.quote(client)}")


def _can_wrap(entry: "Entry", options: Mapping[str, str], *, named: bool) -> bool:
    if not entry.command_line:
        if "command" in entry.node.members():
            fault = 'needs text in "command" and a list of texts in "args"'
        else:
            fault = "starts no command (for a URL, use `pfc gateway --upstream`)"
        if named:
            raise InputError(f"{entry.name} {fault}. Nothing was changed.")
        warn(f"{entry.name} {fault}, so it is left UNCHECKED.")
        return False
    for name, value in options.items():
        if entry.is_wrapped and not entry.has_option(name, value):
            raise InputError(f"{entry.name} is behind the gateway with another {name}. Use --undo first.")
    return not entry.is_wrapped


def _can_undo(entry: "Entry") -> bool:
    if entry.is_wrapped and not entry.holds_its_server:
        warn(f'{entry.name} has no command after "--" to go back to, so it stays behind the gateway.')
    return entry.is_wrapped and entry.holds_its_server


def doctor(
    command: CommandArgument = None,
    client: Annotated[str | None, typer.Option("--client", metavar="CLIENT", help=_CLIENT_HELP)] = None,
    token: TokenOption = None,
    connector: ConnectorOption = None,
    upstream: UpstreamOption = None,
    config: ConfigOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the home folder, and a client's configuration or one gateway's options. No tool is run."""
    from pfc.clients.doctor import check_home, check_settings
    from pfc.home import Home

    options = {
        "--home": home,
        "--config": config,
        "--token": token,
        "--connector": connector,
        "--upstream": upstream,
    }
    names_a_gateway = command or token or connector or upstream
    if client is not None:
        if names_a_gateway or config:
            raise InputError(
                "--client checks the options in the client's file. Give it no gateway's options."
            )
        findings = list(_check_client(client))
    elif names_a_gateway:
        words = [f"{name}={value}" for name, value in options.items() if value is not None]
        launch = [sys.executable, "-P", "-m", "pfc"]
        findings = list(_check_command_line(launch, [*words, "--", *(command or ())], os.environ))
    else:
        findings = [check_home(Home(home)), check_settings(config, home_path(home))]
    healthy = all(finding.ok for finding in findings)
    if as_json:
        emit_json({"ok": healthy, "checks": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            say(
                f"{'ok' if finding.ok else 'FAIL':4}  {finding.subject}: {finding.detail}",
                None if finding.ok else "red",
            )
    raise typer.Exit(0 if healthy else VIOLATION)


def _check_client(client: str) -> Iterator["Finding"]:
    from pfc.clients.doctor import Finding
    from pfc.clients.wrap import client_files

    for entry in (entry for file in client_files(client) for entry in file.entries):
        if not entry.is_wrapped:
            yield Finding(entry.name, False, "It is not behind the gateway, so its calls are not checked.")
            continue
        words, environment, folder = entry.as_launched()
        launch, arguments = words[: entry.gateway_at], words[entry.gateway_at + 1 :]
        try:
            with chdir(folder):
                findings = list(_check_command_line(launch, arguments, environment))
        except (PfcError, OSError) as cause:
            yield Finding(entry.name, False, str(cause))
        else:
            yield from (replace(each, subject=f"{entry.name} {each.subject}") for each in findings)


def _check_command_line(
    launch: list[str], arguments: list[str], environment: Mapping[str, str]
) -> Iterator["Finding"]:
    from pfc.clients.doctor import Setup, check_gateway
    from pfc.home import Home
    from pfc.mcp.config import load_config

    rest, database = split_url(arguments)
    given = _gateway_options(rest)
    if not given["token"] or given["listen"]:
        raise InputError("To be checked, a gateway needs --token and no --listen.")
    home = Home(
        given["home"] or environment.get("PFC_HOME"), ledger=database or environment.get("PFC_LEDGER")
    )
    config = load_config(given["config"] and Path(given["config"]), home.path)
    server = config.server(given["connector"], given["command"] or (), given["upstream"])
    line = [*launch, "gateway", *arguments]
    return check_gateway(home, Setup(line, environment, given["token"], given["connector"], server, config))


def _gateway_options(arguments: list[str]) -> dict[str, Any]:
    """Read by the gateway command's own parser, so that the two cannot differ."""
    parser = typer.Typer(add_completion=False)
    parser.command()(gateway)
    try:
        return typer.main.get_command(parser).make_context("gateway", list(arguments)).params
    except typer.TyperException as cause:
        raise InputError(f"The gateway's options are wrong. {cause.format_message()}") from None
