"""Signing an erasure into the ledger. Who may sign one is for the rules."""

from collections.abc import Sequence
from typing import TypeVar

from pfc.erasing.choosing import Call
from pfc.format.canonical import JsonObject
from pfc.format.consents import Consent
from pfc.format.keys import Signer
from pfc.format.text import counted, quoted
from pfc.format.times import format_time
from pfc.ledger.ledger import Ledger
from pfc.limits import MAX_TERMS
from pfc.signing.consents import Person, propose
from pfc.signing.governance import append_consented

T = TypeVar("T")

# Every writer looks each of them up under the ledger's lock, while calls wait.
CALLS_PER_ENTRY = 500


def record_erasure(
    ledger: Ledger, calls: Sequence[Call], signer: Signer, person: Person | None = None, reason: str = ""
) -> list[int]:
    """Returns the numbers of the entries. One consent covers as many of them as it can name."""
    entries = []
    for covered in _batches(calls, CALLS_PER_ENTRY * MAX_TERMS):
        documents: list[JsonObject] = [
            {"kind": "ERASURE", "calls": [call.id for call in batch], "reason": reason}
            for batch in _batches(covered, CALLS_PER_ENTRY)
        ]
        consent = None if person is None else _consent(ledger, person, documents, _in_words(covered, reason))
        for document in documents:
            with ledger.transaction() as view:
                append_consented(view, document, consent, signer)
                entries.append(view.state.tip.sequence)
    return entries


def _consent(ledger: Ledger, person: Person, documents: list[JsonObject], lines: list[str]) -> Consent:
    with ledger.transaction() as view:
        proposal = propose(view.state, person.name, "govern", documents, lines, view.ledger_time())
    return person.consent(proposal)


def _in_words(calls: Sequence[Call], reason: str) -> list[str]:
    times = [call.recorded_at for call in calls]
    return [
        f"Erase for good the arguments and results of {counted(len(calls), 'call')}, "
        f"made from {format_time(min(times))} to {format_time(max(times))}.",
        *([f"The reason: {quoted(reason, len(reason))}"] if reason else []),
    ]


def _batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
