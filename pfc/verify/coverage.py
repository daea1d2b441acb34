"""What checkpoints add to the replay of a ledger: how much of it they fix, and what witnesses' times say of its dates.

Each checkpoint is judged when the replay reaches its size, against the keys that were active there. Only one that
breaks no rule closes a gap.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from pfc.errors import InputError
from pfc.format.canonical import sha256_hex
from pfc.format.codes import Code, Failure
from pfc.format.entries import Entry
from pfc.format.grants import Token
from pfc.format.keys import Key
from pfc.format.receipts import Boundary
from pfc.format.text import counted, quoted
from pfc.format.times import SECOND, format_time
from pfc.limits import MAX_LISTED_FINDINGS
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.merkle import RootBuilder, leaf_hash
from pfc.tlog.note import VerifierKey
from pfc.verify import gaps
from pfc.verify.gaps import Gap
from pfc.verify.report import Conclusion
from pfc.verify.rules.base import run
from pfc.verify.rules.checkpoints import (
    CHECKPOINT,
    CHECKPOINT_RULES,
    CheckpointCase,
    Sighting,
    Witnesses,
    authority_ends,
    signing_fault,
)
from pfc.verify.rules.history import (
    BEGINS_WITH_CHECKPOINT,
    NOT_BACKDATED,
    PrefixCase,
    WitnessedCase,
    past_the_end,
)
from pfc.verify.state import LedgerState

# Several rounds of a gateway's checkpoints, so that only an outage is worth a note.
_LONG_WAIT = 60 * SECOND


@dataclass
class WitnessedTimes:
    """An entry was made before the first sighting of a ledger with it, and after the last without it.

    The second bound holds only if checkpoints reach the witnesses within skew, which is the gateway's duty.
    """

    witnessed_size: int = 0
    floor: int = 0
    floor_breached: bool = False
    # Each with its entry's number, and the floor that the entry was held to.
    failures: list[tuple[Failure, int, int]] = field(default_factory=list)
    # The allowed calls since the last sighting, counted by when their authority ends.
    unseen_calls: Counter[int] = field(default_factory=Counter)
    unbounded_calls: int = 0
    # The number and time of the first entry since the last sighting.
    first_unseen: tuple[int, int] | None = None
    longest_wait: tuple[int, str] = (_LONG_WAIT, "")
    postdated: str = ""

    def entry(self, state: LedgerState, entry: Entry) -> None:
        if not entry.readable:
            return
        self.first_unseen = self.first_unseen or (entry.sequence, entry.recorded_at)
        call = entry.fact
        if isinstance(call, Boundary) and call.allowed and state.artifacts.find(call.token_id, Token):
            self.unseen_calls[authority_ends(state, call)] += 1
        for failure in run([NOT_BACKDATED], WitnessedCase(state, entry, self.floor), entry.ref_id):
            if failure.code == Code.TIMING_VIOLATION:
                if self.floor_breached:  # The entries after the first share its fault.
                    continue
                self.floor_breached = True
            if len(self.failures) < MAX_LISTED_FINDINGS:
                self.failures.append((failure, entry.sequence, self.floor))

    def forget_stale(self, stale_after: int) -> None:
        """A checkpoint that was cosigned after a quorum had seen a longer ledger dates nothing."""
        if self.floor > stale_after:
            self.failures = [found for found in self.failures if found[2] <= stale_after]
            self.floor = 0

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
        for failure, sequence, _ in self.failures:
            conclusion.fail(failure, sequence)
        for note in filter(None, (self.longest_wait[1], self.postdated)):
            conclusion.report.add_note(note)
        if self.postdated:  # No violation, since an honest gateway's clock can be wrong.
            conclusion.report.add_gaps(gaps.DATED_AHEAD)
        if self.witnessed_size:
            conclusion.report.establish(gaps.OWN_CLOCK)
            if calls := self.unbounded_calls + self.unseen_calls.total():
                which = f"for {counted(calls, 'call')} that witnesses are not shown to have seen in time"
                conclusion.report.add_gaps(Gap(gaps.OWN_CLOCK.id, f"{gaps.OWN_CLOCK.text} {which}", calls))


@dataclass
class Covered:
    """All that the checkpoints have shown so far. A state file keeps it, so it holds only what JSON can."""

    timeline: WitnessedTimes = field(default_factory=WitnessedTimes)
    # One fault spoils every later checkpoint too, so the first of each kind is enough.
    faults: dict[str, Failure] = field(default_factory=dict)
    matched_size: int = 0
    complete: tuple[int, str] = (0, "")
    cosigned_size: dict[str, int] = field(default_factory=dict)
    cosigned_at: dict[str, int] = field(default_factory=dict)
    # How many checkpoints all this rests on, and a hash of them.
    judged: tuple[int, str] = (0, "")
    # The size of the Merkle tree, and its latest full subtree of each height, from which it can be resumed.
    tree_size: int = 0
    peaks: dict[int, str] = field(default_factory=dict)


class Coverage:
    """`checkpoints` come smallest first."""

    def __init__(self, state: LedgerState, checkpoints: Iterable[Checkpoint]) -> None:
        self.found = Covered()
        self._state, self._witnesses = state, Witnesses.of(state.trust)
        self._later: Iterator[Checkpoint] = iter(checkpoints)
        self._next = next(self._later, None)
        if self._next is not None and self._next.size == 0:
            raise InputError("A checkpoint covers no entries, and every ledger has at least one.")
        self._tree = RootBuilder()
        self.has_work = self._next is not None or bool(self._witnesses.keys)

    def observe(self, entry: Entry) -> None:
        """The state is still that before the entry."""
        if self._next is not None:
            self._judge_due()
            self._grow(entry.hash)
        if self._witnesses.keys:
            self.found.timeline.entry(self._state, entry)

    def conclude(self, conclusion: Conclusion) -> None:
        self._judge_due()
        for failure in (*self.found.faults.values(), *self._faults_past_the_end()):
            conclusion.fail(failure)
        sound = not conclusion.ledger_failures
        self.found.timeline.conclude(conclusion)
        report, entries, (size, vouchers) = conclusion.report, self._state.tip.size, self.found.complete
        past = entries - size
        if size and sound:
            report.establish(gaps.OPEN_TAIL)
            lie = counted(past, "entry lies", "entries lie")
            report.add_note(f"The ledger is complete through entry {size - 1}, {vouchers}; {lie} past it")
            if past:
                report.add_gaps(gaps.PAST_CHECKPOINT.about(last=size - 1, entries_lie=lie))
        if self._witnesses.quorum and past:
            quorum = counted(self._witnesses.quorum, "cosignature")
            report.add_gaps(
                gaps.UNWITNESSED_TAIL.about(entries=counted(past, "entry", "entries"), quorum=quorum)
            )
        for key in self._witnesses.keys:
            if (cosigned := self.found.cosigned_size.get(str(key), 0)) < entries:
                report.add_note(
                    f"Nothing shows that witness {quoted(key.name)} saw entry {cosigned} or later"
                )

    def stop(self) -> None:
        """The rest of the ledger will not be read, so a checkpoint that covers more shows no cut."""
        self._judge_due()
        self._next = None

    def resume(self, found: Covered) -> bool:
        """Go on from what an earlier run found, which the state has been moved to. False if its checkpoints differ."""
        self.found, size = found, self._state.tip.size
        self._tree = RootBuilder.resume(found.tree_size, lambda level, _: bytes.fromhex(found.peaks[level]))
        # A checkpoint is judged against the keys and times at its own position, which is past.
        given = (0, "")
        while self._next is not None and self._next.size < size:
            given = self._take(given)
        if given != found.judged:
            return False
        if self._next is not None:
            for position in range(self._tree.size, size):
                self._grow(self._state.entries.hash_at(position) or "")
        return True

    def _judge_due(self) -> None:
        # Copies of one checkpoint may each have other cosignatures, as when each witness gave its own.
        times: dict[VerifierKey, int] = {}
        signer = None
        while self._next is not None and self._next.size == self._state.tip.size:
            case = CheckpointCase(self._next, self._state)
            failures = run(CHECKPOINT_RULES, case, CHECKPOINT) or self._mismatch(
                self._next, self._tree.root()
            )
            for failure in failures:
                self.found.faults.setdefault(f"{failure.rule} {failure.code}", failure)
            if not failures:
                signer = case.signer
                times |= {key: min(time, times.get(key, time)) for key, time in case.times.items()}
                self.found.matched_size = case.checkpoint.size
            self.found.judged = self._take(self.found.judged)
        if signer is not None:
            self._accept(self._state.tip.size, signer, times)

    def _mismatch(self, checkpoint: Checkpoint, root: bytes) -> list[Failure]:
        case = PrefixCase(checkpoint, self._state.tip.size, root, self.found.matched_size)
        return run([BEGINS_WITH_CHECKPOINT], case, CHECKPOINT)

    def _take(self, taken: tuple[int, str]) -> tuple[int, str]:
        """Move on to the next checkpoint, and add this one to a count and a running hash."""
        count, digest = taken
        digest = sha256_hex(f"{digest}{self._next}".encode())
        self._next = next(self._later, None)
        return count + 1, digest

    def _grow(self, entry_hash: str) -> None:
        completed = self._tree.append(leaf_hash(bytes.fromhex(entry_hash)))
        self.found.tree_size, self.found.peaks[len(completed) - 1] = self._tree.size, completed[-1].hex()

    def _accept(self, size: int, signer: Key, times: dict[VerifierKey, int]) -> None:
        found = self.found
        found.cosigned_size |= dict.fromkeys(map(str, times), size)
        # A witness whose clock went back contradicts itself, and so cannot show that another's checkpoint was stale.
        went_back = any(time < found.cosigned_at.get(str(key), 0) for key, time in times.items())
        found.cosigned_at |= {str(key): time for key, time in times.items()}
        if (sighting := self._witnesses.sighting(times)) is not None:
            if not went_back:
                found.timeline.forget_stale(sighting.latest + self._state.skew)
            found.timeline.sighted(self._state, sighting)
            found.complete = size, f"by a checkpoint that {sighting}"
        elif not self._witnesses.quorum and found.timeline.witnessed_size < size:
            found.complete = size, f"by a checkpoint that {quoted(signer.owner)} alone signed"

    def _faults_past_the_end(self) -> list[Failure]:
        if self._next is None:
            return []
        later = list(self._later)
        self._later = iter(later)  # The replay may go on after this conclusion.
        unvouched: list[Failure] = []
        for checkpoint in reversed([self._next, *later]):
            if (fault := signing_fault(checkpoint, self._state)) is None:
                return [*self._mismatch(checkpoint, b""), *unvouched]
            # The entry that registered its key may be among those that were cut.
            message = f"{fault.message}, and it {past_the_end(self._state.tip.size)}"
            unvouched = unvouched or [fault._replace(message=message)]
        return unvouched
