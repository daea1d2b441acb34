"""Finding a token's private policy in the ledger."""

from dataclasses import dataclass
from typing import Self

from pfc.core.facts import Token
from pfc.core.private.grant_rules import private_policy_of
from pfc.core.private.models import CommittedPolicy
from pfc.core.private.rules import agent_of
from pfc.core.state import LedgerState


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
        committed = None if token is None else private_policy_of(state, token)
        if token is None or committed is None:
            return None
        agent = agent_of(state.artifacts.path(token))
        origin, genesis_hash = state.settings.origin or "", state.entries.hash_at(0) or ""
        return cls(origin, genesis_hash, token, agent, committed)
