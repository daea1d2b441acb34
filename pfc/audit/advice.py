"""What to do about a verdict's failures."""

from collections.abc import Iterable
from typing import Protocol

from pfc.core.codes import Code, remedies

# The usual remedy for these is for a caller who was refused. In a violation, nobody was.
_GROUNDS_FOR_REFUSAL = {
    Code.ACTION_NOT_PERMITTED,
    Code.AGENT_MISMATCH,
    Code.APPROVAL_DENIED,
    Code.APPROVAL_REQUIRED,
    Code.BUDGET_EXCEEDED,
    Code.CALLER_NOT_AUTHENTICATED,
    Code.CONSTRAINT_VIOLATED,
    Code.IDEMPOTENCY_CONFLICT,
    Code.NONCE_ALREADY_SEEN,
    Code.ROOT_RECEIPT_EXPIRED,
    Code.ROOT_RECEIPT_REVOKED,
    Code.SCOPE_EXCEEDS_PARENT,
    Code.TARGET_NOT_PERMITTED,
    Code.TOKEN_EXPIRED,
    Code.TOKEN_REVOKED,
    Code.USAGE_LIMIT_EXCEEDED,
}
_NOT_REFUSED = (
    "Keep these files, and compare them with a copy that you trust. If an authentic entry allows what had to be "
    "refused, stop whatever signed it, revoke its key, and find out what was done."
)


class Broken(Protocol):
    @property
    def rule(self) -> str: ...
    @property
    def code(self) -> str: ...


def what_to_do(failures: Iterable[Broken], violation: bool) -> list[str]:
    codes = [failure.code for failure in failures]
    if not violation or _GROUNDS_FOR_REFUSAL.isdisjoint(codes):
        return remedies(codes)
    return [_NOT_REFUSED, *remedies(code for code in codes if code not in _GROUNDS_FOR_REFUSAL)]
