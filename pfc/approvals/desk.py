"""An approver's view of a home: the requests that wait, and the answers to them."""

from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from pfc.approvals import in_ledger
from pfc.approvals.in_ledger import ANSWER_LIFETIME, PendingRequest
from pfc.errors import InputError
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile
from pfc.signing.governance import owner_of
from pfc.signing.keys import SigningKey

if TYPE_CHECKING:
    from pfc.approvals.under_policy import PrivateDesk, PrivateRequest


class ApprovalDesk:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._ledger = home.ledger()
        self._payloads = PayloadFile(home.payloads_path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._ledger.close()

    def pending(self) -> list[PendingRequest]:
        """Oldest first."""
        requests = in_ledger.pending(self._ledger, self._payloads)
        if (desk := self._private_desk()) is None:
            return requests
        return sorted([*requests, *desk.pending()], key=lambda request: request.requested_at)

    def request(self, request_id: str) -> PendingRequest:
        """Raises InputError for a request that is unknown or closed."""
        if private := self._private_request(request_id):
            return private.described()
        return in_ledger.find_request(self._ledger, self._payloads, request_id)

    def approve(
        self, request_id: str, key: SigningKey, *, ttl: timedelta = ANSWER_LIFETIME, reason: str = ""
    ) -> PendingRequest:
        """Sign that request alone, for one use within `ttl`, and return it as it then stands."""
        private = self._private_request(request_id)
        asked = private.described() if private else self.request(request_id)
        if not asked.has_arguments:
            raise InputError(
                f"The arguments of this request are not in {self._home.payloads_path}, and nobody should sign "
                "what they cannot see. Have the call sent again, then approve it."
            )
        if private and (desk := self._private_desk()):
            return desk.approve(private, key, ttl)
        in_ledger.approve(self._ledger, key, request_id, ttl=ttl, reason=reason)
        try:
            return self.request(request_id)
        except InputError:  # The agent has used the approval already.
            with self._ledger.transaction() as view:
                signers = (*asked.approved_by, owner_of(view.state, key))
            return replace(asked, needs=(), approvers=(), approved_by=signers)

    def deny(
        self, request_id: str, key: SigningKey, *, ttl: timedelta = ANSWER_LIFETIME, reason: str = ""
    ) -> None:
        """Close a request and void its approvals. For `ttl`, the same call is refused without asking again."""
        if (desk := self._private_desk()) and (private := desk.find(request_id)):
            desk.deny(private, key, ttl)
        else:
            in_ledger.deny(self._ledger, key, request_id, ttl=ttl, reason=reason)

    def approval_token(self, request_id: str) -> str | None:
        """An approval under a private policy, for a caller to bring to a gateway that has another home folder."""
        private = self._private_request(request_id)
        approval = private.docket.approval if private else None
        return None if approval is None else approval.token

    def _private_request(self, request_id: str) -> "PrivateRequest | None":
        desk = self._private_desk()
        return None if desk is None else desk.find(request_id)

    def _private_desk(self) -> "PrivateDesk | None":
        """Answers under a private policy stay out of the ledger, and so does their `reason`."""
        if not self._home.policies_path.exists():
            return None
        from pfc.approvals.under_policy import PrivateDesk

        return PrivateDesk(self._ledger, self._payloads, self._home.policies_path)
