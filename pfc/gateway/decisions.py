"""Signing a decision or a result, under the ledger's lock."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pfc.format import documents
from pfc.format.acts import Settings
from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure
from pfc.format.entries import Tip
from pfc.format.grants import Token
from pfc.format.keys import Signer
from pfc.format.receipts import Boundary
from pfc.format.terms.fields import FieldError, amount_at, number_text
from pfc.gateway.calls import Admission
from pfc.gateway.request import Request
from pfc.ledger.transaction import Prepared, Transaction, prepare
from pfc.signing.governance import new_id, owner_of
from pfc.verify.approvals import Subject
from pfc.verify.budgets import accounts
from pfc.verify.replay import Judgement
from pfc.verify.rules.consent import HOLDER_RULE, usable_approvals
from pfc.verify.state import LedgerState


class Decision(NamedTuple):
    prepared: Prepared
    judgement: Judgement
    failures: tuple[Failure, ...]


def decide(view: Transaction, token_id: str, request: Request, key: Signer) -> Decision:
    """Judge the call exactly as an audit would judge it if it were allowed. Nothing is written."""
    state = view.state
    head = documents.head(state.tip, view.now())
    token = state.artifacts.find(token_id, Token)
    extensions = dict(request.extensions)
    first = state.idempotency.first_call(token_id, request.idempotency_key)
    if first is not None and first.request == request.wire and "continues" not in extensions:
        extensions["retryOf"] = first.id
    now, agent = view.now(), owner_of(state, key)
    if token is not None and token.has_terms:
        extensions |= stated_for_terms(state, token, request, extensions, agent, now)
    body = _boundary(request, token, state.settings, agent, key, head, now, extensions)
    prepared = view.prepare("ARTIFACT_PUT", body, key, now)
    judgement = view.judge(prepared, request.parts)
    failures = (*request.faults, *judgement.failures)
    if failures:
        if any(failure.rule == HOLDER_RULE for failure in failures):  # It was not the holder after all.
            body = {**body, "extensions": extensions | {"caller": request.extensions.get("caller", "local")}}
        prepared = view.prepare("ARTIFACT_PUT", _refusal(body, failures), key, now)
    return Decision(prepared, judgement, failures)


def refuse(
    view: Transaction, token_id: str, request: Request, key: Signer, failures: Sequence[Failure]
) -> Decision:
    """A refusal for these reasons and no others. Nothing is written."""
    state, now = view.state, view.now()
    token, head = state.artifacts.find(token_id, Token), documents.head(state.tip, now)
    body = _boundary(request, token, state.settings, owner_of(state, key), key, head, now, request.extensions)
    prepared = view.prepare("ARTIFACT_PUT", _refusal(body, failures), key, now)
    return Decision(prepared, view.judge(prepared), tuple(failures))


def refuse_unrecorded(
    request: Request,
    token: Token | None,
    settings: Settings,
    agent: str,
    key: Signer,
    seen: Tip,
    now: int,
    why: str,
) -> Decision:
    """A refusal for a ledger that was rolled back. It names the head that was lost, so it is evidence of that."""
    failures = (Failure(Code.FRESHNESS_VIOLATION, "B16", request.receipt_id, why),)
    head = documents.head(seen, seen.recorded_at)
    body = _refusal(_boundary(request, token, settings, agent, key, head, now, request.extensions), failures)
    return Decision(
        prepare(seen, "ARTIFACT_PUT", body, key, now), Judgement([], list(failures), []), failures
    )


def _boundary(
    request: Request,
    token: Token | None,
    settings: Settings,
    agent: str,
    key: Signer,
    head: JsonObject,
    now: int,
    extensions: JsonObject,
) -> JsonObject:
    return documents.boundary(
        receipt_id=request.receipt_id,
        token=token,
        settings=settings,
        agent=agent,
        key_id=key.key_id,
        request=request.wire,
        nonce=request.nonce,
        idempotency_key=request.idempotency_key,
        ledger_head=head,
        now=now,
        extensions=extensions,
    )


def _refusal(body: JsonObject, failures: Sequence[Failure]) -> JsonObject:
    return documents.refusal(body, (failure.code for failure in failures))


def admission(request: Request, decision: Decision, key: Signer, *, recorded: bool = True) -> Admission:
    entry = decision.prepared.entry
    assert isinstance(entry.fact, Boundary)
    position = entry.sequence if recorded else None
    return Admission(request.call, decision.prepared.payload, entry.fact, decision.failures, position, key)


def append_result(
    view: Transaction, admission: Admission, result_hash: str, *, succeeded: bool, unfinished: bool
) -> JsonObject:
    # Never before the call itself, even if the ledger's clock was reset meanwhile.
    now = view.ledger_time()
    body = documents.result(
        receipt_id=new_id("exr"),
        call=admission.boundary,
        succeeded=succeeded,
        result_hash=result_hash,
        started_at=admission.boundary.issued_at,
        completed_at=max(now, admission.boundary.issued_at),
        unfinished=unfinished,
    )
    prepared = view.prepare("ARTIFACT_PUT", body, admission.signer, now)
    view.append(prepared)
    return prepared.payload


def stated_for_terms(
    state: LedgerState, token: Token, request: Request, extensions: JsonObject, agent: str, now: int
) -> JsonObject:
    """It only gathers. Whether any of it is enough is for the rules to say."""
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
