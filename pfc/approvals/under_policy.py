"""Requests under private policies. They are files beside the policy, as are the answers to them.

Nothing here writes to the ledger, which must not show that a call needed approval. So no `reason` is kept.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from pfc.approvals.requests import Denial, PendingRequest, refuse_unseen
from pfc.errors import InputError
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.envelopes import Disclosed
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.receipts import Boundary
from pfc.format.text import quoted
from pfc.format.times import SECOND, format_time
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.policy.approvals import WaitingCall, WaitingCalls, proof_deadline, sign_approval
from pfc.policy.grants import PrivateGrant
from pfc.signing.governance import checked_lifetime, owner_of
from pfc.verify.openings import PrivateCall, UnreadableCallError
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable


@dataclass(frozen=True, repr=False)
class PrivateRequest:
    """`call` has the hash of the refusal in the ledger. It is None if the payload file does not hold that."""

    ledger: Ledger
    waiting_calls: WaitingCalls
    name: str
    filed: WaitingCall
    refusal: Boundary
    grant: PrivateGrant
    approver: str
    call: PrivateCall | None
    is_approved: bool

    def described(self) -> PendingRequest:
        call, approvers = self.call, (self.approver,)
        return PendingRequest(
            request_id=self.refusal.id,
            token_id=self.refusal.token_id,
            tool=PRIVATE_TARGET if call is None else f"{call.connector}:{call.tool}",
            requested_at=format_time(self.refusal.issued_at),
            has_arguments=call is not None,
            arguments=None if call is None else call.arguments,
            needs=() if self.is_approved else (f"the private policy needs approval by {self.approver}",),
            approvers=() if self.is_approved else approvers,
            approved_by=approvers if self.is_approved else (),
            under_private_policy=True,
            missing=int(not self.is_approved),
            denial=_denial(self.filed),
            subject=self.refusal.extensions.subject,
        )

    def approve(self, key: Signer, ttl: timedelta, reason: str, denial_seen: str | None) -> PendingRequest:
        assert self.call is not None
        with self.ledger.transaction() as view:
            now = view.ledger_time()
            _active_owner(view.state, key, now)
        try:
            approval = sign_approval(
                self.grant, self.call, self.filed.attempt, key, now, checked_lifetime(ttl)
            )
        except UnreadableCallError as error:
            raise InputError(f"This request cannot be approved: {error}.") from None
        self._answer(denial_seen, approval=approval, is_closed=False)
        return replace(self, is_approved=True).described()

    def deny(self, key: Signer, ttl: timedelta, reason: str) -> None:
        lifetime = checked_lifetime(ttl)
        with self.ledger.transaction() as view:
            now = view.ledger_time()
            if (signer := _active_owner(view.state, key, now)) not in (self.approver, GOVERNANCE):
                raise InputError(f"{quoted(signer)} is not the approver that the grant names.")
        self._answer(None, approval=None, is_closed=True, denied_until=(now + lifetime) // SECOND)
        # A gateway reads the answer under this lock, so a call that is not in the ledger now never will be.
        with self.ledger.transaction() as view:
            if self.filed.attempt.receipt_id in view.state.artifacts:
                raise self._has_run()

    def approval_token(self) -> str | None:
        return None if self.filed.approval is None else self.filed.approval.token

    def _answer(self, denial_seen: str | None, **changes: object) -> None:
        def answered(filed: WaitingCall | None) -> WaitingCall:
            if filed is None or filed.attempt != self.filed.attempt:
                raise self._has_run()
            refuse_unseen(_denial(filed), denial_seen)
            return filed.model_copy(update=changes)

        self.waiting_calls.update(self.name, answered)

    def _has_run(self) -> InputError:
        return InputError(f"The request {quoted(self.refusal.id)} is closed: the call has run.")


class PrivateStore:
    def __init__(self, ledger: Ledger, payloads: PayloadFile, policies: Path) -> None:
        self._ledger, self._payloads, self._waiting_calls = ledger, payloads, WaitingCalls(policies)

    def open_requests(self) -> list[PendingRequest]:
        waiting = (each for each in self._requests() if not each.filed.is_closed)
        return sorted((each.described() for each in waiting), key=lambda request: request.requested_at)

    def find(self, request_id: str) -> PrivateRequest | None:
        return next(self._requests(request_id), None)

    def _requests(self, request_id: str | None = None) -> Iterator[PrivateRequest]:
        """Those that have not run, under tokens that are in force."""
        asked = [
            (name, filed) for name, filed in self._waiting_calls if request_id in (None, filed.request_id)
        ]
        kept = self._payloads.find_each([filed.last_id for _, filed in asked], "payload")
        for name, filed in asked:
            with self._ledger.transaction() as view:
                state, now = view.state, view.ledger_time()
                refusal = state.artifacts.find(filed.request_id, Boundary)
                if refusal is None or filed.attempt.receipt_id in state.artifacts:
                    continue
                token, grant = state.artifacts.get(refusal.token_id), PrivateGrant.of(state, refusal.token_id)
                if token is None or grant is None or not is_usable(state, token, now):
                    continue
                approver = state.keys.get(grant.committed.approver_key_id)
            assert approver is not None  # Or the token would not be usable.
            is_approved = filed.approval is not None and filed.approval.outlasts(proof_deadline(now))
            call = self._call(filed, refusal, kept.get(filed.last_id))
            yield PrivateRequest(
                self._ledger,
                self._waiting_calls,
                name,
                filed,
                refusal,
                grant,
                approver.owner,
                call,
                is_approved,
            )

    @staticmethod
    def _call(filed: WaitingCall, refusal: Boundary, kept: Disclosed | None) -> PrivateCall | None:
        """The gateway wrote both files, so only a call with the refusal's signed hash is shown."""
        try:
            call = PrivateCall.of_payload(kept and kept.value)
        except ValueError:
            return None
        return call if call.payload(filed.request_salt).hash == refusal.payload_hash else None


def _denial(filed: WaitingCall) -> Denial | None:
    """The file does not say who denied."""
    return Denial(f"until {filed.denied_until}", "an approver") if filed.is_closed else None


def _active_owner(state: LedgerState, key: Signer, now: int) -> str:
    owner = owner_of(state, key)
    if not state.keys.is_active_at(key.key_id, now):
        raise InputError(f"The key {key.key_id} is not active. See `pfc key list`.")
    return owner
