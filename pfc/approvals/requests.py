"""What a request for approval looks like, and what the desk needs of a place that keeps requests.

There are two such stores: the ledger (`in_ledger`), and the files beside a private policy (`under_policy`).
Both show arguments only if they have the hash that the gateway signed, so an approver signs what they see.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Protocol

from pfc.format.canonical import JsonObject
from pfc.format.keys import Signer


@dataclass(frozen=True)
class PendingRequest:
    """`arguments` have the hash that an approval signs. They mean nothing unless `has_arguments`."""

    request_id: str
    token_id: str
    tool: str
    requested_at: str
    has_arguments: bool
    arguments: Any = field(repr=False)
    # The approval rules that are not met yet, and who could meet them.
    needs: tuple[str, ...]
    approvers: tuple[str, ...]
    approved_by: tuple[str, ...]
    under_private_policy: bool = False

    def to_json(self) -> JsonObject:
        return {
            "requestId": self.request_id,
            "tokenId": self.token_id,
            "tool": self.tool,
            "requestedAt": self.requested_at,
            **({"arguments": self.arguments} if self.has_arguments else {}),
            "needs": list(self.needs),
            "approvers": list(self.approvers),
            "approvedBy": list(self.approved_by),
        }


class KeptRequest(Protocol):
    """One request in its store. Describing or answering one that is unknown or closed raises InputError."""

    def described(self) -> PendingRequest: ...

    def approve(self, key: Signer, ttl: timedelta, reason: str) -> PendingRequest: ...

    def deny(self, key: Signer, ttl: timedelta, reason: str) -> None: ...

    def approval_token(self) -> str | None: ...


class RequestStore(Protocol):
    def pending(self) -> list[PendingRequest]:
        """The requests that still lack an approval, under tokens that are in force. Oldest first."""

    def find(self, request_id: str) -> KeptRequest | None:
        """None if it is another store's. One that was denied is found, so that an approver may think again."""


def progress(request: PendingRequest) -> str:
    """What to tell someone who has just approved it."""
    if request.needs:
        return f"Signed by {', '.join(request.approved_by)}. Still open: {'; '.join(request.needs)}."
    return "Approved. The same call, sent again, passes once."
