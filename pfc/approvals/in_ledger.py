"""Requests under ordinary grants. A request is a signed refusal in the ledger, and an answer is a signed entry.

An answer is checked and appended under one lock, so it never lands on a request that has closed.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal
from functools import cache

from pfc.approvals.requests import Denial, PendingRequest, refuse_unseen
from pfc.errors import InputError
from pfc.format import documents
from pfc.format.acts import Answer
from pfc.format.codes import Code
from pfc.format.envelopes import Disclosed, unwrap
from pfc.format.grants import Root, Token
from pfc.format.keys import Signer
from pfc.format.receipts import Boundary
from pfc.format.scope import tool_of
from pfc.format.terms.fields import number_text
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import Transaction
from pfc.people.answers import propose_answer
from pfc.signing.consents import Proposal
from pfc.signing.governance import append_act, checked_lifetime, new_id, owner_of
from pfc.verify.approvals import approval_rules, awaits_approval
from pfc.verify.budgets import Account, accounts, costs_of
from pfc.verify.rules.cases import UNDISCLOSED
from pfc.verify.rules.consent import answerer, seats_filled, usable_approvals
from pfc.verify.rules.demands import demand
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable

_ASKING = ((Code.APPROVAL_REQUIRED,), (Code.APPROVAL_DENIED,))


@dataclass(frozen=True)
class LedgerStore:
    ledger: Ledger
    payloads: PayloadFile

    def open_requests(self) -> list[PendingRequest]:
        described = _described_each(self.ledger, self.payloads, self._open_refusals())
        # One that has run meanwhile has used up its approvals, and so seems to need them again.
        still_open = {refusal.id for refusal in self._open_refusals()}
        return [request for request in described if request.request_id in still_open]

    def _open_refusals(self) -> list[Boundary]:
        with self.ledger.transaction() as view:
            state, now = view.state, view.ledger_time()
            return list(
                state.approvals.open_requests(cache(lambda token_id: _in_force(state, token_id, now)))
            )

    def find(self, request_id: str) -> "LedgerRequest":
        """Any id is taken, since only the ledger can say why a request is unknown or closed."""
        return LedgerRequest(self.ledger, self.payloads, request_id)


@dataclass(frozen=True)
class LedgerRequest:
    ledger: Ledger
    payloads: PayloadFile
    id: str

    def described(self) -> PendingRequest:
        [request] = _described_each(self.ledger, self.payloads, [self._open_refusal()])
        self._open_refusal()  # It may have run meanwhile.
        return request

    def _open_refusal(self) -> Boundary:
        with self.ledger.transaction() as view:
            return _answerable(view.state, self.id, view.ledger_time())

    def approve(self, key: Signer, ttl: timedelta, reason: str, denial_seen: str | None) -> PendingRequest:
        """Nothing is written if this approver has signed already."""
        asked, lifetime = self.described(), checked_lifetime(ttl)
        with self.ledger.transaction() as view:
            state, now = view.state, view.ledger_time()
            refusal, signer = _answerable(state, self.id, now), owner_of(state, key)
            refuse_unseen(_denial(state, refusal), denial_seen)
            rules = approval_rules(state.artifacts.grants_over(_token(state, refusal)), refusal.target)
            if not any(signer in rule.approvers for rule in rules):
                raise InputError(f"{quoted(signer)} is not among the approvers that the grant names.")
            if signer not in _approved_by(state, refusal, now):
                _answer(view, "APPROVAL", refusal, key, lifetime, reason)
        return self.once_approved(asked, signer)

    def refuse_if_left_behind(self, name: str, newer_token_id: str) -> None:
        """A local caller follows the name to its newer token, unless it has asked again since the name moved."""
        with self.ledger.transaction() as view:
            refusal = _answerable(view.state, self.id, view.ledger_time())
            newer, asked = view.state.artifacts.get(newer_token_id), view.state.approvals.history(refusal)
        if newer and 0 <= asked.asked_last < newer.position and refusal.extensions.caller != "bearer":
            raise InputError(
                f"{quoted(name)} was granted again after this request, and an approval holds for one token. "
                "Have the call sent again, then approve it."
            )

    def once_approved(self, asked: PendingRequest, signer: str) -> PendingRequest:
        try:
            return self.described()
        except InputError:  # The agent has used the approval already.
            return replace(asked, needs=(), approvers=(), missing=0, approved_by=(*asked.approved_by, signer))

    def deny(self, key: Signer, ttl: timedelta, reason: str) -> None:
        lifetime = checked_lifetime(ttl)
        with self.ledger.transaction() as view:
            refusal = _answerable(view.state, self.id, view.ledger_time())
            owner_of(view.state, key)  # Raises for a key that is not registered.
            _answer(view, "DENIAL", refusal, key, lifetime, reason)

    def propose(
        self, person: str, *, approves: bool, ttl: timedelta, reason: str, denial_seen: str | None
    ) -> Proposal:
        with self.ledger.transaction() as view:
            refusal = _answerable(view.state, self.id, view.ledger_time())
            refuse_unseen(_denial(view.state, refusal), denial_seen)
            return propose_answer(view, refusal, person, approves=approves, ttl=ttl, reason=reason)

    def approval_token(self) -> None:
        """Every gateway reads these approvals from the ledger, so a caller has nothing to bring."""


def _answer(view: Transaction, kind: str, refusal: Boundary, key: Signer, lifetime: int, reason: str) -> None:
    append_act(view, kind, lambda at: documents.answer(new_id("ans"), refusal, at + lifetime, reason), key)


def _answerable(state: LedgerState, request_id: str, now: int) -> Boundary:
    stored = state.artifacts.get(request_id)
    refusal = stored and stored.artifact
    if stored is None or not isinstance(refusal, Boundary) or refusal.recorded_codes not in _ASKING:
        raise InputError(f"There is no request {quoted(request_id)} to answer. `pfc pending` lists them.")
    if state.approvals.history(refusal).ran > stored.position:
        raise InputError(
            f"The request {quoted(request_id)} is closed: it was approved, and the call has run."
        )
    if not _in_force(state, refusal.token_id, now):
        raise InputError(f"The request {quoted(request_id)} is closed: its token has expired or is revoked.")
    return refusal


def _in_force(state: LedgerState, token_id: str, now: int) -> bool:
    stored = state.artifacts.get(token_id)
    return stored is not None and isinstance(stored.artifact, Token) and is_usable(state, stored, now)


def _token(state: LedgerState, refusal: Boundary) -> Token:
    token = state.artifacts.find(refusal.token_id, Token)
    assert token is not None
    return token


def _approved_by(state: LedgerState, refusal: Boundary, now: int) -> dict[str, Answer]:
    return usable_approvals(state, state.approvals.history(refusal).approvals, refusal, now)


def _denial(state: LedgerState, refusal: Boundary) -> Denial | None:
    """For a refusal that itself rests on a denial, that one counts too."""
    history, stored = state.approvals.history(refusal), state.artifacts.get(refusal.id)
    assert stored is not None
    if history.denied < 0 or (history.denied < stored.position and awaits_approval(refusal)):
        return None
    answer = state.approvals.at(history.denied)
    return Denial(answer.id, answerer(state, answer).name, answer.reason)


def _described_each(ledger: Ledger, payloads: PayloadFile, refusals: list[Boundary]) -> list[PendingRequest]:
    with ledger.transaction() as view:
        copies = [_copies(view.state, refusal) for refusal in refusals]
    found = payloads.find_each([each for ids in copies for each in ids], "payload")
    requests = []
    for refusal, ids in zip(refusals, copies, strict=True):
        # The gateway wrote this file, so only a payload with the signed hash is shown.
        signed = (kept for kept in map(found.get, ids) if kept and kept.hash == refusal.payload_hash)
        requests.append(_described(ledger, refusal, next(signed, None)))
    return requests


def _copies(state: LedgerState, refusal: Boundary) -> list[str]:
    """The receipts under which its arguments may be kept, newest first."""
    last = state.approvals.history(refusal).asked_last
    return [refusal.id] if last < 0 else [state.entries.load(last).ref_id, refusal.id]


def _left_of_budgets(
    state: LedgerState, grants: list[Root | Token], refusal: Boundary, now: int
) -> list[tuple[Decimal, Account]]:
    """The tightest comes last, so that it stands for a budget that several grants restate."""
    left = (
        (max(state.spending.left(each, now), Decimal(0)), each) for each in accounts(grants, refusal.target)
    )
    return sorted(left, key=lambda pair: -pair[0])


def _described(ledger: Ledger, refusal: Boundary, kept: Disclosed | None) -> PendingRequest:
    try:
        arguments = UNDISCLOSED if kept is None else unwrap("payload", kept.value)
    except ValueError:
        arguments = UNDISCLOSED
    with ledger.transaction() as view:
        state = view.state
        grants, now = state.artifacts.grants_over(_token(state, refusal)), view.ledger_time()
        approved_by, denial = _approved_by(state, refusal, now), _denial(state, refusal)
        rules = approval_rules(grants, refusal.target)
        lacks = {rule: rule.quorum - seats_filled(state, rule, approved_by) for rule in rules}
        left = _left_of_budgets(state, grants, refusal, now)
        denied_at = state.approvals.history(refusal).denied
        root = grants[-1]
        assert isinstance(root, Root)
        short = (rule for rule in rules if lacks[rule] > 0)
        unmet = [rule for rule in short if demand(state, root, rule, refusal, arguments, now) is not False]
    approvers = (name for rule in unmet for name in rule.approvers if name not in approved_by)
    costs = costs_of(refusal)
    return PendingRequest(
        request_id=refusal.id,
        token_id=refusal.token_id,
        tool=tool_of(refusal.action, refusal.target),
        requested_at=format_time(refusal.issued_at),
        has_arguments=arguments is not UNDISCLOSED,
        arguments=None if arguments is UNDISCLOSED else arguments,
        needs=tuple(map(str, unmet)),
        approvers=tuple(dict.fromkeys(approvers)),
        approved_by=tuple(approved_by),
        missing=max((lacks[rule] for rule in unmet), default=0),
        denial=denial,
        denied_at=denied_at,
        subject=refusal.extensions.subject,
        payload=kept and kept.value,
        budgets={str(each.budget): number_text(amount) for amount, each in left},
        exceeds=tuple(
            {str(each.budget): 0 for amount, each in left if costs.get(each.budget.field, 0) > amount}
        ),
    )
