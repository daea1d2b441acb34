"""The approver's desk: the requests that wait in a home, whichever store keeps them, and whose key answers.

Nobody signs a request whose arguments cannot be shown.
"""

import heapq
from datetime import timedelta
from pathlib import Path
from typing import Self

from pfc.approvals.in_ledger import LedgerStore
from pfc.approvals.requests import KeptRequest, PendingRequest, RequestStore
from pfc.errors import InputError
from pfc.format.keys import Signer
from pfc.format.text import quoted
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.prefixes import whole_id

ANSWER_LIFETIME = timedelta(minutes=15)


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

    def pending(self, *, approved: bool = False) -> list[PendingRequest]:
        """Oldest first. With `approved`, also those that lack nothing and have not run, which `deny` withdraws."""
        stored = (store.open_requests() for store in self._stores())
        merged = heapq.merge(*stored, key=lambda request: request.requested_at)
        return [request for request in merged if approved or request.needs]

    def request(self, request_id: str) -> PendingRequest:
        """Raises InputError for a request that is unknown or closed."""
        return self._find(request_id).described()

    def approve(
        self,
        request_id: str,
        key: Signer | None = None,
        *,
        ttl: timedelta = ANSWER_LIFETIME,
        reason: str = "",
        denial_seen: str | None = None,
    ) -> PendingRequest:
        """Sign that request alone, for one use within `ttl`, and return it as it then stands.

        `key` may be left out if the home has the key of just one approver who has yet to sign. `denial_seen` is the
        id of the denial that the approver was shown, or "" for none. If it is given, any other denial raises.
        """
        request = self._find(request_id)
        asked = request.described()
        if not asked.has_arguments:
            raise InputError(
                f"The arguments of this request are not in {self._home.payloads_path}, and nobody should sign "
                "what they cannot see. Have the call sent again, then approve it."
            )
        signer = approving_key(self._home, asked) if key is None else key
        return request.approve(signer, ttl, reason, denial_seen)

    def deny(
        self,
        request_id: str,
        key: Signer | None = None,
        *,
        ttl: timedelta = ANSWER_LIFETIME,
        reason: str = "",
    ) -> None:
        """Close a request and void its approvals. For `ttl`, the same call is refused without asking again."""
        request = self._find(request_id)
        request.deny(denying_key(self._home, request.described()) if key is None else key, ttl, reason)

    def approval_token(self, request_id: str) -> str | None:
        """An approval under a private policy, for a caller to bring to a gateway that has another home folder."""
        return self._find(request_id).approval_token()

    def _find(self, request_id: str) -> KeptRequest:
        request_id = whole_id(self._ledger, request_id)
        # The ledger takes any id, so it is asked last.
        return next(filter(None, (store.find(request_id) for store in reversed(self._stores()))))

    def _stores(self) -> list[RequestStore]:
        stores: list[RequestStore] = [LedgerStore(self._ledger, self._payloads)]
        if self._home.policies_path.exists():
            from pfc.approvals.under_policy import PrivateStore  # The curve is slow to load.

            stores.append(PrivateStore(self._ledger, self._payloads, self._home.policies_path))
        return stores


def who_may_answer(request: PendingRequest) -> tuple[str, ...]:
    """Those who have yet to sign come first. One who has signed may still deny."""
    return (*request.approvers, *request.approved_by)


def approving_key(
    home: Home, request: PendingRequest, owner: str | None = None, file: Path | None = None
) -> Signer:
    """The key that `owner` or `file` names, or else that of the only approver whose key is in the home."""
    return _chosen_key(home, _at_hand(home, request.approvers), owner, file)


def denying_key(
    home: Home, request: PendingRequest, owner: str | None = None, file: Path | None = None
) -> Signer:
    """Any approver may deny, so the first whose key is in the home will do."""
    return _chosen_key(home, _at_hand(home, who_may_answer(request))[:1], owner, file)


def _at_hand(home: Home, owners: tuple[str, ...]) -> list[str]:
    return [owner for owner in owners if home.key_path(owner).exists()]


def _chosen_key(home: Home, candidates: list[str], owner: str | None, file: Path | None) -> Signer:
    if owner is not None or file is not None:
        return home.key(owner or "", file)
    if len(candidates) > 1:
        raise InputError(f"Say who signs, with --as: {', '.join(map(quoted, candidates))}.")
    if not candidates:
        raise InputError(
            "The key of no approver who could still sign is in the home folder. Name one with --key."
        )
    return home.key(candidates[0])
