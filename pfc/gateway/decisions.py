"""Judging a request and signing the decision on it, under the ledger's lock.

A request is judged first, unsigned, exactly as an audit would judge it if it were allowed. Then one receipt is
signed: that very one, or its refusal. So no signature ever exists on a receipt that allows a refused call.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from pfc.format import documents
from pfc.format.acts import Settings
from pfc.format.canonical import JsonObject, without
from pfc.format.codes import Code, Failure, RefusedError
from pfc.format.grants import Token
from pfc.format.keys import Key, Signer
from pfc.format.receipts import Boundary
from pfc.format.terms.fields import FieldError, amount_at, number_text
from pfc.gateway.calls import Admission
from pfc.gateway.caution import misgivings
from pfc.gateway.request import Request
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Prepared, Transaction, prepare, read_clock, read_unsigned
from pfc.signing.governance import owner_of
from pfc.verify.approvals import Subject
from pfc.verify.budgets import accounts
from pfc.verify.rules.calls import HEAD_IS_FRESH
from pfc.verify.rules.consent import HOLDER_SIGNED, usable_approvals
from pfc.verify.state import LedgerState


def registered(state: LedgerState, signer: Signer) -> Key:
    """The ledger's record of the signer's key. Raises KeyFileError if it has none."""
    owner_of(state, signer)
    return cast(Key, state.keys.get(signer.key_id))


def objections(view: Transaction, request: Request, key: Key) -> tuple[Failure, ...]:
    """Why the gateway that has `key` would refuse. Nothing is signed."""
    body, now = allowing(view, request, key)
    boundary = read_unsigned(body, key.public)
    return _against(view, request, boundary, view.judge(boundary, now, request.parts).failures, now)


def _against(
    view: Transaction, request: Request, call: Boundary, broken_rules: Sequence[Failure], now: int
) -> tuple[Failure, ...]:
    return (*request.faults, *broken_rules) or misgivings(view.state, call, request.call.arguments, now)


def decide(view: Transaction, request: Request, signer: Signer, *, record_refusal: bool = True) -> Admission:
    """Judge, sign and append. Without `record_refusal`, a refusal is raised as RefusedError and nothing is signed."""
    key = registered(view.state, signer)
    body, now = allowing(view, request, key)
    boundary = read_unsigned(body, key.public)
    judgement = view.judge(boundary, now, request.parts)
    failures = _against(view, request, boundary, judgement.failures, now)
    if not failures:
        prepared = view.prepare("ARTIFACT_PUT", body, signer, now, boundary)
    elif not record_refusal:
        raise RefusedError("The call is refused.", failures)
    else:
        if any(HOLDER_SIGNED.gave(failure) for failure in failures):  # It was not the holder after all.
            body["extensions"] = without(body["extensions"], "caller") | request.of_the_caller
        prepared = view.prepare("ARTIFACT_PUT", _refusal(body, failures), signer, now)
    view.append(prepared, judgement)
    return _admission(request, prepared, failures, signer, prepared.entry.sequence)


def refuse(view: Transaction, request: Request, signer: Signer, failures: Sequence[Failure]) -> Admission:
    """Sign and append a refusal for these reasons and no others."""
    state, now = view.state, view.now()
    head = documents.head(state.tip, now)
    body = _boundary(
        request, request.token, state.settings, owner_of(state, signer), signer.key_id, head, now
    )
    prepared = view.prepare("ARTIFACT_PUT", _refusal(body, failures), signer, now)
    view.append(prepared)
    return _admission(request, prepared, failures, signer, prepared.entry.sequence)


def refuse_unrecorded(ledger: Ledger, request: Request, agent: str, signer: Signer, why: str) -> Admission:
    """A refusal for a ledger that was rolled back. It names the head that was lost, so it is evidence of that."""
    failures = (HEAD_IS_FRESH.failure(Code.FRESHNESS_VIOLATION, request.receipt_id, why),)
    seen, now = ledger.seen, read_clock(ledger.clock)
    head = documents.head(seen, seen.recorded_at)
    body = _boundary(request, None, ledger.settings, agent, signer.key_id, head, now)
    prepared = prepare(seen, "ARTIFACT_PUT", _refusal(body, failures), signer, now)
    return _admission(request, prepared, failures, signer, None)


def allowing(view: Transaction, request: Request, key: Key) -> tuple[JsonObject, int]:
    """The unsigned receipt that would allow the request, and its time."""
    state = view.state
    head = documents.head(state.tip, view.now())
    token = request.token or state.artifacts.find(request.token_id, Token)
    extensions = dict(request.extensions)
    first = state.idempotency.first_call(request.token_id, request.idempotency_key)
    if first is not None and first.request == request.wire and "continues" not in extensions:
        extensions["retryOf"] = first.id
    now = view.now()  # A second reading, so that a stall since the head was read fails B16.
    if token is not None and token.has_terms:
        extensions |= stated_for_terms(state, token, request, extensions, key.owner, now)
    return _boundary(request, token, state.settings, key.owner, key.id, head, now, extensions), now


def _boundary(
    request: Request,
    token: Token | None,
    settings: Settings,
    agent: str,
    key_id: str,
    head: JsonObject,
    now: int,
    extensions: JsonObject | None = None,
) -> JsonObject:
    return documents.boundary(
        receipt_id=request.receipt_id,
        token=token,
        settings=settings,
        agent=agent,
        key_id=key_id,
        request=request.wire,
        nonce=request.nonce,
        idempotency_key=request.idempotency_key,
        ledger_head=head,
        now=now,
        extensions=extensions or request.extensions,
    )


def _refusal(body: JsonObject, failures: Sequence[Failure]) -> JsonObject:
    return documents.refusal(body, (failure.code for failure in failures))


def _admission(
    request: Request, receipt: Prepared, failures: Sequence[Failure], signer: Signer, position: int | None
) -> Admission:
    assert isinstance(receipt.entry.fact, Boundary)
    return Admission(request.call, receipt.payload, receipt.entry.fact, tuple(failures), position, signer)


def stated_for_terms(
    state: LedgerState, token: Token, request: Request, extensions: JsonObject, agent: str, now: int
) -> JsonObject:
    """What a boundary states for its token's terms. Whether any of it is enough is for the rules to say."""
    stated: JsonObject = {}
    if "holderSignature" in extensions and extensions.get("caller") != "none":
        stated["caller"] = "holder"
    if "retryOf" in extensions or "continues" in extensions:
        return stated
    budgets = (account.budget for account in accounts(state.artifacts.grants_over(token), request.target))
    for field in dict.fromkeys(budget.field for budget in budgets if budget.field):
        with suppress(FieldError):
            amount = number_text(amount_at(request.call.arguments, field))
            stated.setdefault("spent", []).append({"field": list(field), "amount": amount})
    if token.extensions.approvals:
        subject = Subject(token.id, request.wire, agent)
        if usable := usable_approvals(state, state.approvals.history(subject).approvals, subject, now):
            stated["approvals"] = [answer.id for answer in usable.values()]
    return stated
