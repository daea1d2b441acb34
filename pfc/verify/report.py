"""The verdict on a whole ledger."""

from dataclasses import dataclass, field
from typing import NamedTuple

from pfc.format.canonical import JsonObject
from pfc.format.codes import Failure, failure_json
from pfc.format.consents import Signatory
from pfc.limits import MAX_LISTED_FINDINGS
from pfc.verify.gaps import Gap


@dataclass(frozen=True)
class Violation:
    """A broken rule. `line` and `sequence_number` are None where it concerns no one entry."""

    code: str
    rule: str
    artifact_id: str
    message: str
    sequence_number: int | None = None
    line: int | None = None

    def to_json(self) -> JsonObject:
        failure = Failure(self.code, self.rule, self.artifact_id, self.message)
        return {**failure_json(failure), "sequenceNumber": self.sequence_number, "line": self.line}


@dataclass
class AuditReport:
    """`violations` and `notes` hold the first thousand of each; the counts are whole."""

    entries: int = 0
    allowed: int = 0
    blocked: int = 0
    outcome_unknown: int = 0
    violation_count: int = 0
    note_count: int = 0
    violations: list[Violation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_established: list[str] = field(default_factory=list)
    origin: str | None = None
    head_hash: str = ""
    # `not_established` holds the text of each.
    gaps: list[Gap] = field(default_factory=list)
    # The first thousand who signed a root, and an approval. After a violation, no view names them.
    granted_by: list[Signatory] = field(default_factory=list)
    approved_by: list[Signatory] = field(default_factory=list)
    erased_calls: int = 0
    # Whether it also rests on the accelerator. Reports are equal with that and without it.
    accelerated: bool = field(default=False, compare=False)

    @property
    def ok(self) -> bool:
        return self.entries > 0 and self.violation_count == 0

    def add_violation(
        self, failure: Failure, sequence_number: int | None = None, line: int | None = None
    ) -> None:
        self.violation_count += 1
        if len(self.violations) < MAX_LISTED_FINDINGS:
            self.violations.append(Violation(str(failure.code), *failure[1:], sequence_number, line))

    def add_note(self, note: str) -> None:
        self.note_count += 1
        if len(self.notes) < MAX_LISTED_FINDINGS:
            self.notes.append(note)

    def add_gaps(self, *gaps: Gap) -> None:
        self.gaps += gaps
        self.not_established += [gap.text for gap in gaps]

    def establish(self, closed: Gap) -> None:
        self.gaps = [gap for gap in self.gaps if gap.id != closed.id]
        self.not_established = [gap.text for gap in self.gaps]

    def to_json(self) -> JsonObject:
        return {
            "ok": self.ok,
            "origin": self.origin,
            "entries": self.entries,
            "headHash": self.head_hash,
            "calls": {
                "allowed": self.allowed,
                "blocked": self.blocked,
                "outcomeUnknown": self.outcome_unknown,
            },
            "erasedCalls": self.erased_calls,
            "violationCount": self.violation_count,
            "violations": [violation.to_json() for violation in self.violations],
            "noteCount": self.note_count,
            "notes": self.notes,
            "notEstablished": self.not_established,
            "gaps": [gap.to_json() for gap in self.gaps],
            "grantedBy": [each.to_json() for each in self.granted_by if self.ok],
            "approvedBy": [each.to_json() for each in self.approved_by if self.ok],
            **({"accelerated": True} if self.accelerated else {}),
        }


class Conclusion(NamedTuple):
    """A report, and the faults in it that are the whole ledger's. Those also count against every receipt."""

    report: AuditReport
    ledger_failures: list[Failure]

    def fail(self, failure: Failure, sequence_number: int | None = None) -> None:
        self.report.add_violation(failure, sequence_number)
        self.ledger_failures.append(failure)
