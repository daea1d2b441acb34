"""`pfc setup`."""

import sys
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import VIOLATION, HomeOption, YesOption, confirm, open_home, say, warn
from pfc.cli.gateway import read_gateway_options
from pfc.cli.mcp_setup import show_findings, show_plan
from pfc.cli.page import show_link
from pfc.cli.people import AsPersonOption, GovernanceKeyOption, PersonKeyOption, signing

if TYPE_CHECKING:
    from pfc.home import Home


def setup(
    client: Annotated[
        str,
        typer.Argument(
            metavar="CLIENT",
            help="claude-code, claude-desktop, codex, cursor, gemini, vscode, windsurf or zed.",
        ),
    ],
    observe: Annotated[
        bool, typer.Option("--observe", help="Grant widely and ask nothing, to learn what the agent needs.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take pfc out of the client again. The ledger stays.")
    ] = False,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Guard a client in one step: make the home, sign grants, wrap its servers, install the hook, and check."""
    from pfc.hooks.doctor import check_hooks_and_servers
    from pfc.setup.plans import plan_setup, plan_teardown

    folder = open_home(home)
    if undo:
        plan = plan_teardown(client, folder)
    else:
        plan = plan_setup(client, folder, observe=observe, may_start=partial(_confirm_start, yes=yes))
    for line in plan.lines():
        say(line)
    show_plan(plan.wrapping)
    show_plan(plan.plan_hook())
    for note in plan.notes:
        warn(note)
    if observe and not undo:
        say(
            "These grants are WIDE. Calls are recorded and nobody is asked, not even for a shell command.",
            "yellow",
        )
    if not plan.is_empty:
        confirm("Sign and change all this?", yes=yes)
        if plan.makes_home:
            folder.initialize()
            signer = signer or _offer_passkey(folder, yes=yes)
        plan.carry_out(*signing(folder, signer, key, governance_key))
        say("Done. Restart the client.", "green")
    if undo:
        return
    findings = check_hooks_and_servers(client, read_gateway_options)
    show_findings(findings)
    if observe:
        say("When the agent has done some work, draft a tight grant from it: pfc suggest NAME -o FILE")
    raise typer.Exit(0 if all(finding.ok for finding in findings) else VIOLATION)


def _confirm_start(servers: list[str], *, yes: bool) -> None:
    say("These servers must run, to list their tools:")
    for server in servers:
        say(f"  {server}")
    confirm("Start them?", yes=yes)


def _offer_passkey(home: "Home", *, yes: bool) -> str | None:
    """Returns the name of the person who then signs."""
    from pfc.grants.granting import current_user

    can_ask = not yes and sys.stdin.isatty() and find_spec("uvicorn") is not None
    if not (can_ask and typer.confirm("Make a passkey, and sign the grants with it?", err=True)):
        say("To sign and approve with a passkey: pfc person add NAME --passkey --admin")
        return None
    from pfc.page.passkeys import new_passkey

    name = str(typer.prompt("Your name", default=current_user().rpartition(":")[2], err=True))
    home.add_person(
        name, new_passkey(home, name, show_link, admin=True, connectors=None, vouched=False), admin=True
    )
    return name
