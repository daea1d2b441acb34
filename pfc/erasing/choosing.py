"""What an erasure will take: the calls that were asked for, and those that belong with them."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from pfc.audit.search import Phrase, calls_holding
from pfc.errors import InputError
from pfc.format.acts import Erasure
from pfc.format.canonical import JsonObject
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.entries import Entry
from pfc.format.envelopes import plain_value
from pfc.format.jsontext import dumps_exact
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import tool_of
from pfc.format.text import quoted
from pfc.format.times import format_time, nanoseconds
from pfc.inputs import is_blank
from pfc.ledger.file_store import FileStore
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile, owner_of_line
from pfc.ledger.prefixes import whole_id
from pfc.ledger.reading_ahead import read_quickly
from pfc.verify.approvals import awaits_approval


@dataclass(slots=True)
class Call:
    """The little that is needed of a call, since all of a ledger's are held at once."""

    id: str
    recorded_at: int
    tool: str
    token_id: str
    payload_hash: str
    is_private: bool
    # The call that its retries and later legs share.
    first_id: str
    status: str
    is_recorded_as_erased: bool = False

    def to_json(self) -> JsonObject:
        time = format_time(self.recorded_at)
        return {"receiptId": self.id, "time": time, "tool": self.tool, "status": self.status}


NO_RESULT, ASKED_FOR_APPROVAL = "no result yet", "asked for approval"


class Plan(NamedTuple):
    """`strays` are ids that the payload file has and the ledger lacks. `damaged_lines` are about no id at all."""

    calls: tuple[Call, ...] = ()
    strays: frozenset[str] = frozenset()
    damaged_lines: int = 0

    @property
    def is_empty(self) -> bool:
        return not (self.calls or self.strays or self.damaged_lines)


class Chooser:
    """A look at a home's payload file, and then at its ledger, neither of which it keeps locked."""

    def __init__(self, ledger: Ledger, payloads: PayloadFile) -> None:
        self._ledger, self._payloads = ledger, payloads

    def holding(self, text: str) -> Plan:
        """Damaged lines go too, since they cannot be searched."""
        Phrase(text)  # A blank text is refused even where there is nothing to search.
        found = calls_holding(self._payloads.path, text) if self._payloads.path.exists() else set()
        kept, damaged = self._kept()
        calls = self._calls()
        return Plan(self._with_kin(calls, found, kept), frozenset(found - calls.keys()), damaged)

    def older_than(self, age: timedelta) -> Plan:
        """A stray has no date, so it goes if an old call was kept after it."""
        kept, damaged = self._kept()
        calls, limit = self._calls(), self._ledger.clock() - nanoseconds(age)
        old = {call.id for call in calls.values() if call.recorded_at < limit}
        last = max((place for place, call_id in enumerate(kept) if call_id in old), default=0)
        strays = frozenset(islice(kept, last)).difference(calls)
        return Plan(self._with_kin(calls, old, kept), strays, damaged)

    def named(self, receipts: Collection[str]) -> Plan:
        """With the calls that hold the same arguments because they are the same request."""
        kept, _ = self._kept()
        named = {self._call_id(text) for text in receipts}
        calls = self._calls()
        if unknown := named - calls.keys() - kept.keys():
            raise InputError(f"There is no call {quoted(min(unknown))}. `pfc log` lists the calls.")
        same = self._same_requests(calls, [calls[each] for each in named & calls.keys()])
        return Plan(self._with_kin(calls, same, kept.keys() | named), frozenset(named - calls.keys()))

    def _call_id(self, text: str) -> str:
        receipt_id = whole_id(self._ledger, text.strip())
        with self._ledger.transaction() as view:
            result = view.state.artifacts.find(receipt_id, Result)
        return receipt_id if result is None else result.boundary_id

    def _same_requests(self, calls: dict[str, Call], named: list[Call]) -> set[str]:
        """A private call's hash ties it to no other, so there the arguments themselves are compared."""
        hashes, tokens = {call.payload_hash for call in named}, {call.token_id for call in named}
        private = [call.id for call in calls.values() if call.is_private and call.token_id in tokens]
        requests = {
            call_id: (
                calls[call_id].token_id,
                dumps_exact(plain_value("payload", part.value), sort_keys=True),
            )
            for call_id, part in self._payloads.find_each(private, "payload").items()
        }
        asked = {requests[call.id] for call in named if call.id in requests}
        return {
            call.id
            for call in calls.values()
            if call.payload_hash in hashes or requests.get(call.id) in asked
        }

    def _with_kin(self, calls: dict[str, Call], chosen: set[str], kept: Collection[str]) -> tuple[Call, ...]:
        """What is not kept anyway is left off the record, or an erasure would excuse whoever withheld it.

        Of a shared ledger's calls, other hosts may keep any.
        """
        firsts = {calls[call_id].first_id for call_id in chosen & calls.keys()}
        is_shared = self._ledger.database is not None
        return tuple(
            call
            for call in calls.values()
            if call.first_id in firsts and not call.is_recorded_as_erased and (is_shared or call.id in kept)
        )

    def _kept(self) -> tuple[dict[str, int], int]:
        """The ids in the payload file, in its order, and how many of its lines are damaged."""
        owners = Counter(map(owner_of_line, self._payloads.lines()))
        if owners.keys() == {None}:  # Saved in another form, it would all go as damaged, and off the record.
            raise InputError(
                f"No line of {self._payloads.path} is about a call, so nothing was erased. "
                "Save it with one JSON object on each line, or delete it."
            )
        return {owner: count for owner, count in owners.items() if owner is not None}, owners[None]

    def _calls(self) -> dict[str, Call]:
        """Oldest first. The payload file is read before this, so that no new call is taken for a stray."""
        calls: dict[str, Call] = {}
        for entry in self._entries():
            match fact := entry.fact:
                case Boundary():
                    earlier = calls.get(fact.extensions.rests_on or "")
                    is_kin = earlier is not None and earlier.token_id == fact.token_id
                    calls[fact.id] = Call(
                        fact.id,
                        entry.recorded_at,
                        tool_of(fact.action, fact.target),
                        fact.token_id,
                        fact.payload_hash,
                        fact.target == PRIVATE_TARGET,
                        earlier.first_id if earlier and is_kin else fact.id,
                        _status(fact),
                    )
                case Result() if fact.boundary_id in calls:
                    calls[fact.boundary_id].status = "succeeded" if fact.succeeded else "failed"
                case Erasure():
                    for call_id in fact.calls:
                        calls[call_id].is_recorded_as_erased = True
        return calls

    def _entries(self) -> Iterator[Entry]:
        with self._ledger.transaction() as view:
            size = view.state.tip.size
        with closing(FileStore(self._ledger.path)) as store:
            lines = (line for _, line in store.lines_from(0) if not is_blank(line))
            yield from map(read_quickly, islice(lines, size))


def _status(call: Boundary) -> str:
    if not call.allowed:
        return ASKED_FOR_APPROVAL if awaits_approval(call) else "refused"
    return NO_RESULT if call.extensions.retry_of is None else "retry"
