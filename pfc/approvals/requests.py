"""What a request for approval looks like, and what the desk needs of a place that keeps requests.

There are two such stores: the ledger (`in_ledger`), and the files beside a private policy (`under_policy`).
Both show arguments only if they have the hash that the gateway signed, so an approver signs what they see.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Protocol

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.jsontext import dumps_exact
from pfc.format.keys import Signer
from pfc.format.subjects import OAuthSubject
from pfc.format.text import counted, quoted


@dataclass(frozen=True)
class Denial:
    """`id` tells it from any other denial of the same call."""

    id: str
    by: str
    reason: str = ""

    def __str__(self) -> str:
        return f"denied by {self.by}" + (f", who wrote {quoted(self.reason)}" if self.reason else "")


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
    # The fewest further signatures that could do.
    missing: int = 0
    # The latest denial since it was asked. An approval now would overrule it.
    denial: Denial | None = None
    # What is left of each budget that the call would draw on, and those that it would go over.
    budgets: dict[str, str] = field(default_factory=dict, hash=False)
    exceeds: tuple[str, ...] = ()
    # The arguments with their salt, by which an approver elsewhere can check the hash.
    payload: Any = field(default=None, repr=False)
    # The entry of the same call's latest denial, however old, or -1. A person's approval names it as seen.
    denied_at: int = -1
    # Whose agent asked, if they had signed in.
    subject: OAuthSubject | None = None

    def argument_lines(self) -> list[str]:
        """ASCII JSON, in which no character can hide or pass for another."""
        if isinstance(self.arguments, dict) and self.arguments:
            return [b": ".join(map(dumps_exact, pair)).decode() for pair in self.arguments.items()]
        return [dumps_exact(self.arguments).decode()]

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
            "missing": self.missing,
            "budgets": [{"budget": budget, "left": left} for budget, left in self.budgets.items()],
            "exceeds": list(self.exceeds),
            **({} if self.subject is None else {"subject": self.subject.to_json()}),
        }


class KeptRequest(Protocol):
    """One request in its store. Describing or answering one that is unknown or closed raises InputError."""

    def described(self) -> PendingRequest: ...

    def approve(
        self, key: Signer, ttl: timedelta, reason: str, denial_seen: str | None
    ) -> PendingRequest: ...

    def deny(self, key: Signer, ttl: timedelta, reason: str) -> None: ...

    def approval_token(self) -> str | None: ...


class RequestStore(Protocol):
    def open_requests(self) -> list[PendingRequest]:
        """Those that have neither run nor been denied, under tokens that are in force. Oldest first."""

    def find(self, request_id: str) -> KeptRequest | None:
        """None if it is another store's. One that was denied is found, so that an approver may think again."""


def refuse_unseen(denial: Denial | None, denial_seen: str | None) -> None:
    """`denial_seen` is the id of the denial that the approver was shown, "" if there was none, or None not to check."""
    if denial is not None and denial_seen not in (None, denial.id):
        raise InputError(
            f"Meanwhile this request was {denial}. Nothing was signed. "
            "To overrule the denial, open the request again, on the approvers' page or with `pfc approve`."
        )


def lacking(request: PendingRequest) -> str:
    return f"{counted(request.missing, 'more signature')} needed, from {', '.join(request.approvers)}"


def over_budget(request: PendingRequest) -> str | None:
    if not request.exceeds:
        return None
    budget = request.exceeds[0]
    return (
        f"As things stand the call will be refused even if it is approved, because the budget {quoted(budget)} "
        f"has {request.budgets[budget]} left."
    )


def progress(request: PendingRequest) -> str:
    """What to tell someone who has just approved it."""
    if request.needs:
        signed = f"Signed by {', '.join(request.approved_by)}. Still open: {'; '.join(request.needs)}."
        return " ".join(filter(None, (signed, f"{lacking(request)}.", over_budget(request))))
    outlook = "A call that is waiting goes on now. Otherwise the same call, sent again, passes once."
    return f"Approved. {over_budget(request) or outlook}"
