"""Renewing and amending named grants: `Home.renew` and `Home.amend`.

Both sign a root that names the one it replaces, with every term that was not asked to change. The earlier root
ends and the new one is recorded under one hold of the lock, so no call is counted twice or not at all. Nothing ends
until every new root has been judged, and one consent of a person covers them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pfc.errors import InputError
from pfc.format import consents, documents
from pfc.format.canonical import JsonObject
from pfc.format.codes import RefusedError, reasons
from pfc.format.grants import RiskClass, Root, Token
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.scope import Scope
from pfc.format.terms.models import Terms
from pfc.format.text import counted, quoted
from pfc.format.times import format_time, parse_duration
from pfc.grants import issuing
from pfc.grants.changes import amended, differences, said_by
from pfc.grants.definitions import Definitions, Repinned, keep, kept_for, repinned
from pfc.grants.granting import current_user, log, new_secret, of_the_caller, warn_of_unknown_precedents
from pfc.grants.offers import ListTools, Offers
from pfc.grants.patterns import expanded, matching
from pfc.grants.standing import Standing, standing
from pfc.grants.subjects import warn_of_other_grants
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction
from pfc.signing import governance
from pfc.signing.consents import Person, propose
from pfc.signing.keyring import ORCHESTRATOR, KeyChoice, signer_for
from pfc.verify.replay import judge
from pfc.verify.rules.roots import PREDECESSOR_HAS_ENDED
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable

if TYPE_CHECKING:
    from pfc.home import Home

# Is shown, line by line, all that will change. It raises to decline.
Review = Callable[[list[str]], None]

G = TypeVar("G", Root, Token)

_TERMS = set(Terms.model_fields)


@dataclass(frozen=True)
class _Plan:
    """What is to take the place of `root` and its `token`. With no `lifetime`, it is an amendment."""

    name: str
    root: Root
    token: Token
    tools: Sequence[str]
    terms: Terms
    secret: str | None
    lifetime: int | None = None
    # What servers listed just now, and the root's pins if they are to change.
    definitions: Definitions = field(default_factory=dict)
    repinned: Repinned | None = None


def renew(
    home: "Home",
    names: Sequence[str] | None = None,
    *,
    ttl: str | timedelta | None = None,
    by: str | None = None,
    person: Person | None = None,
    key: KeyChoice = None,
    review: Review | None = None,
) -> list[Standing]:
    """Give each named grant its terms again, for `ttl` or else for as long as before. Totals start afresh.

    With no `names`, renew every named grant that can be: one that was neither revoked nor delegated.
    """
    if isinstance(names, str):
        raise InputError("Give the names as a list, not as one string.")
    asked = parse_duration(ttl) if isinstance(ttl, str) else ttl
    with home.ledger() as ledger:
        with ledger.transaction() as view:
            state = view.state
            if names is None:
                named = home.token_names().items()
                names = [each[0] for token_id, each in named if not _why_not(state, token_id)]
            plans = {plan.token.id: plan for plan in (_unchanged(home, view, name) for name in names)}
            renewals = [replace(plan, lifetime=_lifetime(state, plan, asked)) for plan in plans.values()]
        if not renewals:
            raise InputError("There is no named grant to renew. `pfc grant --name NAME` makes one.")
        return _replace(home, ledger, renewals, by, person, key, review)


def amend(
    home: "Home",
    name: str,
    tools: Sequence[str] = (),
    *,
    drop_tools: Sequence[str] = (),
    drop_terms: Sequence[str] = (),
    pin: bool = False,
    command: Sequence[str] = (),
    upstream: str | None = None,
    list_tools: ListTools | None = None,
    warn: Callable[[str], None] = log.warning,
    by: str | None = None,
    person: Person | None = None,
    key: KeyChoice = None,
    review: Review | None = None,
    **terms: Any,
) -> Standing:
    """Add or drop tools and terms. The grant keeps its end, and what it has spent. `terms` are `parse_terms`'s.

    `pin` pins every tool as its server now lists it. The servers are found as for `grant`.
    """
    from pfc.grants.terms_text import parse_terms  # Every gateway loads this module, and none needs that.

    if any(isinstance(texts, str) for texts in (tools, drop_tools, drop_terms)):
        raise InputError("Give the tools and terms as lists of text, not as one string.")
    offers = Offers(home.path, command, upstream, list_tools)
    added = expanded(tools, offers) if tools else {}
    with home.ledger() as ledger:
        with ledger.transaction() as view:
            plan = _unchanged(home, view, name)
            kept = kept_for(home.path, view.state, plan.root)
            if view.now() >= plan.token.expires_at:
                raise InputError(f"{quoted(name)} has expired. Run `pfc renew {name}` first.")
        if plan.root.extensions.private_policy and (tools or drop_tools or pin):
            raise InputError("Its private policy names the tools. Grant it again with `pfc grant --policy`.")
        dropped = matching(drop_tools, plan.tools)
        if unknown := [tool for tool in dropped if tool not in plan.tools or tool in added]:
            raise InputError(f"Cannot drop {quoted(unknown[0])}: it is not granted, or is also being added.")
        scope = Scope.of(tool for tool in (*plan.tools, *added) if tool not in dropped)
        new_terms = amended(plan.terms, parse_terms(**terms), drop_terms, scope.targets)
        if plan.root.extensions.pins:
            offers.require(scope.targets - plan.root.targets)
        listed = offers.examined(scope.targets, new_terms, warn, pin=pin)
        # A changed definition is taken only when it is asked for, and so shown.
        taken = listed if pin else {target: listed[target] for target in listed.keys() - plan.root.targets}
        pins = repinned(plan.root, scope.targets, kept, taken) if pin or plan.root.extensions.pins else None
        said = differences(said_by(plan.tools, plan.terms), said_by(scope.tools(), new_terms))
        if not (said or (pins and pins.lines)):
            raise InputError(f"That would not change {quoted(name)}. `pfc grants` shows what it says.")
        plan = replace(
            plan, tools=scope.tools(), terms=new_terms, definitions={**kept, **taken}, repinned=pins
        )
        [signed] = _replace(home, ledger, [plan], by, person, key, review)
        warn_of_unknown_precedents(ledger, signed, warn)
        warn_of_other_grants(ledger, signed, warn)
        return signed


def _why_not(state: LedgerState, token_id: str) -> str | None:
    """Why no new root can take this token's place."""
    stored = state.artifacts.get(token_id)
    if stored is None or not isinstance(token := stored.artifact, Token) or stored.failures:
        return "it names no valid token. See `pfc grants --all`"
    root = state.artifacts.grants_over(token)[-1]
    if token.extensions.parent is not None:
        return "it was delegated. Renew or amend the grant above it, then run `pfc delegate` again"
    if token.id in state.revocations or root.id in state.revocations or root.id in state.successors:
        return "it was revoked or replaced. Make a new grant with `pfc grant`"
    if state.usage.tokens_under(root.id) > 1 or set(token.extensions.budgets) - set(root.extensions.budgets):
        return "it has budgets of its own, or shares its root with other tokens. Issue it again as before"
    return None


def _unchanged(home: "Home", view: Transaction, name: str) -> _Plan:
    """The same again, except that a holder whose key was rotated is named by the new key."""
    state, token_id = view.state, home.resolve_token(name)
    if token_id == name:
        raise InputError(f"There is no grant named {quoted(name)}. See `pfc grants --all`.")
    if reason := _why_not(state, token_id):
        raise InputError(f"Cannot renew or amend {quoted(name)}: {reason}.")
    token = _found(state, token_id, Token)
    root = _found(state, token.root_id, Root)
    terms = Terms.model_construct(**{key: getattr(token.extensions, key) for key in _TERMS})
    if (holder := state.keys.get(terms.holder_key_id or "")) and state.keys.inactivity(holder, view.now()):
        newest = governance.newest_key_id(state, holder.owner, view.now())
        terms = terms.model_copy(update={"holder_key_id": newest})
    secret = new_secret(token.extensions.bearer_hash is not None)
    return _Plan(name, root, token, Scope(token.actions, token.targets).tools(), terms, secret)


def _found(state: LedgerState, grant_id: str, kind: type[G]) -> G:
    """For a grant that a valid one names."""
    grant = state.artifacts.find(grant_id, kind)
    assert grant is not None
    return grant


def _lifetime(state: LedgerState, plan: _Plan, asked: timedelta | None) -> int:
    """An amendment keeps the end, so the lifetime runs from the root that was first amended."""
    if asked is not None:
        return governance.checked_lifetime(asked)
    first = plan.root
    while (link := first.extensions.replaces) and link.keeps_totals:
        first = _found(state, link.receipt_id, Root)
    return plan.token.expires_at - first.issued_at


def _replace(
    home: "Home",
    ledger: Ledger,
    plans: Sequence[_Plan],
    by: str | None,
    person: Person | None,
    key: KeyChoice,
    review: Review | None,
) -> list[Standing]:
    recorder, orchestrator = signer_for(home, GOVERNANCE, key), home.key(ORCHESTRATOR)
    grantor = consents.granted_by(person.name) if person else by or current_user()
    with ledger.transaction() as view:
        state, now = view.state, issuing.issue_time(view)
        bodies = [_draft(view, plan, recorder, grantor, names_recipient=bool(person)) for plan in plans]
        changes = [line for pair in zip(plans, bodies, strict=True) for line in _changes(view, *pair)]
        words = [line for body in bodies for line in issuing.root_in_words(state, body)]
        proposal = propose(state, person.name, "grant", bodies, words, now) if person else None
    if review is not None:
        review(changes)
    if person is not None and proposal is not None:
        consent = person.consent(proposal)
        bodies = [issuing.with_consent(body, consent) for body in bodies]
    with ledger.transaction() as view:
        for plan, body in zip(plans, bodies, strict=True):
            _refuse_early(view, plan, body, recorder, orchestrator)
        signed = [
            _record(ledger, view, plan, body, recorder, orchestrator)
            for plan, body in zip(plans, bodies, strict=True)
        ]
    for plan, body in zip(plans, bodies, strict=True):
        keep(home.path, body["receiptId"], plan.definitions)
    names = home.token_names()
    for plan, token_id in zip(plans, signed, strict=True):
        for name in names.get(plan.token.id, ()):
            home.name_token(name, token_id)
    names = home.token_names()
    with ledger.transaction() as view:
        stored = filter(None, map(view.state.artifacts.get, signed))
        return [
            replace(standing(view.state, each, view.now(), names), bearer_secret=plan.secret)
            for plan, each in zip(plans, stored, strict=True)
        ]


def _caller_of(plan: _Plan) -> JsonObject:
    earlier = plan.token.extensions
    return of_the_caller(plan.secret, earlier.caller_name, earlier.subject)


def _draft(
    view: Transaction, plan: _Plan, recorder: Signer, grantor: str, *, names_recipient: bool
) -> JsonObject:
    scope, token, now = Scope.of(plan.tools), plan.token, view.now()
    issuing.check_targets(plan.terms, scope.targets)
    issuing.check_signers(view.state, plan.terms, now, None if token.extensions.max_depth else token.grantee)
    kept = issuing.on_the_wire(plan.root.extensions, without=_TERMS | {"consent", "recipient"})
    if plan.repinned is not None:
        kept["pins"] = plan.repinned.pins
    recipient = {"recipient": {"agentId": token.grantee, **_caller_of(plan)}} if names_recipient else {}
    replaces = {"receiptId": plan.root.id, "keepsTotals": plan.lifetime is None}
    return documents.root(
        receipt_id=governance.new_id("har"),
        key_id=recorder.key_id,
        granted_by=grantor,
        agent=ORCHESTRATOR,
        actions=scope.actions,
        targets=scope.targets,
        max_uses=1,
        issued_at=now,
        expires_at=token.expires_at if plan.lifetime is None else now + plan.lifetime,
        extensions={**kept, **issuing.on_the_wire(plan.terms), **recipient, "replaces": replaces},
    )


def _changes(view: Transaction, plan: _Plan, body: JsonObject) -> list[str]:
    state, token, now = view.state, plan.token, view.now()
    before = said_by(Scope(token.actions, token.targets).tools(), token.extensions)
    lines = differences(before, said_by(plan.tools, plan.terms))
    lines += plan.repinned.lines if plan.repinned else []
    if plan.lifetime is not None:
        lines.append(f"It lasts until {body['expiresAt']}, in place of {format_time(token.expires_at)}.")
    for budget in plan.terms.budgets:
        if not any(budget.counts_as(earlier) for earlier in plan.root.extensions.budgets):
            continue
        is_kept = plan.lifetime is None or budget.period_ms is not None
        lines.append(f"The budget '{budget}' {'keeps what was spent' if is_kept else 'starts again from 0'}.")
    if plan.secret:
        lines.append("It gets a new secret, and the earlier one stops working.")
    if plan.root.consented is not None and "recipient" not in body["extensions"]:
        lines.append(
            f"{plan.root.consented.person} signed it, and no person signs it now. To sign, add --as."
        )
    family = {
        stored.artifact.id
        for stored in state.artifacts.grants()
        if isinstance(stored.artifact, Token)
        and stored.artifact.root_id == plan.root.id
        and is_usable(state, stored, now)
    }
    if token.id in family:
        lines.append(f"The earlier token ends: {token.id}.")
    lines += [f"{child} was delegated from it, and ends too." for child in sorted(family - {token.id})]
    if waiting := sum(1 for _ in state.approvals.open_requests(family.__contains__)):
        lines.append(
            f"That closes {counted(waiting, 'request')} for approval. A call that is sent again asks anew."
        )
    return [f"{plan.name}:", *(f"  {line}" for line in lines)]


def _refuse_early(
    view: Transaction, plan: _Plan, body: JsonObject, recorder: Signer, orchestrator: Signer
) -> None:
    """Raise now what would otherwise stop the new grant after the earlier one has ended."""
    state, now = view.state, issuing.issue_time(view)
    if reason := _why_not(state, plan.token.id):
        raise InputError(f"Cannot renew or amend {quoted(plan.name)}: {reason}.")
    judgement = judge(state, view.prepare("ARTIFACT_PUT", body, recorder, now).entry)
    failures = [each for each in judgement.failures if not PREDECESSOR_HAS_ENDED.gave(each)]
    if failures := [*judgement.ledger_failures, *failures]:
        raise RefusedError(f"Refused: {reasons(failures)}.", failures)
    delegatee_key_id = governance.newest_key_id(state, plan.token.grantee, now)
    for owner, key_id in ((ORCHESTRATOR, orchestrator.key_id), (plan.token.grantee, delegatee_key_id)):
        if not state.keys.is_active_at(key_id, now):
            raise InputError(f"{quoted(owner)} has no active key. Make one with `pfc key rotate {owner}`.")


def _record(
    ledger: Ledger, view: Transaction, plan: _Plan, body: JsonObject, recorder: Signer, orchestrator: Signer
) -> str:
    if view.now() < plan.root.expires_at:
        reason = f"replaced by {body['receiptId']}"
        governance.revoke_in(view, recorder, plan.root.id, reason, body["authority"]["grantedBy"])
    issuing.put(view, body, recorder, view.now())
    earlier = plan.token.extensions
    return issuing.issue_token(
        ledger,
        orchestrator,
        body["receiptId"],
        delegatee=plan.token.grantee,
        risk=cast(RiskClass, plan.token.risk_class),
        depth=earlier.max_depth,
        extensions=issuing.on_the_wire(earlier, without=_TERMS) | _caller_of(plan),
    ).token_id
