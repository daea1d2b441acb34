"""The typed errors of a private call, under the names that zkMCP's clients know."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

ERROR_KEY = "io.zkmcp/authorization-error"


class AuthorizationError(StrEnum):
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
        return self in (AuthorizationError.GENERATION_FAILED, AuthorizationError.UPSTREAM_TOOL_FAILED)

    def as_meta(self) -> dict[str, Any]:
        details = {
            "code": self.value,
            "stage": self.stage,
            "status": self.status,
            "retryable": self.retryable,
        }
        return {ERROR_KEY: details}

    @staticmethod
    def of(meta: Mapping[str, Any] | None) -> "AuthorizationError | None":
        """The error in a result's `_meta`, or in a CallRefusedError's `meta`."""
        details = (meta or {}).get(ERROR_KEY)
        return None if details is None else AuthorizationError(details["code"])


_STATUS = {
    AuthorizationError.AUTHORIZATION_DENIED: 403,
    AuthorizationError.INVALID_POLICY_STATE: 500,
    AuthorizationError.NULLIFIER_ALREADY_USED: 409,
    AuthorizationError.GENERATION_FAILED: 500,
    AuthorizationError.VERIFICATION_FAILED: 403,
    AuthorizationError.INVALID_MCP_REQUEST: 400,
    AuthorizationError.UPSTREAM_TOOL_FAILED: 502,
}
