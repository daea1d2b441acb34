"""Calls under a private policy. The gate loads this only when it meets one.

The rules that anyone can check come first, so that a caller with no authority learns nothing of the policy.
Then the policy is read, the proof is made and verified outside the ledger's lock, and all is judged again under it.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pfc.errors import InputError
from pfc.format.codes import Code, Failure
from pfc.format.commitments import PolicyProof
from pfc.format.envelopes import OPENING_PART, Disclosed
from pfc.format.keys import Signer
from pfc.format.receipts import Boundary
from pfc.format.times import SECOND
from pfc.gateway import decisions
from pfc.gateway.calls import Admission
from pfc.gateway.request import Request
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import Transaction
from pfc.policy.approvals import (
    APPROVAL_KEY,
    WAITING_CALL_FORMAT,
    Approval,
    WaitingCall,
    WaitingCalls,
    proof_deadline,
)
from pfc.policy.client import AuthorizationCode
from pfc.policy.grants import PrivateGrant
from pfc.policy.proving import Draft
from pfc.policy.store import PolicyStore
from pfc.signing.governance import new_id
from pfc.verify.openings import PrivateCall, UnreadableCallError
from pfc.verify.proofs import proof_fault
from pfc.verify.rules.policies import PROOF_RULE
from pfc.verify.state import LedgerState

log = logging.getLogger("pfc")

_DENIED = "the private policy does not allow it"


class _Refusal(Exception):
    """`cause` is for the policy's owner alone. `waiting` is the attempt that an approval would let through."""

    def __init__(
        self,
        failures: Sequence[Failure],
        *,
        cause: Failure | None = None,
        waiting: Draft | None = None,
        code: AuthorizationCode | None = None,
    ) -> None:
        self.failures, self.cause, self.waiting = tuple(failures), cause, waiting
        self.code = code or AuthorizationCode.for_refusal(failures[0].code)


def _refused(code: Code, message: str) -> _Refusal:
    return _Refusal([Failure(code, "gateway", "", message)])


def _denial(cause: str, waiting: Draft | None = None, code: AuthorizationCode | None = None) -> _Refusal:
    """One failure for every cause, in the ledger and to the caller."""
    denied = Failure(Code.AUTHORIZATION_DENIED, "gateway", "", _DENIED)
    for_owner = denied._replace(code=Code.APPROVAL_REQUIRED if waiting else denied.code, message=cause)
    return _Refusal([denied], cause=for_owner, waiting=waiting, code=code)


class _Overtaken(Exception):
    """The call's idempotency key was taken meanwhile, or its approval used or voided, so it is planned afresh."""


@dataclass(frozen=True, repr=False)
class _Plan:
    """`row` is None for a retry or a later leg, which rests on the proof of the call that `draft` is of."""

    request: Request
    draft: Draft
    # The call that had taken the idempotency key.
    first_call: Boundary | None
    row: int | None = None
    approval: Approval | None = None
    not_after: int = 0


class PrivateGate:
    """Each method takes the request in its `concealed` form, which is what a refusal records."""

    def __init__(
        self, ledger: Ledger, key: Callable[[], Signer], payloads: PayloadFile | None, folder: Path | None
    ) -> None:
        self._ledger, self._key, self._payloads = ledger, key, payloads
        self._store = None if folder is None else PolicyStore(folder)

    def admit(self, token_id: str, concealed: Request) -> Admission:
        while True:
            try:
                return self._allow(self._plan(token_id, concealed))
            except _Overtaken:
                continue
            except _Refusal as refusal:
                return self._refuse(token_id, concealed, refusal)

    def preview(self, token_id: str, concealed: Request) -> tuple[Failure, ...]:
        """What stands in the call's way, as the policy's owner may know it. Nothing is proved or written."""
        try:
            self._plan(token_id, concealed)
        except _Overtaken:
            return self.preview(token_id, concealed)
        except _Refusal as refusal:
            return refusal.failures if refusal.cause is None else (refusal.cause,)
        return ()

    def _plan(self, token_id: str, concealed: Request) -> _Plan:
        if concealed.faults:
            raise _Refusal(concealed.faults)
        if (
            "#" in concealed.call.operation
        ):  # Or a rule for the tool a#b would allow operation b#call of tool a.
            raise _refused(Code.INVALID_REQUEST, "an operation cannot hold '#' under a private policy")
        with self._ledger.transaction() as view:
            grant = PrivateGrant.of(view.state, token_id)
        assert grant is not None
        if self._store is None:
            raise _refused(Code.INVALID_POLICY_STATE, "this gateway was given no folder of private policies")
        try:
            held = self._store.held(grant.committed)
        except InputError as error:
            raise _refused(Code.INVALID_POLICY_STATE, str(error)) from None

        def disguised(purpose: str, text: str | None) -> str | None:
            return None if text is None else held.derive(purpose, grant.token.hash, text)[:16].hex()

        call = concealed.call
        key = disguised("idempotency key", call.idempotency_key)
        with self._ledger.transaction() as view:
            first_call = view.state.idempotency.first_call(token_id, key)
        rests_on = concealed.first_leg_id or (first_call.id if first_call else None)
        receipt_id = new_id("bnd")
        draft = Draft.of(grant, held, PrivateCall.of_payload(concealed.payload.value), rests_on or receipt_id)
        nonce = disguised("nonce", call.nonce) or concealed.nonce
        request = replace(
            concealed, receipt_id=receipt_id, nonce=nonce, idempotency_key=key, payload=draft.payload
        )
        plan = _Plan(request, draft, first_call)
        with self._ledger.transaction() as view:
            failures, now = self._judge(view, plan, self._key()).failures, view.now()
        if others := [failure for failure in failures if failure.rule != PROOF_RULE]:
            raise _Refusal(others)
        return plan if rests_on else self._under_the_policy(replace(plan, not_after=proof_deadline(now)))

    def _under_the_policy(self, plan: _Plan) -> _Plan:
        draft, held = plan.draft, plan.draft.held
        try:
            ask = held.policy.read(draft.grant.agent, draft.call)
        except UnreadableCallError as error:
            raise _denial(str(error)) from None
        if (row := held.row_for(ask, approved=False)) is not None:
            return replace(plan, row=row)
        if (row := held.row_for(ask, approved=True)) is None:
            if held.policy.allowing(ask, approved=True):
                raise _denial("the rules that would allow it name no connector, and have served another")
            raise _denial("no rule of the private policy allows it")

        (brought, filed), code = _approvals_at_hand(plan), None
        for approval in filter(None, (brought, filed)):
            approved = Draft.of(draft.grant, held, draft.call, approval.receipt_id)
            if not approval.covers(draft.grant, draft.call, approved.attempt):
                continue
            with self._ledger.transaction() as view:
                is_spent = approval.receipt_id in view.state.artifacts
            if is_spent and approval is brought:
                code = AuthorizationCode.NULLIFIER_ALREADY_USED
            if not is_spent and approval.outlasts(plan.not_after):
                request = replace(plan.request, receipt_id=approval.receipt_id, payload=approved.payload)
                return replace(plan, request=request, draft=approved, row=row, approval=approval)
        raise _denial("the private policy allows it only with an approval", draft, code)

    def _allow(self, plan: _Plan) -> Admission:
        draft, request, started = plan.draft, plan.request, time.perf_counter()
        opening = []
        if plan.row is not None:
            proof = self._prove(plan, plan.row).model_dump(by_alias=True)
            request = replace(request, extensions={**request.extensions, "policyProof": proof})
            opening = [Disclosed(OPENING_PART, None, draft.opening(approved=plan.approval is not None))]
        duration_ms = round((time.perf_counter() - started) * 1000)
        with self._ledger.transaction() as view:
            # Under the lock, so that `pfc deny` either stops this call or finds that it has run.
            if plan.approval is not None and plan.approval not in _approvals_at_hand(plan):
                raise _Overtaken
            key = self._key()
            decision = self._judge(view, replace(plan, request=request), key)
            if opening and view.now() > plan.not_after * SECOND:
                refusal = _refused(Code.PROOF_MISSING, "its proof was not ready in time")
            elif decision.failures:
                refusal = _Refusal(decision.failures)
            else:
                refusal = None
                view.append(decision.prepared, decision.judgement)
                meta = draft.receipt_meta(view.state, duration_ms)
        if refusal is not None:
            raise refusal
        if self._payloads is not None and self._payloads.keep_all:
            for part in (*request.parts, *opening):
                self._payloads.keep(request.receipt_id, part)
        if plan.approval is not None:
            _file(draft, lambda docket: None if docket and docket.attempt == draft.attempt else docket)
        failure_meta = AuthorizationCode.UPSTREAM_TOOL_FAILED.as_meta()
        return replace(decisions.admission(request, decision, key), meta=meta, failure_meta=failure_meta)

    def _prove(self, plan: _Plan, row: int) -> PolicyProof:
        draft = plan.draft
        try:
            if not draft.held.claim(row, draft.call.connector):
                raise _Overtaken
        except OSError as error:
            raise _refused(
                Code.INVALID_POLICY_STATE, f"its folder cannot be written: {error.strerror}"
            ) from None
        context = draft.context(plan.request.nonce, plan.not_after)
        try:
            proof = draft.prove(row, context, plan.approval)
        except (ValueError, RuntimeError) as error:  # Its text could hold a secret.
            raise _refused(
                Code.PROOF_MISSING, f"its proof could not be made: {type(error).__name__}"
            ) from None
        if proof_fault(draft.grant.committed, context, proof):
            raise _refused(Code.INVALID_PROOF, "the gateway's own proof does not hold")
        return proof

    def _judge(self, view: Transaction, plan: _Plan, key: Signer) -> decisions.Decision:
        request, token_id = plan.request, plan.draft.grant.token.id
        first_call = view.state.idempotency.first_call(token_id, request.idempotency_key)
        if (first_call is None) != (plan.first_call is None) or request.receipt_id in view.state.artifacts:
            raise _Overtaken
        return decisions.decide(view, token_id, request, key)

    def _refuse(self, token_id: str, concealed: Request, refusal: _Refusal) -> Admission:
        # Without a leg's link, as without the key and the salt, so that it cannot be tied to another call.
        request = replace(concealed, leg_input=None, extensions={"caller": concealed.extensions["caller"]})
        failures = [failure._replace(artifact_id=request.receipt_id) for failure in refusal.failures]
        with self._ledger.transaction() as view:
            key = self._key()
            decision = decisions.refuse(view, token_id, request, key, failures)
            view.append(decision.prepared, decision.judgement)
        if self._payloads is not None and (self._payloads.keep_all or refusal.waiting):
            self._payloads.keep(request.receipt_id, request.payload)
        if (draft := refusal.waiting) is not None:
            _file(draft, lambda docket: self._asked(docket, draft, request))
        return replace(decisions.admission(request, decision, key), meta=refusal.code.as_meta())

    def _asked(self, docket: WaitingCall | None, draft: Draft, refused: Request) -> WaitingCall:
        with self._ledger.transaction() as view:
            now = view.now() // SECOND
            if docket is not None and not _is_current(docket, view.state):
                docket = None
        if docket is not None:
            is_closed = docket.is_closed and now < docket.denied_until
            return docket.model_copy(update={"last_id": refused.receipt_id, "is_closed": is_closed})
        ids = {"requestId": refused.receipt_id, "lastId": refused.receipt_id}
        salt = refused.payload.value["salt"]
        return WaitingCall.model_validate(
            {"format": WAITING_CALL_FORMAT, **ids, "requestSalt": salt, "attempt": draft.attempt}
        )


def _approvals_at_hand(plan: _Plan) -> tuple[Approval | None, Approval | None]:
    """The one that the caller brought, unless a denial has voided it, and the one on file."""
    docket = WaitingCalls(plan.draft.held.folder).get(plan.draft.docket_name)
    brought = Approval.of_token(plan.request.call.meta.get(APPROVAL_KEY))
    if docket is None:
        return brought, None
    return None if docket.denied_until else brought, docket.approval


def _is_current(docket: WaitingCall, state: LedgerState) -> bool:
    return docket.request_id in state.artifacts and docket.attempt.receipt_id not in state.artifacts


def _file(draft: Draft, change: Callable[[WaitingCall | None], WaitingCall | None]) -> None:
    """The decision is recorded and stands. An error here would also tell the caller that approval matters."""
    try:
        WaitingCalls(draft.held.folder).update(draft.docket_name, change)
    except OSError as error:
        log.warning("Could not write to the folder of private policies: %s", error.strerror or "it is locked")
