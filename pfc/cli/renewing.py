"""`pfc renew` and `pfc amend`."""

from functools import partial
from typing import Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, YesOption, confirm, emit_json, open_home, warn
from pfc.cli.gateway import CommandArgument, UpstreamOption
from pfc.cli.grants import (
    ApproversOption,
    ApproveUnlessOption,
    ApproveWhenOption,
    ArgsOption,
    BudgetsOption,
    MaxCallsOption,
    QuorumOption,
    ToolsOption,
    repeatable,
    show_signed,
    signed_json,
    wrapped_tools,
)
from pfc.cli.people import AsPersonOption, GovernanceKeyOption, PersonKeyOption, signing
from pfc.cli.repeats import refuse_strays
from pfc.errors import InputError


def renew(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...", help="The grants' names.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every named grant that was neither revoked nor delegated.")
    ] = False,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long each lasts. Default: as long as before.")
    ] = None,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign named grants again with the same terms, and end their earlier tokens. Totals start afresh."""
    if everything == bool(names):
        raise InputError("Give either the names of grants or --all.")
    folder = open_home(home)
    person, recorder = signing(folder, signer, key, governance_key)
    renewed = folder.renew(
        names or None, ttl=ttl, person=person, key=recorder, review=partial(_review, "Renew?", yes)
    )
    if as_json:
        emit_json([signed_json(each) | {"names": each.names} for each in renewed])
        return
    for each in renewed:
        show_signed(each, as_json=False)


def amend(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The grant's name.")],
    command: CommandArgument = None,
    tools: ToolsOption = None,
    pin: Annotated[
        bool,
        typer.Option("--pin", help="Show how the server's tools have changed, and pin them as they are."),
    ] = False,
    upstream: UpstreamOption = None,
    drop_tools: Annotated[
        list[str] | None, repeatable("--drop-tool", "CONNECTOR:TOOL", "A tool to take away, or a pattern.")
    ] = None,
    args: ArgsOption = None,
    max_calls: MaxCallsOption = None,
    budgets: BudgetsOption = None,
    approve_when: ApproveWhenOption = None,
    approve_unless: ApproveUnlessOption = None,
    approvers: ApproversOption = None,
    quorum: QuorumOption = None,
    drop_terms: Annotated[
        list[str] | None, repeatable("--drop-term", "TERM", "A term to take away, as `pfc grants` shows it.")
    ] = None,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a named grant's tools or terms, and end its earlier token. All else stays, what was spent included."""
    refuse_strays(context, command or [])
    folder = open_home(home)
    person, recorder = signing(folder, signer, key, governance_key)
    signed = folder.amend(
        name,
        tools or (),
        drop_tools=drop_tools or (),
        drop_terms=drop_terms or (),
        pin=pin,
        command=command or (),
        upstream=upstream,
        list_tools=partial(wrapped_tools, folder.path),
        warn=warn,
        person=person,
        key=recorder,
        review=partial(_review, "Amend it?", yes),
        args=args or (),
        max_calls=max_calls,
        budgets=budgets or (),
        approve_when=approve_when or (),
        approve_unless=approve_unless or (),
        approvers=approvers or None,
        quorum=quorum,
    )
    show_signed(signed, as_json)


def _review(question: str, yes: bool, lines: list[str]) -> None:
    for line in lines:
        warn(line)
    confirm(question, yes=yes)
