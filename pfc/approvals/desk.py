"""The approver's desk: the requests that wait in a home, whichever store keeps them, and whose key answers.

Nobody signs a request whose arguments cannot be shown.
"""

import copy
import heapq
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from pfc.approvals.in_ledger import LedgerRequest, LedgerStore
from pfc.approvals.requests import KeptRequest, PendingRequest, RequestStore, over_budget
from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.consents import Consent
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.text import quoted
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.prefixes import whole_id
from pfc.people.answers import record_answer
from pfc.people.roster import recorder_in
from pfc.signing.consents import Person, Proposal
from pfc.signing.governance import active_keys
from pfc.signing.keys import is_key_file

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
        person: Person | None = None,
    ) -> PendingRequest:
        """Sign that request alone, for one use within `ttl`, and return it as it then stands.

        `key` may be left out if the home has the key of just one approver who has yet to sign. `denial_seen` is the
        id of the denial that the approver was shown, or "" for none. If it is given, any other denial raises.
        With a `person`, their consent is the approval, and `key` only records it.
        """
        request = self._find(request_id)
        asked = self._approvable(request)
        if person is not None:
            proposal = self.propose(request_id, person.name, ttl=ttl, reason=reason, denial_seen=denial_seen)
            return self.record(proposal.documents[0], person.consent(proposal), key)
        signer = approving_key(self._home, asked) if key is None else key
        return request.approve(signer, ttl, reason, denial_seen)

    def deny(
        self,
        request_id: str,
        key: Signer | None = None,
        *,
        ttl: timedelta = ANSWER_LIFETIME,
        reason: str = "",
        person: Person | None = None,
    ) -> None:
        """Close a request and void its approvals. For `ttl`, the same call is refused without asking again."""
        if person is not None:
            proposal = self.propose(request_id, person.name, approves=False, ttl=ttl, reason=reason)
            self.record(proposal.documents[0], person.consent(proposal), key)
            return
        request = self._find(request_id)
        request.deny(denying_key(self._home, request.described()) if key is None else key, ttl, reason)

    def propose(
        self,
        request_id: str,
        person: str,
        *,
        approves: bool = True,
        ttl: timedelta = ANSWER_LIFETIME,
        reason: str = "",
        denial_seen: str | None = None,
    ) -> Proposal:
        """An answer for a person to sign, here or elsewhere. Nothing is written."""
        request = _in_the_ledger(self._find(request_id))
        asked = self._approvable(request) if approves else request.described()
        proposal = request.propose(person, approves=approves, ttl=ttl, reason=reason, denial_seen=denial_seen)
        arguments = asked.argument_lines() if asked.has_arguments else []
        return replace(proposal, lines=(*proposal.lines, *arguments, *filter(None, [over_budget(asked)])))

    def record(self, document: JsonObject, consent: Consent, key: Signer | None = None) -> PendingRequest:
        """Record a proposal's document with the consent to it, and return the request as it then stands.

        The gateway's key records, unless `key` is given.
        """
        request = _in_the_ledger(self._find(str(document.get("requestId"))))
        asked = request.described()
        record_answer(self._ledger, recorder_in(self._home, self._ledger, key), document, consent)
        return request.once_approved(asked, consent.statement.person)

    def approval_token(self, request_id: str) -> str | None:
        """An approval under a private policy, for a caller to bring to a gateway that has another home folder."""
        return self._find(request_id).approval_token()

    def _approvable(self, request: KeptRequest) -> PendingRequest:
        asked = request.described()
        if isinstance(request, LedgerRequest) and (
            name := self._home.grant_names.former().get(asked.token_id)
        ):
            request.refuse_if_left_behind(name, self._home.resolve_token(name))
        if not asked.has_arguments:
            raise InputError(
                f"The arguments of this request are not in {self._home.payloads_path}, and nobody should sign "
                "what they cannot see. Have the call sent again, then approve it."
            )
        return asked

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


def reading_from(desk: ApprovalDesk, payloads: PayloadFile) -> ApprovalDesk:
    """The same desk, but for where it finds arguments. Only the original is to be closed."""
    other = copy.copy(desk)
    other._payloads = payloads
    return other


def _in_the_ledger(request: KeptRequest) -> LedgerRequest:
    if not isinstance(request, LedgerRequest):
        raise InputError("Under a private policy, only its approver's key can answer, and no person.")
    return request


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
    """Any approver may deny, so the first whose key is in the home will do.

    Where the approvers are people, governance does, since stopping needs no person.
    """
    owners = (*who_may_answer(request), *[GOVERNANCE] * (not request.under_private_policy))
    return _chosen_key(home, _at_hand(home, owners)[:1], owner, file)


def answers_as_person(home: Home, request: PendingRequest, name: str, file: Path | None) -> bool:
    """Whether `name` signs with a credential. Someone who also owns a key goes on using it while it counts."""
    with home.ledger() as ledger, ledger.transaction() as view:
        is_person, is_required = (
            bool(view.state.people.active(name)),
            view.state.people.required_at is not None,
        )
        owns_a_key = bool(active_keys(view.state, name, view.ledger_time()))
    if not (is_person and owns_a_key):
        return is_person
    if file is not None:
        return not is_key_file(file)
    return not request.under_private_policy and (is_required or not home.key_path(name).exists())


def _at_hand(home: Home, owners: tuple[str, ...]) -> list[str]:
    return [owner for owner in owners if home.key_path(owner).exists()]


def _chosen_key(home: Home, candidates: list[str], owner: str | None, file: Path | None) -> Signer:
    if owner is not None or file is not None:
        return home.key(owner or "", file)
    if len(candidates) > 1:
        raise InputError(f"Say who signs, with --as: {', '.join(map(quoted, candidates))}.")
    if not candidates:
        raise InputError(
            "The key of no approver who could still sign is in the home folder. "
            "Name one with --key, or sign as a person with --as NAME."
        )
    return home.key(candidates[0])
