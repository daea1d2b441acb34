"""Failure codes, a failed rule, and the error that carries failures.

A code's spelling is part of the wire format, since refusals record it.
"""

from collections.abc import Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from pfc.errors import PfcError
from pfc.format.canonical import JsonObject


class Code(StrEnum):
    """The 34 codes of PFC v0.13, then the codes of pfc's extensions."""

    INVALID_SIGNATURE = "INVALID_SIGNATURE"
    UNKNOWN_KEY = "UNKNOWN_KEY"
    MALFORMED_ARTIFACT = "MALFORMED_ARTIFACT"
    CHAIN_INTEGRITY_VIOLATION = "CHAIN_INTEGRITY_VIOLATION"
    KEY_OWNER_MISMATCH = "KEY_OWNER_MISMATCH"
    AGENT_MISMATCH = "AGENT_MISMATCH"
    ROOT_RECEIPT_NOT_FOUND = "ROOT_RECEIPT_NOT_FOUND"
    TOKEN_NOT_FOUND = "TOKEN_NOT_FOUND"
    PARENT_HASH_MISMATCH = "PARENT_HASH_MISMATCH"
    PAYLOAD_HASH_MISMATCH = "PAYLOAD_HASH_MISMATCH"
    OBSERVED_REQUEST_MISMATCH = "OBSERVED_REQUEST_MISMATCH"
    RESULT_WITHOUT_VALID_BOUNDARY = "RESULT_WITHOUT_VALID_BOUNDARY"
    RESULT_FOR_BLOCKED_BOUNDARY = "RESULT_FOR_BLOCKED_BOUNDARY"
    KEY_NOT_YET_ACTIVE = "KEY_NOT_YET_ACTIVE"
    ISSUER_KEY_EXPIRED = "ISSUER_KEY_EXPIRED"
    ISSUER_KEY_REVOKED = "ISSUER_KEY_REVOKED"
    DELEGATEE_KEY_EXPIRED = "DELEGATEE_KEY_EXPIRED"
    DELEGATEE_KEY_REVOKED = "DELEGATEE_KEY_REVOKED"
    EXECUTING_AGENT_KEY_EXPIRED = "EXECUTING_AGENT_KEY_EXPIRED"
    EXECUTING_AGENT_KEY_REVOKED = "EXECUTING_AGENT_KEY_REVOKED"
    TIMING_VIOLATION = "TIMING_VIOLATION"
    SCOPE_EXCEEDS_PARENT = "SCOPE_EXCEEDS_PARENT"
    ROOT_RECEIPT_EXPIRED = "ROOT_RECEIPT_EXPIRED"
    ROOT_RECEIPT_REVOKED = "ROOT_RECEIPT_REVOKED"
    USAGE_LIMIT_EXCEEDED = "USAGE_LIMIT_EXCEEDED"
    TOKEN_EXPIRED = "TOKEN_EXPIRED"
    TOKEN_REVOKED = "TOKEN_REVOKED"
    NONCE_ALREADY_SEEN = "NONCE_ALREADY_SEEN"
    IDEMPOTENCY_CONFLICT = "IDEMPOTENCY_CONFLICT"
    ACTION_NOT_PERMITTED = "ACTION_NOT_PERMITTED"
    TARGET_NOT_PERMITTED = "TARGET_NOT_PERMITTED"
    FRESHNESS_VIOLATION = "FRESHNESS_VIOLATION"
    VERIFIER_VERSION_MISMATCH = "VERIFIER_VERSION_MISMATCH"
    POLICY_NOT_FOUND = "POLICY_NOT_FOUND"

    UNKNOWN_EXTENSION = "UNKNOWN_EXTENSION"
    ORIGIN_MISMATCH = "ORIGIN_MISMATCH"
    INVALID_RETRY = "INVALID_RETRY"
    INVALID_CONTINUATION = "INVALID_CONTINUATION"
    INVALID_REQUEST = "INVALID_REQUEST"
    CALLER_NOT_AUTHENTICATED = "CALLER_NOT_AUTHENTICATED"
    CONSTRAINT_VIOLATED = "CONSTRAINT_VIOLATED"
    TOOL_CHANGED = "TOOL_CHANGED"
    BUDGET_EXCEEDED = "BUDGET_EXCEEDED"
    SPENDING_MISSTATED = "SPENDING_MISSTATED"
    APPROVAL_REQUIRED = "APPROVAL_REQUIRED"
    APPROVAL_DENIED = "APPROVAL_DENIED"
    APPROVAL_ALREADY_USED = "APPROVAL_ALREADY_USED"
    INVALID_APPROVAL = "INVALID_APPROVAL"
    CONSENT_REQUIRED = "CONSENT_REQUIRED"
    INVALID_CONSENT = "INVALID_CONSENT"
    AUTHORIZATION_DENIED = "AUTHORIZATION_DENIED"
    INVALID_POLICY_STATE = "INVALID_POLICY_STATE"
    PROOF_MISSING = "PROOF_MISSING"
    INVALID_PROOF = "INVALID_PROOF"
    NULLIFIER_ALREADY_USED = "NULLIFIER_ALREADY_USED"
    OPENING_MISMATCH = "OPENING_MISMATCH"
    TRUST_ROOT_MISMATCH = "TRUST_ROOT_MISMATCH"
    WITNESS_QUORUM_NOT_MET = "WITNESS_QUORUM_NOT_MET"


PROTOCOL_CODES = tuple(takewhile(lambda code: code is not Code.UNKNOWN_EXTENSION, Code))
EXTENSION_CODES = tuple(code for code in Code if code not in PROTOCOL_CODES)
# These mean that the evidence itself is unsound, and make `chainIntact` false.
INTEGRITY_CODES = frozenset(
    {
        Code.INVALID_SIGNATURE,
        Code.UNKNOWN_KEY,
        Code.MALFORMED_ARTIFACT,
        Code.CHAIN_INTEGRITY_VIOLATION,
        Code.KEY_OWNER_MISMATCH,
        Code.AGENT_MISMATCH,
        Code.ROOT_RECEIPT_NOT_FOUND,
        Code.TOKEN_NOT_FOUND,
        Code.PARENT_HASH_MISMATCH,
        Code.PAYLOAD_HASH_MISMATCH,
        Code.OBSERVED_REQUEST_MISMATCH,
        Code.RESULT_WITHOUT_VALID_BOUNDARY,
        Code.RESULT_FOR_BLOCKED_BOUNDARY,
    }
)


class Failure(NamedTuple):
    """One rule that does not hold for one artifact or entry."""

    code: str
    rule: str
    artifact_id: str
    message: str


def failure_json(failure: Failure) -> JsonObject:
    return {
        "code": str(failure.code),
        "rule": failure.rule,
        "artifactId": failure.artifact_id,
        "message": failure.message,
    }


class RefusedError(PfcError):
    """The rules refuse this. `failures` holds each code, rule and reason."""

    def __init__(self, message: str, failures: Sequence[Failure] = ()) -> None:
        super().__init__(message)
        self.failures = tuple(failures)

    @property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.failures)


def codes_of(failures: Sequence[Failure]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(failure.code) for failure in failures))


def reasons(failures: Sequence[Failure]) -> str:
    return "; ".join(dict.fromkeys(f"{failure.message} ({failure.code})" for failure in failures))
