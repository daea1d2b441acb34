"""Where each token stands: whether it is in force, and what is left of its budgets."""

from dataclasses import dataclass
from decimal import Decimal

from pfc.format.canonical import JsonObject
from pfc.format.grants import Token
from pfc.format.scope import Scope
from pfc.format.terms.fields import number_text
from pfc.format.times import format_time
from pfc.verify.budgets import accounts
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import verdict_on


@dataclass(frozen=True)
class Standing:
    """`budgets` has what is left of each, counting every grant above the token."""

    token: Token
    status: str
    budgets: dict[str, str]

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
            "status": self.status,
            "expiresAt": format_time(token.expires_at),
            "tools": self.tools,
            "constraints": [str(term) for term in terms.constraints],
            "budgets": [{"budget": budget, "left": left} for budget, left in self.budgets.items()],
            "approvals": [str(term) for term in terms.approvals],
            "holderKeyId": terms.holder_key_id,
            "depth": terms.max_depth,
        }


def standings(state: LedgerState, now: int) -> list[Standing]:
    """Oldest first."""
    return [
        standing(state, stored, now)
        for stored in state.artifacts.grants()
        if isinstance(stored.artifact, Token)
    ]


def standing(state: LedgerState, stored: Stored, now: int) -> Standing:
    token = stored.artifact
    assert isinstance(token, Token)
    status = "active" if now < token.expires_at else "expired"
    if not verdict_on(state, stored).valid:
        status = "invalid" if stored.failures else "revoked"
    budgets: dict[str, Decimal] = {}
    for account in accounts(state.artifacts.grants_over(token)):
        if any(map(account.budget.applies_to, token.targets)):
            name, left = str(account.budget), max(state.spending.left(account, now), Decimal(0))
            budgets[name] = min(left, budgets.get(name, left))
    return Standing(token, status, {name: number_text(left) for name, left in budgets.items()})
