"""Signing one root or one token onto a ledger, with the terms that a token takes over from its parent.

Whatever the rules would refuse is never written. A term that is wider than the parent's is refused, not dropped.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from pfc.errors import InputError, LedgerError
from pfc.format import consents, documents
from pfc.format.canonical import JsonObject, canonical
from pfc.format.entries import read_artifact
from pfc.format.grants import (
    DEFAULT_MAX_AGE_MS,
    DelegationToken,
    Grant,
    HumanAuthReceipt,
    RiskClass,
    Root,
    Token,
)
from pfc.format.keys import Signer
from pfc.format.scope import Scope
from pfc.format.terms.models import Terms
from pfc.format.text import counted, quoted
from pfc.format.times import format_time
from pfc.grants.health import can_approve
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction
from pfc.signing.consents import Person, propose
from pfc.signing.governance import checked_lifetime, new_id, newest_key_id, owner_of
from pfc.verify.rules.tokens import T, reach_of
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import grant_terms


def issue_root(
    ledger: Ledger,
    governance: Signer,
    *,
    agent: str,
    tools: Iterable[str],
    ttl: timedelta,
    granted_by: str,
    max_tokens: int | None = 1,
    terms: Terms | None = None,
    depth: int | None = None,
    extensions: JsonObject | None = None,
    group: str | None = None,
    person: Person | None = None,
    recipient: JsonObject | None = None,
) -> HumanAuthReceipt:
    """Let `agent` delegate `tools` in up to `max_tokens` tokens (None: any number).

    `terms` bind every call under it. `depth` is how often those tokens may be delegated on (None: as they say).
    An approval rule with `after` sees the calls under every root of the same `group`.
    A `person` who consents takes the place of `granted_by`. The root then names its `recipient`, which is the
    `agentId` that gets those tokens, with their `bearerHash`, `callerName` and `subject` if they have any.
    """
    if max_tokens is not None and max_tokens < 1:
        raise InputError("A root must allow at least one token.")
    if person is not None and recipient is None:
        raise InputError("A root that a person signs must name its recipient.")
    scope, terms = Scope.of(tools), terms or Terms()
    check_targets(terms, scope.targets)
    extensions = {
        **(extensions or {}),
        **on_the_wire(terms),
        **({} if depth is None else {"maxDepth": depth}),
        **({} if group is None else {"group": group}),
        **({} if recipient is None else {"recipient": recipient}),
    }
    with ledger.transaction() as view:
        now = issue_time(view)
        check_signers(view.state, terms, now, None)
        body = documents.root(
            receipt_id=new_id("har"),
            key_id=governance.key_id,
            granted_by=granted_by if person is None else consents.granted_by(person.name),
            agent=agent,
            actions=scope.actions,
            targets=scope.targets,
            max_uses=max_tokens,
            issued_at=now,
            expires_at=now + checked_lifetime(ttl),
            extensions={**extensions, "origin": view.state.settings.origin},
        )
        if person is None:
            return HumanAuthReceipt.model_validate(put(view, body, governance, now))
        proposal = propose(view.state, person.name, "grant", [body], root_in_words(view.state, body), now)
    return record_consented_root(ledger, governance, body, person.consent(proposal))


def root_in_words(state: LedgerState, body: JsonObject) -> list[str]:
    """What a person is shown of an unsigned root. It is read from the very document that they sign."""
    root = read_artifact({**body, "signature": "0" * 128}, canonical, {})
    if not isinstance(root, Root):
        raise InputError(f"This cannot be signed: {getattr(root, 'reason', 'it is no root')}.")
    depth, uses = root.extensions.max_depth, 1 if root.single_use else root.max_uses
    lines = [f"Grant {root.id}", *grant_terms(state, root)]
    lines += [] if uses == 1 else [f"in {'any number of' if uses is None else uses} tokens"]
    onward = "any number of times" if depth is None else counted(depth, "time")
    return lines + ([] if depth == 0 else [f"which may be delegated on {onward}"])


def record_consented_root(
    ledger: Ledger, governance: Signer, body: JsonObject, consent: consents.Consent
) -> HumanAuthReceipt:
    """`body` is one of the consent's subjects. It keeps the date that the person saw."""
    body = with_consent(body, consent)
    with ledger.transaction() as view:
        return HumanAuthReceipt.model_validate(put(view, body, governance, issue_time(view)))


def with_consent(body: JsonObject, consent: consents.Consent) -> JsonObject:
    return {**body, "extensions": {**body["extensions"], "consent": consent.to_json()}}


def issue_token(
    ledger: Ledger,
    issuer: Signer,
    parent_id: str,
    *,
    delegatee: str,
    tools: Iterable[str] | None = None,
    ttl: timedelta | None = None,
    risk: RiskClass | None = None,
    terms: Terms | None = None,
    depth: int = 0,
    extensions: JsonObject | None = None,
) -> DelegationToken:
    """Hand part of a root or token to `delegatee`. What is left out is as the parent has it.

    `depth` is how often the new token may be delegated on.
    """
    scope, terms = None if tools is None else Scope.of(tools), terms or Terms()
    with ledger.transaction() as view:
        now = issue_time(view)
        parent = find_grant(view.state, parent_id)
        targets = (scope or parent).targets
        check_targets(terms, targets)
        check_signers(view.state, terms, now, None if depth else delegatee)
        limits = on_the_wire(with_inherited(terms, parent.extensions, targets))
        if isinstance(parent, Token) and parent.extensions.subject is not None:
            limits["subject"] = parent.extensions.subject.to_json()
        root_id, root_hash, link = _hung_from(parent)
        max_age_ms, risk_class = _freshness(parent, risk)
        body = documents.token(
            token_id=new_id("dtk"),
            issuer=owner_of(view.state, issuer),
            key_id=issuer.key_id,
            root_id=root_id,
            root_hash=root_hash,
            delegatee=delegatee,
            delegatee_key_id=newest_key_id(view.state, delegatee, now),
            actions=(scope or parent).actions,
            targets=targets,
            max_age_ms=max_age_ms,
            risk_class=risk_class,
            issued_at=now,
            expires_at=parent.expires_at if ttl is None else now + checked_lifetime(ttl),
            extensions={**limits, **({"maxDepth": depth} if depth else {}), **(extensions or {}), **link},
        )
        return DelegationToken.model_validate(put(view, body, issuer, now))


def find_grant(state: LedgerState, grant_id: str) -> Root | Token:
    grant = state.artifacts.find(grant_id, Token) or state.artifacts.find(grant_id, Root)
    if grant is None:
        raise InputError(f"There is no root or token {quoted(grant_id)} in this ledger. See `pfc grants`.")
    return grant


def check_signers(state: LedgerState, terms: Terms, now: int, gateway: str | None) -> None:
    """Refuse terms that no call could meet: a signer who has no key, or who is the `gateway` itself."""
    signers = [name for rule in terms.approvals for name in rule.approvers]
    for name in signers:
        _check_approver(state, name, now)
    if terms.holder_key_id is not None:
        key = state.keys.get(terms.holder_key_id)
        if key is None or state.keys.inactivity(key, now):
            raise InputError(
                f"The holder key {quoted(terms.holder_key_id)} is not active. See `pfc key list`."
            )
        signers.append(key.owner)
    if gateway in signers:
        raise InputError(
            f"{quoted(gateway)} executes the calls, so it can neither approve them nor be their holder."
        )


def _check_approver(state: LedgerState, name: str, now: int) -> None:
    if can_approve(state, name, now):
        return
    if state.people.required_at is not None:
        raise InputError(f"The approver {quoted(name)} is no person, and only people's approvals count here.")
    raise InputError(
        f"The approver {quoted(name)} has no active key. See `pfc key register` and `pfc person add`."
    )


def check_targets(terms: Terms, targets: frozenset[str]) -> None:
    """A misspelt name would leave the real tool without its limit."""
    for term in terms.listed():
        if not any(map(term.applies_to, targets)):
            raise InputError(
                f"{quoted(str(term))} is about {quoted(term.target or '')}, which is not one of the tools granted."
            )


def on_the_wire(terms: Terms, without: set[str] | None = None) -> JsonObject:
    return terms.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude=without)


def with_inherited(own: Terms, parent: Terms, targets: frozenset[str]) -> Terms:
    """The parent's terms, with the child's own in the place of those that limit the same thing.

    A wider term takes that place too, so that the rules refuse it instead of its being ignored.
    """
    return Terms.model_construct(
        constraints=_merged(own.constraints, parent.constraints, targets),
        budgets=_merged(own.budgets, parent.budgets, targets),
        approvals=_merged(own.approvals, parent.approvals, targets),
        holder_key_id=own.holder_key_id or parent.holder_key_id,
    )


def _merged(own: Sequence[T], parent: Sequence[T], targets: frozenset[str]) -> tuple[T, ...]:
    def is_replaced(term: T, reach: frozenset[str]) -> bool:
        if any(rival.oversteps(term) for rival in own if reach_of(rival, reach)):
            return True
        rivals = [rival for rival in own if rival.slot == term.slot and reach_of(rival, reach)]
        narrower = [rival for rival in rivals if rival.implies(term)]
        if rivals and not narrower:
            # The parent may have several terms in one slot, such as two globs. Narrowing one is no widening.
            return not all(any(rival.implies(other) for other in parent) for rival in rivals)
        return any(reach_of(rival, reach) == reach for rival in narrower)

    kept = (term for term in parent if (reach := reach_of(term, targets)) and not is_replaced(term, reach))
    return *kept, *own


def _hung_from(parent: Root | Token) -> tuple[str, str, JsonObject]:
    if isinstance(parent, Root):
        return parent.id, parent.hash, {}
    return parent.root_id, parent.root_hash, {"parent": {"tokenId": parent.id, "tokenHash": parent.hash}}


def _freshness(parent: Grant, risk: RiskClass | None) -> tuple[float, str]:
    if risk is None and isinstance(parent, Token):
        return parent.max_age_ms, parent.risk_class
    risk = risk or "MEDIUM"
    if risk not in DEFAULT_MAX_AGE_MS:
        raise InputError("The risk class is HIGH, MEDIUM or LOW.")
    return DEFAULT_MAX_AGE_MS[risk], risk


def issue_time(view: Transaction) -> int:
    now, floor = view.now(), view.state.tip.recorded_at
    if now < floor:
        raise LedgerError(
            f"The clock says {format_time(now)}, but the ledger is already at {format_time(floor)}. "
            "Correct the clock. If the ledger's time is the wrong one, run `pfc reset-clock`."
        )
    return now


def put(view: Transaction, body: JsonObject, signer: Signer, now: int) -> JsonObject:
    prepared = view.prepare("ARTIFACT_PUT", body, signer, now)
    view.append(prepared)
    return prepared.payload
