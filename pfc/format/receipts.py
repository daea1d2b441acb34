"""The two receipts of a call: their models, and the facts that the rules read from them.

A boundary is the gateway's decision, signed before any effect. A result is what came of an allowed call. Their
facts are tuples, because millions of them cross from worker processes.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from pfc.format.canonical import JsonObject
from pfc.format.commitments import PolicyProof
from pfc.format.grants import (
    FreshnessBound,
)
from pfc.format.keys import Seal, Sealer
from pfc.format.subjects import OAuthSubject
from pfc.format.terms.models import Amount, FieldPath
from pfc.format.times import parse_time
from pfc.format.wire import ClosedModel, Hash, Many, Omittable, Signature, Time, WireModel
from pfc.limits import MAX_CALL_LEGS, MAX_TERMS

CallerKind = Literal["none", "local", "bearer", "holder"]
# How the gateway knows its caller. One who signed in is stated as `subject`, since `caller` is a closed list.
Caller = CallerKind | OAuthSubject


class Continuation(ClosedModel):
    """A later leg of a call that stopped to ask for input."""

    receipt_id: str
    leg: Annotated[int, Field(ge=2, le=MAX_CALL_LEGS)]
    input_hash: Hash


class Spent(ClosedModel):
    """What a call adds to the budgets on one field."""

    field: FieldPath
    amount: Amount


class BoundaryExtensions(ClosedModel):
    caller: Omittable[CallerKind] = None
    subject: Omittable[OAuthSubject] = None
    retry_of: Omittable[str] = None
    continues: Omittable[Continuation] = None
    spent: Many[Spent] = ()
    approvals: Annotated[Many[str], Field(max_length=MAX_TERMS)] = ()
    holder_signature: Omittable[Signature] = None
    policy_proof: Omittable[PolicyProof] = None
    run_by: Omittable[Literal["client"]] = None
    definition_hash: Omittable[Hash] = None

    @property
    def rests_on(self) -> str | None:
        """The id of the boundary that this one repeats or continues."""
        return self.retry_of or (self.continues.receipt_id if self.continues else None)

    @property
    def starts_a_call(self) -> bool:
        """A retry or a later leg rests on an earlier boundary, and uses up nothing more."""
        return self.retry_of is None and self.continues is None


class ResultExtensions(ClosedModel):
    unfinished: bool = False


class RootReference(WireModel):
    receipt_id: str
    receipt_hash: Hash


class TokenReference(WireModel):
    token_id: str
    token_hash: Hash


class LedgerHead(WireModel):
    sequence_number: int
    head_hash: Hash
    captured_at: Time


class Verification(WireModel):
    result: Literal["PASS", "FAIL"]
    verified_at: Time
    ledger_head: LedgerHead
    freshness_bound: FreshnessBound
    policy_hash: Hash
    errors: Many[str]


class BoundaryReceipt(WireModel):
    """A gateway's decision on one call, signed before any effect."""

    artifact_type: Literal["BoundaryReceipt"]
    receipt_id: str
    root: RootReference
    delegation: TokenReference
    executing_agent: str
    executing_agent_key_id: str
    requested_action: str
    requested_target: str
    payload_hash: Hash
    nonce: str
    idempotency_key: Omittable[str] = None
    status: Literal["PRE_EFFECT", "BLOCKED"]
    verification: Verification
    issued_at: Time
    extensions: Omittable[BoundaryExtensions] = None
    signature: Signature


class ObservedRequest(WireModel):
    action: str
    target: str
    payload_hash: Hash


class ExecutionResultReceipt(WireModel):
    """What came of an allowed call."""

    artifact_type: Literal["ExecutionResultReceipt"]
    receipt_id: str
    boundary_receipt_id: str
    boundary_receipt_hash: Hash
    executing_agent: str
    executing_agent_key_id: str
    observed_request: ObservedRequest
    outcome: Literal["SUCCESS", "FAILURE"]
    result_hash: Hash
    started_at: Time
    completed_at: Time
    extensions: Omittable[ResultExtensions] = None
    signature: Signature


class Boundary(NamedTuple):
    id: str
    hash: str
    seal: Seal
    root_id: str
    root_hash: str
    token_id: str
    token_hash: str
    agent: str
    action: str
    target: str
    payload_hash: str
    nonce: str
    idempotency_key: str | None
    allowed: bool
    passed: bool
    recorded_codes: tuple[str, ...]
    verified_at: int
    head_sequence: int
    head_hash: str
    captured_at: int
    max_age_ms: float
    policy_hash: str
    issued_at: int
    extensions: BoundaryExtensions
    unknown_extension: str

    @property
    def request(self) -> tuple[str, str, str]:
        return self.action, self.target, self.payload_hash


class Result(NamedTuple):
    id: str
    hash: str
    seal: Seal
    boundary_id: str
    boundary_hash: str
    agent: str
    request: tuple[str, str, str]
    succeeded: bool
    result_hash: str
    started_at: int
    completed_at: int
    unfinished: bool
    unknown_extension: str


_usual_extensions: dict[str | None, BoundaryExtensions] = {}


def _shared(extensions: BoundaryExtensions | None) -> BoundaryExtensions:
    """Most boundaries say only who called. One object for all of those is pickled once per shard."""
    if extensions is None:
        return _usual_extensions.get(None) or _usual_extensions.setdefault(None, BoundaryExtensions())
    if extensions.model_fields_set == {"caller"}:
        return _usual_extensions.setdefault(extensions.caller, extensions)
    return extensions


def boundary_facts(boundary: BoundaryReceipt, digest: str, seal: Sealer, unknown_extension: str) -> Boundary:
    check = boundary.verification
    return Boundary(
        id=boundary.receipt_id,
        hash=digest,
        seal=seal(boundary.executing_agent_key_id, boundary.signature),
        root_id=boundary.root.receipt_id,
        root_hash=boundary.root.receipt_hash,
        token_id=boundary.delegation.token_id,
        token_hash=boundary.delegation.token_hash,
        agent=boundary.executing_agent,
        action=boundary.requested_action,
        target=boundary.requested_target,
        payload_hash=boundary.payload_hash,
        nonce=boundary.nonce,
        idempotency_key=boundary.idempotency_key,
        allowed=boundary.status == "PRE_EFFECT",
        passed=check.result == "PASS",
        recorded_codes=check.errors,
        verified_at=parse_time(check.verified_at),
        head_sequence=check.ledger_head.sequence_number,
        head_hash=check.ledger_head.head_hash,
        captured_at=parse_time(check.ledger_head.captured_at),
        max_age_ms=check.freshness_bound.max_age_ms,
        policy_hash=check.policy_hash,
        issued_at=parse_time(boundary.issued_at),
        extensions=_shared(boundary.extensions),
        unknown_extension=unknown_extension,
    )


def result_facts(result: ExecutionResultReceipt, digest: str, seal: Sealer, unknown_extension: str) -> Result:
    observed = result.observed_request
    return Result(
        id=result.receipt_id,
        hash=digest,
        seal=seal(result.executing_agent_key_id, result.signature),
        boundary_id=result.boundary_receipt_id,
        boundary_hash=result.boundary_receipt_hash,
        agent=result.executing_agent,
        request=(observed.action, observed.target, observed.payload_hash),
        succeeded=result.outcome == "SUCCESS",
        result_hash=result.result_hash,
        started_at=parse_time(result.started_at),
        completed_at=parse_time(result.completed_at),
        unfinished=result.extensions is not None and result.extensions.unfinished,
        unknown_extension=unknown_extension,
    )


def holder_request(origin: str, token_id: str, request: tuple[str, str, str], nonce: str) -> JsonObject:
    """What a holder signs. It is no artifact and no act, so the signature can stand for nothing else."""
    action, target, payload_hash = request
    return {
        "format": "pfc-holder-request/1",
        "origin": origin,
        "tokenId": token_id,
        "action": action,
        "target": target,
        "payloadHash": payload_hash,
        "nonce": nonce,
    }
