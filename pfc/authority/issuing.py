"""Issuing roots and tokens. Whatever the rules would refuse is never written."""

from collections.abc import Iterable
from datetime import timedelta

from pfc.authority.governance import active_keys, owner_of
from pfc.authority.ids import new_id
from pfc.authority.keys import SigningKey
from pfc.authority.scope import Scope
from pfc.core import documents
from pfc.core.canonical import JsonObject
from pfc.core.facts import Grant, Root, Token
from pfc.core.models.artifacts import DEFAULT_MAX_AGE_MS, DelegationToken, HumanAuthReceipt, RiskClass
from pfc.core.state import LedgerState
from pfc.core.text import quoted
from pfc.core.times import format_time, nanoseconds
from pfc.errors import InputError, LedgerError
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction


def issue_root(
    ledger: Ledger,
    governance: SigningKey,
    *,
    agent: str,
    tools: Iterable[str],
    ttl: timedelta,
    granted_by: str,
    max_tokens: int | None = 1,
    extensions: JsonObject | None = None,
) -> HumanAuthReceipt:
    """Let `agent` delegate `tools` in up to `max_tokens` tokens (None: any number)."""
    scope = Scope.of(tools)
    with ledger.transaction() as view:
        now = _issue_time(view)
        body = documents.root(
            receipt_id=new_id("har"),
            key_id=governance.key_id,
            granted_by=granted_by,
            agent=agent,
            actions=scope.actions,
            targets=scope.targets,
            max_uses=max_tokens,
            issued_at=now,
            expires_at=_expiry(now, ttl),
            extensions={**(extensions or {}), "origin": view.state.settings.origin},
        )
        return HumanAuthReceipt.model_validate(_put(view, body, governance, now))


def issue_token(
    ledger: Ledger,
    issuer: SigningKey,
    parent_id: str,
    *,
    delegatee: str,
    tools: Iterable[str] | None = None,
    ttl: timedelta | None = None,
    risk: RiskClass | None = None,
    extensions: JsonObject | None = None,
) -> DelegationToken:
    """Hand part of a root or token to `delegatee`. What is left out is as the parent has it."""
    scope = None if tools is None else Scope.of(tools)
    with ledger.transaction() as view:
        now = _issue_time(view)
        parent = view.state.artifacts.find(parent_id, Token) or view.state.artifacts.find(parent_id, Root)
        if parent is None:
            raise InputError(f"There is no root or token {quoted(parent_id)} in this ledger.")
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
            targets=(scope or parent).targets,
            max_age_ms=max_age_ms,
            risk_class=risk_class,
            issued_at=now,
            expires_at=parent.expires_at if ttl is None else _expiry(now, ttl),
            extensions={**(extensions or {}), **link},
        )
        return DelegationToken.model_validate(_put(view, body, issuer, now))


def newest_key_id(state: LedgerState, owner: str, now: int) -> str:
    """An active key if there is one. Otherwise an ended one, so that the rules say what is wrong with it."""
    keys = active_keys(state, owner, now) or [key for key in state.keys if key.owner == owner]
    if not keys:
        raise InputError(f"{quoted(owner)} has no registered key. Register one with `pfc key register`.")
    return keys[-1].id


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


def _expiry(now: int, ttl: timedelta) -> int:
    if ttl <= timedelta(0):
        raise InputError("A lifetime must be longer than zero.")
    return now + nanoseconds(ttl)


def _issue_time(view: Transaction) -> int:
    now, floor = view.now(), view.state.tip.recorded_at
    if now < floor:
        raise LedgerError(
            f"The clock says {format_time(now)}, but the ledger is already at {format_time(floor)}. "
            "Correct the clock. If the ledger's time is the wrong one, run `pfc reset-clock`."
        )
    return now


def _put(view: Transaction, body: JsonObject, signer: SigningKey, now: int) -> JsonObject:
    prepared = view.prepare("ARTIFACT_PUT", body, signer, now)
    view.append(prepared)
    return prepared.payload
