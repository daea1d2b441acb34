"""The gateway's admitter for calls under a private policy. It is loaded only when a call needs it.

The rules that anyone can check come first, so that a caller with no authority learns nothing of the policy.
Then the policy is read, the proof is made and verified outside the ledger's lock, and all is judged again under it.
A refusal records nothing that names the call, and every denial by the policy reads the same.
"""

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pfc.errors import InputError
from pfc.format.codes import Code, Failure, RefusedError
from pfc.format.commitments import PRIVATE_ACTION, PRIVATE_TARGET, PolicyProof
from pfc.format.envelopes import OPENING_PART, Disclosed, wrap
from pfc.format.grants import Token
from pfc.format.jsontext import nests_deeper
from pfc.format.keys import Key, Signer
from pfc.format.receipts import Boundary
from pfc.format.scope import name_fault
from pfc.format.times import SECOND
from pfc.gateway import decisions
from pfc.gateway.admitter import Admitter
from pfc.gateway.calls import Admission, Question
from pfc.gateway.request import Request, stand_in
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.limits import MAX_MESSAGE_NESTING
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
from pfc.policy.rules import Policy, tool_name
from pfc.policy.store import PolicyStore
from pfc.signing.governance import new_id
from pfc.verify.openings import MAX_AMOUNT, Ask, PrivateCall, UnreadableCallError
from pfc.verify.proofs import proof_fault
from pfc.verify.rules.policies import PROOF_IS_PRESENT
from pfc.verify.state import LedgerState

log = logging.getLogger("pfc")

_DENIED = "the private policy does not allow it"


class _Refusal(Exception):
    """`cause` is for the policy's owner alone. `waiting` is the attempt that an approval would let through.

    `seen` is the approval that was on file for that attempt, and did not do.
    """

    def __init__(
        self,
        failures: Sequence[Failure],
        *,
        cause: Failure | None = None,
        waiting: Draft | None = None,
        code: AuthorizationCode | None = None,
    ) -> None:
        self.failures, self.cause, self.waiting = tuple(failures), cause, waiting
        self.seen: Approval | None = None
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


class PrivateAdmitter(Admitter):
    """A `concealed` request is one that `recordable` gave, and is what a refusal records."""

    def __init__(self, ledger: Ledger, payloads: PayloadFile | None, folder: Path | None) -> None:
        super().__init__(ledger, payloads)
        self._store = None if folder is None else PolicyStore(folder)

    def in_turn(self, work: Callable[[], Admission]) -> Admission:
        """A proof must hold up nobody, so each transaction here syncs by itself."""
        return work()

    def recordable(self, request: Request) -> Request:
        """With nothing that names the call or ties it to another: only its payload says what it was."""
        call = request.call
        if name_fault(call.connector, call.tool, call.operation):
            connector, tool = stand_in(call.connector), stand_in(call.tool)
        else:
            connector, tool = call.connector, tool_name(call.tool, call.operation)
        named = {"connector": connector, "tool": tool, "arguments": call.arguments}
        if nests_deeper(named, MAX_MESSAGE_NESTING):  # The payload is one level deeper than the arguments.
            named["arguments"] = None
            request.refuse("the arguments are not JSON within the limits")
        return replace(
            request,
            action=PRIVATE_ACTION,
            target=PRIVATE_TARGET,
            nonce=secrets.token_hex(16),
            idempotency_key=None,
            payload=wrap("payload", secrets.token_hex(16), named),
        )

    def admit(self, request: Request, current_key: Callable[[], Signer]) -> Admission:
        if request.token is None:  # The rules refuse it, and no policy is asked.
            return super().in_turn(partial(super().admit, request, current_key))
        while True:
            try:
                plan = self._plan(request, lambda state: decisions.registered(state, current_key()))
                return self._allow(plan, current_key)
            except _Overtaken:
                continue
            except _Refusal as refusal:
                return self._refuse(request, refusal, current_key)

    def may_serve(self, token: Token, connector: str) -> bool:
        """Only the policy names its connectors. One that this gateway does not hold allows nothing here."""
        with self._ledger.transaction() as view:
            grant = PrivateGrant.of(view.state, token.id)
        if grant is None or self._store is None:
            return False
        try:
            return self._store.held(grant.committed).may_serve(connector)
        except InputError:
            return False

    def preview(self, request: Request, key: Key) -> tuple[Failure, ...]:
        """As the policy's owner may know it, with the true cause of a denial. Nothing is proved."""
        try:
            self._plan(request, lambda _: key)
        except _Overtaken:
            return self.preview(request, key)
        except _Refusal as refusal:
            return refusal.failures if refusal.cause is None else (refusal.cause,)
        return ()

    def _plan(self, concealed: Request, key_in: Callable[[LedgerState], Key]) -> _Plan:
        token_id = concealed.token_id
        if concealed.faults:
            raise _Refusal(concealed.faults)
        # Or a rule for the tool a#b would allow operation b#call of tool a.
        if "#" in concealed.call.operation:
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
            _check_not_overtaken(view.state, plan)
            failures, now = decisions.objections(view, request, key_in(view.state)), view.now()
        if others := [failure for failure in failures if not PROOF_IS_PRESENT.gave(failure)]:
            raise _Refusal(others)
        return plan if rests_on else self._under_the_policy(replace(plan, not_after=proof_deadline(now)))

    def _under_the_policy(self, plan: _Plan) -> _Plan:
        draft, held = plan.draft, plan.draft.held
        try:
            ask = held.policy.read(draft.grant.agent, draft.call)
        except UnreadableCallError as error:
            raise _denial(str(error)) from None
        if _rounds_past_a_limit(held.policy, ask):
            raise _denial("once a server has rounded it, the amount is over a limit of the private policy")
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
        refusal = _denial("the private policy allows it only with an approval", draft, code)
        refusal.seen = filed
        raise refusal

    def _allow(self, plan: _Plan, current_key: Callable[[], Signer]) -> Admission:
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
            _check_not_overtaken(view.state, plan)
            if opening and view.now() > plan.not_after * SECOND:
                raise _refused(Code.PROOF_MISSING, "its proof was not ready in time")
            try:
                admission = decisions.decide(view, request, current_key(), record_refusal=False)
            except RefusedError as error:  # What a refusal records is the concealed request, with no proof.
                raise _Refusal(error.failures) from None
            meta = draft.receipt_meta(view.state, duration_ms)
        if self._payloads is not None and self._payloads.keep_all:
            for part in (*request.parts, *opening):
                self._payloads.keep(request.receipt_id, part)
        if plan.approval is not None:
            _file(draft, lambda filed: None if filed and filed.attempt == draft.attempt else filed)
        failure_meta = AuthorizationCode.UPSTREAM_TOOL_FAILED.as_meta()
        return replace(admission, meta=meta, failure_meta=failure_meta)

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

    def _refuse(self, concealed: Request, refusal: _Refusal, current_key: Callable[[], Signer]) -> Admission:
        # Without a leg's link, as without the key and the salt, so that it cannot be tied to another call.
        request = replace(concealed, leg_input=None, extensions=concealed.of_the_caller)
        failures = [failure._replace(artifact_id=request.receipt_id) for failure in refusal.failures]
        with self._ledger.transaction() as view:
            admission = decisions.refuse(view, request, current_key(), failures)
        if self._payloads is not None and (self._payloads.keep_all or refusal.waiting):
            self._payloads.keep(request.receipt_id, request.payload, refused=refusal.waiting is None)
        if (draft := refusal.waiting) is not None:
            _file(draft, lambda filed: self._asked(filed, draft, request))
            admission = replace(admission, question=_question(draft, refusal.seen, request.receipt_id))
        return replace(admission, meta=refusal.code.as_meta())

    def _asked(self, filed: WaitingCall | None, draft: Draft, refused: Request) -> WaitingCall:
        with self._ledger.transaction() as view:
            now = view.now() // SECOND
            if filed is not None and not _is_current(filed, view.state):
                filed = None
        if filed is not None:
            is_closed = filed.is_closed and now < filed.denied_until
            return filed.model_copy(update={"last_id": refused.receipt_id, "is_closed": is_closed})
        ids = {"requestId": refused.receipt_id, "lastId": refused.receipt_id}
        salt = refused.payload.value["salt"]
        return WaitingCall.model_validate(
            {"format": WAITING_CALL_FORMAT, **ids, "requestSalt": salt, "attempt": draft.attempt}
        )


def _rounds_past_a_limit(policy: Policy, ask: Ask) -> bool:
    rounded = replace(ask, amount=min(max(ask.amount, int(float(ask.amount))), MAX_AMOUNT))
    return rounded != ask and any(
        policy.allowing(ask, approved=each) and not policy.allowing(rounded, approved=each)
        for each in (False, True)
    )


def _check_not_overtaken(state: LedgerState, plan: _Plan) -> None:
    request = plan.request
    first_call = state.idempotency.first_call(request.token_id, request.idempotency_key)
    if (first_call is None) != (plan.first_call is None) or request.receipt_id in state.artifacts:
        raise _Overtaken


def _approvals_at_hand(plan: _Plan) -> tuple[Approval | None, Approval | None]:
    """The one that the caller brought, unless a denial has voided it, and the one on file."""
    filed = WaitingCalls(plan.draft.held.folder).get(plan.draft.file_name)
    brought = Approval.of_token(plan.request.call.meta.get(APPROVAL_KEY))
    if filed is None:
        return brought, None
    return None if filed.denied_until else brought, filed.approval


def _question(draft: Draft, seen: Approval | None, refusal_id: str) -> Question | None:
    """None while a denial stands."""
    files = WaitingCalls(draft.held.folder)
    asked = files.get(draft.file_name)
    if asked is None or asked.is_closed:
        return None

    def is_answered(_: object) -> bool:
        filed = files.get(draft.file_name)
        return filed is None or filed.is_closed or filed.approval not in (None, seen)

    return Question(asked.request_id, asked.request_id == refusal_id, is_answered, is_private=True)


def _is_current(filed: WaitingCall, state: LedgerState) -> bool:
    return filed.request_id in state.artifacts and filed.attempt.receipt_id not in state.artifacts


def _file(draft: Draft, change: Callable[[WaitingCall | None], WaitingCall | None]) -> None:
    """The decision is recorded and stands. An error here would also tell the caller that approval matters."""
    try:
        WaitingCalls(draft.held.folder).update(draft.file_name, change)
    except OSError as error:
        log.warning("Could not write to the folder of private policies: %s", error.strerror or "it is locked")
