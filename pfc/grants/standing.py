"""Where each token stands: whether it is in force and works, and what is left of its budgets.

All of it comes from the ledger's state, by the verifier's own rules. The commands and the console show the same.
"""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING

from pfc.format.canonical import JsonObject
from pfc.format.consents import Signatory
from pfc.format.grants import Root, Token
from pfc.format.scope import Scope
from pfc.format.terms.fields import number_text
from pfc.format.times import format_time
from pfc.grants.health import Health, health_of
from pfc.verify.budgets import accounts
from pfc.verify.rules.policies import private_policy_of
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import verdict_on

if TYPE_CHECKING:
    from pfc.home import Home


@dataclass(frozen=True)
class Standing:
    """`status` is active, blocked, expired, revoked or invalid. A blocked token is in force, but `obstacles` refuse
    every call under it. `budgets` has what is left of each, counting every grant above the token.
    `bearer_secret` is known only to the call that made the token.
    """

    token: Token
    status: str
    budgets: dict[str, str]
    names: tuple[str, ...]
    policy_commitment: str | None
    bearer_secret: str | None = field(default=None, repr=False)
    # Who signed its root. None only for a token that has no readable root.
    granted_by: Signatory | None = None
    group: str | None = None
    obstacles: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # Those of its targets that are refused once their definitions change.
    pinned: tuple[str, ...] = ()

    @property
    def is_in_force(self) -> bool:
        return self.status in ("active", "blocked")

    @property
    def token_id(self) -> str:
        return self.token.id

    @property
    def tools(self) -> list[str]:
        return Scope(self.token.actions, self.token.targets).tools()

    def to_json(self) -> JsonObject:
        token, terms = self.token, self.token.extensions
        return {
            "tokenId": token.id,
            "receiptId": token.root_id,
            "parentId": token.root_id if terms.parent is None else terms.parent.token_id,
            "issuer": token.issuer,
            "delegatee": token.grantee,
            "grantedBy": self.granted_by and self.granted_by.to_json(),
            "status": self.status,
            "expiresAt": format_time(token.expires_at),
            "tools": self.tools,
            "constraints": [str(term) for term in terms.constraints],
            "budgets": [{"budget": budget, "left": left} for budget, left in self.budgets.items()],
            "approvals": [str(term) for term in terms.approvals],
            "holderKeyId": terms.holder_key_id,
            "depth": terms.max_depth,
            **({} if terms.subject is None else {"subject": terms.subject.to_json()}),
            **({} if self.group is None else {"group": self.group}),
            **({"obstacles": list(self.obstacles)} if self.obstacles else {}),
            **({"warnings": list(self.warnings)} if self.warnings else {}),
            **({"pinned": list(self.pinned)} if self.pinned else {}),
        }


def list_grants(home: "Home", *, ended: bool = False) -> list[Standing]:
    """The tokens in force, oldest first. With `ended`, also those that have expired or were revoked."""
    names = home.token_names()
    with home.ledger() as ledger, ledger.transaction() as view:
        state, now = view.state, view.ledger_time()
        tokens = (stored for stored in state.artifacts.grants() if isinstance(stored.artifact, Token))
        listed = [standing(state, stored, now, names) for stored in tokens]
    return [each for each in listed if ended or each.is_in_force]


def standing_of(home: "Home", id_or_name: str) -> Standing | None:
    """None if the ledger has no such token."""
    token_id, names = home.resolve_token(id_or_name), home.token_names()
    with home.ledger() as ledger, ledger.transaction() as view:
        stored = view.state.artifacts.get(token_id)
        if stored is None or not isinstance(stored.artifact, Token):
            return None
        return standing(view.state, stored, view.ledger_time(), names)


def standing(state: LedgerState, stored: Stored, now: int, names: dict[str, list[str]]) -> Standing:
    token = stored.artifact
    assert isinstance(token, Token)
    own_names = tuple(names.get(token.id, ()))
    if verdict_on(state, stored).valid:
        health = health_of(state, token, next(iter(own_names), None), now)
        status = "expired" if now >= token.expires_at else "blocked" if health.obstacles else "active"
    else:
        status = "invalid" if stored.failures else "revoked"
        health = Health((f"It is {status}. Make a new grant with `pfc grant`.",))
    budgets: dict[str, Decimal] = {}
    for account in accounts(state.artifacts.grants_over(token)):
        if any(map(account.budget.applies_to, token.targets)):
            name, left = str(account.budget), max(state.spending.left(account, now), Decimal(0))
            budgets[name] = min(left, budgets.get(name, left))
    amounts = {name: number_text(left) for name, left in budgets.items()}
    policy = private_policy_of(state, token)
    root = state.artifacts.find(token.root_id, Root)
    pins = root.extensions.pins if root else ()
    return Standing(
        token,
        status,
        amounts,
        own_names,
        policy.commitment if policy else None,
        granted_by=root.grantor if root else None,
        group=root.extensions.group if root else None,
        obstacles=health.obstacles,
        warnings=health.warnings,
        pinned=tuple(pin.target for pin in pins if pin.target in token.targets),
    )
