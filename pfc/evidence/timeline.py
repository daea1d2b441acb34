"""What witnesses' signed times say about the dates that a gateway gave its own entries."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

from pfc.audit.auditor import OWN_CLOCK, Conclusion
from pfc.core.codes import Code
from pfc.core.facts import Boundary, Entry, Failure, Token
from pfc.core.state import LedgerState
from pfc.core.text import counted, quoted
from pfc.core.times import SECOND, format_time
from pfc.evidence.expiry import authority_ends
from pfc.evidence.signers import Sighting
from pfc.limits import MAX_LISTED_FINDINGS

# Several rounds of a gateway's checkpoints, so that only an outage is worth a note.
_LONG_WAIT = 60 * SECOND

# No violation, since an honest gateway's clock can be wrong.
DATED_AHEAD = "That budgets per period were kept: entries are dated later than witnesses saw them"


@dataclass
class Timeline:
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
