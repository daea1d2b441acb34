"""The typed errors of a private call, under the names that zkMCP's clients know."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from pfc.format.codes import Code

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
