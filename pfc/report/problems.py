"""What went wrong in a ledger, entry by entry, and which of it a signer answers for."""

from collections.abc import Iterator
from typing import NamedTuple

from pfc.format.codes import Failure
from pfc.format.consents import Signatory
from pfc.format.entries import Artifact, Entry
from pfc.format.receipts import Boundary, Result
from pfc.report.advice import after_a_breach, after_an_edit
from pfc.report.causes import causes, first_causes, may_be_an_edit
from pfc.report.events import ending_of, event_of, own_violations
from pfc.report.rows import grantor_of
from pfc.report.shortlist import TOLD_APART, Shortlist
from pfc.report.verdicts import decision_and_effect
from pfc.verify.replay import Judgement
from pfc.verify.report import AuditReport
from pfc.verify.state import LedgerState


class Problem(NamedTuple):
    """`entry` is None for a fault of the files as a whole, and `call` is the one that an entry is or ends."""

    finding: str
    subject: str
    claim: str
    cause: str
    is_signed: bool
    sequence: int | None = None
    entry: Entry | None = None
    call: Boundary | None = None
    grantor: Signatory | None = None


class _Found(NamedTuple):
    entry: Entry
    sequence: int
    codes: tuple[str, ...]
    is_signed: bool


def faults_of(state: LedgerState, entry: Entry, judgement: Judgement) -> list[Failure]:
    fact = entry.fact
    own = own_violations(state, fact, judgement.failures) if isinstance(fact, Artifact) else []
    return [*judgement.ledger_failures, *own]


class Problems:
    """After the first sign of an edit, no fault is taken to be a signer's: it may be a mere consequence."""

    def __init__(self) -> None:
        self.signed = 0
        self.doubtful = 0
        self.listed: list[Problem] = []
        self._found: Shortlist[_Found] = Shortlist()
        self._kinds: set[object] = set()
        self._signed_codes: dict[str, None] = {}
        self._doubtful_codes: dict[str, None] = {}

    @property
    def left_out(self) -> int:
        return self._found.left_out

    @property
    def causes_of_signed(self) -> str:
        return causes(self._signed_codes)

    @property
    def advice(self) -> list[str]:
        return [
            *after_a_breach(self._signed_codes),
            *(after_an_edit(self._doubtful_codes) if self.doubtful else []),
        ]

    def add(self, state: LedgerState, entry: Entry, faults: list[Failure]) -> None:
        codes = tuple(dict.fromkeys(fault.code for fault in faults))
        is_signed = not self.doubtful and not may_be_an_edit(state, faults, entry)
        self._count(codes, is_signed)
        kind = codes, entry.fact.target if isinstance(entry.fact, Boundary) else entry.kind
        if is_new := kind not in self._kinds and len(self._kinds) < TOLD_APART:
            self._kinds.add(kind)
        sequence = entry.sequence if entry.readable else state.tip.sequence + 1
        # The earliest of each kind comes first, since it shows where the trouble began.
        is_first_doubt = not is_signed and self.doubtful == 1
        self._found.add(
            _Found(entry, sequence, codes, is_signed), is_first_doubt, is_new, is_signed, -state.tip.size
        )

    def finish(self, state: LedgerState, report: AuditReport) -> None:
        self.listed = [_problem(state, found) for found in self._found]
        self.listed += self._of_the_files(report)

    def _of_the_files(self, report: AuditReport) -> Iterator[Problem]:
        """Those that no one line has, such as a checkpoint that does not fit."""
        if codes := tuple(dict.fromkeys(each.code for each in report.violations if each.line is None)):
            self._count(codes, is_signed=False)
            yield Problem("The files do not agree", "", "", first_causes(codes), is_signed=False)

    def _count(self, codes: tuple[str, ...], is_signed: bool) -> None:
        self.signed += is_signed
        self.doubtful += not is_signed
        (self._signed_codes if is_signed else self._doubtful_codes).update(dict.fromkeys(codes))


def _problem(state: LedgerState, found: _Found) -> Problem:
    entry, sequence, codes, is_signed = found
    problem = Problem("A line that cannot be read", "", "", first_causes(codes), is_signed, sequence)
    if not entry.readable:
        return problem
    fact, event = entry.fact, event_of(entry)
    problem = problem._replace(subject=event.subject, entry=entry)
    call = state.artifacts.find(fact.boundary_id, Boundary) if isinstance(fact, Result) else fact
    if not isinstance(call, Boundary):
        return problem._replace(finding=f"A faulty record ({event.what})")
    result = state.artifacts.result_of(call.id)
    ending = ending_of(fact if isinstance(fact, Result) else result and result.artifact)
    finding, claim = decision_and_effect(call, ending)
    finding = f"{finding} in violation of the rules" if is_signed else "Cannot be relied on"
    return problem._replace(finding=finding, claim=claim, call=call, grantor=grantor_of(state, call.root_id))
