"""An approver's view of the calls that wait under private policies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from pfc.approvals.in_ledger import PendingRequest
from pfc.errors import InputError
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.keys import GOVERNANCE
from pfc.format.receipts import Boundary
from pfc.format.text import quoted
from pfc.format.times import SECOND, format_time
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.policy.approvals import proof_deadline, sign_approval
from pfc.policy.dockets import Docket, Dockets
from pfc.policy.grants import PrivateGrant
from pfc.signing.governance import checked_lifetime, owner_of
from pfc.signing.keys import SigningKey
from pfc.verify.openings import PrivateCall, UnreadableCallError
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable


@dataclass(frozen=True, repr=False)
class PrivateRequest:
    """`call` has the hash of the refusal in the ledger. It is None if the payload file does not hold that."""

    name: str
    docket: Docket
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
        )


class PrivateDesk:
    def __init__(self, ledger: Ledger, payloads: PayloadFile, policies: Path) -> None:
        self._ledger, self._payloads, self._dockets = ledger, payloads, Dockets(policies)

    def pending(self) -> list[PendingRequest]:
        waiting = (each for each in self._requests() if not (each.is_approved or each.docket.is_closed))
        return [request.described() for request in waiting]

    def find(self, request_id: str) -> PrivateRequest | None:
        """One that was denied is found too, so that an approver may think again."""
        return next(self._requests(request_id), None)

    def approve(self, request: PrivateRequest, key: SigningKey, ttl: timedelta) -> PendingRequest:
        assert request.call is not None
        with self._ledger.transaction() as view:
            now = view.ledger_time()
            _active_owner(view.state, key, now)
        try:
            approval = sign_approval(
                request.grant, request.call, request.docket.attempt, key, now, checked_lifetime(ttl)
            )
        except UnreadableCallError as error:
            raise InputError(f"This request cannot be approved: {error}.") from None
        self._answer(request, approval=approval, is_closed=False)
        return replace(request, is_approved=True).described()

    def deny(self, request: PrivateRequest, key: SigningKey, ttl: timedelta) -> None:
        lifetime = checked_lifetime(ttl)
        with self._ledger.transaction() as view:
            now = view.ledger_time()
            if (signer := _active_owner(view.state, key, now)) not in (request.approver, GOVERNANCE):
                raise InputError(f"{quoted(signer)} is not the approver that the grant names.")
        self._answer(request, approval=None, is_closed=True, denied_until=(now + lifetime) // SECOND)
        # A gateway reads the answer under this lock, so a call that is not in the ledger now never will be.
        with self._ledger.transaction() as view:
            if request.docket.attempt.receipt_id in view.state.artifacts:
                raise _has_run(request)

    def _answer(self, request: PrivateRequest, **changes: object) -> None:
        def answered(docket: Docket | None) -> Docket:
            if docket is None or docket.attempt != request.docket.attempt:
                raise _has_run(request)
            return docket.model_copy(update=changes)

        self._dockets.update(request.name, answered)

    def _requests(self, request_id: str | None = None) -> Iterator[PrivateRequest]:
        """Those that have not run, under tokens that are in force."""
        for name, docket in self._dockets:
            if request_id not in (None, docket.request_id):
                continue
            with self._ledger.transaction() as view:
                state, now = view.state, view.ledger_time()
                refusal = state.artifacts.find(docket.request_id, Boundary)
                if refusal is None or docket.attempt.receipt_id in state.artifacts:
                    continue
                token, grant = state.artifacts.get(refusal.token_id), PrivateGrant.of(state, refusal.token_id)
                if token is None or grant is None or not is_usable(state, token, now):
                    continue
                approver = state.keys.get(grant.committed.approver_key_id)
            assert approver is not None  # Or the token would not be usable.
            is_approved = docket.approval is not None and docket.approval.outlasts(proof_deadline(now))
            yield PrivateRequest(
                name, docket, refusal, grant, approver.owner, self._call(docket, refusal), is_approved
            )

    def _call(self, docket: Docket, refusal: Boundary) -> PrivateCall | None:
        """The gateway wrote both files, so only a call with the refusal's signed hash is shown."""
        kept = self._payloads.find(docket.last_id, "payload", None)
        try:
            call = PrivateCall.of_payload(kept and kept.value)
        except ValueError:
            return None
        return call if call.payload(docket.request_salt).hash == refusal.payload_hash else None


def _has_run(request: PrivateRequest) -> InputError:
    return InputError(f"The request {quoted(request.refusal.id)} is closed: the call has run.")


def _active_owner(state: LedgerState, key: SigningKey, now: int) -> str:
    owner = owner_of(state, key)
    if not state.keys.is_active_at(key.key_id, now):
        raise InputError(f"The key {key.key_id} is not active. See `pfc key list`.")
    return owner
