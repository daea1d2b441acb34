"""Refused calls that wait for a person, and the signed answers to them."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

from pfc.errors import InputError
from pfc.format import documents
from pfc.format.canonical import JsonObject
from pfc.format.codes import Code
from pfc.format.envelopes import unwrap
from pfc.format.grants import Token
from pfc.format.receipts import Boundary
from pfc.format.scope import tool_of
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.signing.governance import append_act, checked_lifetime, new_id, owner_of
from pfc.signing.keys import SigningKey
from pfc.verify.approvals import approval_rules
from pfc.verify.rules.case import UNDISCLOSED
from pfc.verify.rules.consent import is_demanded, is_met, usable_approvals
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable

ANSWER_LIFETIME = timedelta(minutes=15)
_ASKING = ((Code.APPROVAL_REQUIRED,), (Code.APPROVAL_DENIED,))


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


def pending(ledger: Ledger, payloads: PayloadFile) -> list[PendingRequest]:
    """The requests that still lack an approval, under tokens that are in force. Oldest first."""
    with ledger.transaction() as view:
        state, now = view.state, view.ledger_time()
        refusals = list(
            state.approvals.open_requests(cache(lambda token_id: _in_force(state, token_id, now)))
        )
    requests = (_described(ledger, payloads, refusal) for refusal in refusals)
    return [request for request in requests if request.needs]


def find_request(ledger: Ledger, payloads: PayloadFile, request_id: str) -> PendingRequest:
    """A request that can still be answered. One that was denied can, so that an approver may think again."""
    with ledger.transaction() as view:
        refusal = _answerable(view.state, request_id, view.ledger_time())
    return _described(ledger, payloads, refusal)


def approve(
    ledger: Ledger,
    approver: SigningKey,
    request_id: str,
    *,
    ttl: timedelta = ANSWER_LIFETIME,
    reason: str = "",
) -> bool:
    """Sign that one request, for one use within `ttl`. Returns False if this approver has done so already."""
    return _answer(ledger, approver, request_id, "APPROVAL", ttl, reason)


def deny(
    ledger: Ledger,
    approver: SigningKey,
    request_id: str,
    *,
    ttl: timedelta = ANSWER_LIFETIME,
    reason: str = "",
) -> None:
    """Close a request and void its approvals. For `ttl`, the same call is refused without asking again."""
    _answer(ledger, approver, request_id, "DENIAL", ttl, reason)


def _answer(ledger: Ledger, key: SigningKey, request_id: str, kind: str, ttl: timedelta, reason: str) -> bool:
    lifetime = checked_lifetime(ttl)
    with ledger.transaction() as view:
        state, now = view.state, view.ledger_time()
        refusal, signer = _answerable(state, request_id, now), owner_of(state, key)
        if kind == "APPROVAL":
            rules = approval_rules(state.artifacts.grants_over(_token(state, refusal)), refusal.target)
            if not any(signer in rule.approvers for rule in rules):
                raise InputError(f"{quoted(signer)} is not among the approvers that the grant names.")
            if signer in _approved_by(state, refusal, now):
                return False
        append_act(
            view,
            kind,
            lambda at: documents.answer(new_id("ans"), refusal, at + lifetime, reason),
            key,
        )
    return True


def _answerable(state: LedgerState, request_id: str, now: int) -> Boundary:
    stored = state.artifacts.get(request_id)
    refusal = stored and stored.artifact
    if stored is None or not isinstance(refusal, Boundary) or refusal.recorded_codes not in _ASKING:
        raise InputError(f"There is no request {quoted(request_id)} to answer. `pfc pending` lists them.")
    if state.approvals.history(refusal).ran > stored.position:
        raise InputError(
            f"The request {quoted(request_id)} is closed: it was approved, and the call has run."
        )
    if not _in_force(state, refusal.token_id, now):
        raise InputError(f"The request {quoted(request_id)} is closed: its token has expired or is revoked.")
    return refusal


def _in_force(state: LedgerState, token_id: str, now: int) -> bool:
    stored = state.artifacts.get(token_id)
    return stored is not None and isinstance(stored.artifact, Token) and is_usable(state, stored, now)


def _token(state: LedgerState, refusal: Boundary) -> Token:
    token = state.artifacts.find(refusal.token_id, Token)
    assert token is not None
    return token


def _approved_by(state: LedgerState, refusal: Boundary, now: int) -> list[str]:
    return list(usable_approvals(state, state.approvals.history(refusal).approvals, refusal, now))


def _described(ledger: Ledger, payloads: PayloadFile, refusal: Boundary) -> PendingRequest:
    with ledger.transaction() as view:
        last = view.state.approvals.history(refusal).asked_last
        copies = [refusal.id] if last < 0 else [view.state.entries.load(last).ref_id, refusal.id]
    # The gateway wrote this file, so only a payload with the signed hash is shown.
    kept = next(filter(None, (payloads.find(each, "payload", refusal.payload_hash) for each in copies)), None)
    try:
        arguments = UNDISCLOSED if kept is None else unwrap("payload", kept.value)
    except ValueError:
        arguments = UNDISCLOSED
    with ledger.transaction() as view:
        state = view.state
        approved_by = _approved_by(state, refusal, view.ledger_time())
        rules = approval_rules(state.artifacts.grants_over(_token(state, refusal)), refusal.target)
    unmet = [
        rule
        for rule in rules
        if not is_met(rule, approved_by) and is_demanded(rule, refusal, arguments) is not False
    ]
    approvers = (name for rule in unmet for name in rule.approvers if name not in approved_by)
    return PendingRequest(
        request_id=refusal.id,
        token_id=refusal.token_id,
        tool=tool_of(refusal.action, refusal.target),
        requested_at=format_time(refusal.issued_at),
        has_arguments=arguments is not UNDISCLOSED,
        arguments=None if arguments is UNDISCLOSED else arguments,
        needs=tuple(map(str, unmet)),
        approvers=tuple(dict.fromkeys(approvers)),
        approved_by=tuple(approved_by),
    )
