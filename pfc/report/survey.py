"""What the page shows beside the verdict, gathered while the audit replays. It keeps counts and short lists."""

from collections import Counter, defaultdict, deque

from pfc.format.acts import (
    Act,
    Answer,
    Erasure,
    KeyRegistration,
    KeyRevocation,
    Revocation,
    UnsignedRevocation,
)
from pfc.format.consents import Signatory
from pfc.format.entries import Entry
from pfc.format.receipts import Boundary, Result
from pfc.report.calls import CallCounts, decision_of
from pfc.report.problems import Problems, faults_of
from pfc.report.rows import Noted
from pfc.report.shortlist import Shortlist
from pfc.report.timeline import Timeline
from pfc.verify.replay import Judgement
from pfc.verify.report import AuditReport
from pfc.verify.rules.consent import answerer
from pfc.verify.state import LedgerState

LATEST = 50

_REVOCATIONS = (Revocation, UnsignedRevocation, KeyRevocation)


class Survey:
    """It observes the replay, and adds nothing to the verdict."""

    def __init__(self) -> None:
        # The earliest and the latest time of any entry.
        self.period: tuple[int, int] | None = None
        self.timeline = Timeline()
        self.calls = CallCounts()
        self.problems = Problems()
        self.answers: Shortlist[Noted] = Shortlist()
        # How many requests each approver approved (True) and denied (False).
        self.approvers: defaultdict[Signatory, Counter[bool]] = defaultdict(Counter)
        self.revocations: Shortlist[Noted] = Shortlist()
        # By position, since one can name thousands of calls.
        self.erasures: Shortlist[int] = Shortlist()
        # Of people, keys and the clock.
        self.changes: Shortlist[Noted] = Shortlist()
        self.latest: deque[Noted] = deque(maxlen=LATEST)
        self.event_count = 0

    def observe(self, state: LedgerState, entry: Entry, judgement: Judgement) -> None:
        fact, instant, violates = entry.fact, entry.recorded_at, False
        if (judgement.ledger_failures or judgement.failures) and (
            faults := faults_of(state, entry, judgement)
        ):
            violates = True
            self.problems.add(state, entry, faults)
        if not entry.readable:
            return
        first, last = self.period or (instant, instant)
        self.period = min(first, instant), max(last, instant)
        if isinstance(fact, Result):
            self.calls.add_result(state, fact, judgement, violates)
            if not violates:
                return
        self.event_count += 1
        self.latest.append(noted := Noted(entry, violates))
        if violates:
            self.timeline.add(instant, "violations")
        if isinstance(fact, Boundary):
            self.calls.add_call(state, entry, judgement, violates)
            self.timeline.add(instant, decision_of(fact, violates))
        elif isinstance(fact, _REVOCATIONS):
            self.revocations.add(noted, violates, isinstance(fact, KeyRevocation))
            self.timeline.add(instant, "revocations")
        elif isinstance(fact, Answer):
            self._add_answer(state, noted, fact)
        elif isinstance(fact, Erasure):
            if not judgement.voids_act:
                self.erasures.add(state.tip.size, len(fact.calls))
        elif isinstance(fact, Act):
            self.changes.add(noted, violates, not isinstance(fact, KeyRegistration))

    def finish(self, state: LedgerState, report: AuditReport) -> None:
        self.calls.finish()
        self.problems.finish(state, report)

    def _add_answer(self, state: LedgerState, noted: Noted, answer: Answer) -> None:
        self.answers.add(noted, noted.violates, not answer.approves)
        if not noted.violates:
            self.approvers[answerer(state, answer)][answer.approves] += 1
