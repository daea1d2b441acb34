"""An approver's view of a home: the requests that wait, and the answers to them."""

from datetime import timedelta
from typing import Self

from pfc.authority import approving
from pfc.authority.approving import ANSWER_LIFETIME, PendingRequest
from pfc.authority.keys import SigningKey
from pfc.errors import InputError
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile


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
        return approving.pending(self._ledger, self._payloads)

    def request(self, request_id: str) -> PendingRequest:
        """Raises InputError for a request that is unknown or closed."""
        return approving.find_request(self._ledger, self._payloads, request_id)

    def approve(
        self, request_id: str, key: SigningKey, *, ttl: timedelta = ANSWER_LIFETIME, reason: str = ""
    ) -> PendingRequest:
        """Sign that request alone, for one use within `ttl`, and return it as it then stands."""
        if not self.request(request_id).has_arguments:
            raise InputError(
                f"The arguments of this request are not in {self._home.payloads_path}, and nobody should sign "
                "what they cannot see. Have the call sent again, then approve it."
            )
        approving.approve(self._ledger, key, request_id, ttl=ttl, reason=reason)
        return self.request(request_id)

    def deny(
        self, request_id: str, key: SigningKey, *, ttl: timedelta = ANSWER_LIFETIME, reason: str = ""
    ) -> None:
        """Close a request and void its approvals. For `ttl`, the same call is refused without asking again."""
        approving.deny(self._ledger, key, request_id, ttl=ttl, reason=reason)
