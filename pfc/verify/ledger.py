"""The replay of a whole ledger: every rule on every entry, and then a verdict on the ledger or on one artifact.

Its caller hands over the entries in order, and may ask for a conclusion at any point and then go on. What it keeps
does not grow with the number of calls, except in the tables that the caller provides.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, starmap
from typing import Protocol

from pfc.errors import InputError
from pfc.format.acts import Answer, Erasure
from pfc.format.codes import Code, Failure
from pfc.format.consents import Signatory
from pfc.format.entries import Artifact, Entry, Fact
from pfc.format.envelopes import CALL_PARTS, RESULT_PARTS, Disclosed
from pfc.format.grants import Root
from pfc.format.receipts import Boundary, Result
from pfc.format.text import counted, quoted
from pfc.format.times import format_time
from pfc.limits import MAX_LISTED_FINDINGS
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify import gaps
from pfc.verify.coverage import Coverage
from pfc.verify.gaps import Gap
from pfc.verify.replay import Judgement, Replay
from pfc.verify.report import AuditReport, Conclusion
from pfc.verify.rules.base import run
from pfc.verify.rules.consent import answerer
from pfc.verify.rules.people import REQUIREMENT_IS_PINNED, people_gaps
from pfc.verify.state import LedgerState
from pfc.verify.tables import Table
from pfc.verify.verdicts import (
    ChainVerificationResult,
    grounds,
    outlived_its_key,
    self_inflicted,
    verdict_on,
    violations,
    withheld,
)

_LISTED_OPEN_CALLS = 10
# A gateway can bring these about by overstating what a call spends.
_BY_AMOUNT = {Code.BUDGET_EXCEEDED, Code.APPROVAL_REQUIRED, Code.APPROVAL_DENIED}


class Disclosures(Protocol):
    """The payloads and results that were handed over with the ledger."""

    def about(self, receipt_id: str, parts: tuple[str, ...]) -> list[Disclosed]: ...

    def unchecked(self) -> list[Gap]: ...


# Is shown each line with its judgement, while the state is still that before it. It adds nothing to the verdict.
Observer = Callable[[LedgerState, Entry, Judgement], None]


@dataclass
class Tally:
    """All that the replay has found so far. A state file keeps it, so it holds only what JSON can."""

    report: AuditReport = field(default_factory=AuditReport)
    ledger_failures: list[Failure] = field(default_factory=list)
    # How many calls each gap bears on, by its id.
    gaps: dict[str, int] = field(default_factory=dict)
    # The few distinct sets of gaps that artifacts have.
    gap_sets: list[list[str]] = field(default_factory=list)
    # The allowed calls that have no result yet, and their entry numbers.
    open_calls: dict[str, int] = field(default_factory=dict)
    unproven_outcomes: int = 0
    # For each doubtful reason, in words: how many refusals give it, and the first one's entry.
    doubted: dict[str, tuple[int, int]] = field(default_factory=dict)


class LedgerReplay(Replay):
    """`checkpoints` come smallest first. Set `line` to an entry's line number before each `step`."""

    def __init__(
        self,
        state: LedgerState,
        table: Callable[[str], Table],
        disclosures: Disclosures | None = None,
        checkpoints: Iterable[Checkpoint] = (),
        observer: Observer | None = None,
    ) -> None:
        super().__init__(state)
        self.line = 0
        self.tally = Tally()
        self.coverage = Coverage(state, checkpoints)
        # For each artifact with gaps, by position: which of the tally's sets of gaps it has.
        self._gap_set_at = table("gap-sets")
        self._disclosures = disclosures
        self._observer = observer
        # The parts of the entry at hand that were disclosed.
        self._disclosed: Sequence[Disclosed] = ()
        self._unread: InputError | None = None

    def disclosed_about(self, fact: Fact) -> Sequence[Disclosed]:
        if self._disclosures is None:
            return ()
        if isinstance(fact, Boundary):
            self._disclosed = self._disclosures.about(fact.id, CALL_PARTS)
        elif isinstance(fact, Result):
            self._disclosed = self._disclosures.about(fact.boundary_id, RESULT_PARTS)
        else:
            self._disclosed = ()
        return self._disclosed

    def found(self, entry: Entry, judgement: Judgement) -> None:
        state, fact = self.state, entry.fact
        if judgement.ledger_failures or judgement.failures:
            self._report_failures(entry, self.line, judgement)
        elif isinstance(fact, Root):
            _list_once(self.tally.report.granted_by, fact.grantor)
        elif isinstance(fact, Answer) and fact.approves:
            _list_once(self.tally.report.approved_by, answerer(state, fact))
        if isinstance(fact, Boundary):
            self._count_call(entry, fact, judgement)
        elif isinstance(fact, Result):
            self._count_result(entry, fact, judgement)
        elif entry.readable and entry.recorded_at < state.tip.recorded_at and not state.is_reference:
            times = f"from {format_time(state.tip.recorded_at)} to {format_time(entry.recorded_at)}"
            self.tally.report.add_note(f"Entry {entry.sequence} sets the ledger's time back {times}")
        if isinstance(fact, Erasure) and not judgement.voids_act:
            self._count_erasure(entry, fact)
        if self.coverage.has_work:
            self.coverage.observe(entry)
        if self._observer is not None:
            self._observer(state, entry, judgement)

    def stop(self, cause: InputError) -> None:
        """The next line cannot be judged. That leaves no verdict, unless it would hide a violation before it."""
        self.coverage.stop()
        self._unread = cause
        if not self.conclude().report.violation_count:
            raise cause

    def conclude(self) -> Conclusion:
        """The verdict so far. The replay can go on afterwards."""
        report = copy.deepcopy(self.tally.report)
        tip = self.state.tip
        report.entries, report.head_hash, report.origin = tip.size, tip.hash, self.state.settings.origin
        report.outcome_unknown = len(self.tally.open_calls) + self.tally.unproven_outcomes
        for reasons, (refusals, first) in self.tally.doubted.items():
            report.add_note(_doubted(reasons, refusals, first))
        for receipt_id, sequence in islice(self.tally.open_calls.items(), _LISTED_OPEN_CALLS):
            report.add_note(
                f"The call {quoted(receipt_id)} at entry {sequence} has no result: outcome unknown"
            )
        if (more := len(self.tally.open_calls) - _LISTED_OPEN_CALLS) > 0:
            report.add_note(f"{counted(more, 'more call has', 'more calls have')} no result: outcome unknown")
        if self.state.trust is None:
            report.add_gaps(gaps.UNPINNED)
        report.add_gaps(gaps.OPEN_TAIL, gaps.OWN_CLOCK, *starmap(_tallied, self.tally.gaps.items()))
        report.add_gaps(*people_gaps(self.state))
        if self._unread is not None:
            report.add_gaps(gaps.UNREAD_LINES.about(cause=self._unread))
        elif self._disclosures is not None:
            report.add_gaps(*self._disclosures.unchecked())
        conclusion = Conclusion(report, list(self.tally.ledger_failures))
        if self._unread is None:  # Otherwise the pinned entry may be among the lines that were not read.
            for failure in run([REQUIREMENT_IS_PINNED], (self.state, None), "people"):
                conclusion.fail(failure)
        self.coverage.conclude(conclusion)
        return conclusion

    def verdict(self, artifact_id: str, conclusion: Conclusion) -> ChainVerificationResult:
        stored = self.state.artifacts.get(artifact_id)
        left_open = [gap for gap in conclusion.report.gaps if gap.id not in self.tally.gaps]
        if stored is None:
            self._require_all_read(artifact_id)
            if conclusion.ledger_failures:  # The damage may be what took it away.
                return ChainVerificationResult(
                    tuple(conclusion.ledger_failures), False, True, gaps=tuple(left_open)
                )
            raise InputError(f"The ledger has no artifact {quoted(artifact_id)}.")
        for link in grounds(self.state, stored):
            if (number := self._gap_set_at.get(str(link.position))) is not None:
                left_open += [gaps.GAPS[gap_id] for gap_id in self.tally.gap_sets[number]]
        verdict = verdict_on(self.state, stored, conclusion.ledger_failures, left_open)
        if not verdict.violation:
            self._require_all_read(artifact_id)
        return verdict

    def _require_all_read(self, artifact_id: str) -> None:
        """The lines that were not read may hold the artifact, or revoke it."""
        if self._unread is not None:
            raise type(self._unread)(f"There is no verdict on {quoted(artifact_id)}: {self._unread}.")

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
            self._count_gaps(boundary, judgement)
            return
        self.tally.report.blocked += 1
        replayed = {failure.code for failure in judgement.failures}
        if unexplained := [code for code in boundary.recorded_codes if code not in replayed]:
            self._doubt(entry, f"{_listed(unexplained)}, which the replay cannot confirm")
        elif own := self_inflicted(boundary, judgement.failures):
            cause = f"the gateway's own statements break rule {own[0].rule}"
            self._doubt(entry, f"{_listed(boundary.recorded_codes)}, but {cause}")
        elif boundary.extensions.spent and replayed <= _BY_AMOUNT and self._is_withheld("payload"):
            self._doubt(entry, f"{_listed(boundary.recorded_codes)}, for an amount that was not disclosed")

    def _is_withheld(self, part: str) -> bool:
        return self._disclosures is not None and all(item.part != part for item in self._disclosed)

    def _doubt(self, refusal: Entry, reasons: str) -> None:
        refusals, first = self.tally.doubted.get(reasons, (0, refusal.sequence))
        if refusals or len(self.tally.doubted) < MAX_LISTED_FINDINGS:
            self.tally.doubted[reasons] = refusals + 1, first
        else:  # A gateway can invent reasons without end.
            self.tally.report.add_note(_doubted(reasons, 1, first))

    def _count_result(self, entry: Entry, result: Result, judgement: Judgement) -> None:
        was_open = self.tally.open_calls.pop(result.boundary_id, None) is not None
        self._count_gaps(result, judgement)
        if was_open and judgement.failures and outlived_its_key(self.state, judgement.failures):
            self.tally.unproven_outcomes += 1
            self.tally.report.add_note(
                f"The result at entry {entry.sequence} was signed after its key ended: outcome not established"
            )

    def _count_gaps(self, receipt: Boundary | Result, judgement: Judgement) -> None:
        left_open = judgement.gaps
        if self._disclosures is not None:  # With no payload file, nobody takes the payloads for checked.
            left_open = [*left_open, *withheld(receipt, [item.part for item in self._disclosed])]
        if not left_open:
            return
        ids = [gap.id for gap in left_open]
        is_erased = isinstance(receipt, Result) and self.state.erasures.covers(receipt.boundary_id)
        self._add_gaps(self.state.tip.size, _once_erased(ids) if is_erased else ids)

    def _count_erasure(self, entry: Entry, erasure: Erasure) -> None:
        report, artifacts = self.tally.report, self.state.artifacts
        report.erased_calls += len(erasure.calls)
        calls, signer = counted(len(erasure.calls), "call"), answerer(self.state, erasure)
        report.add_note(f"Entry {entry.sequence} records the erasure of {calls}, by {quoted(signer.name)}")
        for call_id in erasure.calls:
            for receipt in filter(None, (artifacts.get(call_id), *artifacts.results_of(call_id))):
                if (number := self._gap_set_at.get(str(receipt.position))) is not None:
                    self._add_gaps(receipt.position, _once_erased(self.tally.gap_sets[number]))
                    self._uncount(self.tally.gap_sets[number])

    def _add_gaps(self, position: int, gap_ids: Iterable[str]) -> None:
        ids = list(dict.fromkeys(gap_ids))
        for gap_id in ids:
            self.tally.gaps[gap_id] = self.tally.gaps.get(gap_id, 0) + 1
        if ids not in self.tally.gap_sets:
            self.tally.gap_sets.append(ids)
        self._gap_set_at[str(position)] = self.tally.gap_sets.index(ids)

    def _uncount(self, gap_ids: Iterable[str]) -> None:
        for gap_id in gap_ids:
            self.tally.gaps[gap_id] -= 1
            if not self.tally.gaps[gap_id]:
                del self.tally.gaps[gap_id]


def _once_erased(gap_ids: Iterable[str]) -> list[str]:
    return [gaps.ONCE_ERASED.get(gap_id, gap_id) for gap_id in gap_ids]


def _list_once(listed: list[Signatory], signatory: Signatory) -> None:
    if len(listed) < MAX_LISTED_FINDINGS and signatory not in listed:
        listed.append(signatory)


def _listed(codes: Sequence[str]) -> str:
    return ", ".join(map(quoted, codes[:5]))


def _doubted(reasons: str, refusals: int, first: int) -> str:
    if refusals == 1:
        return f"The refusal at entry {first} gives {reasons}"
    return f"{refusals:,} refusals, the first at entry {first}, give {reasons}"


def _tallied(gap_id: str, calls: int) -> Gap:
    return Gap(gap_id, f"{gaps.GAPS[gap_id].text} ({counted(calls, 'call')})", calls)
