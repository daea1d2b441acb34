"""The sequential part of an audit: every rule on every entry, against the state at its position."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from pfc.audit.disclosures import Disclosures
from pfc.errors import InputError
from pfc.format.codes import Code, Failure
from pfc.format.entries import Artifact, Entry
from pfc.format.envelopes import CALL_PARTS, RESULT_PARTS, Disclosed
from pfc.format.receipts import Boundary, Result
from pfc.format.text import counted, quoted
from pfc.format.times import format_time
from pfc.format.trust import Trust
from pfc.limits import MAX_LISTED_FINDINGS
from pfc.verify.replay import Judgement, judge, record
from pfc.verify.report import AuditReport
from pfc.verify.rules.policies import proven_call
from pfc.verify.state import LedgerState
from pfc.verify.tables import Table
from pfc.verify.verdicts import ChainVerificationResult, lineage, outlived_its_key, verdict_on, violations

UNPINNED = "That the governance key is the right one: no trust file pins it"
OPEN_TAIL = "That no entries are missing from the end, or were rewritten there: no checkpoint fixes the tail"
OWN_CLOCK = "That grants had not expired when used: this rests on the gateway's own clock"
_LISTED_OPEN_CALLS = 10


class Conclusion:
    """What an inspector may add to, once the last entry has been replayed."""

    def __init__(self, report: AuditReport, ledger_failures: list[Failure]) -> None:
        self.report = report
        self.ledger_failures = ledger_failures

    def fail(self, failure: Failure, sequence_number: int | None = None) -> None:
        """A fault in the ledger as a whole. It also counts against every receipt."""
        self.report.add_violation(failure, sequence_number)
        self.ledger_failures.append(failure)

    def establish(self, gap: str) -> None:
        self.report.not_established[:] = [other for other in self.report.not_established if other != gap]


class Inspector(Protocol):
    """A further check that rides on the replay, such as that of a checkpoint."""

    def observe(self, state: LedgerState, entry: Entry, judgement: Judgement) -> None:
        """Called for each line, readable or not, while `state` is still that before it."""

    def conclude(self, state: LedgerState, conclusion: Conclusion) -> None: ...


@dataclass
class Tally:
    """All that the auditor has found so far. A state file keeps it, so it holds only what JSON can."""

    report: AuditReport = field(default_factory=AuditReport)
    ledger_failures: list[Failure] = field(default_factory=list)
    # How many calls each missing piece of evidence bears on.
    gaps: dict[str, int] = field(default_factory=dict)
    # The few distinct sets of gaps that artifacts have.
    gap_sets: list[list[str]] = field(default_factory=list)
    # The allowed calls that have no result yet, and their entry numbers.
    open_calls: dict[str, int] = field(default_factory=dict)
    unproven_outcomes: int = 0
    # For each list of reasons that the replay cannot confirm: how many refusals give it, and the first one's entry.
    unconfirmed: dict[str, tuple[int, int]] = field(default_factory=dict)


class Auditor:
    def __init__(
        self,
        state: LedgerState,
        table: Callable[[str], Table],
        trust: Trust | None,
        disclosures: Disclosures | None,
        inspectors: Sequence[Inspector],
    ) -> None:
        self.state = state
        self.tally = Tally()
        # For each artifact with gaps, by position: which of the tally's sets of gaps it has.
        self._gap_set_at = table("gap-sets")
        self._trust = trust
        self._disclosures = disclosures
        self._inspectors = inspectors

    def step(self, entry: Entry, line: int) -> None:
        state, fact = self.state, entry.fact
        judgement = judge(state, entry, () if self._disclosures is None else self._disclosed(entry))
        if state.tip.size == 0 and self._trust is not None and not self._trust.pins(fact):
            message = (
                f"this is not the ledger {quoted(self._trust.origin)} with the governance key that is pinned"
            )
            judgement.ledger_failures.append(Failure(Code.TRUST_ROOT_MISMATCH, "L0", entry.ref_id, message))
        if judgement.ledger_failures or judgement.failures:
            self._report_failures(entry, line, judgement)
        if isinstance(fact, Boundary):
            self._count_call(entry, fact, judgement)
        elif isinstance(fact, Result):
            self._count_result(entry, fact, judgement)
        elif entry.readable and entry.recorded_at < state.tip.recorded_at and not state.is_reference:
            times = f"from {format_time(state.tip.recorded_at)} to {format_time(entry.recorded_at)}"
            self.tally.report.add_note(f"Entry {entry.sequence} sets the ledger's time back {times}")
        for inspector in self._inspectors:
            inspector.observe(state, entry, judgement)
        record(state, entry, judgement)

    def conclude(self) -> Conclusion:
        """The verdict so far. The replay can go on afterwards."""
        report = copy.deepcopy(self.tally.report)
        tip = self.state.tip
        report.entries, report.head_hash, report.origin = tip.size, tip.hash, self.state.settings.origin
        report.outcome_unknown = len(self.tally.open_calls) + self.tally.unproven_outcomes
        for reasons, (refusals, first) in self.tally.unconfirmed.items():
            report.add_note(_unconfirmed(reasons, refusals, first))
        for receipt_id, sequence in islice(self.tally.open_calls.items(), _LISTED_OPEN_CALLS):
            report.add_note(
                f"The call {quoted(receipt_id)} at entry {sequence} has no result: outcome unknown"
            )
        if (more := len(self.tally.open_calls) - _LISTED_OPEN_CALLS) > 0:
            report.add_note(f"{counted(more, 'more call has', 'more calls have')} no result: outcome unknown")
        report.not_established += [UNPINNED] if self._trust is None else []
        report.not_established += [OPEN_TAIL, OWN_CLOCK]
        report.not_established += [_tallied(gap, calls) for gap, calls in self.tally.gaps.items()]
        if self._disclosures is not None:
            report.not_established += self._disclosures.unchecked()
        conclusion = Conclusion(report, list(self.tally.ledger_failures))
        for inspector in self._inspectors:
            inspector.conclude(self.state, conclusion)
        return conclusion

    def verdict(self, artifact_id: str, conclusion: Conclusion) -> ChainVerificationResult:
        stored = self.state.artifacts.get(artifact_id)
        of_all_calls = {_tallied(gap, calls) for gap, calls in self.tally.gaps.items()}
        gaps = [gap for gap in conclusion.report.not_established if gap not in of_all_calls]
        if stored is None:
            if conclusion.ledger_failures:  # The damage may be what took it away.
                return ChainVerificationResult(tuple(conclusion.ledger_failures), False, True, tuple(gaps))
            raise InputError(f"The ledger has no artifact {quoted(artifact_id)}.")
        links = lineage(self.state, stored)
        if (proven := proven_call(self.state, links)) is not None and proven not in links:
            links.append(proven)
        for link in links:
            if (number := self._gap_set_at.get(str(link.position))) is not None:
                gaps += self.tally.gap_sets[number]
        result = self.state.artifacts.result_of(artifact_id)
        if artifact_id in self.tally.open_calls or (result is not None and result.failures):
            gaps.append("The outcome of the call: it has no valid result")
        return verdict_on(self.state, stored, conclusion.ledger_failures, gaps)

    def _disclosed(self, entry: Entry) -> list[Disclosed]:
        assert self._disclosures is not None
        if isinstance(entry.fact, Boundary):
            return self._disclosures.about(entry.fact.id, CALL_PARTS)
        if isinstance(entry.fact, Result):
            return self._disclosures.about(entry.fact.boundary_id, RESULT_PARTS)
        return []

    def _report_failures(self, entry: Entry, line: int, judgement: Judgement) -> None:
        sequence = entry.sequence if entry.readable else self.state.tip.sequence + 1
        for failure in judgement.ledger_failures:
            self.tally.report.add_violation(failure, sequence, line)
            if len(self.tally.ledger_failures) < MAX_LISTED_FINDINGS:
                self.tally.ledger_failures.append(failure._replace(message=f"line {line}: {failure.message}"))
        artifact = entry.fact
        if not isinstance(artifact, Artifact):
            return
        for failure in violations(self.state, artifact, judgement.failures):
            if failure.artifact_id == artifact.id:
                self.tally.report.add_violation(failure._replace(artifact_id=entry.ref_id), sequence, line)
            elif not isinstance(artifact, Result):  # A result adds nothing to what its boundary has reported.
                message = f"inherited from {quoted(failure.artifact_id)}: {failure.message}"
                self.tally.report.add_violation(
                    failure._replace(artifact_id=entry.ref_id, message=message), sequence, line
                )

    def _count_call(self, entry: Entry, boundary: Boundary, judgement: Judgement) -> None:
        if boundary.allowed:
            self.tally.report.allowed += 1
            if boundary.extensions.retry_of is None:
                self.tally.open_calls[boundary.id] = entry.sequence
            if judgement.gaps:
                self._count_gaps(judgement)
            return
        self.tally.report.blocked += 1
        replayed = {failure.code for failure in judgement.failures}
        if unexplained := [code for code in boundary.recorded_codes if code not in replayed]:
            reasons = ", ".join(map(quoted, unexplained[:5]))
            refusals, first = self.tally.unconfirmed.get(reasons, (0, entry.sequence))
            if refusals or len(self.tally.unconfirmed) < MAX_LISTED_FINDINGS:
                self.tally.unconfirmed[reasons] = refusals + 1, first
            else:  # A gateway can invent reasons without end.
                self.tally.report.add_note(_unconfirmed(reasons, 1, first))

    def _count_result(self, entry: Entry, result: Result, judgement: Judgement) -> None:
        was_open = self.tally.open_calls.pop(result.boundary_id, None) is not None
        if judgement.gaps:
            self._count_gaps(judgement)
        if was_open and judgement.failures and outlived_its_key(self.state, judgement.failures):
            self.tally.unproven_outcomes += 1
            self.tally.report.add_note(
                f"The result at entry {entry.sequence} was signed after its key ended: outcome not established"
            )

    def _count_gaps(self, judgement: Judgement) -> None:
        gaps = list(dict.fromkeys(judgement.gaps))
        for gap in gaps:
            self.tally.gaps[gap] = self.tally.gaps.get(gap, 0) + 1
        if gaps not in self.tally.gap_sets:
            self.tally.gap_sets.append(gaps)
        self._gap_set_at[str(self.state.tip.size)] = self.tally.gap_sets.index(gaps)


def _unconfirmed(reasons: str, refusals: int, first: int) -> str:
    if refusals == 1:
        return f"The refusal at entry {first} gives {reasons}, which the replay cannot confirm"
    return (
        f"{refusals:,} refusals, the first at entry {first}, give {reasons}, which the replay cannot confirm"
    )


def _tallied(gap: str, calls: int) -> str:
    return f"{gap} ({counted(calls, 'call')})"
