"""Signing a root that commits to a private policy, and finding that policy again from a token."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from pfc.authority.governance import active_keys
from pfc.authority.issuing import issue_root
from pfc.authority.keys import SigningKey
from pfc.core.canonical import JsonObject
from pfc.core.facts import Root, Token
from pfc.core.models.artifacts import HumanAuthReceipt
from pfc.core.private.models import PRIVATE_TARGET, CommittedPolicy
from pfc.core.private.rules import agent_of
from pfc.core.state import LedgerState
from pfc.core.text import quoted
from pfc.errors import InputError
from pfc.ledger.ledger import Ledger
from pfc.private.policy import Policy
from pfc.private.store import PolicyStore


def issue_private_root(
    ledger: Ledger,
    governance: SigningKey,
    store: PolicyStore,
    policy: Policy,
    *,
    agent: str,
    approver: str,
    ttl: timedelta,
    granted_by: str,
    max_tokens: int | None = 1,
    extensions: JsonObject | None = None,
) -> HumanAuthReceipt:
    """As `issue_root`, with a policy in place of tools. `approver` owns the key that approves its calls."""
    with ledger.transaction() as view:
        keys = active_keys(view.state, approver, view.now())
    if not keys:
        raise InputError(f"The approver {quoted(approver)} has no active key. `pfc key list` shows the keys.")
    return issue_root(
        ledger,
        governance,
        agent=agent,
        tools=[PRIVATE_TARGET],
        ttl=ttl,
        granted_by=granted_by,
        max_tokens=max_tokens,
        extensions={**(extensions or {}), "privatePolicy": store.commit(policy, keys[-1])},
    )


@dataclass(frozen=True)
class PrivateGrant:
    """What the ledger says of a token under a private policy. None of it is secret, and none of it changes."""

    origin: str
    genesis_hash: str
    token: Token
    agent: str
    committed: CommittedPolicy

    @classmethod
    def of(cls, state: LedgerState, token_id: str) -> Self | None:
        token = state.artifacts.find(token_id, Token)
        root = None if token is None else state.artifacts.find(token.root_id, Root)
        if token is None or root is None or root.extensions.private_policy is None:
            return None
        agent = agent_of(state.artifacts.path(token))
        origin, genesis_hash = state.settings.origin or "", state.entries.hash_at(0) or ""
        return cls(origin, genesis_hash, token, agent, root.extensions.private_policy)
