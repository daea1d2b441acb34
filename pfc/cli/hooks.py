"""`pfc hook`: guarding a coding agent's own tools."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption, YesOption, say
from pfc.cli.mcp_setup import confirm_plan

if TYPE_CHECKING:
    from pfc.hooks.install import HookPlan

app = typer.Typer(no_args_is_help=True, help="Check a coding agent's shell commands, edits and other tools.")

ClientArgument = Annotated[str, typer.Argument(metavar="CLIENT", help="claude-code, codex or gemini.")]


@app.command()
def preset(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The grant file to write.")],
    home: HomeOption = None,
) -> None:
    """Write a grant file for coding in this folder. Nothing is signed."""
    from pfc.hooks.preset import coding_grant

    text = coding_grant(home=home, saved_as=output)
    with output.open("x", encoding="utf-8") as file:
        file.write(text)
    say(f"Read it, and then sign it: pfc grant --name coding --file {shlex.quote(str(output))}")


@app.command()
def install(
    client: ClientArgument,
    token: Annotated[str, typer.Option(metavar="NAME", help="The grant to check calls against.")],
    user: Annotated[
        bool, typer.Option("--user", help="For all your projects. Codex has no other way.")
    ] = False,
    wait_for_approval: Annotated[
        str, typer.Option(metavar="DURATION", help="How long a call waits for an approver.")
    ] = "10m",
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Add the hook to a client's settings, so that every tool call is checked and receipted."""
    from pfc.format.times import parse_duration
    from pfc.hooks.install import plan_install

    patience = parse_duration(wait_for_approval)
    if _carry_out(plan_install(client, token, home=home, user=user, wait_for_approval=patience), yes):
        say(f"To check the set-up: pfc doctor --client {client}")


@app.command()
def remove(client: ClientArgument, yes: YesOption = False, home: HomeOption = None) -> None:
    """Take the hook out of this project's settings and your own."""
    from pfc.hooks.install import plan_remove

    _carry_out(plan_remove(client), yes)


def _carry_out(plan: "HookPlan", yes: bool) -> bool:
    from pfc.hooks.install import apply

    if has_changes := confirm_plan(plan, yes=yes):
        apply(plan)
        say("Saved. Restart the client.")
    return has_changes
