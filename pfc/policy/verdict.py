"""The auditor's verdict on an opening, against a ledger or a bundle.

An opening shows nothing unless the evidence for its subject holds and it matches what was committed there. It
closes only those gaps of the evidence that it really fills.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pfc.audit.files import Evidence, Method
from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure, failure_json
from pfc.format.entries import Artifact, read_entry
from pfc.format.envelopes import disclose
from pfc.format.grants import Root
from pfc.format.jsontext import parse
from pfc.format.receipts import Boundary
from pfc.format.text import quoted
from pfc.format.trust import Trust
from pfc.policy.disclosure import CallOpening
from pfc.policy.store import PolicyOpening
from pfc.verify.gaps import (
    UNDISCLOSED_ARGUMENTS,
    UNMAPPED_AMOUNT,
    UNOPENED_CALL,
    UNOPENED_POLICY,
    UNSEEN_DENIAL,
    Gap,
)
from pfc.verify.openings import (
    CALL_FIELDS,
    OpeningError,
    PrivateCall,
    check_against_payload,
    checked_openings,
)
from pfc.verify.rules.policies import OPENINGS_MATCH
from pfc.verify.verdicts import ChainVerificationResult


@dataclass(frozen=True)
class OpeningVerdict:
    """`shown` is None if the opening shows nothing. Errors beside something shown mean that it is no longer valid."""

    subject_id: str
    shown: JsonObject | None
    errors: tuple[Failure, ...]
    ledger_violations: int
    gaps: tuple[Gap, ...]
    accelerated: bool

    @property
    def not_established(self) -> tuple[str, ...]:
        return tuple(gap.text for gap in self.gaps)

    @property
    def ok(self) -> bool:
        return self.shown is not None and not self.ledger_violations

    def to_json(self) -> JsonObject:
        return {
            "ok": self.ok,
            "id": self.subject_id,
            "errors": [failure_json(error) for error in self.errors],
            "ledgerViolations": self.ledger_violations,
            "notEstablished": list(self.not_established),
            "gaps": [gap.to_json() for gap in self.gaps],
            **(self.shown or {}),
            **({"accelerated": True} if self.accelerated else {}),
        }


def verify_opening(
    opening: PolicyOpening | CallOpening, evidence: Path, trust: Trust | None, *, jobs: int = 1
) -> OpeningVerdict:
    subject_id = opening.root_id if isinstance(opening, PolicyOpening) else opening.receipt_id
    subject, verdict, violations = _judged(subject_id, evidence, trust, jobs)
    errors, shown = list(verdict.errors), None
    try:
        shown = None if verdict.violation or subject is None else _shown_by(opening, subject)
    except OpeningError as error:
        errors.append(OPENINGS_MATCH.failure(Code.OPENING_MISMATCH, subject_id, str(error)))
    gaps = _gaps_left(shown or {}, verdict.gaps)
    return OpeningVerdict(subject_id, shown, tuple(errors), violations, tuple(gaps), verdict.accelerated)


def _shown_by(opening: PolicyOpening | CallOpening, subject: Artifact) -> JsonObject:
    """What the opening shows about its subject. Raises OpeningError if it is false."""
    if isinstance(opening, PolicyOpening):
        committed = subject.extensions.private_policy if isinstance(subject, Root) else None
        if committed is None or not opening.opens(committed):
            raise OpeningError("this is not the policy that the root commits to")
        return {"policy": opening.policy.as_document(), "approverKeyId": committed.approver_key_id}
    if not isinstance(subject, Boundary) or (proof := subject.extensions.policy_proof) is None:
        raise OpeningError("the receipt has no commitments to open")
    opened = checked_openings([opening.opening], proof.commitments)
    shown: JsonObject = {"opened": {field: each.value for field, each in opened.items()}}
    if "tool" in opened:
        shown["fields"] = opened["tool"].fields.model_dump(exclude_none=True)
        if shown["opened"].get("amount") == "0" and "amount" not in shown["fields"]:
            shown["opened"]["amount"] = None  # The policy read none, whatever the call paid.
    if opening.payload is None:
        return shown
    if disclose("payload", opening.payload).hash != subject.payload_hash:
        raise OpeningError("the payload is not the one that the receipt was signed over")
    check_against_payload(opened, opening.payload)
    return shown | {"arguments": PrivateCall.of_payload(opening.payload).arguments}


def _gaps_left(shown: dict[str, Any], gaps: Sequence[Gap]) -> list[Gap]:
    """What is not established, given the evidence's own `gaps` and what the opening has `shown`."""
    opened = shown.get("opened", {})
    is_closed = {
        UNOPENED_POLICY.id: "policy" in shown,
        UNDISCLOSED_ARGUMENTS.id: "arguments" in shown,
        UNOPENED_CALL.id: "arguments" in shown and opened.keys() >= set(CALL_FIELDS),
        UNSEEN_DENIAL.id: opened.get("approved") == "0",
    }
    left = [gap for gap in gaps if not is_closed.get(gap.id)]
    return [*left, UNMAPPED_AMOUNT] if opened.get("amount") == "0" and "tool" not in opened else left


def _judged(
    artifact_id: str, evidence: Path, trust: Trust | None, jobs: int
) -> tuple[Artifact | None, ChainVerificationResult, int]:
    """The artifact as the evidence has it, the verdict on it, and the number of violations in a whole ledger."""
    given = Evidence(evidence, trust)
    if not given.is_bundle:
        with given.audited(Method(jobs)) as (audit, found):
            stored = audit.state.artifacts.get(artifact_id)
            subject = None if stored is None else stored.artifact
            return subject, audit.verdict(artifact_id, found), found.report.violation_count
    verdict, _ = given.bundle(None, Method())
    if verdict.violation:
        return None, verdict, 0
    if artifact_id in (link.id for link in verdict.chain):
        for fact in (read_entry(entry).fact for entry in parse(given.bundle_text)["entries"]):
            if isinstance(fact, Root | Boundary) and fact.id == artifact_id:
                return fact, verdict, 0
    raise InputError(f"{evidence} is not a bundle of {quoted(artifact_id)}, which the opening is about.")
