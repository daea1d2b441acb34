"""`pfc tools`, `pfc wrap` and `pfc doctor`: setting the gateway up."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import VIOLATION, HomeOption, JsonOption, YesOption, confirm, emit_json, say, warn
from pfc.cli.gateway import (
    CommandArgument,
    ConfigOption,
    ConnectorOption,
    TokenOption,
    UpstreamOption,
    read_gateway_options,
)
from pfc.errors import InputError
from pfc.location import home_path

if TYPE_CHECKING:
    from pfc.clients.doctor import Finding
    from pfc.clients.wrap import Plan

_CLIENT_HELP = "claude-code, claude-desktop, codex, cursor, gemini, vscode, windsurf, zed, or a file's path."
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


def show_plan(plan: "Plan") -> None:
    for warning in plan.warnings:
        warn(warning)
    for path in plan.unchanged:
        say(f"Nothing to change in {path}.")
    for file, text in plan.changes.items():
        for line in file.diff(text):
            say(line.expandtabs(4), {"+": "green", "-": "red"}.get(line[:1]))


def confirm_plan(plan: "Plan", *, yes: bool) -> bool:
    """Shows what a plan would change in a client's files, and asks. False if that is nothing."""
    show_plan(plan)
    if plan.changes:
        confirm("Write this change?", yes=yes)
    return bool(plan.changes)


def show_findings(findings: list["Finding"]) -> None:
    for finding in findings:
        label = "FAIL" if not finding.ok else "ok" if finding.checked else "note"
        say(f"{label:4}  {finding.subject}: {finding.detail}", None if finding.ok else "red")


def wrap(
    client: Annotated[str, typer.Argument(metavar="CLIENT", help=_CLIENT_HELP)],
    servers: Annotated[list[str] | None, typer.Argument(metavar="[SERVER]...", help="Default: all.")] = None,
    token: Annotated[
        str | None, typer.Option(metavar="NAME", help="The grant to use. Default: one named like the server.")
    ] = None,
    wait_for_approval: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="How long a call waits for its approval, or off. Default: 50s."
        ),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the gateway out again.")] = False,
    yes: YesOption = False,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Edit an MCP client's configuration so that its servers run behind the gateway."""
    from pfc.clients.wrap import plan_undo, plan_wrap
    from pfc.mcp.logins.account import login_command

    if undo:
        plan = plan_undo(client, servers or ())
    else:
        plan = plan_wrap(
            client, servers or (), token=token, config=config, home=home, wait_for_approval=wait_for_approval
        )
    plan.warnings += [
        f"If the client has signed in to {name}, that server will not work until pfc has signed in too."
        for name in plan.may_need_sign_in
    ]
    if not confirm_plan(plan, yes=yes):
        return
    for file, text in plan.changes.items():
        backup = file.save(text, home)
        say(f"Saved. The file as it was is in {backup}." if backup else "Saved.")
    say("Restart the client.")
    if undo:
        return
    if token and token.startswith("dtk_"):
        warn("A token's id changes when the grant is renewed. A name from `pfc grant --name` does not.")
    for name in plan.may_need_sign_in:
        say(f"If {name} asks for OAuth, sign in: {login_command(name, home_path(home), '--client', client)}")
    for name in dict.fromkeys(() if token else plan.servers):
        say(f"To grant or renew: pfc grant --name {name} --tool {name}:TOOL")
    say(f"To check the set-up: pfc doctor --client {shlex.quote(client)}")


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
    """Check the home folder, and a client's hook and servers or one gateway's options. No tool is run."""
    from pfc.clients.doctor import check_accelerator, check_arguments, check_home_and_settings
    from pfc.hooks.doctor import check_hooks_and_servers, check_hooks_of_home

    names_a_gateway = command or token or connector or upstream
    if client is not None:
        if names_a_gateway or config:
            raise InputError(
                "--client checks the options in the client's file. Give it no gateway's options."
            )
        findings = check_hooks_and_servers(client, read_gateway_options)
    elif names_a_gateway:
        options = {
            "--home": home,
            "--config": config,
            "--token": token,
            "--connector": connector,
            "--upstream": upstream,
        }
        words = [f"{name}={value}" for name, value in options.items() if value is not None]
        findings = check_arguments([*words, "--", *(command or ())], read_gateway_options)
    else:
        findings = [*check_home_and_settings(home, config), *check_hooks_of_home(home_path(home))]
    findings = [*findings, *check_accelerator()]
    healthy = all(finding.ok for finding in findings)
    if as_json:
        emit_json({"ok": healthy, "checks": [asdict(finding) for finding in findings]})
    else:
        show_findings(findings)
    raise typer.Exit(0 if healthy else VIOLATION)
