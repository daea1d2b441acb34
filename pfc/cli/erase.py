"""`pfc erase`."""

from pathlib import Path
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
from pfc.errors import InputError
from pfc.format.text import counted

if TYPE_CHECKING:
    from collections.abc import Callable

    from pfc.erasing.choosing import Plan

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
    from pfc.audit.search import Phrase
    from pfc.erasing.choosing import Chooser, Plan
    from pfc.erasing.recording import record_erasure
    from pfc.erasing.remains import files_holding
    from pfc.erasing.sweeping import sweep
    from pfc.format.times import parse_duration
    from pfc.ledger.payloads import PayloadFile
    from pfc.people.roster import governor_in

    if [contains is not None, bool(receipts), older_than is not None, recorded].count(True) != 1:
        raise InputError("Give one of --contains, --receipt, --older-than and --recorded.")
    if contains is not None and Phrase(contains).is_in(reason):
        raise InputError("The reason holds the text to erase, and it would stay in the ledger for good.")
    if recorded and dry_run:
        raise InputError("--recorded chooses no calls, so --dry-run has nothing to list.")
    folder = open_home(home)
    person, key = signing(folder, signer, key, governance_key)
    payloads, tell = PayloadFile(folder.payloads_path), warn if as_json else say
    entries: list[int] = []
    remains: list[Path] = []
    with folder.ledger() as ledger:
        chooser, plan, removed = Chooser(ledger, payloads), Plan(), 0
        if contains is not None:
            plan, remains = chooser.holding(contains), files_holding(folder.path, payloads, contains)
        elif older_than is not None:
            plan = chooser.older_than(parse_duration(older_than))
        elif receipts:
            plan = chooser.named(receipts)
        if not (as_json and (yes or dry_run)):
            _list(plan, tell)
        for path in remains:
            warn(f"The text is also in {path}, which this does not change.")
        if not dry_run:
            if not plan.is_empty:
                confirm("Erase these for good?", yes=yes)
            if plan.calls:
                governor = governor_in(folder, ledger, key, person)
                entries = record_erasure(ledger, plan.calls, governor, person, reason)
            removed = sweep(ledger, payloads, strays=plan.strays, damaged_lines=plan.damaged_lines > 0)
        is_shared = ledger.database is not None
    if as_json:
        listed = {"calls": [call.to_json() for call in plan.calls], "strays": sorted(plan.strays)}
        done = {"entries": entries, "removedLines": removed, "stillIn": list(map(str, remains))}
        emit_json({**listed, "damagedLines": plan.damaged_lines, **done})
    else:
        _conclude(plan, entries, removed, dry_run=dry_run)
    if is_shared and not recorded:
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
    if not plan.is_empty:
        tell(_NOT_ERASED)


def _conclude(plan: "Plan", entries: list[int], removed: int, *, dry_run: bool) -> None:
    calls, lines = counted(len(plan.calls), "call"), counted(removed, "line")
    if dry_run:
        say(f"This would erase {calls}. Nothing was changed.")
    elif entries:
        where = f"entry {entries[0]}" if len(entries) == 1 else f"entries {entries[0]} to {entries[-1]}"
        say(f"Erased {calls}, and recorded that at {where}.", "green")
    elif removed:
        say(f"Removed {lines} from the payload file.", "green")
    else:
        say("There is nothing to erase in this home.")
