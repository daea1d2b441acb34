"""What a caller gets in the `_meta` of a private call, under the names that zkMCP's clients know.

A refusal carries a typed error. An allowed call carries a receipt and an opening, with which the caller checks
that the gateway committed to the call that was sent, and not to a milder one.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from pfc.format.canonical import JsonObject
from pfc.format.codes import Code
from pfc.format.commitments import Commitments, ScalarHex
from pfc.format.envelopes import PAYLOADS_FORMAT
from pfc.format.scope import DEFAULT_OPERATION
from pfc.format.wire import ClosedModel
from pfc.policy.rules import tool_name
from pfc.verify.openings import (
    Fields,
    OpeningError,
    PrivateCall,
    checked_openings,
    opening_document,
    values_of,
)
from pfc.verify.proofs import execution_commitment_of

RECEIPT_KEY = "io.zkmcp/authorization-receipt"
OPENING_KEY = "pfc/opening"


class CallerOpening(ClosedModel):
    """What a caller needs, beside its own call, to open that call. It repeats none of the call's values."""

    receipt_id: str
    salt: str
    fields: Fields
    commitments: Commitments
    blindings: dict[str, ScalarHex]


def check_own_call(
    meta: Mapping[str, Any], connector: str, tool: str, arguments: Any, operation: str = DEFAULT_OPERATION
) -> JsonObject:
    """Raises OpeningError unless the receipt in a result's `meta` commits to this very call.

    Returns a line for a payload file, with which `pfc verify --payloads` checks the same against the ledger.
    """
    call = PrivateCall(connector=connector, tool=tool_name(tool, operation), arguments=arguments)
    try:
        given, receipt = CallerOpening.model_validate(meta[OPENING_KEY]), meta[RECEIPT_KEY]
        opening = opening_document(values_of(given.fields.read("", call)), given.fields, given.blindings)
        executed = execution_commitment_of(receipt["policyCommitment"], given.commitments)
        stated = receipt["executionCommitment"]
    except (KeyError, TypeError, ValueError):
        raise OpeningError("the result has no opening for this call") from None
    if executed != stated:
        raise OpeningError("the commitments are not those of the receipt")
    checked_openings([opening], given.commitments)
    payload = call.payload(given.salt).value
    return {"receiptId": given.receipt_id, "payload": payload, "opening": opening, "format": PAYLOADS_FORMAT}


ERROR_KEY = "io.zkmcp/authorization-error"


class AuthorizationCode(StrEnum):
    AUTHORIZATION_DENIED = "policy.AUTHORIZATION_DENIED"
    INVALID_POLICY_STATE = "policy.INVALID_POLICY_STATE"
    NULLIFIER_ALREADY_USED = "replay.NULLIFIER_ALREADY_USED"
    GENERATION_FAILED = "proof.GENERATION_FAILED"
    VERIFICATION_FAILED = "proof.VERIFICATION_FAILED"
    INVALID_MCP_REQUEST = "gateway.INVALID_MCP_REQUEST"
    UPSTREAM_TOOL_FAILED = "gateway.UPSTREAM_TOOL_FAILED"

    @property
    def stage(self) -> str:
        return self.partition(".")[0]

    @property
    def status(self) -> int:
        return _STATUS[self]

    @property
    def retryable(self) -> bool:
        return self in (AuthorizationCode.GENERATION_FAILED, AuthorizationCode.UPSTREAM_TOOL_FAILED)

    def as_meta(self) -> dict[str, Any]:
        details = {
            "code": self.value,
            "stage": self.stage,
            "status": self.status,
            "retryable": self.retryable,
        }
        return {ERROR_KEY: details}

    @staticmethod
    def for_refusal(code: str) -> "AuthorizationCode":
        return _FOR_REFUSAL.get(code, AuthorizationCode.AUTHORIZATION_DENIED)

    @staticmethod
    def of(meta: Mapping[str, Any] | None) -> "AuthorizationCode | None":
        """The error in a result's `_meta`, or in a CallRefusedError's `meta`."""
        details = (meta or {}).get(ERROR_KEY)
        return None if details is None else AuthorizationCode(details["code"])


_FOR_REFUSAL: dict[str, AuthorizationCode] = {
    Code.INVALID_POLICY_STATE: AuthorizationCode.INVALID_POLICY_STATE,
    Code.NONCE_ALREADY_SEEN: AuthorizationCode.NULLIFIER_ALREADY_USED,
    Code.PROOF_MISSING: AuthorizationCode.GENERATION_FAILED,
    Code.INVALID_PROOF: AuthorizationCode.VERIFICATION_FAILED,
    Code.INVALID_REQUEST: AuthorizationCode.INVALID_MCP_REQUEST,
    Code.INVALID_CONTINUATION: AuthorizationCode.INVALID_MCP_REQUEST,
    Code.IDEMPOTENCY_CONFLICT: AuthorizationCode.INVALID_MCP_REQUEST,
}
_STATUS = {
    AuthorizationCode.AUTHORIZATION_DENIED: 403,
    AuthorizationCode.INVALID_POLICY_STATE: 500,
    AuthorizationCode.NULLIFIER_ALREADY_USED: 409,
    AuthorizationCode.GENERATION_FAILED: 500,
    AuthorizationCode.VERIFICATION_FAILED: 403,
    AuthorizationCode.INVALID_MCP_REQUEST: 400,
    AuthorizationCode.UPSTREAM_TOOL_FAILED: 502,
}
