"""One erasure from start to end, for `pfc erase` and `Home.erase`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pfc.audit.search import Phrase
from pfc.erasing.choosing import Chooser, Plan
from pfc.erasing.recording import record_erasure
from pfc.erasing.remains import files_holding
from pfc.erasing.sweeping import sweep
from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.times import parse_duration
from pfc.ledger.payloads import PayloadFile
from pfc.people.roster import governor_in
from pfc.signing.consents import Person
from pfc.signing.keyring import KeyChoice

if TYPE_CHECKING:
    from pfc.home import Home


@dataclass(frozen=True)
class Erased:
    """What goes and where a text stays, and then what was done. Other hosts have copies if it `is_shared`."""

    plan: Plan
    still_in: tuple[Path, ...]
    is_shared: bool
    entries: tuple[int, ...] = ()
    removed_lines: int = 0

    def to_json(self) -> JsonObject:
        return {
            "calls": [call.to_json() for call in self.plan.calls],
            "strays": sorted(self.plan.strays),
            "damagedLines": self.plan.damaged_lines,
            "entries": list(self.entries),
            "removedLines": self.removed_lines,
            "stillIn": list(map(str, self.still_in)),
        }


def erase(
    home: "Home",
    *,
    contains: str | None = None,
    receipts: Collection[str] = (),
    older_than: str | timedelta | None = None,
    recorded: bool = False,
    reason: str = "",
    dry_run: bool = False,
    key: KeyChoice = None,
    person: Person | None = None,
    review: Callable[[Erased], None] | None = None,
) -> Erased:
    """`review` is shown what will go before anything is signed, and raises to decline."""
    if [contains is not None, bool(receipts), older_than is not None, recorded].count(True) != 1:
        raise InputError("Give one of --contains, --receipt, --older-than and --recorded.")
    if contains is not None and Phrase(contains).is_in(reason):
        raise InputError("The reason holds the text to erase, and it would stay in the ledger for good.")
    if recorded and dry_run:
        raise InputError("--recorded chooses no calls, so --dry-run has nothing to list.")
    payloads = PayloadFile(home.payloads_path)
    with home.ledger() as ledger:
        chooser, plan, remains = Chooser(ledger, payloads), Plan(), []
        if contains is not None:
            plan, remains = chooser.holding(contains), files_holding(home.path, payloads, contains)
        elif older_than is not None:
            plan = chooser.older_than(_age(older_than))
        elif receipts:
            plan = chooser.named([receipts] if isinstance(receipts, str) else receipts)
        planned = Erased(plan, tuple(remains), ledger.database is not None)
        if review is not None:
            review(planned)
        if dry_run:
            return planned
        entries = []
        if plan.calls:
            governor = governor_in(home, ledger, key, person)
            entries = record_erasure(ledger, plan.calls, governor, person, reason)
        removed = sweep(ledger, payloads, strays=plan.strays, damaged_lines=plan.damaged_lines > 0)
    return replace(planned, entries=tuple(entries), removed_lines=removed)


def _age(given: str | timedelta) -> timedelta:
    age = parse_duration(given) if isinstance(given, str) else given
    if age <= timedelta(0):
        raise InputError("The age of the calls to erase must be more than zero.")
    return age
