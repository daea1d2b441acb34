"""What witnesses' signed times say about the dates that a gateway gave its own entries."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from pfc.audit.snapshot import OutdatedError, adapter
from pfc.errors import InputError
from pfc.format.canonical import sha256_hex
from pfc.format.codes import Code, Failure
from pfc.format.entries import Entry
from pfc.format.grants import Token
from pfc.format.receipts import Boundary
from pfc.format.text import counted, quoted
from pfc.format.times import SECOND, format_time
from pfc.format.trust import Trust
from pfc.limits import MAX_LISTED_FINDINGS
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.merkle import RootBuilder, leaf_hash
from pfc.tlog.note import VerifierKey
from pfc.verify.ledger import OPEN_TAIL, OWN_CLOCK, Conclusion
from pfc.verify.replay import Judgement
from pfc.verify.rules.checkpoints import CheckpointFault, Sighting, Witnesses, authority_ends, signer_of
from pfc.verify.state import LedgerState

# Several rounds of a gateway's checkpoints, so that only an outage is worth a note.
_LONG_WAIT = 60 * SECOND

# No violation, since an honest gateway's clock can be wrong.
DATED_AHEAD = "That budgets per period were kept: entries are dated later than witnesses saw them"


@dataclass
class WitnessedTimes:
    """An entry was made before the first sighting of a ledger with it, and after the last without it.

    The second bound holds only if checkpoints reach the witnesses within skew, which is the gateway's duty.
    """

    witnessed_size: int = 0
    floor: int = 0
    floor_breached: bool = False
    failures: list[tuple[Failure, int]] = field(default_factory=list)
    # The allowed calls since the last sighting, counted by when their authority ends.
    unseen_calls: Counter[int] = field(default_factory=Counter)
    unbounded_calls: int = 0
    # The number and time of the first entry since the last sighting.
    first_unseen: tuple[int, int] | None = None
    longest_wait: tuple[int, str] = (_LONG_WAIT, "")
    postdated: str = ""

    def entry(self, state: LedgerState, entry: Entry) -> None:
        """C5: no entry is dated before, and no call runs on a token that had expired by, the last sighting."""
        if not entry.readable:
            return
        self.first_unseen = self.first_unseen or (entry.sequence, entry.recorded_at)
        earliest = self.floor - state.skew
        if entry.recorded_at < earliest and not self.floor_breached:
            self.floor_breached = True  # The entries after it share the fault.
            self._fail(Code.TIMING_VIOLATION, entry, f"it is dated {format_time(entry.recorded_at)}")
        call = entry.fact
        if (
            isinstance(call, Boundary)
            and call.allowed
            and (token := state.artifacts.find(call.token_id, Token))
        ):
            self.unseen_calls[authority_ends(state, call)] += 1
            if call.issued_at < token.expires_at <= earliest:
                self._fail(
                    Code.TOKEN_EXPIRED,
                    entry,
                    f"{quoted(token.id)} expired at {format_time(token.expires_at)}",
                )

    def sighted(self, state: LedgerState, sighting: Sighting) -> None:
        """A quorum saw exactly the entries that `state` has replayed."""
        last = state.tip.sequence
        if self.first_unseen is not None:
            first, since = self.first_unseen
            wait = sighting.latest - since
            note = (
                f"The longest gap in witnessing: entries {first} to {last} went unseen for up to "
                f"{timedelta(seconds=wait // SECOND)}, until {format_time(sighting.latest)}"
            )
            self.longest_wait = max(self.longest_wait, (wait, note if wait > _LONG_WAIT else ""))
        if state.tip.recorded_at > sighting.latest + state.skew and not self.postdated:
            self.postdated = (
                f"Entry {last} is dated {format_time(state.tip.recorded_at)}, "
                f"but witnesses had seen it by {format_time(sighting.latest)}"
            )
        self.unbounded_calls += sum(n for expiry, n in self.unseen_calls.items() if expiry < sighting.latest)
        self.unseen_calls.clear()
        self.first_unseen = None
        self.witnessed_size = state.tip.size
        if sighting.earliest > self.floor:
            self.floor, self.floor_breached = sighting.earliest, False

    def conclude(self, conclusion: Conclusion) -> None:
        for failure, sequence in self.failures:
            conclusion.fail(failure, sequence)
        for note in filter(None, (self.longest_wait[1], self.postdated)):
            conclusion.report.add_note(note)
        if self.postdated:
            conclusion.report.not_established.append(DATED_AHEAD)
        if self.witnessed_size:
            conclusion.establish(OWN_CLOCK)
            if calls := self.unbounded_calls + self.unseen_calls.total():
                conclusion.report.not_established.append(
                    f"{OWN_CLOCK} for {counted(calls, 'call')} that witnesses are not shown to have seen in time"
                )

    def _fail(self, code: Code, entry: Entry, claim: str) -> None:
        if len(self.failures) < MAX_LISTED_FINDINGS:
            message = (
                f"{claim}, but at {format_time(self.floor)} witnesses saw the ledger without this entry. "
                "The gateway backdated it, unless that checkpoint reached the witnesses late"
            )
            self.failures.append((Failure(code, "C5", entry.ref_id, message), entry.sequence))


@dataclass
class _Findings:
    timeline: WitnessedTimes = field(default_factory=WitnessedTimes)
    # One fault spoils every later checkpoint too, so the first of each kind is enough.
    faults: dict[str, Failure] = field(default_factory=dict)
    matched_size: int = 0
    complete: tuple[int, str] = (0, "")
    cosigned_size: dict[str, int] = field(default_factory=dict)
    # How many checkpoints all this rests on, and a hash of them.
    judged: tuple[int, str] = (0, "")


_Saved = tuple[_Findings, int, dict[int, str]]


class CheckpointInspector:
    """Judges each checkpoint when the replay reaches its size. `checkpoints` come smallest first."""

    def __init__(self, checkpoints: Iterable[Checkpoint], trust: Trust | None) -> None:
        self._witnesses = Witnesses.of(trust)
        self._later: Iterator[Checkpoint] = iter(checkpoints)
        self._next = next(self._later, None)
        if self._next is not None and self._next.size == 0:
            raise InputError("A checkpoint covers no entries, and every ledger has at least one.")
        self._tree = RootBuilder()
        # The latest full subtree of each height, from which the tree can be resumed.
        self._peaks: dict[int, bytes] = {}
        self._found = _Findings()

    def observe(self, state: LedgerState, entry: Entry, judgement: Judgement) -> None:
        if self._next is not None:
            self._judge_due(state)
            self._grow(entry.hash)
        if self._witnesses.keys:
            self._found.timeline.entry(state, entry)

    def conclude(self, state: LedgerState, conclusion: Conclusion) -> None:
        self._judge_due(state)
        for failure in (*self._found.faults.values(), *self._faults_past_the_end(state)):
            conclusion.fail(failure)
        sound = not conclusion.ledger_failures
        self._found.timeline.conclude(conclusion)
        size, vouchers = self._found.complete
        past = state.tip.size - size
        report = conclusion.report
        if size and sound:
            conclusion.establish(OPEN_TAIL)
            lie_past = counted(past, "entry lies", "entries lie")
            report.add_note(
                f"The ledger is complete through entry {size - 1}, {vouchers}; {lie_past} past it"
            )
            if past:
                report.not_established.append(
                    f"That nothing after entry {size - 1} was removed or rewritten: {lie_past} past the checkpoint"
                )
        if self._witnesses.quorum and past:
            report.not_established.append(
                f"That witnesses saw the last {counted(past, 'entry', 'entries')}: no checkpoint of them has "
                f"the {counted(self._witnesses.quorum, 'cosignature')} that the trust file demands"
            )
        for key in self._witnesses.keys:
            if (cosigned := self._found.cosigned_size.get(str(key), 0)) < state.tip.size:
                report.add_note(
                    f"Nothing shows that witness {quoted(key.name)} saw entry {cosigned} or later"
                )

    def save(self) -> Any:
        peaks = {level: peak.hex() for level, peak in self._peaks.items()}
        return adapter(_Saved).dump_python((self._found, self._tree.size, peaks))

    def resume(self, saved: Any, state: LedgerState) -> None:
        if saved is not None:
            self._found, size, peaks = adapter(_Saved).validate_python(saved)
            self._peaks = {level: bytes.fromhex(peak) for level, peak in peaks.items()}
            self._tree = RootBuilder.resume(size, lambda level, _: self._peaks[level])
        # A checkpoint is judged against the keys and times at its own position, which is past.
        given = (0, "")
        while self._next is not None and self._next.size < state.tip.size:
            given = self._take(given)
        if given != self._found.judged:
            raise OutdatedError("the earlier run had other checkpoints of the entries that it checked")
        if self._next is not None:
            for position in range(self._tree.size, state.tip.size):
                self._grow(state.entries.hash_at(position) or "")

    def _judge_due(self, state: LedgerState) -> None:
        # Copies of one checkpoint may each have other cosignatures, as when each witness gave its own.
        times: dict[VerifierKey, int] = {}
        while self._next is not None and self._next.size == state.tip.size:
            try:
                self._judge(self._next, state, times)
            except CheckpointFault as fault:
                self._found.faults.setdefault(f"{fault.failure.rule} {fault.failure.code}", fault.failure)
            self._found.judged = self._take(self._found.judged)

    def _take(self, taken: tuple[int, str]) -> tuple[int, str]:
        """Move on to the next checkpoint, and add this one to a count and a running hash."""
        count, digest = taken
        digest = sha256_hex(f"{digest}{self._next}".encode())
        self._next = next(self._later, None)
        return count + 1, digest

    def _grow(self, entry_hash: str) -> None:
        completed = self._tree.append(leaf_hash(bytes.fromhex(entry_hash)))
        self._peaks[len(completed) - 1] = completed[-1]

    def _judge(self, checkpoint: Checkpoint, state: LedgerState, times: dict[VerifierKey, int]) -> None:
        """C2: its root is that of the ledger's first entries. If so, its cosignatures join `times`."""
        signer = signer_of(checkpoint, state)
        own_times = self._witnesses.times(checkpoint)
        if checkpoint.root != self._tree.root():
            first = self._found.matched_size if self._found.matched_size < checkpoint.size else 0
            message = (
                f"is of another history: the ledger was rewritten or forked within entries {first} "
                f"to {checkpoint.size - 1}"
            )
            raise CheckpointFault(Code.CHAIN_INTEGRITY_VIOLATION, "C2", checkpoint, message)
        times |= own_times
        self._found.matched_size = checkpoint.size
        self._found.cosigned_size |= dict.fromkeys(map(str, times), checkpoint.size)
        if (sighting := self._witnesses.sighting(times)) is not None:
            self._found.timeline.sighted(state, sighting)
            self._found.complete = (checkpoint.size, f"by a checkpoint that {sighting}")
        elif not self._witnesses.quorum and self._found.timeline.witnessed_size < checkpoint.size:
            self._found.complete = (
                checkpoint.size,
                f"by a checkpoint that {quoted(signer.owner)} alone signed",
            )

    def _faults_past_the_end(self, state: LedgerState) -> list[Failure]:
        """C2: the ledger is at least as long as each checkpoint."""
        if self._next is None:
            return []
        later = list(self._later)
        self._later = iter(later)  # The replay may go on after this conclusion.
        ends = f"covers more than the ledger, which ends at entry {state.tip.size - 1}"
        unvouched: list[Failure] = []
        for checkpoint in reversed([self._next, *later]):
            try:
                signer_of(checkpoint, state)
            except CheckpointFault as fault:
                # The entry that registered its key may be among those that were cut.
                unvouched = unvouched or [fault.failure._replace(message=f"{fault}, and it {ends}")]
            else:
                message = f"{ends}: the tail was cut, or this copy is older than the checkpoint"
                cut = CheckpointFault(Code.CHAIN_INTEGRITY_VIOLATION, "C2", checkpoint, message)
                return [cut.failure, *unvouched]
        return unvouched
