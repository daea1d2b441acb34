"""`pfc erase`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    ReasonOption,
    YesOption,
    confirm,
    emit_json,
    open_home,
    say,
    warn,
)
from pfc.cli.people import AsPersonOption, GovernanceKeyOption, PersonKeyOption, signing
from pfc.format.text import counted

if TYPE_CHECKING:
    from collections.abc import Callable

    from pfc.erasing.choosing import Plan
    from pfc.erasing.erasure import Erased

_AUDIT_FIRST = "Afterwards no audit can check their arguments, so run `pfc verify --payloads` first."
_NOT_ERASED = (
    "Not erased: what the ledger signs, such as tool names, amounts spent and the terms of grants, "
    "and any copy in a backup or an exported file."
)
_OTHER_HOSTS = (
    "Each other host removes these calls once a gateway runs there, or by `pfc erase --recorded`. "
    "--contains searches only this host's payloads, so run it on each."
)


def erase(
    contains: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The calls whose arguments or result hold this text.")
    ] = None,
    receipts: Annotated[
        list[str] | None, typer.Option("--receipt", metavar="ID", help="This call. Repeatable.")
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="DURATION", help="The calls that are older than this, such as 90d.")
    ] = None,
    recorded: Annotated[
        bool,
        typer.Option(
            "--recorded", help="Sign nothing, and remove what the ledger already records as erased."
        ),
    ] = False,
    reason: ReasonOption = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and change nothing.")
    ] = False,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase the arguments and results of calls for good, and sign a record of that. Gateways may go on running."""
    folder = open_home(home)
    person, key = signing(folder, signer, key, governance_key)

    def review(planned: "Erased") -> None:
        if not (as_json and (yes or dry_run)):
            _list(planned.plan, warn if as_json else say)
        for path in planned.still_in:
            warn(f"The text is also in {path}, which this does not change.")
        if not (dry_run or planned.plan.is_empty):
            confirm("Erase these for good?", yes=yes)

    done = folder.erase(
        contains=contains,
        receipts=receipts or (),
        older_than=older_than,
        recorded=recorded,
        reason=reason,
        dry_run=dry_run,
        key=key,
        person=person,
        review=review,
    )
    if as_json:
        emit_json(done.to_json())
    else:
        _conclude(done, dry_run=dry_run)
    if done.is_shared and not recorded:
        warn(_OTHER_HOSTS)


def _list(plan: "Plan", tell: "Callable[[str], None]") -> None:
    from pfc.erasing.choosing import ASKED_FOR_APPROVAL, NO_RESULT

    for call in plan.calls:
        tell("  ".join(call.to_json().values()))
    for stray in sorted(plan.strays):
        tell(f"{stray}  not in the ledger")
    if plan.damaged_lines:
        tell(f"{counted(plan.damaged_lines, 'damaged line')} of the payload file, which cannot be read")
    statuses = {call.status for call in plan.calls}
    if NO_RESULT in statuses:
        tell("A call that is still running goes on, and its result is not kept.")
    if ASKED_FOR_APPROVAL in statuses:
        tell("A request that still waits cannot be approved until the agent sends it again.")
    if plan.calls:
        tell(_AUDIT_FIRST)
    if not plan.is_empty:
        tell(_NOT_ERASED)


def _conclude(done: "Erased", *, dry_run: bool) -> None:
    calls, entries = counted(len(done.plan.calls), "call"), done.entries
    if dry_run:
        say(f"This would erase {calls}. Nothing was changed.")
    elif entries:
        where = f"entry {entries[0]}" if len(entries) == 1 else f"entries {entries[0]} to {entries[-1]}"
        say(f"Erased {calls}, and recorded that at {where}.", "green")
    elif done.removed_lines:
        say(f"Removed {counted(done.removed_lines, 'line')} from the payload file.", "green")
    else:
        say("There is nothing to erase in this home.")
