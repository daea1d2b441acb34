"""The four artifacts of PFC v0.13, and the key record."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from pfc.core.models.base import Count, Hash, Many, Omittable, Signature, Time, WireModel
from pfc.core.models.extensions import BoundaryExtensions, ResultExtensions, RootExtensions, TokenExtensions
from pfc.core.signing import public_key_from_pem

RiskClass = Literal["HIGH", "MEDIUM", "LOW"]
DEFAULT_MAX_AGE_MS: dict[RiskClass, int] = {"HIGH": 2000, "MEDIUM": 10_000, "LOW": 60_000}


def _an_ed25519_key(pem: str) -> str:
    public_key_from_pem(pem)
    return pem


class KeyRecord(WireModel):
    """A public key, its owner and its lifetime."""

    key_id: str
    owner: str
    public_key_pem: Annotated[str, AfterValidator(_an_ed25519_key)]
    registered_at: Time
    expires_at: Time
    revoked_at: Omittable[Time] = None


class Authority(WireModel):
    granted_by: str
    issued_at: Time


class HumanAuthReceipt(WireModel):
    """The root of a chain: what a human lets one agent do."""

    artifact_type: Literal["HumanAuthReceipt"]
    receipt_id: str
    authorized_agent: str
    authority: Authority
    permitted_actions: Many[str]
    permitted_targets: Many[str]
    usage_policy: Literal["SINGLE_USE", "MULTI_USE"]
    max_uses: Omittable[Count] = None
    issued_at: Time
    expires_at: Time
    issuer_key_id: str
    extensions: Omittable[RootExtensions] = None
    signature: Signature


class Issuer(WireModel):
    agent_id: str
    key_id: str
    parent_receipt_id: str
    parent_receipt_hash: Hash


class Delegatee(WireModel):
    agent_id: str
    key_id: str


class FreshnessBound(WireModel):
    max_age_ms: int | float
    risk_class: RiskClass


class DelegationToken(WireModel):
    """A part of a root's authority, handed to another agent."""

    artifact_type: Literal["DelegationToken"]
    token_id: str
    issuer: Issuer
    delegatee: Delegatee
    permitted_actions: Many[str]
    permitted_targets: Many[str]
    freshness_bound: FreshnessBound
    issued_at: Time
    expires_at: Time
    extensions: Omittable[TokenExtensions] = None
    signature: Signature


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


class PolicySnapshot(WireModel):
    """What a boundary's `policyHash` is the hash of."""

    permitted_actions: Many[str]
    permitted_targets: Many[str]
    verifier_version: str
    clock_skew_tolerance_ms: Count
    root_receipt_id: str
    token_id: str
